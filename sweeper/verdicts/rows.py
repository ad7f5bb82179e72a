"""A run as the verdicts see it: its rows, read from the journals and set against its plan."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sweeper.stats.rates import Interval, Rate, rate_of, wilson
from sweeper.stats.sequential import final_rate
from sweeper.store.folder import RunFolder
from sweeper.store.plan import Plan
from sweeper.store.records import (
    Failure,
    Key,
    Stop,
)
from sweeper.store.run_info import RunInfo, State
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import Utterance
from sweeper.verdicts.stopping import Passes, Stopping, Stops
from sweeper.verdicts.trial_row import DECIDED_BY_STATE, Row


@dataclass(frozen=True)
class RunData:
    """Everything that a verdict is computed from."""

    info: RunInfo
    state: State
    rows: list[Row]
    """Every line of the checkpoint, whether or not the plan has it."""
    failures: list[Failure]
    manifests: dict[str, Manifest]
    journaled_stops: Sequence[Stop] = ()

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.info.suite, self.info.settings)

    @cached_property
    def measured(self) -> dict[Key, Row]:
        """The first record of each planned trial."""
        found: dict[Key, Row] = {}
        for row in self.rows:
            if row.key in self.plan:
                found.setdefault(row.key, row)
        return found

    @cached_property
    def outstanding(self) -> dict[Key, Failure]:
        """The last failure of each planned trial that is still not measured."""
        failed = {failure.key: failure for failure in self.failures}
        owed = (key for key in failed if key in self.plan and key not in self.skipped)
        return {key: failed[key] for key in owed if key not in self.measured}

    @cached_property
    def evidence(self) -> Passes:
        rows = self.measured.items()
        return {key: row.passed if row.tested and not row.unproven else None for key, row in rows}

    @cached_property
    def stopping(self) -> Stopping:
        return Stopping(self.plan, self.info.settings)

    @cached_property
    def stops(self) -> Stops:
        return (
            self.stopping.standing(self.journaled_stops, self.evidence)
            if self.journaled_stops
            else {}
        )

    @cached_property
    def skipped(self) -> set[Key]:
        """The trials that `--stop-early` has made needless."""
        return self.stopping.skipped(self.stops.values(), self.evidence) if self.stops else set()

    def unmeasured(self) -> list[Key]:
        keys = (key for session in self.plan.sessions for key in self.plan.keys(session))
        return [key for key in keys if key not in self.measured and key not in self.skipped]

    def evenly(self, rows: list[Row]) -> list[Row]:
        """The rows of the repeats that every scenario ran, for a rate over several scenarios."""
        if not self.skipped:
            return rows
        common = min(stop.rounds for stop in self.stops.values()) // len(self.plan.sessions)
        return [row for row in rows if row.key.repeat <= common]

    def rate(self, rows: list[Row]) -> Rate:
        """Where trials were skipped, `wilson` is widened to hold the plan's final rate too."""
        found = rate_with_doubts(rows)
        size = found.utterances * self.plan.runs_each
        return found.model_copy(update={"wilson": self.interval(found.ok, found.trials, size)})

    def interval(self, ok: int, trials: int, size: int) -> Interval:
        plain = wilson(ok, trials)
        if not (self.skipped and 0 < trials < size):
            return plain
        final = final_rate(ok, trials, size)
        ends = [end for each in (plain, final) for end in (each.low, each.high) if end is not None]
        return Interval(low=min(ends), high=max(ends))

    @property
    def missing(self) -> int:
        return self.plan.size - len(self.measured) - len(self.skipped)

    def launches(self) -> Counter[int]:
        """For each session, the last launch that left a record."""
        seen = {(row.session, row.launch) for row in self.rows}
        seen |= {(failure.session, failure.launch) for failure in self.failures}
        return Counter(dict(sorted(seen)))

    def of_arm(self, arm: str) -> list[Row]:
        return [row for row in self.measured.values() if row.arm == arm]


def rate_with_doubts(rows: list[Row]) -> Rate:
    unproven = sum(row.unproven is not None for row in rows)
    return rate_of(rows).model_copy(update={"unproven": unproven})


def grouped(rows: Iterable[Row], by: Callable[[Row], str | None]) -> defaultdict[Any, list[Row]]:
    groups: defaultdict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        groups[by(row)].append(row)
    return groups


def read_run(folder: RunFolder, info: RunInfo | None = None, known: Sequence[Row] = ()) -> RunData:
    """Read the run, less the `known` first rows. Nothing is repaired, or changed at all."""
    info = info or folder.info()
    utterances = {utterance.id: utterance for utterance in info.suite.utterances}
    trials = folder.measured(info, len(known))
    rows = [*known, *(Row.of(trial, utterances.get(trial.utterance_id), info) for trial in trials)]
    if not info.settings.reset:
        _excuse_what_a_write_may_have_spoilt(rows, utterances)
    failures, stops = list(folder.failures.read()), list(folder.stops.read())
    return RunData(info, folder.state(), rows, failures, folder.manifests(), stops)


def _excuse_what_a_write_may_have_spoilt(rows: list[Row], utterances: dict[str, Utterance]) -> None:
    """Trials overlap, so a trial counts as earlier than a miss if it began before that ended."""
    if not (writers := sorted((row for row in rows if row.wrote), key=lambda row: row.started)[:2]):
        return
    asks = {name: repr((u.url, u.setup, u.expected, u.verify)) for name, u in utterances.items()}

    def alike(row: Row) -> list[object]:
        """A check of the page holds a trial to the same end, whatever its arguments."""
        same_call = (row.arm, asks.get(row.utterance_id), row.same_calls)
        return [same_call, (row.arm, row.utterance_id)]

    first_pass: dict[object, float] = {}
    for row in (row for row in rows if row.passed):
        for key in alike(row):
            first_pass[key] = min(first_pass.get(key, math.inf), row.started)
    for row in rows:
        if row.outcome in DECIDED_BY_STATE and not row.excuse:
            keys = alike(row)[: 1 if row.outcome in ("exec_error", "silent_fail") else 2]
            passed = min(first_pass.get(key, math.inf) for key in keys)
            written = min((each.started for each in writers if each is not row), default=math.inf)
            # A recording has the data as it was before any trial, so it needs no earlier pass.
            passed = -math.inf if row.outcome == "changed" else passed
            if max(passed, written) <= row.ended:
                row.excuse = "shared_back_end"
