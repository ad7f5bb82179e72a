"""What the first trials of a plan say of its final count, drawing without replacement.

Both use the wealth of a bet on the likelihood ratio, mixed over the counts that are bet on. That is
a martingale, so by Ville's inequality it may be looked at after every round.
"""

import math
from bisect import bisect_left

from sweeper.stats.rates import Interval

_NEGLIGIBLE = 1e-12


def _log_choose(n: int, k: int) -> float:
    if not 0 <= k <= n:
        return -math.inf
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _chance(ok: int, trials: int, final: int, size: int) -> float:
    """Of `ok` passes in the first `trials`, if all `size` hold `final` passes."""
    ways = _log_choose(final, ok) + _log_choose(size - final, trials - ok)
    return math.exp(ways - _log_choose(size, trials))


def will_reach(ok: int, trials: int, size: int, need: int, alpha: float) -> bool:
    """Whether the plan will end with `need` passes or more. It errs at most `alpha` of the time."""
    if ok >= need:
        return True
    if ok * size < need * trials:
        return False
    # The chances over all finals add up to a known sum, and those below `need` fall off quickly.
    null, below = _chance(ok, trials, need - 1, size), 0.0
    for final in range(need - 1, ok - 1, -1):
        below += (chance := _chance(ok, trials, final, size))
        if chance < _NEGLIGIBLE:
            break
    bet = ((size + 1) / (trials + 1) - below) / (size + 1 - need)
    return null <= alpha * bet


def will_fall_short(ok: int, trials: int, size: int, need: int, alpha: float) -> bool:
    return will_reach(trials - ok, trials, size, size - need + 1, alpha)


def final_rate(ok: int, trials: int, size: int) -> Interval:
    """It holds the plan's final rate at least 95% of the time, whenever the looking stopped."""
    least = 0.05 / (trials + 1)

    def fewest(passes: int) -> int:
        likeliest = min(passes * (size + 1) // trials, size)
        return bisect_left(
            range(likeliest), True, key=lambda n: _chance(passes, trials, n, size) > least
        )

    return Interval(low=fewest(ok) / size, high=1 - fewest(trials - ok) / size)
