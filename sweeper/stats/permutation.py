"""The paired permutation test, whose unit is the utterance."""

from collections import Counter
from collections.abc import Iterable


def chance_of_gain(differences: Iterable[int]) -> float:
    """Exactly how often flipping their signs at random gives a sum as large as theirs."""
    moved = [difference for difference in differences if difference]
    ways = Counter({0: 1})
    for difference in moved:
        before, ways = ways, Counter()
        for total, count in before.items():
            ways[total + difference] += count
            ways[total - difference] += count
    observed = sum(moved)
    return sum(count for total, count in ways.items() if total >= observed) / (1 << len(moved))
