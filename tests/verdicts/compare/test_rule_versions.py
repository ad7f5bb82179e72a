"""A change of the scoring rules is never taken for a change of the page."""

import datetime

import pytest

import sweeper
from sweeper.api.history import history
from tests.support.runs import STARTED, FakeRun


def run_under(rules, path, outcome="ok", **step):
    run = FakeRun(created_at=STARTED + datetime.timedelta(rules))
    run.info = run.info.model_copy(update={"rules": rules})
    for trial in run.where(expected_tool="buy"):
        trial["outcome"] = outcome
        trial["steps"][0] |= step
    return run.write(path / f"rules-{rules}")


@pytest.mark.parametrize(
    ("outcome", "step", "code"),
    [
        ("exec_error", {"result": "Error: sold out"}, 2),
        ("silent_fail", {"result": {"content": []}}, 2),
        ("extra_call", {}, 2),
        ("exec_error", {"result": None, "error": "Error: boom"}, 1),
        ("exec_error", {"result": {"success": False}}, 1),
        ("wrong_tool", {"tool": "search", "executed": False}, 1),
        ("ok", {}, 0),
    ],
)
def test_only_a_drop_that_the_rules_cannot_explain_exits_1(tmp_path, outcome, step, code):
    found = sweeper.compare(run_under(1, tmp_path), run_under(2, tmp_path, outcome, **step))
    assert found.exit_code == code
    assert "The scoring rules were version 1 and are version 2." in found.warnings


def test_a_miss_of_the_older_rules_proves_neither_a_drop_nor_a_gain(tmp_path):
    old, new = run_under(1, tmp_path, "exec_error", result=12345), run_under(2, tmp_path)
    verdicts = {sweeper.compare(*sides).verdict for sides in ((old, new), (new, old))}
    assert verdicts == {"scoring_version_boundary"}


def test_history_draws_no_line_across_a_change_of_rules(tmp_path):
    for rules in (1, 2):
        run_under(rules, tmp_path)
    [series] = history(tmp_path).series
    assert [point.comparable for point in series.points] == [True, False]
