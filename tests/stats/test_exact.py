import itertools
import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.stats.exact import holm, lower_tail, upper_tail
from sweeper.stats.power import Power

PERFECT = (20, 20, 20, 20)


@pytest.mark.parametrize(
    ("strata", "p"),
    [
        ([(20, 20, 0, 20)] + [PERFECT] * 19, 7.2544445519e-12),
        ([(20, 20, 19, 20)] * 5 + [PERFECT] * 15, 0.03125),
        ([(20, 20, 19, 20)] * 4 + [PERFECT] * 16, 0.0625),
        ([(1, 1, 0, 1)] * 900, 2.0**-900),
        ([(400, 400, 0, 400)], 1 / math.comb(800, 400)),
        ([(5000, 5000, 0, 5000)], 0),
        ([(0, 5000, 5000, 5000)], 1),
        ([], 1),
    ],
)
def test_known_p_values_hold_into_the_far_tail(strata, p):
    assert lower_tail(iter(strata)) == pytest.approx(p, rel=1e-9, abs=0)


def test_one_chance_in_twenty_is_exactly_the_level():
    assert lower_tail([(3, 3, 0, 3)]) == 0.05


side = st.integers(0, 3).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(side, side).map(lambda pair: pair[0] + pair[1]), max_size=3))
def test_both_tails_agree_with_dealing_out_every_trial(strata):
    deals = [
        [sum(hand) for hand in itertools.combinations([1] * (a + b) + [0] * (m + n - a - b), n)]
        for a, m, b, n in strata
    ]
    totals = [sum(deal) for deal in itertools.product(*deals)]
    seen = sum(stratum[2] for stratum in strata)
    assert lower_tail(strata) == pytest.approx(
        Fraction(sum(t <= seen for t in totals), len(totals))
    )
    assert upper_tail(strata) == pytest.approx(
        Fraction(sum(t >= seen for t in totals), len(totals))
    )


def test_thousands_of_repeats_agree_with_integer_arithmetic():
    ways = sum(math.comb(2000, k) * math.comb(2000, 3400 - k) for k in range(1400, 1601))
    assert lower_tail([(1800, 2000, 1600, 2000)]) == pytest.approx(
        ways / math.comb(4000, 3400), rel=1e-9, abs=0
    )


def test_impossible_counts_raise():
    with pytest.raises(ValueError, match="impossible"):
        lower_tail([(4, 3, 0, 3)])


def test_holm_steps_down_and_never_reorders():
    assert holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.9}) == {
        "a": 0.04,
        "c": 0.09,
        "b": 0.09,
        "d": 0.9,
    }


def test_a_drop_of_the_mde_is_caught_about_four_times_in_five():
    rate, trials, level = 0.8, 40, 0.01
    lowered = rate - Power([(32, trials, 32, trials)], level, 0.02).detectable_drop()

    def chance(passes, p):
        return math.comb(trials, passes) * p**passes * (1 - p) ** (trials - passes)

    caught = sum(
        chance(a, rate) * chance(b, lowered)
        for a, b in itertools.product(range(20, 41), range(35))
        if lower_tail([(a, trials, b, trials)]) <= level
    )
    assert caught == pytest.approx(0.8, abs=0.03)


def test_the_trials_asked_for_bring_the_mde_down_to_the_smaller_effect():
    power = Power([(4, 5, 4, 5)] * 10, 0.01, 0.02)
    effect = power.smaller_drop(power.detectable_drop())
    each = power.trials_for(effect) // 10
    larger = Power([(0.8 * each, each, 0, each)] * 10, 0.01, 0.02)
    assert larger.detectable_drop() == pytest.approx(effect, rel=0.05)


def test_the_mde_is_never_under_the_least_effect_that_counts():
    assert Power([(9000, 10_000, 9000, 10_000)] * 10, 0.05, 0.1).detectable_drop() > 0.1


def test_a_baseline_of_no_passes_has_no_drop_to_detect():
    power = Power([(0, 5, 3, 5)] * 10, 0.05, 0.02)
    assert (power.detectable_drop(), power.smaller_drop(None)) == (None, None)
