"""One invocation: measures whatever the plan has and the checkpoint lacks."""

import os
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack, nullcontext, suppress
from functools import partial

import anyio

from sweeper.commands.strays import ProcessId, end_strays
from sweeper.errors import SweeperError
from sweeper.frozen import THIS_PROCESS
from sweeper.log import log
from sweeper.progress import OnProgress
from sweeper.settings.declarations import Settings
from sweeper.store.folder import RunFolder
from sweeper.store.records import Key, now
from sweeper.store.run_info import Invocation, RunInfo
from sweeper.supervisor.backlog import Backlog
from sweeper.supervisor.judges import with_embedded
from sweeper.supervisor.launcher import SessionLauncher, first_cause
from sweeper.supervisor.ledger import Ledger
from sweeper.supervisor.local import remove_stale_profiles
from sweeper.supervisor.reuse import Source
from sweeper.supervisor.session import Session
from sweeper.supervisor.site.server import started_site
from sweeper.supervisor.state import SweepState
from sweeper.verdicts.rows import RunData


async def sweep(
    folder: RunFolder,
    run: RunData,
    launcher: SessionLauncher,
    source: Source | None,
    on_progress: OnProgress,
) -> None:
    """Run on a prepared folder, with its lock held. Raises SweeperError if the preflight fails."""
    info = run.info
    async with AsyncExitStack() as stack:
        trials = await stack.enter_async_context(folder.trials.appender())
        failures = await stack.enter_async_context(folder.failures.appender())
        ledger = Ledger(folder, run, trials, failures)
        state = SweepState(run, ledger, launcher, source, on_progress)
        earlier, missing = run.state.invocations, run.missing
        this = Invocation(
            pid=os.getpid(),
            host=socket.gethostname(),
            started_at=now(),
            measured_before=len(ledger.done),
            writer=THIS_PROCESS,
        )
        ledger.write_state(
            invocations=(*earlier, this),
            finished=False,
            concluded=run.state.concluded and not missing,
        )
        log.info("run started", run=info.id, folder=str(folder.path), missing=missing)
        state.note_progress()
        if source:
            reused, others = source.forecast(run.unmeasured())
            log.info("reusing", source=str(info.settings.reuse), trials=reused)
            for cause, count in others.items():
                log.warning("not reused", trials=count, cause=cause)

        def on_site_ready(processes: tuple[ProcessId, ...]) -> None:
            running = this.model_copy(update={"processes": processes})
            ledger.write_state(invocations=(*earlier, running))

        stack.push_async_callback(state.reset.end)
        stopped: str | None = "The run was interrupted."
        try:
            # A kill may have come between a round's last trial and its decision.
            await ledger.look()
            if (missing := state.missing) and not state.over_budget:
                await _measure(state, info.settings, on_progress, on_site_ready)
            stopped = state.stopped or state.abandoned or (state.over_budget if missing else None)
        except (SweeperError, OSError) as error:
            stopped = str(error)
            raise
        finally:
            finished = not state.missing
            ended = {
                "ended_at": now(),
                "stopped": None if finished else stopped,
                "usage": ledger.unjournaled,
            }
            invocations = (*earlier, this.model_copy(update=ended))
            # On a full disk the cause that matters is already on its way up.
            with suppress(OSError):
                ledger.write_state(invocations=invocations, finished=finished)
                ledger.drop_tally()
    if stopped and not state.preflight_passed.is_set():
        raise SweeperError(stopped)


def prepare(folder: RunFolder, info: RunInfo) -> None:
    with folder.writing_reports():
        # If this invocation is killed, an earlier one's green report must not speak for it.
        folder.remove_reports()
        folder.save_info(info)
    for leftover in list(folder.leftovers()):
        leftover.unlink()
    folder.trials.repair()
    folder.failures.repair()
    if folder.stops.path.exists():
        folder.stops.repair()
    remove_stale_profiles(info.id)
    for killed in folder.state().invocations:
        was_here = not killed.ended_at and killed.host == socket.gethostname()
        if was_here and killed.writer and (count := end_strays(killed.writer, killed.processes)):
            log.warning("ended what a killed sweeper had started", processes=count)


async def _measure(
    state: SweepState,
    settings: Settings,
    on_progress: OnProgress,
    on_site_ready: Callable[[tuple[ProcessId, ...]], None],
) -> None:
    pace = state.pace
    site_log = partial(state.ledger.folder.append_log, "site")
    with first_cause(), state.scope, anyio.move_on_after(pace.max_duration) as duration:
        # Another host cannot reach a model on this one's loopback, and loads its own.
        start = state.start
        async with (
            started_site(settings, site_log, state.stop, on_site_ready),
            nullcontext(start)
            if pace.scheduler
            else with_embedded(start, on_progress) as state.start,
        ):
            await _run_sessions(state)
    if duration.cancelled_caught:
        state.stop(f"The run reached --max-duration ({pace.max_duration:g} s).")


async def _run_sessions(state: SweepState) -> None:
    """While a scenario may stop, each session runs one repeat before any runs the next."""
    left = list(state.plan.repeats)
    while left and not state.over_budget:
        count = 1 if state.ledger.may_stop else len(left)
        await _run_repeats(state, left[:count])
        del left[:count]


async def _run_repeats(state: SweepState, repeats: list[int]) -> None:
    pace, ledger = state.pace, state.ledger
    vacancies = anyio.Semaphore(pace.parallel_sessions or state.launcher.hosts)

    async def run_session(number: int, backlog: Backlog) -> None:
        try:
            await Session(number, backlog, state).run()
            await ledger.look()
            state.note_progress()
        finally:
            vacancies.release()

    def missing_in(session: int) -> list[Key]:
        keys = state.plan.keys(session, repeats)
        missing = (key for key in keys if key not in ledger.done and key not in ledger.skipped)
        return sorted(missing, key=lambda key: key in ledger.attempts)

    async with anyio.create_task_group() as sessions:
        for number in state.plan.sessions:
            await vacancies.acquire()
            if not (missing := missing_in(number)):
                vacancies.release()
                continue
            if state.preflight_passed.is_set():
                with anyio.move_on_after(pace.gap):
                    await state.budget_spent.wait()
                if state.over_budget:
                    break
            sessions.start_soon(run_session, number, Backlog(missing, pace.max_attempts))
            await state.preflight_passed.wait()
