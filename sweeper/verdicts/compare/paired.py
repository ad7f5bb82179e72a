"""One utterance's passes on two sides, as the tests of a comparison and of a history take them."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sweeper.stats.exact import Stratum
from sweeper.verdicts.compare.evidence import Counts
from sweeper.verdicts.trial_row import Row


class Mark(NamedTuple):
    """What is compared of one trial."""

    session: int
    repeat: int
    origin: str | None
    """The other run that gave its first reply."""
    reused: bool
    live: bool
    """It went on with replies of its own."""
    passed: bool


_shared_mark = cache(Mark)


class Marks(NamedTuple):
    run: str
    source: str | None
    """The run whose replies it was offered."""
    arm: str
    trials: tuple[Mark, ...]


def mark_of(row: Row, passed: bool) -> Mark:
    origin, live = (row.reused.origin, bool(row.reused.live)) if row.reused else (None, False)
    return _shared_mark(row.session, row.repeat, origin, bool(row.reused), live, passed)


@dataclass(frozen=True)
class Paired:
    stratum: Stratum
    replayed: tuple[tuple[bool, bool], ...]
    """Whether each side passed, for the trials that had one and the same replies of the judge."""

    @classmethod
    def of(cls, before: Marks, after: Marks) -> "Paired":
        old, new = (sum(mark.passed for mark in side.trials) for side in (before, after))
        return cls((old, len(before.trials), new, len(after.trials)), _replayed(before, after))

    @property
    def fresh(self) -> list[Stratum]:
        """The other trials, if both sides have any."""
        before, baseline, after, candidate = self.stratum
        old, new = (sum(pair[side] for pair in self.replayed) for side in (0, 1))
        rest = (
            before - old,
            baseline - len(self.replayed),
            after - new,
            candidate - len(self.replayed),
        )
        return [rest] if rest[1] and rest[3] else []

    @property
    def strata(self) -> list[Stratum]:
        """A replayed pair is a stratum of its own, in which only a changed outcome counts."""
        return [*self.fresh, *((int(a), 1, int(b), 1) for a, b in self.replayed)]


def _replayed(before: Marks, after: Marks) -> tuple[tuple[bool, bool], ...]:
    if before.arm != after.arm or before.run == after.run:
        return ()
    sources = {before.source, after.source}
    # A trial that went on with live replies is evidence like any other.
    old, new = (
        {
            (mark.session, mark.repeat, mark.origin or side.run): mark
            for mark in side.trials
            if side.run in sources or not mark.live
        }
        for side in (before, after)
    )
    both = ((mark, new[key]) for key, mark in old.items() if key in new)
    return tuple((a.passed, b.passed) for a, b in both if a.reused or b.reused)


def rate_counts(strata: list[Stratum]) -> Counts:
    if not strata:
        return Counts([], 0.0)
    before, baseline, after, candidate = map(sum, zip(*strata, strict=True))
    return Counts(strata, before / baseline - after / candidate)


def counts_of(utterances: list[Paired]) -> Counts:
    """The counts to test for the utterances of one tool, journey or goal."""
    pooled = rate_counts([stratum for each in utterances for stratum in each.strata])
    whole = [pair for each in utterances for pair in each.replayed]
    groups = (*(each.replayed for each in utterances), whole)
    lost_all = any(own.count((True, False)) >= 2 and (True, True) not in own for own in groups)
    broken = lost_all and (False, True) not in whole
    return Counts(
        pooled.strata, pooled.harm, bool(whole), whole.count((True, False)) if broken else 0
    )
