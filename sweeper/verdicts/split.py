"""Asks whether some of a run's trials scored differently from the rest."""

from collections import Counter
from collections.abc import Collection

from sweeper.stats.exact import ALPHA, Stratum, lower_tail, upper_tail
from sweeper.verdicts.trial_row import Row


class Split:
    def __init__(self, rows: Collection[Row]) -> None:
        self._trials, self._passes = _count(rows)

    def strata(self, part: Collection[Row]) -> list[Stratum]:
        """For each utterance with trials on both sides, the rest against `part`."""
        trials, passes = _count(part)
        return [
            (self._passes[name] - passes[name], self._trials[name] - count, passes[name], count)
            for name, count in trials.items()
            if count < self._trials[name]
        ]


def tell_apart(strata: list[Stratum], tests: int) -> bool:
    """By the exact test, in either direction, as one of `tests` such questions."""
    return min(lower_tail(strata), upper_tail(strata)) * tests <= ALPHA


def _count(rows: Collection[Row]) -> tuple[Counter[str], Counter[str]]:
    trials = Counter(row.utterance_id for row in rows)
    return trials, Counter(row.utterance_id for row in rows if row.passed)
