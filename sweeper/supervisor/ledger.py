"""Puts each result on disk, and remembers what is done and what has failed."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import anyio

from sweeper.log import log
from sweeper.store.folder import TALLY, RunFolder, screenshot_name
from sweeper.store.journal import Appender
from sweeper.store.records import Failure, Key, Usage, now
from sweeper.suite.manifest import Manifest
from sweeper.text.secrets import Password, passwords, remember_passwords
from sweeper.trial.stages import FailureCause
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.spending import NO_ARM, ByArm, usage_by_arm
from sweeper.verdicts.stopping import Stopping, evidence_of
from sweeper.worker.messages import Measured, Probed


class Ledger:
    def __init__(
        self, folder: RunFolder, run: RunData, trials: Appender, failures: Appender
    ) -> None:
        self.done = dict(run.evidence)
        """What each measured trial says of its floor."""
        self.skipped = set(run.skipped)
        self._looking = anyio.Lock()
        self._stopping, self._stops = Stopping(run.plan, run.info.settings), dict(run.stops)
        self.attempts = Counter(failure.key for failure in run.failures)
        self.truncations = Counter(f.key for f in run.failures if f.kind == "judge_truncated")
        self.folder = folder
        self._journaled = usage_by_arm(run)
        self._lost = self._tallied() - sum(self._journaled.values(), Usage())
        self._in_flight: dict[Key, Usage] = {}
        self._trials = trials
        self._failures = failures
        self._manifests = set(run.manifests)
        self._launches = run.launches()
        self._state = run.state
        self._info = run.info

    @property
    def unjournaled(self) -> Usage:
        return sum(self._in_flight.values(), self._lost)

    @property
    def spent(self) -> ByArm:
        spent = self._journaled.copy()
        spent[NO_ARM] += self._lost
        for key, usage in self._in_flight.items():
            spent[key.arm] += usage
        return spent

    def note_spending(self, key: Key, usage: Usage) -> None:
        """What a trial in flight has spent so far. The tally outlives a kill of this process."""
        if usage.total:
            self._in_flight[key] = usage
            self._write_tally()

    def _write_tally(self) -> None:
        # In place, padded and unsynced, since this happens for every reply.
        with suppress(OSError):
            file = os.open(
                self.folder.path / TALLY, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666
            )
            with os.fdopen(file, "w") as tally:
                tally.write(sum(self.spent.values(), Usage()).model_dump_json().ljust(100))

    def _tallied(self) -> Usage:
        with suppress(OSError, ValueError):
            return Usage.model_validate_json((self.folder.path / TALLY).read_bytes())
        return Usage()

    def drop_tally(self) -> None:
        """Call once `state.json` has what the journals lack."""
        (self.folder.path / TALLY).unlink(missing_ok=True)

    def write_state(self, **changes: Any) -> None:
        self._state = self._state.model_copy(update=changes)
        self.folder.write("state.json", self._state)

    def hide(self, met: Sequence[Password]) -> None:
        """The suite and the logs are on disk before any trial shows what a password is."""
        known = passwords()
        remember_passwords(met)
        if passwords() != known:
            self.folder.save_info(self._info)
            self.folder.hide_secrets_in_logs()

    def next_launch(self, session: int) -> int:
        self._launches[session] += 1
        return self._launches[session]

    def record_probe(self, probed: Probed) -> None:
        self._lost += probed.usage
        self._write_tally()

    def _keep_manifests(self, manifests: Iterable[Manifest]) -> None:
        for manifest in manifests:
            if manifest.hash not in self._manifests:
                self.folder.write(f"manifests/{manifest.hash}.json", manifest)
                self._manifests.add(manifest.hash)

    async def record(self, measured: Measured) -> None:
        """What a trial refers to is written before it, so no record points at nothing."""
        trial = measured.trial
        if trial.key in self.done:
            return
        self._keep_manifests(measured.manifests)
        if measured.screenshot:
            name = screenshot_name(trial.key)
            self.folder.write(name, measured.screenshot)
            trial = trial.model_copy(update={"screenshot": name})
        with anyio.CancelScope(shield=True):
            await self._trials.append(trial)
            self.done[trial.key] = evidence_of(trial)
            self._in_flight.pop(trial.key, None)
            self._journaled[trial.arm] += trial.charged

    async def look(self) -> None:
        """Make and journal each decision of `--stop-early` that the trials so far allow."""
        async with self._looking:
            for stop in self._stopping.new_stops(self._stops, self.done):
                with anyio.CancelScope(shield=True):
                    async with self.folder.stops.appender() as journal:
                        await journal.append(stop)
                self._stops[stop.arm, stop.scenario] = stop
                self.skipped |= self._stopping.skipped([stop], self.done)
                log.info("stopped early", scenario=stop.scenario, arm=stop.arm, passes=stop.passes)

    @property
    def may_stop(self) -> bool:
        return len(self._stops) < len(self._stopping.scenarios)

    async def record_failure(self, key: Key, launch: int, fault: FailureCause) -> None:
        self.attempts[key] += 1
        # A worker that was lost could not say what its trials had spent.
        told = self._in_flight.pop(key, None)
        usage = fault.usage or told
        self._journaled[key.arm] += usage or Usage()
        self.truncations[key] += fault.kind == "judge_truncated"
        fields = fault.model_dump(exclude={"fatal"}) | {"usage": usage}
        await self._failures.append(
            Failure(**key._asdict(), **fields, launch=launch, attempt=self.attempts[key], at=now())
        )
