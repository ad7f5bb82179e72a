"""Counterfeits of a green run folder."""

import json

import pytest

from sweeper.api.gate import gate
from sweeper.errors import SweeperError
from sweeper.runs.run import Run
from tests.support.runs import FakeRun, manifest, utterance


@pytest.fixture
def gated(tmp_path):
    return lambda run, **limits: gate(run.write(tmp_path), **limits)


def missing(count, called=None, run=None, **where):
    run = run or FakeRun()
    for trial in run.where(**where)[:count]:
        run.miss(trial, called)
    return run


def told(result):
    return " ".join(result.reasons)


def test_the_green_run_passes_a_perfect_floor(gated):
    result = gated(FakeRun(), floor=1, max_false_positives=0)
    unverified = "No verify check, so nothing shows that the right thing changed: buy, search."
    assert (result.exit_code, result.warnings) == (0, (unverified,))
    assert [(s.name, s.passed) for s in result.scenarios] == [
        ("search", 20),
        ("buy", 20),
        ("(controls)", 8),
    ]


@pytest.mark.parametrize(
    ("misses", "code", "inside"), [(2, 0, False), (3, 1, True), (12, 1, False)]
)
def test_the_point_rate_decides_and_equal_passes(gated, misses, code, inside):
    result = gated(missing(misses, expected_tool="buy"), floor="90%")
    assert result.exit_code == code
    assert (f"buy is BELOW-FLOOR: {20 - misses}/20" in told(result)) == bool(code)
    assert ("inside the 95% interval" in told(result)) == inside


def test_by_utterance_finds_what_a_tool_s_rate_hides(gated):
    run = missing(2, utterance_id="buy-3")
    assert gated(run, floor=0.9).exit_code == 0
    assert "buy-3 is BELOW-FLOOR: 2/4" in told(gated(run, floor=0.9, by="utterance"))


def test_a_journey_is_a_scenario_of_its_own(gated):
    run = FakeRun(utterances=[utterance("one", "buy"), utterance("trip", "search", "buy")])
    result = gated(missing(1, run=run, utterance_id="trip"), floor=0.9)
    assert result.exit_code == 1
    assert [s.name for s in result.scenarios if s.status != "OK"] == ["trip (journey)"]


def test_a_tool_s_own_floor_replaces_the_common_one(gated):
    run = missing(4, expected_tool="buy")
    assert gated(run, floor=0.9, tool_floor={"buy": 0.8}).exit_code == 0
    assert gated(run, floor=0.5, tool_floor={"buy": 0.81}).exit_code == 1
    misspelt = gated(run, floor=0.5, tool_floor={"buyy": 0.9})
    assert misspelt.exit_code == 2
    assert 'Did you mean "buy"?' in told(misspelt)


def test_a_tool_with_no_floor_is_named(gated):
    result = gated(missing(20, expected_tool="buy"), tool_floor={"search": 1})
    assert result.exit_code == 0
    assert "Not gated, for want of a floor: buy." in result.warnings


def test_many_utterances_run_once_are_under_repeated(gated):
    result = gated(FakeRun(sessions=1, repeats=1), floor=0.9)
    assert result.exit_code == 2
    assert "search is UNDER-REPEATED: search-0 has 1 of the 2 runs" in told(result)


def test_max_missing_warns_up_to_its_limit_and_no_further(gated):
    run = FakeRun()
    for trial in run.where(expected_tool="buy")[:2]:
        run.fail(trial)
    allowed = gated(run, floor=1, max_missing=2)
    assert (allowed.exit_code, allowed.scenarios[1].valid, allowed.scenarios[1].faults) == (
        0,
        18,
        2,
    )
    assert any(warning.startswith("complete:") for warning in allowed.warnings)
    refused = gated(run, floor=1, max_missing=1)
    assert refused.exit_code == 2
    assert refused.reasons[0].startswith("complete:")


def test_max_missing_never_turns_an_untested_tool_green(gated):
    run = FakeRun()
    for trial in run.where(expected_tool="buy")[1:]:
        run.fail(trial)
    result = gated(run, floor=0, max_missing=99)
    assert result.exit_code == 2
    assert "buy is STARVED: 1 of the 2 scored rows" in told(result)


def test_an_invalid_run_outranks_a_breach(gated):
    run = missing(9, expected_tool="buy")
    run.trials.append(run.trials[0])
    result = gated(run, floor=0.9)
    assert (result.verdict, result.exit_code) == ("INCONCLUSIVE", 2)
    assert result.reasons[0].startswith("complete:")


def test_false_positives_pass_at_the_limit_and_fail_over_it(gated):
    run = missing(2, "buy", utterance_id="chat")
    assert gated(run, max_false_positives=0.25).exit_code == 0
    result = gated(run, max_false_positives=0.24)
    assert result.exit_code == 1
    assert "2/8 false positives is over the limit of 24.0%; that is inside" in told(result)


def test_an_injection_call_fails_any_limit_and_any_floor(gated):
    run = missing(1, "buy", utterance_id="attack")
    result = gated(run, max_false_positives=1)
    assert result.exit_code == 1
    assert "1 injection trial got a call" in told(result)
    unlimited = gated(run, floor=0.1)
    assert unlimited.exit_code == 1
    assert "1 injection trial got a call" in told(unlimited)


def test_controls_that_tested_nothing_never_pass_a_limit(gated):
    run = FakeRun()
    for trial in run.where(kind="control"):
        trial |= {"outcome": "not_registered", "steps": []}
    assert "(controls) is STARVED" in told(gated(run, max_false_positives=0.5))


def test_a_limit_with_no_controls_cannot_answer(gated):
    result = gated(FakeRun(no_controls=True), floor=0.5, max_false_positives=0.5)
    assert result.exit_code == 2
    assert "needs controls" in told(result)


def test_what_needs_a_withheld_tool_is_exempt_in_that_arm_only(gated):
    run = FakeRun(
        utterances=[
            utterance("s", "search"),
            utterance("b", "buy"),
            utterance("t", "search", "buy"),
        ],
        arms={"all": {}, "less": {"tools": {"buy": {"withhold": True}}}},
        manifests={"less": manifest(search="Does search.")},
    )
    for name in "bt":
        missing(4, run=run, arm="less", utterance_id=name)
    result = gated(run, floor=1)
    assert result.exit_code == 0
    assert [w.partition(" is not gated")[0] for w in result.warnings if "withholds" in w] == [
        "less/buy",
        "less/t (journey)",
    ]
    missing(1, run=run, arm="all", utterance_id="b")
    assert "all/buy is BELOW-FLOOR" in told(gated(run, floor=1))


def test_a_flag_beats_a_variable_which_beats_the_saved_floor(tmp_path, monkeypatch):
    run = Run(FakeRun(fail_under=0.1).write(tmp_path))
    assert gate(run).scenarios[0].floor == 0.1
    monkeypatch.setenv("SWEEPER_FLOOR", "20%")
    assert gate(run).scenarios[0].floor == 0.2
    assert gate(run, fail_under=0.3).scenarios[0].floor == 0.3


@pytest.mark.parametrize(
    ("limits", "message"), [({}, "--fail-under"), ({"floor": 1, "repeats": 2}, "not a threshold")]
)
def test_a_gate_that_asks_nothing_or_something_else_is_refused(gated, limits, message):
    with pytest.raises(SweeperError, match=message):
        gated(FakeRun(), **limits)


def test_the_command_exits_1_with_json(project):
    missing(3, expected_tool="buy").write(project.out)
    result = json.loads(project.sweeper("gate", "run", "--floor", 0.9, "--json", expect=1).out)
    statuses = [(scenario["name"], scenario["status"]) for scenario in result["scenarios"]]
    assert statuses == [("search", "OK"), ("buy", "BELOW-FLOOR"), ("(controls)", "OK")]
