"""The error rates are worked out exactly, over every order in which a plan could be drawn."""

from collections import defaultdict

import pytest

from sweeper.stats.sequential import final_rate, will_fall_short, will_reach

SIZE = 60


def chance_of_ever(happens, final):
    going, total = {0: 1.0}, 0.0
    for drawn in range(SIZE):
        after = defaultdict(float)
        for ok, chance in going.items():
            passing = (final - ok) / (SIZE - drawn)
            after[ok + 1] += chance * passing
            after[ok] += chance * (1 - passing)
        going = {ok: p for ok, p in after.items() if p and not happens(ok, drawn + 1)}
        total += sum(after.values()) - sum(going.values())
    return total


@pytest.mark.parametrize("need", [1, 30, 48, 57, 60])
def test_a_plan_just_on_the_other_side_is_seldom_mistaken(need):
    assert chance_of_ever(lambda *n: will_reach(*n, SIZE, need, 0.01), need - 1) <= 0.01
    assert chance_of_ever(lambda *n: will_fall_short(*n, SIZE, need, 0.01), need) <= 0.01


def test_a_clear_plan_is_decided_long_before_its_end():
    assert will_reach(20, 20, 400, 280, 0.01)
    assert not will_reach(5, 5, 400, 280, 0.01)
    assert will_fall_short(8, 20, 400, 320, 0.01)


@pytest.mark.parametrize("final", [0, 7, 30, 55, 60])
def test_the_interval_holds_the_final_rate_wherever_one_stops(final):
    def misses(ok, trials):
        found = final_rate(ok, trials, SIZE)
        return not found.low - 1e-9 <= final / SIZE <= found.high + 1e-9

    assert chance_of_ever(misses, final) <= 0.05
