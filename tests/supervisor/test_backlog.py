"""Which trial goes next after a failure, a crash or an outage, and which pays for its attempt."""

from types import SimpleNamespace

import pytest

from sweeper.store.records import Key
from sweeper.supervisor.backlog import Backlog
from sweeper.supervisor.outage import Outage

A, B, C = (Key("main", 1, 1, name) for name in "abc")


def take(backlog, slots=9):
    return list(iter(lambda: backlog.take(slots), None))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("sweeper.supervisor.outage.time", clock)
    return clock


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
