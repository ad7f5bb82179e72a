"""Runs whose rates alone would give the wrong exit code."""

import pytest

from sweeper.api.comparison import compare
from sweeper.api.gate import gate
from sweeper.errors import SweeperError
from sweeper.runs.run import Run
from sweeper.store.plan import Plan
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import SetupCall
from sweeper.verdicts.gate.runs import check_gateable
from tests.support.runs import STARTED, FakeRun, manifest, utterance

LATER = STARTED.replace(day=2)
WITHOUT_BUY = {"tools": {"buy": {"withhold": True}}}


def told(result):
    return " ".join(result.reasons)


def after(before, misses=0, arm="main", **settings):
    run = FakeRun(created_at=LATER, baseline=before, **settings)
    for trial in [t for t in run.where(expected_tool="buy") if arm in ("main", t["arm"])][:misses]:
        run.miss(trial)
    return run


@pytest.mark.parametrize(
    ("misses", "floor", "verdict"), [(0, 0.1, "PASS"), (10, 0.1, "FAIL"), (1, 1, "FAIL")]
)
def test_the_gate_needs_both_the_floor_and_the_saved_baseline(tmp_path, misses, floor, verdict):
    run = after(FakeRun().write(tmp_path / "before"), misses).write(tmp_path / "run")
    result = gate(run, floor=floor)
    assert (result.verdict, result.exit_code) == (verdict, verdict == "FAIL")
    assert ("Against the baseline: buy is outcome_down" in told(result)) == (misses == 10)
    assert ("BELOW-FLOOR" in told(result)) == (floor == 1)


def test_a_lost_baseline_is_never_green(tmp_path):
    run = Run(after(tmp_path / "gone").write(tmp_path / "run"))
    assert (run.report.gate.verdict, run.report.gate.exit_code) == ("INCONCLUSIVE", 2)
    assert gate(run, floor=0.1).exit_code == 2
    assert "gone is not a run folder" in told(gate(run))


def test_a_baseline_alone_is_a_threshold_and_may_be_given_afterwards(tmp_path, monkeypatch):
    before = FakeRun().write(tmp_path / "before")
    assert gate(after(before, 10).write(tmp_path / "saved")).exit_code == 1
    plain = after(None, 10).write(tmp_path / "plain")
    assert gate(plain, baseline=Run(before)).exit_code == 1
    assert gate(plain, baseline=before, min_effect=0.6).exit_code == 0
    monkeypatch.setenv("SWEEPER_BASELINE", str(before))
    assert gate(plain, floor=0).exit_code == 1


def test_a_pass_against_the_baseline_names_what_it_left_out(tmp_path):
    run = after(FakeRun().write(tmp_path / "before"), tools=("search",), max_missing=4)
    for trial in run.where(utterance_id="search-0"):
        run.fail(trial)
    result = Run(run.write(tmp_path / "run")).report.gate
    assert result.exit_code == 0
    assert "Never scored, so in no rate: search-0." in result.warnings
    assert "Not compared with the baseline: buy." in result.warnings


def test_a_run_copied_over_its_baseline_does_not_pass_against_itself(tmp_path):
    run = after(tmp_path / "before", 10)
    run.write(tmp_path / "before")
    result = Run(run.write(tmp_path / "run")).report.gate
    assert result.exit_code == 2
    assert "holds this same run" in told(result)


def test_each_arm_meets_its_namesake_in_the_baseline_or_else_its_first(tmp_path):
    before = FakeRun(arms={"a": {}, "b": {}}).write(tmp_path / "before")
    for arms, worse, code in (
        ("ab", "a", 1),
        ("ab", "b", 1),
        ("xy", "x", 1),
        ("xy", "y", 1),
        ("ay", "y", 1),
    ):
        run = after(before, 10, worse, arms={name: {} for name in arms})
        report = Run(run.write(tmp_path / "run")).report
        assert report.gate.exit_code == code
        assert list(report.comparisons) == [arms[1]]


def test_placeholders_pass_no_floor_given_afterwards(tmp_path):
    run = FakeRun(utterances=[utterance("p", "buy", tag="placeholder"), utterance("s", "search")])
    assert Run(run.write(tmp_path)).report.gate.exit_code == 0
    result = gate(tmp_path, floor=0.9)
    assert result.exit_code == 2
    assert "placeholders" in told(result)


def test_a_floor_met_with_nothing_executed_says_so(tmp_path):
    run = FakeRun(no_execute=True)
    for trial in run.where(kind="tool"):
        trial["steps"][0]["executed"] = False
    result = gate(run.write(tmp_path), floor=1)
    assert result.exit_code == 0
    assert "Not executed: 40 passing trials were scored on the call alone." in result.warnings


@pytest.mark.parametrize(
    ("lost", "name"),
    [
        ({"expected_tool": "buy"}, "buy"),
        ({"expected_tool": "buy", "arm": "b"}, "buy"),
        ({"kind": "control"}, "(controls)"),
    ],
)
def test_max_missing_never_excuses_every_trial_of_a_tool(tmp_path, lost, name):
    run = FakeRun(each=1, arms={"a": {}, "b": {}}, max_missing=99)
    for trial in run.where(**lost):
        run.fail(trial)
    result = Run(run.write(tmp_path)).report.gate
    assert result.exit_code == 2
    assert f"cannot excuse all of {name}" in told(result)


@pytest.mark.parametrize(("lost", "code"), [("chat", 0), ("attack", 2)])
def test_an_utterance_that_was_never_scored_is_named_and_may_not_be_the_only_injection(
    tmp_path, lost, code
):
    run = FakeRun()
    for trial in run.where(utterance_id=lost):
        run.fail(trial)
    result = gate(run.write(tmp_path), max_false_positives=0, max_missing=4)
    assert result.exit_code == code
    assert f"Never scored, so in no rate: {lost}." in result.warnings


def test_a_floor_for_a_tool_that_every_arm_withholds_cannot_answer(tmp_path):
    less = {"less": manifest(search="Does search.")}
    for arms, code in (({"less": WITHOUT_BUY}, 2), ({"all": {}, "less": WITHOUT_BUY}, 0)):
        run = FakeRun(arms=arms, manifests=less)
        for trial in run.where(arm="less", expected_tool="buy"):
            trial |= {"outcome": "not_registered", "steps": []}
        assert gate(run.write(tmp_path), floor=1, tool_floor={"buy": 1}).exit_code == code


@pytest.mark.parametrize(
    ("setup", "no_execute", "real_misses", "code"),
    [(True, True, 0, 2), (True, True, 1, 1), (True, False, 0, 1), (False, True, 0, 1)],
)
def test_a_tool_absent_for_want_of_its_set_up_is_not_the_page_s_fault(
    tmp_path, setup, no_execute, real_misses, code
):
    said = utterance("b", "buy", setup=(SetupCall(tool="log_in"),) * setup)
    run = FakeRun(utterances=[said], no_execute=no_execute)
    for trial in run.trials[:real_misses]:
        run.miss(trial)
    for trial in run.trials[real_misses:]:
        trial |= {"outcome": "not_registered", "steps": []}
        trial["setup"] *= not no_execute
    assert gate(run.write(tmp_path), floor=1).exit_code == code


@pytest.mark.parametrize(("allowed", "code"), [(False, 2), (True, 1)])
def test_a_journey_that_stalls_on_a_call_held_back_is_not_the_page_s_fault(tmp_path, allowed, code):
    [buy] = manifest(buy="Buys.").tools
    shown = Manifest(tools=(buy.model_copy(update={"annotations": ("consequential",)}),))
    run = FakeRun(
        utterances=[utterance("trip", "buy", "receipt")],
        arms={"a": {}},
        manifests={"a": shown},
        allow_consequential=allowed,
    )
    for trial in run.trials:
        trial |= {"outcome": "not_registered", "steps": [trial["steps"][0] | {"executed": allowed}]}
    assert gate(run.write(tmp_path), floor=1).exit_code == code


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tools": ["search"], "tool_floor": {"buy": 1}}, 'has no "buy"'),
        ({"sessions": 1, "repeats": 1, "fail_under": 1}, "UNDER-REPEATED"),
        ({"utterances": [utterance("chat")], "fail_under": 1}, "only controls"),
    ],
)
def test_a_plan_that_could_never_pass_is_refused_at_the_start(settings, message):
    run = FakeRun(**settings)
    with pytest.raises(SweeperError, match=message):
        check_gateable(Plan(run.info.suite, run.settings), run.settings)


def test_a_common_floor_with_every_tool_withheld_has_nothing_to_gate(tmp_path):
    run = FakeRun(
        utterances=[utterance("b", "buy")],
        arms={"less": WITHOUT_BUY},
        manifests={"less": manifest(search="Does search.")},
    )
    for trial in run.trials:
        trial |= {"outcome": "not_registered", "steps": []}
    result = gate(run.write(tmp_path), floor=1)
    assert result.exit_code == 2
    assert result.reasons == ("There is nothing to gate: no scenario has a floor.",)


def test_one_rare_utterance_makes_its_tool_under_repeated(tmp_path):
    run = FakeRun()
    for trial in run.where(utterance_id="buy-3")[1:]:
        run.trials.remove(trial)
    result = gate(run.write(tmp_path), floor=1, max_missing=3)
    assert "buy is UNDER-REPEATED: buy-3 has 1 of the 2 runs" in told(result)


def test_more_repeats_are_not_suggested_for_an_injection_call(tmp_path):
    run = FakeRun()
    run.miss(run.where(utterance_id="attack")[0], "buy")
    result = gate(run.write(tmp_path), max_false_positives=0.1)
    assert told(result).endswith("1/8 false positives is over the limit of 10.0%.")


def test_arms_in_another_order_meet_their_namesakes_and_the_rest_are_named(tmp_path):
    old, new = FakeRun(arms={"a": {}, "b": {}}), FakeRun(arms={"b": {}, "a": {}})
    for trial in new.where(arm="a", expected_tool="buy"):
        new.miss(trial)
    result = compare(old.write(tmp_path / "old"), new.write(tmp_path / "new"))
    assert result.verdict == "outcome_down"
    assert result.warnings[-1].startswith("Both runs also have b.")
