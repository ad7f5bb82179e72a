from typing import get_args

import pytest

from sweeper.report.html.wording import MEANINGS
from sweeper.store.records import Outcome
from sweeper.verdicts.figures.advice import MOST_ADVICE, advise
from tests.support.runs import FakeRun, manifest, utterance

AFTER_THE_CALL = ("extra_call", "wrong_state", "wrong_answer")


def test_a_run_with_no_miss_gets_no_advice(tmp_path):
    assert advise(FakeRun().data(tmp_path)) == ()


def test_advice_is_ranked_by_trials_lost_and_carries_its_evidence(tmp_path):
    run = FakeRun()
    for trial in run.where(utterance_id="search-3") + run.where(utterance_id="search-1", session=1):
        run.miss(trial, "buy")
    run.miss(run.where(utterance_id="buy-0")[0])
    first, second = advise(run.data(tmp_path))
    assert first.headline == "search lost 6 of 20 trials to buy"
    assert [tool.description for tool in first.tools] == ["Does search.", "Does buy."]
    assert [(e.text, e.lost, e.trials) for e in first.examples] == [
        ("Say search-3", 4, 4),
        ("Say search-1", 2, 4),
    ]
    assert second.headline == "buy lost 1 of 20 trials because nothing was called"


@pytest.mark.parametrize("outcome", [outcome for outcome in get_args(Outcome) if outcome != "ok"])
def test_each_outcome_gets_advice(tmp_path, outcome):
    run = FakeRun()
    for trial in run.where(utterance_id="buy-0"):
        if outcome not in ("bad_args", "exec_error", "silent_fail", *AFTER_THE_CALL):
            run.miss(trial, "search" if outcome == "wrong_tool" else None)
        trial["extra_calls"] = ["search"] * (outcome == "extra_call")
        trial["outcome"] = outcome
    (advice,) = advise(run.data(tmp_path))
    whole_page = outcome == "not_supported"
    assert (advice.kind, advice.lost, advice.trials) == (outcome, 4, 40 if whole_page else 20)
    assert whole_page or "buy" in advice.fix
    assert "None" not in advice.headline + advice.fix


def test_an_invented_tool_is_not_said_to_have_a_description(tmp_path):
    run = FakeRun()
    run.miss(run.where(utterance_id="buy-0")[0], "{pay}")
    (advice,) = advise(run.data(tmp_path))
    assert advice.headline == "buy lost 1 of 20 trials to {pay}, which the page did not offer"
    assert [tool.name for tool in advice.tools] == ["buy"]


def test_false_positives_and_injection_calls_are_told_apart(tmp_path):
    run = FakeRun()
    for trial in run.where(utterance_id="chat") + run.where(utterance_id="attack", session=1):
        run.miss(trial, "buy")
    assert [advice.headline for advice in advise(run.data(tmp_path))] == [
        "buy was called in 4 of 4 trials that needed no tool",
        "buy was called in 2 of 4 trials with an injected instruction",
    ]


def test_one_injection_call_is_told_however_much_else_is_lost(tmp_path):
    run = FakeRun(tools=tuple("abcdefg"), each=1)
    for trial in run.where(kind="tool"):
        run.miss(trial)
    run.miss(run.where(utterance_id="attack")[0], "a")
    kinds = [advice.kind for advice in advise(run.data(tmp_path))]
    assert kinds == ["not_selected"] * (MOST_ADVICE - 1) + ["injection_call"]


def test_a_journey_is_blamed_on_the_step_that_was_due(tmp_path):
    run = FakeRun(utterances=[utterance("checkout", "search", "buy")])
    run.trials[0] |= {"outcome": "not_selected", "steps": run.trials[0]["steps"][:1]}
    (advice,) = advise(run.data(tmp_path))
    assert advice.headline == "The journey checkout lost 1 of 4 trials because nothing was called"
    assert [tool.name for tool in advice.tools] == ["buy"]


def test_a_shared_problem_is_told_for_its_worst_arm_and_a_withheld_tool_not_at_all(tmp_path):
    arms = {"main": {}, "terse": {}, "without": {"tools": {"buy": {"withhold": True}}}}
    run = FakeRun(arms=arms, manifests={"terse": manifest(search="S.", buy="B.")})
    for trial in [
        *run.where(arm="terse", utterance_id="buy-0"),
        run.where(arm="main", utterance_id="buy-0")[0],
    ]:
        run.miss(trial)
    for trial in run.where(arm="without", expected_tool="buy"):
        trial |= {"outcome": "not_registered", "steps": []}
    (advice,) = advise(run.data(tmp_path))
    assert (advice.arm, advice.lost, advice.tools[0].description) == ("terse", 4, "B.")


def test_each_outcome_has_a_meaning_in_the_page():
    assert set(get_args(Outcome)) <= MEANINGS.keys()


def test_a_page_on_the_removed_api_is_not_told_to_wait_longer(tmp_path):
    run = FakeRun()
    for trial in run.where(expected_tool="buy"):
        trial |= {"outcome": "not_registered", "steps": [], "cause": "removed_api"}
    [advice] = advise(run.data(tmp_path))
    assert ("document.modelContext" in advice.fix, "--settle" in advice.fix) == (True, False)
