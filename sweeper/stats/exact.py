"""The exact stratified test, the paired permutation test, and Holm's correction."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ALPHA = 0.05

Stratum = tuple[int, int, int, int]
"""Baseline passes, baseline trials, candidate passes, candidate trials."""

Name = TypeVar("Name")

# Probabilities are held multiplied by this and dropped under its inverse, so that no product of
# two is subnormal: those are both inexact and many times slower.
_SCALE = 1e150


def lower_tail(strata: Iterable[Stratum]) -> float:
    """The chance of so few candidate passes or fewer, if each stratum's fall on either side alike.

    It is good to ten digits down to 1e-280, and may be 0 below that.
    """
    # NumPy is slow to import, and most commands test nothing.
    import numpy as np

    mass, room = np.array([_SCALE]), 0
    for (before, baseline, after, candidate), count in sorted(Counter(strata).items()):
        if not (0 <= before <= baseline and 0 <= after <= candidate):
            raise ValueError(f"{before}/{baseline} against {after}/{candidate} is impossible")
        fewest, shares = _hypergeometric(before + after, baseline, candidate)
        room += (after - fewest) * count
        for _ in range(count if len(shares) > 1 else 0):
            dropped, mass = _trimmed(np.convolve(mass, shares) / _SCALE)
            room -= dropped
    # Rounding keeps a chance of exactly 1 in 20 from landing on either side of 0.05.
    return float(f"{mass[: max(room + 1, 0)].sum() / mass.sum():.12g}")


def upper_tail(strata: Iterable[Stratum]) -> float:
    """The chance of so many candidate passes or more."""
    return lower_tail((after, candidate, before, base) for before, base, after, candidate in strata)


def holm(p_values: Mapping[Name, float]) -> dict[Name, float]:
    """Adjusted so that acting on all at or under a level errs at most that often."""
    adjusted, highest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, float(f"{p_values[name] * (len(p_values) - rank):.12g}"))
        adjusted[name] = min(highest, 1.0)
    return adjusted


def _hypergeometric(
    passes: int, baseline: int, candidate: int
) -> tuple[int, "NDArray[np.float64]"]:
    """The fewest passes that the candidate can hold, and the chance of each count from there."""
    import numpy as np

    fewest = max(0, passes - baseline)
    held = np.arange(fewest, min(passes, candidate), dtype=float)
    ratios = (passes - held) * (candidate - held) / ((held + 1) * (baseline - passes + held + 1))
    logs = np.concatenate(([0.0], np.log(ratios).cumsum()))
    weights = np.exp(logs - logs.max())
    dropped, shares = _trimmed(weights * (_SCALE / weights.sum()))
    return fewest + dropped, shares


def _trimmed(mass: "NDArray[np.float64]") -> tuple[int, "NDArray[np.float64]"]:
    kept = (mass >= 1 / _SCALE).nonzero()[0]
    return int(kept[0]), mass[kept[0] : kept[-1] + 1]


def chance_of_gain(differences: Iterable[int]) -> float:
    """The paired permutation test: how often random signs give `differences` as large a sum."""
    moved = [difference for difference in differences if difference]
    ways = Counter({0: 1})
    for difference in moved:
        before, ways = ways, Counter()
        for total, count in before.items():
            ways[total + difference] += count
            ways[total - difference] += count
    observed = sum(moved)
    return sum(count for total, count in ways.items() if total >= observed) / (1 << len(moved))
