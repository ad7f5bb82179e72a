"""Which trials run, and in what order."""

import pytest

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.store.plan import MOST_TRIALS, Plan
from sweeper.suite.types import Suite
from tests.support.runs import utterance

SAID = (
    utterance("s", "search"),
    utterance("b", "buy"),
    utterance("trip", "search", "pay"),
    utterance("chat"),
)


def plan(utterances=SAID, **settings):
    return Plan(Suite(name="shop", utterances=utterances), Settings(**settings))


def test_a_plan_holds_each_key_once_and_no_other():
    made = plan(sessions=2, repeats=3, arms={"a": {}, "b": {}})
    keys = [key for session in made.sessions for key in made.keys(session)]
    assert (len(keys), len(set(keys)), made.size, made.runs_each) == (48, 48, 48, 6)
    assert all(key in made for key in keys)
    strays = [{"arm": "c"}, {"session": 0}, {"session": 3}, {"repeat": 4}, {"utterance_id": "x"}]
    assert not any(keys[0]._replace(**stray) in made for stray in strays)


def test_the_order_is_repeatable_and_favours_no_utterance_or_arm():
    made = plan(repeats=20, arms={"a": {}, "b": {}})
    keys = list(made.keys(1))
    assert keys == list(made.keys(1))
    assert [key.utterance_id for key in keys] != [key.utterance_id for key in made.keys(2)]
    assert {key.utterance_id for key in keys[::8]} == set(made.utterances)
    assert {key.arm for key in keys[::2]} == {"a", "b"}
    assert [key[1:] for key in keys[::2]] == [key[1:] for key in keys[1::2]]


def test_a_subset_keeps_the_journeys_that_use_its_tools_and_the_controls():
    assert list(plan(tools=["search"]).utterances) == ["s", "trip", "chat"]
    assert list(plan(tools=["pay"], no_controls=True).utterances) == ["trip"]


def test_a_plan_that_is_misspelt_empty_or_too_large_is_refused():
    with pytest.raises(SweeperError, match='Did you mean "search"'):
        plan(tools=["serch"])
    with pytest.raises(SweeperError, match="nothing to measure"):
        plan(SAID[3:], no_controls=True)
    assert plan(sessions=2500, repeats=1000).size == MOST_TRIALS
    with pytest.raises(SweeperError, match="the limit is"):
        plan(sessions=2501, repeats=1000)
