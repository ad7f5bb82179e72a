"""How large a drop the exact test can be expected to catch, and how many trials one takes."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

from sweeper.stats.exact import Stratum

POWER = 0.8
_MOST_TRIALS_EACH = 1_000_000
_NORMAL = NormalDist()


class Power:
    """Of the test at `level`, against a drop that takes the same share of each utterance's rate.

    It uses the baseline's results and both sides' sizes, never the candidate's results. `level` is
    what a single regression must reach once the correction is paid for.
    """

    def __init__(self, strata: Sequence[Stratum], level: float, min_effect: float) -> None:
        self._min_effect = min_effect
        self._z = _NORMAL.inv_cdf(1 - level)
        self._rate = sum(stratum[0] for stratum in strata) / sum(stratum[1] for stratum in strata)
        kept = _real_share_of_spread(strata, self._rate)
        self._groups = Counter(
            (self._rate + kept * (passes / baseline - self._rate), baseline, candidate)
            for passes, baseline, _, candidate in strata
        )

    def detectable_drop(self) -> float | None:
        """The minimum detectable effect. None if even a fall to 0 would often be missed."""
        if not self._rate or self._chance(self._rate) < POWER:
            return None
        low, high = 0.0, self._rate
        while high - low > 1e-4:
            middle = (low + high) / 2
            low, high = (low, middle) if self._chance(middle) >= POWER else (middle, high)
        return high

    def smaller_drop(self, detectable: float | None) -> float | None:
        """Half of what can be caught now, or half way to `min_effect` where that is further."""
        now = detectable or self._rate
        if now <= self._min_effect:
            return None
        return now / 2 if now / 2 > 1.25 * self._min_effect else (now + self._min_effect) / 2

    def trials_for(self, drop: float) -> int | None:
        """The trials that each side needs, over the same utterances, to catch `drop`."""
        low, high = 0, 1
        while self._chance(drop, high) < POWER:
            low, high = high, high * 2
            if high > _MOST_TRIALS_EACH:
                return None
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self._chance(drop, middle) >= POWER else (middle, high)
        return high * self._groups.total()

    def _chance(self, drop: float, each: int | None = None) -> float:
        """By the normal approximation to the candidate's shortfall less its critical value.

        That value moves with the results, strongly so near 0 and 1, so its own spread counts.
        """
        totals = [0.0] * 6
        for (rate, baseline, candidate), count in self._groups.items():
            lowered = rate * (1 - drop / self._rate)
            moments = _moments(rate, each or baseline, lowered, each or candidate)
            totals = [total + count * moment for total, moment in zip(totals, moments, strict=True)]
        weight, shortfall, shortfall_var, null_var, null_var_var, covariance = totals
        if null_var <= 0:
            return 0.0
        slope = self._z / (2 * math.sqrt(null_var))
        significant = _chance_positive(
            shortfall - 0.5 - self._z * math.sqrt(null_var),
            shortfall_var - 2 * slope * covariance + slope**2 * null_var_var,
        )
        large = _chance_positive(shortfall - weight * self._min_effect, shortfall_var)
        return min(significant, large)


def _real_share_of_spread(strata: Sequence[Stratum], rate: float) -> float:
    """Luck spreads the utterances' rates too, and taken at face value it promises too much."""
    repeated = [(passes, trials) for passes, trials, _, _ in strata if trials > 1]
    seen = sum((passes / trials - rate) ** 2 for passes, trials in repeated)
    luck = sum(ok * (trials - ok) / (trials**2 * (trials - 1)) for ok, trials in repeated)
    return math.sqrt(1 - luck / seen) if seen > luck else 0.0


def _moments(p: float, baseline: int, q: float, candidate: int) -> tuple[float, ...]:
    """Of one utterance's shortfall of passes, and of the variance that the test allows it."""
    trials = baseline + candidate
    weight = baseline * candidate / trials
    share, rest = candidate / trials, baseline / trials
    a2, b2 = baseline * p * (1 - p), candidate * q * (1 - q)
    a3, b3 = a2 * (1 - 2 * p), b2 * (1 - 2 * q)
    fourth = a2 * (1 - 6 * p * (1 - p)) + b2 * (1 - 6 * q * (1 - q))
    passes, spread = baseline * p + candidate * q, a2 + b2
    # The hypergeometric variance is scale * passes * misses, and `lean` is that product's slope.
    scale, lean = share * rest / (trials - 1), trials - 2 * passes
    return (
        weight,
        weight * (p - q),
        share**2 * a2 + rest**2 * b2,
        scale * (passes * (trials - passes) - spread),
        scale**2 * (lean**2 * spread - 2 * lean * (a3 + b3) + fourth + 2 * spread**2),
        scale * (lean * (share * a2 - rest * b2) - (share * a3 - rest * b3)),
    )


def _chance_positive(mean: float, variance: float) -> float:
    return _NORMAL.cdf(mean / math.sqrt(variance)) if variance > 0 else float(mean > 0)
