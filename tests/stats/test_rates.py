import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from sweeper.stats.rates import Interval, mean_of, percent, rate_of, wilson

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


class Row(NamedTuple):
    session: int
    repeat: int
    utterance_id: str
    outcome: str


any_rows = st.lists(
    st.builds(
        Row,
        st.integers(1, 4),
        st.integers(1, 3),
        st.sampled_from("abcde"),
        st.sampled_from(["ok", "ok", "wrong_tool", "bad_args"]),
    ),
    min_size=1,
    max_size=60,
)


def one_repeat(session, repeat, ok, of):
    return [Row(session, repeat, f"u{i}", "ok" if i < ok else "wrong_tool") for i in range(of)]


def ends(interval):
    return interval.low, interval.high


def share(rows):
    return np.mean([row.outcome == "ok" for row in rows])


def grouped(rows, field):
    keys = {getattr(row, field) for row in rows}
    return [[row for row in rows if getattr(row, field) == key] for key in keys]


@pytest.mark.parametrize(
    ("ok", "n", "expected"), [(7, 20, (0.18119, 0.56715)), (4, 5, (0.37553, 0.96378))]
)
def test_wilson_gives_the_known_values(ok, n, expected):
    assert ends(wilson(ok, n)) == pytest.approx(expected, abs=5e-6)


@seeded
@given(st.integers(1, 10**6), st.floats(0, 1), st.booleans())
def test_wilson_agrees_with_statsmodels(n, rate, whole):
    ok = round(rate * n) if whole else rate * n
    expected = proportion_confint(ok, n, method="wilson")
    assert ends(wilson(ok, n)) == pytest.approx(expected, abs=1e-12)


def test_wilson_reaches_exactly_zero_and_one():
    for n in range(1, 500):
        assert wilson(0, n).low == 0
        assert wilson(n, n).high == 1


def test_wilson_of_no_trials_has_no_ends():
    assert wilson(0, 0) == Interval(low=None, high=None)


@pytest.mark.parametrize(("ok", "n"), [(6, 5), (-1, 5), (1, 0), (0, -1), (math.nan, 5)])
def test_impossible_counts_raise(ok, n):
    with pytest.raises(ValueError, match="impossible"):
        wilson(ok, n)


def test_no_trials_give_nulls_and_never_a_zero_rate():
    assert rate_of([]).model_dump() == {
        "trials": 0,
        "ok": 0,
        "unproven": 0,
        "utterances": 0,
        "rate": None,
        "wilson": {"low": None, "high": None},
        "general": {"low": None, "high": None},
        "between_session": {"mean": None, "sigma": None, "min": None, "max": None, "runs": 0},
        "within_session": {"sigma": None, "groups": 0},
        "outcomes": {},
    }


@pytest.mark.parametrize(("ok", "expected"), [(20, (0.839, 1)), (18, (0.699, 0.972))])
@pytest.mark.parametrize("repeats", [1, 20])
def test_repeats_do_not_narrow_the_general_interval(ok, expected, repeats):
    rate = rate_of(row for repeat in range(repeats) for row in one_repeat(1, repeat, ok, 20))
    assert ends(rate.general) == pytest.approx(expected, abs=5e-4)
    assert rate.wilson == wilson(ok * repeats, 20 * repeats)


def test_between_session_sigma_is_the_populations():
    rate = rate_of(row for ok in (4, 5, 6) for row in one_repeat(ok, 1, ok, 10))
    assert rate.between_session.model_dump() == pytest.approx(
        {"mean": 0.5, "sigma": 0.08165, "min": 0.4, "max": 0.6, "runs": 3}, abs=5e-6
    )


def test_spread_between_and_within_sessions_are_kept_apart():
    rate = rate_of(
        [Row(1, 1, "a", "ok"), Row(1, 2, "a", "ok"), Row(2, 1, "a", "ok"), Row(2, 2, "a", "miss")]
    )
    assert (rate.between_session.mean, rate.between_session.sigma) == (0.75, 0.25)
    assert (rate.within_session.sigma, rate.within_session.groups) == (0.25, 2)


def test_one_session_of_one_repeat_says_that_its_sigmas_rest_on_nothing():
    rate = rate_of(one_repeat(1, 1, 3, 4))
    assert (rate.between_session.sigma, rate.between_session.runs) == (0, 1)
    assert (rate.within_session.sigma, rate.within_session.groups) == (0, 0)


def test_a_session_with_one_repeat_does_not_lower_the_within_session_sigma():
    rate = rate_of([Row(1, 1, "a", "ok"), Row(1, 2, "a", "miss"), Row(2, 1, "a", "ok")])
    assert (rate.within_session.sigma, rate.within_session.groups) == (0.5, 1)


def test_identical_sessions_have_a_sigma_of_exactly_zero():
    spread = rate_of(row for s in range(3) for row in one_repeat(s, 1, 1, 10)).between_session
    assert (spread.mean, spread.sigma) == (0.1, 0)


def test_the_caller_can_choose_what_counts():
    rate = rate_of(one_repeat(1, 1, 1, 4), lambda row: row.outcome != "ok")
    assert (rate.ok, rate.rate, rate.outcomes) == (3, 0.75, {"ok": 1, "wrong_tool": 3})


@seeded
@given(any_rows)
def test_rate_agrees_with_numpy_on_uneven_runs(rows):
    rate = rate_of(iter(rows))
    sessions = grouped(rows, "session")
    by_session = [share(session) for session in sessions]
    by_utterance = [share(utterance) for utterance in grouped(rows, "utterance_id")]
    by_repeat = [[share(repeat) for repeat in grouped(session, "repeat")] for session in sessions]
    sigmas = [np.std(rates) for rates in by_repeat if len(rates) > 1]

    assert rate.trials == len(rows) == sum(rate.outcomes.values())
    assert rate.utterances == len(by_utterance)
    assert rate.rate == pytest.approx(share(rows))
    assert ends(rate.general) == pytest.approx(
        proportion_confint(sum(by_utterance), len(by_utterance), method="wilson")
    )
    assert rate.between_session.model_dump() == pytest.approx(
        {
            "mean": np.mean(by_session),
            "sigma": np.std(by_session),
            "min": min(by_session),
            "max": max(by_session),
            "runs": len(by_session),
        }
    )
    assert rate.within_session.groups == len(sigmas)
    assert rate.within_session.sigma == pytest.approx(np.mean(sigmas) if sigmas else 0)


@seeded
@given(any_rows, st.data())
def test_the_order_of_trials_changes_no_digit(rows, data):
    shuffled = data.draw(st.permutations(rows))
    assert rate_of(shuffled).model_dump_json() == rate_of(rows).model_dump_json()


@pytest.mark.parametrize(
    ("rate", "shown"),
    [
        (None, "n/a"),
        (0, "0.0%"),
        (1e-9, "0.1%"),
        (0.35, "35.0%"),
        (2 / 3, "66.7%"),
        (0.996, "99.6%"),
        (0.99999, "99.9%"),
        (1, "100.0%"),
    ],
)
def test_percent_reads_as_all_or_none_only_when_exact(rate, shown):
    assert percent(rate) == shown


@pytest.mark.parametrize("count", [2, 3, 4, 5, 8, 40])
def test_a_means_interval_is_students(count):
    values = [100 + n % 3 + n for n in range(count)]
    found, wanted = mean_of(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert found.high - found.mean == pytest.approx((wanted.high - wanted.low) / 2, rel=0.003)
