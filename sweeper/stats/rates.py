"""Rates, their intervals and their spread. No trials means no rate: None, never 0."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean, mean, pstdev, stdev
from typing import Any, Protocol, TypeVar

from pydantic import Field

from sweeper.frozen import Frozen

Z_95 = 1.959963984540054


class Observation(Protocol):
    """What a rate needs to know of one measured trial."""

    @property
    def session(self) -> int: ...
    @property
    def repeat(self) -> int: ...
    @property
    def utterance_id(self) -> str: ...
    @property
    def outcome(self) -> str: ...


AnyObservation = TypeVar("AnyObservation", bound=Observation)


class Interval(Frozen):
    low: float | None = None
    high: float | None = None


class Mean(Interval):
    mean: float | None = None


class Spread(Frozen):
    """The sessions' rates. Sigma is the population's, so it is 0 for a single session."""

    mean: float | None = None
    sigma: float | None = None
    min: float | None = None
    max: float | None = None
    runs: int = 0


class WithinSession(Frozen):
    """Sigma of the repeats' rates, averaged over the `groups` sessions with two or more repeats."""

    sigma: float | None = None
    groups: int = 0


class Rate(Frozen):
    """`wilson` speaks for this suite; `general`, with n = utterances, for requests like these."""

    trials: int = 0
    ok: int = 0
    unproven: int = 0
    """Those of the `ok` trials that are no evidence that the job was done."""
    utterances: int = 0
    rate: float | None = None
    wilson: Interval = Interval()
    general: Interval = Interval()
    between_session: Spread = Spread()
    within_session: WithinSession = WithinSession()
    outcomes: dict[str, int] = Field(default_factory=dict)

    @property
    def endings(self) -> dict[str, int]:
        """`outcomes`, with the unproven trials apart from the other ok ones."""
        found = {**self.outcomes, "ok": self.ok - self.unproven, "unproven": self.unproven}
        return {name: count for name, count in found.items() if count}

    @property
    def shortfalls(self) -> dict[str, int]:
        return {name: count for name, count in self.endings.items() if name != "ok"}


@dataclass(slots=True)
class _Tally:
    ok: int = 0
    trials: int = 0

    @property
    def rate(self) -> float:
        return self.ok / self.trials


def wilson(successes: float, n: int) -> Interval:
    """The 95% Wilson score interval. `successes` may be a sum of rates."""
    if not 0 <= successes <= n:
        raise ValueError(f"{successes} successes in {n} trials is impossible")
    if n == 0:
        return Interval()
    centre = successes + Z_95**2 / 2
    margin = Z_95 * math.sqrt(successes * (n - successes) / n + Z_95**2 / 4)
    scale = n + Z_95**2
    # Rounding leaves the ends a hair off 0 and 1, on either side.
    return Interval(
        low=0.0 if successes == 0 else max(0.0, (centre - margin) / scale),
        high=1.0 if successes == n else min(1.0, (centre + margin) / scale),
    )


def mean_of(values: Sequence[float]) -> Mean:
    """Of amounts that are never negative, with Student's 95% interval."""
    if len(values) < 2:
        return Mean(mean=values[0] if values else None)
    free = len(values) - 1
    # Fisher's expansion is within 0.3% from four degrees of freedom on.
    series = Z_95 + 2.3723 / free + 2.8225 / free**2 + 2.5558 / free**3
    margin = {1: 12.706, 2: 4.303, 3: 3.182}.get(free, series) * stdev(values) / len(values) ** 0.5
    centre = fmean(values)
    return Mean(mean=centre, low=max(0, centre - margin), high=centre + margin)


def _is_ok(row: Observation) -> bool:
    return row.outcome == "ok"


def rate_of(
    rows: Iterable[AnyObservation], counts: Callable[[AnyObservation], bool] = _is_ok
) -> Rate:
    """The share of `rows` that `counts` accepts. It reads them once, and their order is free."""
    every = list(rows)
    if not every:
        return Rate()
    counted = list(filter(counts, every))

    def tallies(*fields: str) -> dict[Any, _Tally]:
        key = attrgetter(*fields)
        ok = Counter(map(key, counted))
        return {group: _Tally(ok[group], n) for group, n in Counter(map(key, every)).items()}

    outcomes = Counter(map(attrgetter("outcome"), every))
    utterances, repeats = tallies("utterance_id"), tallies("session", "repeat")

    sessions: defaultdict[int, list[_Tally]] = defaultdict(list)
    for (session, _), tally in repeats.items():
        sessions[session].append(tally)
    total = _pool(repeats.values())
    return Rate(
        trials=total.trials,
        ok=total.ok,
        utterances=len(utterances),
        rate=total.rate,
        wilson=wilson(total.ok, total.trials),
        general=wilson(math.fsum(each.rate for each in utterances.values()), len(utterances)),
        between_session=_between([_pool(session).rate for session in sessions.values()]),
        within_session=_within(sessions.values()),
        outcomes=dict(sorted(outcomes.items())),
    )


def _pool(tallies: Collection[_Tally]) -> _Tally:
    return _Tally(sum(each.ok for each in tallies), sum(each.trials for each in tallies))


def _between(rates: Sequence[float]) -> Spread:
    return Spread(
        mean=mean(rates), sigma=pstdev(rates), min=min(rates), max=max(rates), runs=len(rates)
    )


def _within(sessions: Iterable[Sequence[_Tally]]) -> WithinSession:
    # A session with one repeat shows no variation, and its 0 would pull the average down.
    sigmas = [pstdev(each.rate for each in repeats) for repeats in sessions if len(repeats) > 1]
    return WithinSession(sigma=mean(sigmas) if sigmas else 0.0, groups=len(sigmas))


def percent(rate: float | None) -> str:
    """One decimal. Only an exact 0 or 1 reads as none or all."""
    if rate is None:
        return "n/a"
    if 0 < rate < 1:
        rate = min(max(rate, 0.001), 0.999)
    return f"{rate:.1%}"


def chance(p: float) -> str:
    """A p-value, never in exponent form."""
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def span(interval: Interval) -> str:
    if interval.low is None or interval.high is None:
        return "n/a"
    # Whole points, and never 100 for less than all.
    low, high = (
        min(round(100 * end), 99) if end < 1 else 100 for end in (interval.low, interval.high)
    )
    return f"{low}–{high}%"
