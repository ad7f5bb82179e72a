"""Which trials run, in what order, and which of them pay for an attempt."""

from types import SimpleNamespace

import pytest

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.store.plan import MOST_TRIALS, Plan
from sweeper.store.records import Key
from sweeper.suite.types import Suite
from sweeper.supervisor.backlog import Backlog
from sweeper.supervisor.outage import Outage
from tests.support.runs import utterance

A, B, C = (Key("main", 1, 1, name) for name in "abc")
SAID = (
    utterance("s", "search"),
    utterance("b", "buy"),
    utterance("trip", "search", "pay"),
    utterance("chat"),
)


def plan(utterances=SAID, **settings):
    return Plan(Suite(name="shop", utterances=utterances), Settings(**settings))


def take(backlog, slots=9):
    return list(iter(lambda: backlog.take(slots), None))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("sweeper.supervisor.outage.time", clock)
    return clock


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


def test_a_backlog_fills_its_slots_and_is_owed_until_the_last_trial_lands():
    backlog = Backlog([A, B, C], 1)
    assert take(backlog, 2) == [A, B]
    backlog.land(A)
    backlog.land(B)
    assert backlog
    assert take(backlog, 2) == [C]
    assert backlog
    backlog.land(C)
    assert not backlog


def test_a_trial_at_fault_goes_last_until_its_tries_are_spent_and_another_goes_first():
    backlog, started = Backlog([A, B], 2), []
    for charged in (False, False, True, True, True, True):
        started += take(backlog, 1)
        backlog.land(started[-1])
        backlog.retry(started[-1], charged=charged)
    assert started == [A, A, A, B, A, B]
    assert not backlog


def test_a_suspect_neither_joins_others_nor_is_joined():
    backlog = Backlog([A, B, C], 1)
    backlog.isolate(B)
    for key in (A, B, C):
        assert take(backlog) == [key]
        backlog.land(key)


def test_after_a_crash_each_trial_runs_alone_and_only_then_pays():
    backlog = Backlog([A, B], 1)
    take(backlog)
    backlog.crash()
    [first] = take(backlog)
    backlog.crash()
    assert take(backlog) == list({A, B} - {first})


def test_probes_back_off_and_stop_at_the_longest_outage(clock):
    outage = Outage(100)
    assert [outage.confirm(set()) for _ in range(8)] == [0.5, 1, 2, 4, 8, 16, 30, 30]
    clock.now += 97
    assert outage.confirm(set()) == 3
    clock.now += 3
    assert outage.confirm(set()) is None
    outage.release(over=False)
    assert outage.confirm(set()) is None
    outage.release(over=True)
    assert outage.confirm(set()) == 0.5


def test_an_outage_excuses_once_each_trial_that_it_touched():
    outage = Outage(100)
    outage.held.append(A)
    outage.confirm({B})
    outage.held.append(C)
    assert outage.release(over=True) == [(A, False), (C, True)]
    outage.held += [A, B]
    assert outage.release(over=True) == [(A, True), (B, False)]
    outage.held.append(C)
    assert outage.release(over=False) == [(C, False)]
