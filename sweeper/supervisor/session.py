"""Drives one session to its end: hands out trials, records results, restarts its worker."""

from dataclasses import dataclass
from functools import partial

import anyio
from anyio.abc import TaskGroup

from sweeper.commands.output import WholeLines
from sweeper.log import log
from sweeper.settings.roles import GRADER, USER
from sweeper.store.records import Key
from sweeper.supervisor.backlog import Backlog
from sweeper.supervisor.judges import give_key
from sweeper.supervisor.launcher import Worker, WorkerGone
from sweeper.supervisor.outage import MAY_BE_AN_OUTAGE, Outage
from sweeper.supervisor.state import SweepState
from sweeper.text.secrets import passwords
from sweeper.trial.stages import FailureCause
from sweeper.worker.messages import (
    Assign,
    Event,
    Failed,
    KeyWanted,
    Lost,
    Measured,
    Passwords,
    Permit,
    PermitWanted,
    Probe,
    Probed,
    Spent,
)


@dataclass
class Session:
    number: int
    backlog: Backlog
    sweep: SweepState

    def __post_init__(self) -> None:
        self._pace = self.sweep.pace
        self._outages = {
            name: Outage(self._pace.max_outage) for name in self.sweep.connections.values()
        }
        self._log = log.bind(run=self.sweep.start.run_id, session=self.number)
        self._launch = 0
        self._fruitless_launches = 0
        self._probes: dict[str, Probe] = {}
        """The probes under way, by connection. The preflight's is under the empty name."""

    async def run(self) -> None:
        folder = self.sweep.ledger.folder
        session_log = WholeLines(partial(folder.append_log, f"session-{self.number}"))
        while self._has_work():
            self._launch = self.sweep.ledger.next_launch(self.number)
            self._fruitless_launches += 1
            self._log.info("session started", launch=self._launch)
            own = {"session": self.number, "launch": self._launch, "passwords": passwords()}
            start = self.sweep.start.model_copy(update=own)
            async with (
                self.sweep.launcher.launch(start, session_log) as worker,
                anyio.create_task_group() as renewals,
            ):
                if lost := await self._drive(worker, renewals):
                    await self._on_lost(lost)
                renewals.cancel_scope.cancel()
            session_log.flush()
            if lost and self._fruitless_launches > self._pace.max_restarts:
                self._log.error("session gave up", restarts=self._pace.max_restarts)
                cause = f"Session {self.number} used up --max-restarts: {lost.fault.detail}."
                self.sweep.give_up_session(cause)
                return

    def _has_work(self) -> bool:
        """Past the budget nothing starts, but what is in flight is paid for and is recorded."""
        if lost := self.sweep.lost_connections:
            for connection in lost:
                self._release(connection, over=False)
            self.backlog.drop(self.sweep.arms_on(lost))
        if self.sweep.over_budget:
            return bool(self.backlog.in_flight) and not self.sweep.stopped
        return (
            bool(self.backlog or any(each.held for each in self._outages.values()))
            and not self.sweep.stopped
        )

    async def _drive(self, worker: Worker, renewals: TaskGroup) -> Lost | None:
        """Keep one worker busy until the backlog is empty, or until it is lost."""
        self._probes = {}
        ready = False
        while self._has_work():
            match await self._exchange(worker, ready):
                case Lost() as lost:
                    return lost
                case Measured() as measured:
                    await self._on_measured(measured)
                case Failed(key=key, fault=fault):
                    await self._on_failed(key, fault)
                case Spent(key=key, usage=usage):
                    self.sweep.ledger.note_spending(key, usage)
                case Passwords(values=values):
                    self.sweep.ledger.hide(values)
                case Probed() as probed:
                    await self._on_probed(probed, worker)
                case PermitWanted(connection=connection):
                    await worker.send(Permit(delay=self.sweep.rate_limit.book(connection)))
                case KeyWanted() as wanted:
                    # Results keep arriving meanwhile, and a full pipe would freeze the worker.
                    renewals.start_soon(self._give_key, worker, wanted)
            ready = True
        return None

    async def _give_key(self, worker: Worker, wanted: KeyWanted) -> None:
        await worker.send(await give_key(self.sweep.key_command, wanted))

    async def _exchange(self, worker: Worker, ready: bool) -> Event:
        """Send whatever may start now, and return the worker's next word."""
        command = self.sweep.key_command
        silence = (
            self.sweep.silence + self.sweep.reset.seconds + (command.seconds if command else 0)
        )
        try:
            with anyio.move_on_after(silence + self.sweep.rate_limit.backlog) as scope:
                if ready:
                    await self._hand_out(worker)
                waits = (p.delay + silence * (p.steps - 1) for p in self._probes.values())
                scope.deadline += max(waits, default=0)
                return await worker.receive()
        except WorkerGone as gone:
            return Lost(fault=FailureCause(kind="session_died", stage="unknown", detail=str(gone)))
        detail = f"the worker said nothing for {silence:g} s"
        return Lost(fault=FailureCause(kind="session_stalled", stage="unknown", detail=detail))

    async def _hand_out(self, worker: Worker) -> None:
        sweep = self.sweep
        if "" in self._probes or sweep.over_budget or sweep.stopped:
            return
        if sweep.preflight.probe:
            await self._send_probe(worker, sweep.preflight.probe)
            return
        for connection, outage in self._outages.items():
            if outage.held and connection not in self._probes:
                page = next(page for page in sweep.preflight.pages if page[0] == outage.held[0].arm)
                await self._send_probe(
                    worker, Probe(pages=(page,), helpers=(*outage.helpers,), connection=connection)
                )
        paused = sweep.arms_on(self._probes)
        while key := self.backlog.take(sweep.slots, paused):
            if fault := await sweep.reset():
                await self._on_failed(key, fault)
                await self._hand_out(worker)
                break
            utterance = sweep.plan.utterances[key.utterance_id]
            truncations = sweep.ledger.truncations[key]
            stored = sweep.source.replies(key) if sweep.source else ()
            await worker.send(
                Assign(
                    key=key,
                    utterance=utterance,
                    truncations=truncations,
                    stored=stored,
                    watch=sweep.watch(key),
                )
            )

    async def _send_probe(self, worker: Worker, probe: Probe) -> None:
        self._probes[probe.connection] = probe
        await worker.send(probe)

    async def _on_measured(self, measured: Measured) -> None:
        trial = measured.trial
        await self.sweep.ledger.record(measured)
        self.backlog.land(trial.key)
        self._fruitless_launches = 0
        self._log.debug("trial measured", trial=str(trial.key), outcome=trial.outcome)
        self.sweep.note_progress()

    async def _on_failed(self, key: Key, fault: FailureCause) -> None:
        await self._record_failure(key, fault)
        self.backlog.land(key)
        if fault.kind == "trial_timeout" and fault.stage not in ("judge", "user", "grader"):
            # Its neighbours may have taken the CPU that it needed.
            self.backlog.isolate(key)
        if fault.fatal:
            self.sweep.stop(fault.detail)
        elif fault.kind in MAY_BE_AN_OUTAGE or fault.stage == "reset":
            outage = self._outages[self.sweep.connections[key.arm]]
            outage.held.append(key)
            outage.helpers |= {USER, GRADER} & {f"({fault.stage})"}
        else:
            self.backlog.retry(key, charged=True)

    async def _on_probed(self, probed: Probed, worker: Worker) -> None:
        self.sweep.ledger.record_probe(probed)
        connection, fault = probed.connection, probed.fault
        probe = self._probes.pop(connection)
        arms = self.sweep.arms_on([connection])
        in_flight = {key for key in self.backlog.in_flight if key.arm in arms}
        if fault is None and connection:
            self._release(connection, over=True)
        elif fault is None:
            self.sweep.advance_preflight(probed)
        elif fault.fatal or not connection:
            self.sweep.stop(fault.explained)
        elif (delay := self._outages[connection].confirm(in_flight)) is None:
            waited = f"The outage outlasted --max-outage ({self._pace.max_outage:g} s)."
            self.sweep.give_up_connection(connection, f"{waited} {fault.explained}")
        else:
            self._log.warning(
                "outage", kind=fault.kind, detail=fault.detail, retry_in=round(delay, 1)
            )
            await self._send_probe(worker, probe.model_copy(update={"delay": delay}))

    async def _on_lost(self, lost: Lost) -> None:
        fault, stages = lost.fault, dict(lost.stages)
        if fault.fatal and not self.sweep.preflight_passed.is_set():
            self.sweep.stop(fault.detail)
            return
        self._log.warning("session lost", launch=self._launch, kind=fault.kind, detail=fault.detail)
        for key in sorted(self.backlog.in_flight):
            stage = stages.get(key, fault.stage)
            await self._record_failure(key, fault.model_copy(update={"stage": stage}))
        for connection in self._outages:
            self._release(connection, over=False)
        self.backlog.crash()

    def _release(self, connection: str, *, over: bool) -> None:
        for key, charged in self._outages[connection].release(over=over):
            self.backlog.retry(key, charged=charged)

    async def _record_failure(self, key: Key, fault: FailureCause) -> None:
        await self.sweep.ledger.record_failure(key, self._launch, fault)
        if not fault.fatal:
            self._log.warning("trial failed", trial=str(key), kind=fault.kind, detail=fault.detail)
