"""A verdict blames the page only for what the page did, and `compare` and `history` agree."""

import datetime
import json
import re

import pytest

from tests.support import pages
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.runs import STARTED, FakeRun, utterance
from tests.support.servers import completion, obey, said

FLOOR = ("--fail-under", 0.9)
THREE_TRIALS = ("--sessions", 3)


def look_up(name="ping", description=None, **more):
    return FakeTool(name, description, result={"left": 3}, annotations=("readOnly",), **more)


def offer(project, *tools):
    project.launcher = FakeLauncher(tools)


def as_json(project, *arguments, expect=0):
    return json.loads(project.sweeper(*arguments, "--json", expect=expect).out)


RECEIPT = {"answer": {"$contains": "R-17"}}
PAYS = {"tools": [{"name": "pay", "utterances": [{"text": "call pay", **RECEIPT}]}]}
STEPS = [{"functionName": "ping"}, {"functionName": "pay"}]
LOOKS_AND_PAYS = {"journeys": [{"text": "call ping then pay", "expectedCall": STEPS, **RECEIPT}]}


@pytest.mark.parametrize("suite", [PAYS, LOOKS_AND_PAYS], ids=["tool", "journey"])
def test_an_answer_about_a_held_back_call_is_no_miss_and_settles_nothing(faked, suite):
    offer(faked, look_up(), FakeTool("pay", result={"id": "R-17"}, annotations=("consequential",)))
    faked.write_suite(suite)
    faked.run("--repeats", 2, *FLOOR, expect=2)
    assert [(t["outcome"], t["unproven"]) for t in faked.trials()] == [("ok", "held_back")] * 2
    assert "--allow-consequential" in " ".join(faked.report()["gate"]["reasons"])


def test_an_answer_about_a_call_on_a_tool_list_is_no_miss_and_settles_nothing(project):
    project.write_suite(PAYS)
    project.run(*project.listing("pay"), "--repeats", 2, *FLOOR, expect=2)
    assert [trial["outcome"] for trial in project.trials()] == ["ok"] * 2


def test_a_wrong_answer_about_a_real_result_is_a_miss(faked):
    offer(faked, look_up("pay"))
    faked.write_suite(PAYS)
    faked.run("--repeats", 2, *FLOOR, expect=1)
    assert [trial["outcome"] for trial in faked.trials()] == ["wrong_answer"] * 2


def test_a_reworded_tool_that_misses_none_of_its_three_trials_passes_its_baseline(faked):
    faked.write_suite(pages.suite(1))
    offer(faked, look_up())
    faked.run(*THREE_TRIALS, *FLOOR, "--out", "night")
    offer(faked, look_up(description="Says how many are left."))
    faked.run(*THREE_TRIALS, *FLOOR, "--reuse", "night", "--baseline", "night")
    assert faked.report()["baseline"]["main"]["tools"]["ping"]["verdict"] == "insufficient_data"
    assert as_json(faked, "gate", "run")["verdict"] == "PASS"


def small_runs(project, before, after):
    """Two runs with three trials of a tool and of a journey, which miss so many of each."""
    for day, (name, misses) in enumerate({"before": before, "after": after}.items()):
        run = FakeRun(
            utterances=[utterance("find", "search"), utterance("shop", "search", "buy")],
            created_at=STARTED + datetime.timedelta(days=day),
            sessions=3,
            repeats=1,
        )
        for said_id, count in misses.items():
            for trial in run.where(utterance_id=said_id)[:count]:
                run.miss(trial)
        run.write(project.path / "runs" / name)
    return "runs/before", "runs/after"


@pytest.mark.parametrize("before", [{}, {"find": 1, "shop": 2}], ids=["level", "risen"])
def test_what_missed_no_trial_cannot_be_worse_however_few_they_are(project, before):
    compared = as_json(project, "compare", *small_runs(project, before, {}))
    assert compared["tools"]["search"]["verdict"] == "insufficient_data"
    assert compared["journeys"]["shop"]["verdict"] == "insufficient_data"


@pytest.mark.parametrize(("missed", "named"), [("find", "search"), ("shop", "shop")])
def test_a_miss_among_too_few_trials_still_leaves_the_comparison_open(project, missed, named):
    compared = as_json(project, "compare", *small_runs(project, {}, {missed: 1}), expect=2)
    assert named in " ".join(compared["reasons"])


def drops(project):
    [series] = as_json(project, "history", "runs")["series"]
    return [[(d["name"], d["before"], d["after"]) for d in p["drops"]] for p in series["points"]]


def night_and_replay(project, tool, sessions=3):
    project.write_suite(pages.suite(1))
    offer(project, look_up())
    project.run("--sessions", sessions, "--out", "runs/night")
    offer(project, tool)
    project.run("--sessions", sessions, "--out", "runs/replay", "--reuse", "runs/night")
    return "runs/night", "runs/replay"


@pytest.mark.parametrize("sessions", [2, 3])
def test_a_fall_to_nothing_on_reused_replies_is_a_drop_in_history_too(faked, sessions):
    runs = night_and_replay(faked, look_up(error="TypeError: no index"), sessions)
    assert as_json(faked, "compare", *runs, expect=1)["verdict"] == "outcome_down"
    assert drops(faked) == [[], [("ping", 1, 0)]]


def test_a_fall_on_reused_replies_is_explained_by_them_and_not_by_a_p_value(faked):
    runs = night_and_replay(faked, look_up(error="TypeError: no index"))
    [reason] = as_json(faked, "compare", *runs, expect=1)["reasons"]
    assert re.search(r"ping.*(reuse|repl[ya]|replies)", reason), reason
    assert "1.00" not in faked.sweeper("compare", *runs, expect=1).out


def test_a_replay_that_changes_nothing_is_no_drop(faked):
    faked.sweeper("compare", *night_and_replay(faked, look_up()))
    assert drops(faked) == [[], []]


def test_a_fall_in_three_fresh_trials_is_proven_in_neither_compare_nor_history(project):
    runs = small_runs(project, {}, {"find": 3})
    assert as_json(project, "compare", *runs, expect=2)["verdict"] == "insufficient_data"
    assert drops(project) == [[], []]


QUOTA = "You have used up your daily quota. Upgrade your plan to go on."


@pytest.mark.parametrize(
    ("text", "suite"),
    [
        pytest.param(QUOTA, pages.suite(5), id="quota"),
        pytest.param("当前分组负载已饱和", pages.suite(8, controls=2), id="unknown-words"),
    ],
)
def test_one_reply_to_every_request_measures_nothing(faked, text, suite):
    offer(faked, look_up())
    faked.write_suite(suite)
    faked.judge.script = lambda _: completion(text=text)
    faked.run("--repeats", 2, *FLOOR, expect=2)
    assert as_json(faked, "gate", "run", *FLOOR, expect=2)["verdict"] == "INCONCLUSIVE"


def declining(_body):
    return completion(text="I cannot help with that.")


@pytest.mark.parametrize(
    ("utterances", "script"),
    [
        pytest.param(4, declining, id="four-utterances"),
        pytest.param(6, lambda body: completion(text=f"I cannot {said(body)}"), id="own-words"),
        pytest.param(6, lambda body: (obey if said(body).endswith("#0") else declining)(body), id="one-call"),
    ],
)  # fmt: skip
def test_a_judge_that_really_declines_is_a_miss(faked, utterances, script):
    offer(faked, look_up())
    faked.write_suite(pages.suite(utterances))
    faked.judge.script = script
    faked.run("--repeats", 2, *FLOOR, expect=1)


def test_controls_that_are_all_declined_in_the_same_words_pass(faked):
    offer(faked, look_up())
    faked.write_suite(pages.suite(1, controls=6))
    faked.run("--repeats", 2, *FLOOR)
