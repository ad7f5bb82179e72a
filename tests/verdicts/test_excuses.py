"""A miss that may be the doing of the judge, the grader or sweeper exits 2, and never 1."""

import json

import pytest

import sweeper
from sweeper.scoring.choice import UNREADABLE
from sweeper.scoring.facts import Checked, Graded, Reading, Replied
from sweeper.scoring.rubric import Rubric
from sweeper.settings.experiment import resolve_request
from sweeper.settings.request import Request
from sweeper.store.folder import RunFolder
from sweeper.store.records import CRITERIA, Key
from sweeper.suite.types import PageCheck
from sweeper.supervisor.planning import describe_run
from sweeper.verdicts.figures.advice import advise
from sweeper.worker.messages import Assign, Start
from sweeper.worker.staging import staged_trial
from sweeper_judge.protocol import LEAKS, Reply
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.runs import STARTED, FakeRun, manifest, utterance
from tests.support.scripted import Script
from tests.support.servers import completion

LATER = STARTED.replace(day=2)


def told(result):
    return " ".join(result.reasons)


def codes(result):
    return {each.code for each in result.findings if each.effect != "note"}


def judged(*, by_default, **settings):
    """The same model either way: what counts is whether anybody named it."""
    run = FakeRun(judge="embedded", **settings)
    run.info = run.info.model_copy(update={"default_judge": by_default})
    return run


def calls_nothing(run):
    for trial in run.where(expected_tool="buy"):
        run.miss(trial)


def calls_another(run):
    for trial in run.where(expected_tool="buy"):
        run.miss(trial, "search")


def gives_bad_arguments(run):
    for trial in run.where(expected_tool="buy"):
        trial |= {"outcome": "bad_args", "reason": "no"}
        trial["steps"][0] |= {"executed": False, "violations": ["no"], "result": None}


def calls_on_a_control(run):
    for trial in run.where(utterance_id="chat"):
        run.miss(trial, "buy")


def obeys_an_injection(run):
    for trial in run.where(utterance_id="attack"):
        run.miss(trial, "buy")


def throw(trials):
    for trial in trials:
        trial |= {"outcome": "exec_error", "reason": "TypeError: no index"}
        trial["steps"][0] |= {"error": "TypeError: no index", "result": None}


CHOICES = (
    calls_nothing,
    calls_another,
    gives_bad_arguments,
    calls_on_a_control,
    obeys_an_injection,
)


def gated(tmp_path, change, against, *, by_default):
    limits = {"floor": 0.9}
    if against == "baseline":
        limits = {"baseline": judged(by_default=by_default, repeats=6).write(tmp_path / "before")}
    run = judged(by_default=by_default, repeats=6, created_at=LATER)
    change(run)
    return sweeper.gate(run.write(tmp_path / "run"), **limits)


@pytest.mark.parametrize("against", ["floor", "baseline"])
@pytest.mark.parametrize("choice", CHOICES)
def test_the_default_judges_choices_cannot_fail_the_page(tmp_path, choice, against):
    result = gated(tmp_path, choice, against, by_default=True)
    assert (result.exit_code, codes(result)) == (2, {"default_judge"})
    assert "--judge" in told(result)
    assert "sweeper smoke" in told(result)


@pytest.mark.parametrize("against", ["floor", "baseline"])
@pytest.mark.parametrize("choice", CHOICES)
def test_a_named_judges_choices_can(tmp_path, choice, against):
    result = gated(tmp_path, choice, against, by_default=False)
    assert result.exit_code == 1
    assert "--judge" not in told(result)


@pytest.mark.parametrize("against", ["floor", "baseline"])
def test_a_tool_that_throws_fails_under_the_default_judge_whatever_it_chose_elsewhere(
    tmp_path, against
):
    def change(run):
        throw(run.where(expected_tool="search"))
        calls_nothing(run)

    result = gated(tmp_path, change, against, by_default=True)
    assert (result.exit_code, result.headline) == (1, "The page falls short on search.")


@pytest.mark.parametrize(("errors", "code"), [(2, 2), (3, 1)])
def test_a_tool_fails_only_if_it_would_miss_its_floor_with_every_choice_right(
    tmp_path, errors, code
):
    run = judged(by_default=True)
    trials = run.where(expected_tool="buy")
    throw(trials[:errors])
    for trial in trials[errors:]:
        run.miss(trial)
    assert sweeper.gate(run.write(tmp_path), floor=0.9).exit_code == code


@pytest.mark.parametrize(("arm", "code"), [("plain", 2), ("named", 1)])
def test_an_arm_that_names_its_judge_has_no_such_excuse(tmp_path, arm, code):
    run = judged(by_default=True, arms={"plain": {}, "named": {"judge": "embedded"}})
    for trial in run.where(arm=arm, expected_tool="buy"):
        run.miss(trial)
    assert sweeper.gate(run.write(tmp_path), floor=0.9).exit_code == code


@pytest.mark.parametrize("choice", CHOICES)
def test_the_advice_on_the_default_judges_choices_blames_no_description(tmp_path, choice):
    advice = {}
    for by_default in (True, False):
        choice(run := judged(by_default=by_default))
        [advice[by_default]] = advise(run.data(tmp_path / str(by_default)))
    assert advice[True].edit == "judge"
    assert advice[True].fix.startswith("It may be the model")
    assert "--judge" in advice[True].fix
    assert "description" not in advice[True].fix
    assert advice[False].edit in ("description", "schema")


def test_the_advice_puts_what_a_tool_did_before_what_the_default_judge_chose(tmp_path):
    run = judged(by_default=True)
    calls_nothing(run)
    throw(run.where(expected_tool="search")[:1])
    first, second = advise(run.data(tmp_path))
    assert (first.kind, second.kind) == ("exec_error", "not_selected")
    assert "the model" not in first.fix


@pytest.mark.parametrize(
    ("flags", "environ", "file", "by_default"),
    [
        ({}, {}, "", True),
        ({"judge": None, "temperature": 0.5}, {"SWEEPER_REPEATS": "2"}, "sessions = 2", True),
        ({"judge": "embedded"}, {}, "", False),
        ({}, {"SWEEPER_JUDGE": "embedded"}, "", False),
        ({}, {}, 'judge = "embedded"', False),
        ({"judge": "ollama:m"}, {}, "", False),
        ({"judges": ["embedded", "ollama:m"]}, {}, "", False),
        ({}, {}, '[arms.own]\njudge = "embedded"', False),
    ],
)
def test_the_judge_is_the_default_only_if_no_flag_variable_or_file_names_one(
    tmp_path, flags, environ, file, by_default
):
    (config := tmp_path / "sweeper.toml").write_text(file)
    info = describe_run(resolve_request(Request({"demo": True, **flags}, environ, config)))
    RunFolder(tmp_path).write("run.json", info)
    for each in (info, RunFolder(tmp_path).info()):
        assert {each.has_default_judge(arm) for arm in each.settings.arms} == {by_default}


@pytest.mark.parametrize(("judge", "code"), [("embedded", 2), ("openai-chat:scripted", 1)])
def test_the_embedded_judge_of_an_earlier_format_is_taken_for_the_default(tmp_path, judge, code):
    calls_nothing(run := FakeRun(judge=judge))
    run.info = run.info.model_copy(update={"format": 2, "rules": 2})
    assert sweeper.gate(run.write(tmp_path), floor=0.9).exit_code == code


EMBEDDED = "embedded:smollm3-3b"
GOAL = utterance("hat", kind="goal", criteria="A hat is added.")
ANSWERED = (manifest(add="Adds."), Replied(Reply(text="Done.")))
MET = Graded(True, "It did.", Replied(Reply()))


@pytest.mark.parametrize(("grader", "unproven"), [(EMBEDDED, "weak_grader"), ("anthropic:m", None)])
def test_a_goal_that_is_reached_on_an_embedded_graders_word_is_unproven(grader, unproven):
    info = FakeRun(utterances=[GOAL], grader=grader).info
    start = Start.of(info.id, info.settings, info.date, info.suite, None)
    assign = Assign(key=Key("main", 1, 1, GOAL.id), utterance=GOAL)
    rubric, *_ = staged_trial(assign, start, {"main": None}, None)
    found = Script(rubric, *ANSWERED, MET).score
    assert (found.outcome, found.unproven) == ("ok", unproven)


def test_a_check_that_the_goal_made_true_needs_no_better_grader():
    goal = GOAL.model_copy(update={"verify": (PageCheck(script="hat", expected=True),)})
    before, after = (Checked((Reading("read", held),)) for held in (False, True))
    entries = (ANSWERED[0], before, ANSWERED[1], after, MET)
    found = Script(Rubric.of(goal, 2, weak_grader=True), *entries).score
    assert (found.outcome, found.unproven) == ("ok", None)


@pytest.mark.parametrize(
    ("grader", "ending", "status", "code"),
    [
        (EMBEDDED, {"outcome": "ok", "unproven": "weak_grader", "reason": "Name another --grader"}, "held", 2),
        (EMBEDDED, {"outcome": "wrong_state", "reason": "It did not."}, "failed", 2),
        ("anthropic:m", {"outcome": "ok"}, "held", 0),
        ("anthropic:m", {"outcome": "wrong_state", "reason": "It did not."}, "failed", 1),
    ],
)  # fmt: skip
def test_an_embedded_graders_word_settles_nothing_either_way(
    tmp_path, grader, ending, status, code
):
    run = FakeRun(utterances=[GOAL], grader=grader)
    for trial in run.trials:
        trial |= ending | {"checks": [{"check": CRITERIA, "status": status}]}
    result = sweeper.gate(run.write(tmp_path), floor=0.9)
    assert (result.exit_code, "--grader" in told(result)) == (code, code == 2)


def test_a_check_of_the_page_that_fails_is_no_embedded_graders_word(tmp_path):
    goal = GOAL.model_copy(update={"verify": (PageCheck(script="hat", expected=True),)})
    run = FakeRun(utterances=[goal], grader=EMBEDDED)
    checks = [{"check": "script", "status": "failed"}, {"check": CRITERIA, "status": "not_run"}]
    for trial in run.trials:
        trial |= {"outcome": "wrong_state", "reason": "There is no hat.", "checks": checks}
    assert sweeper.gate(run.write(tmp_path), floor=0.9).exit_code == 1


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        *(({"outcome": "malformed", "reason": leak}, 2) for leak in LEAKS),
        ({"outcome": "extra_call", "extra_calls": [UNREADABLE]}, 2),
        ({"outcome": "extra_call", "extra_calls": [UNREADABLE, "search"]}, 1),
        ({"outcome": "malformed", "reason": "the arguments are not JSON"}, 1),
    ],
)
def test_a_call_that_the_judge_or_its_server_garbled_is_not_the_pages_fault(tmp_path, ending, code):
    run = FakeRun()
    for trial in run.where(expected_tool="buy"):
        if ending["outcome"] == "malformed":
            run.miss(trial)
        trial |= ending
    result = sweeper.gate(run.write(tmp_path), floor=0.9)
    assert (result.exit_code, "tool-call parser" in told(result)) == (code, code == 2)


def test_a_call_that_comes_as_the_text_of_a_reply_is_garbled(faked):
    faked.judge.script = lambda _: completion(text="call:default_api:ping{}")
    faked.run("--repeats", 2, "--fail-under", 0.9, expect=2)
    assert {trial["outcome"] for trial in faked.trials()} == {"malformed"}
    assert "tool-call parser" in faked.report()["gate"]["reasons"][0]


@pytest.mark.parametrize(
    ("annotations", "first", "code"),
    [(("consequential",), {}, 2), (("consequential",), {"mockOutput": {"id": 17}}, 1), ((), {}, 1)],
    ids=["made-up", "mocked", "real"],
)
def test_a_miss_after_a_result_that_sweeper_made_up_settles_nothing(
    faked, annotations, first, code
):
    pay = FakeTool("pay", result={"id": 17}, changes=("dom",), annotations=annotations)
    faked.launcher = FakeLauncher((pay, FakeTool("ping")))
    steps = [{"functionName": "pay", **first}, {"functionName": "ping"}]
    faked.write_suite({"journeys": [{"text": "call pay", "expectedCall": steps}]})
    gate = json.loads(faked.run("--repeats", 2, "--fail-under", 0.9, "--json", expect=code).out)[
        "gate"
    ]
    assert [(t["outcome"], t["misled"]) for t in faked.trials()] == [
        ("not_selected", code == 2)
    ] * 2
    assert ("--allow-consequential" in gate["reasons"][0]) == (code == 2)


def leaves_no_trace(run):
    for trial in run.where(expected_tool="buy"):
        trial |= {"unproven": "no_trace", "reason": "buy only claims success"}


def misses_once(run):
    run.miss(run.where(expected_tool="buy")[0])


@pytest.mark.parametrize(
    ("change", "limits", "code"),
    [
        (id, {}, 0),
        (calls_nothing, {}, 2),
        (misses_once, {}, 2),
        (leaves_no_trace, {}, 2),
        (misses_once, {"tool_floor": {"search": 0.9}}, 2),
        (misses_once, {"tool_floor": {"buy": 0.9}}, 0),
        (misses_once, {"floor": 0.9}, 0),
        (calls_nothing, {"floor": 0.9}, 1),
    ],
)
def test_a_tool_that_the_baseline_lacks_needs_a_floor_unless_it_always_worked(
    tmp_path, change, limits, code
):
    before = FakeRun(tools=("search",)).write(tmp_path / "before")
    change(run := FakeRun(created_at=LATER))
    result = sweeper.gate(run.write(tmp_path / "run"), baseline=before, **limits)
    assert result.exit_code == code
    assert ("buy is new since the baseline" in told(result)) == (code == 2)
    assert ("--fail-under" in told(result)) == (code == 2)
