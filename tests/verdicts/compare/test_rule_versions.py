"""A change of the scoring rules is never taken for a change of the page."""

import datetime

import pytest

import sweeper
from sweeper.api.history import history
from sweeper.store.records import RULES
from tests.support.runs import STARTED, FakeRun


def run_under(rules, path, day=0, misses=0):
    run = FakeRun(created_at=STARTED + datetime.timedelta(rules + day))
    run.info = run.info.model_copy(update={"rules": rules})
    for trial in run.where(expected_tool="buy")[:misses]:
        run.miss(trial)
    return run.write(path / f"rules-{rules}-{day}")


@pytest.mark.parametrize("misses", [0, 20])
@pytest.mark.parametrize("rules", [(1, 2), (1, RULES), (2, RULES)])
def test_runs_of_different_rules_are_not_compared_either_way(tmp_path, rules, misses):
    old, new = run_under(rules[0], tmp_path), run_under(rules[1], tmp_path, misses=misses)
    for sides in ((old, new), (new, old)):
        found = sweeper.compare(*sides)
        assert (found.verdict, found.exit_code, found.tools) == ("not_comparable", 2, {})
        assert f"{old} was scored by version {rules[0]} of the rules" in found.reasons[0]


@pytest.mark.parametrize(("misses", "code"), [(0, 0), (20, 1)])
@pytest.mark.parametrize("rules", [1, 2])
def test_runs_of_the_same_earlier_rules_are_compared(tmp_path, rules, misses, code):
    old, new = run_under(rules, tmp_path), run_under(rules, tmp_path, day=1, misses=misses)
    assert sweeper.compare(old, new).exit_code == code
    assert sweeper.gate(new, baseline=old).exit_code == code


def test_history_draws_no_line_across_a_change_of_rules(tmp_path):
    for rules in (1, 2):
        run_under(rules, tmp_path)
    [series] = history(tmp_path).series
    assert [point.comparable for point in series.points] == [True, False]
