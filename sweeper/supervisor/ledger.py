"""Puts each result on disk, and remembers what is done and what has failed."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import anyio

from sweeper.frozen import fingerprint
from sweeper.store.folder import RunFolder
from sweeper.store.journal import Appender
from sweeper.store.records import Failure, Key, Usage, now
from sweeper.suite.manifest import Manifest
from sweeper.trial.stages import Fault
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.spending import spending_of
from sweeper.worker.messages import Measured, Probed


class Ledger:
    def __init__(
        self, folder: RunFolder, run: RunData, trials: Appender, failures: Appender
    ) -> None:
        self.done = set(run.measured)
        self.attempts = Counter(failure.key for failure in run.failures)
        self.truncations = Counter(f.key for f in run.failures if f.kind == "judge_truncated")
        self.spent = spending_of(run).tokens
        self.spent_on_probes = Usage()
        self.folder = folder
        self._trials = trials
        self._failures = failures
        self._manifests = set(run.manifests)
        self._launches = run.launches()
        self._state = run.state

    def write_state(self, **changes: Any) -> None:
        self._state = self._state.model_copy(update=changes)
        self.folder.write("state.json", self._state)

    def next_launch(self, session: int) -> int:
        self._launches[session] += 1
        return self._launches[session]

    def record_probe(self, probed: Probed) -> None:
        self.spent += probed.usage
        self.spent_on_probes += probed.usage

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
            name = f"screenshots/{fingerprint(trial.key)}.jpg"
            self.folder.write(name, measured.screenshot)
            trial = trial.model_copy(update={"screenshot": name})
        with anyio.CancelScope(shield=True):
            await self._trials.append(trial)
            self.done.add(trial.key)
        self.spent = sum((step.usage for step in trial.steps if step.usage), self.spent)

    async def record_failure(self, key: Key, launch: int, fault: Fault) -> None:
        self.attempts[key] += 1
        self.spent += fault.usage or Usage()
        self.truncations[key] += fault.kind == "judge_truncated"
        fields = fault.model_dump(exclude={"fatal"})
        await self._failures.append(
            Failure(**key._asdict(), **fields, launch=launch, attempt=self.attempts[key], at=now())
        )
