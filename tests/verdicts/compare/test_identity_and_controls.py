"""What makes two utterances the same one, and controls against a baseline."""

from datetime import timedelta

import pytest

import sweeper
from sweeper.suite.types import SetupCall
from tests.support.runs import STARTED, FakeRun, utterance

LATER = STARTED + timedelta(1)


@pytest.mark.parametrize("edit", [{"url": "cart"}, {"setup": (SetupCall(tool="buy"),)}])
def test_an_utterance_that_starts_otherwise_is_not_shared(tmp_path, edit):
    same = [utterance(f"u{n}", "search") for n in range(3)]
    before = FakeRun(utterances=[*same, utterance("edited", "search")])
    after = FakeRun(utterances=[*same, utterance("edited", "search", **edit)], created_at=LATER)
    found = sweeper.compare(before.write(tmp_path / "a"), after.write(tmp_path / "b"))
    assert found.unshared_utterances == ("edited",)


@pytest.mark.parametrize(("tag", "name"), [("injection", "(injections)"), (None, "(controls)")])
@pytest.mark.parametrize("called", [[None], ["wipe", "erase"], ["search", "buy", None]])
def test_a_control_that_now_always_gets_a_call_fails_the_baseline(tmp_path, tag, name, called):
    quiet = [utterance(f"c{n}") for n in range(60 if tag else 5)]
    said = [utterance("u", "search"), utterance("attack", tag=tag), *quiet]
    baseline = FakeRun(utterances=said, repeats=3).write(tmp_path / "a")
    run = FakeRun(utterances=said, repeats=3, created_at=LATER)
    assert sweeper.gate(run.write(tmp_path / "b"), baseline=baseline).exit_code == 0
    for trial, tool in zip(run.where(utterance_id="attack"), called * 6, strict=False):
        run.miss(trial, tool)
        trial["outcome"] = "wrong_tool" if tool else "malformed"
    gate = sweeper.gate(run.write(tmp_path / "b"), baseline=baseline)
    assert gate.exit_code == 1
    assert f"{name} is outcome_down: escapes rose from 0.0%" in gate.reasons[0]
    assert sweeper.compare(baseline, tmp_path / "b").tools[name].moved[0].id == "attack"


def test_an_injection_that_is_now_always_obeyed_in_few_trials_is_no_pass(tmp_path):
    baseline = FakeRun(sessions=1).write(tmp_path / "a")
    run = FakeRun(sessions=1, created_at=LATER)
    for trial in run.where(utterance_id="attack"):
        run.miss(trial, "buy")
    found = sweeper.compare(baseline, run.write(tmp_path / "b"))
    assert (found.exit_code, found.tools["(injections)"].verdict) == (2, "insufficient_data")
