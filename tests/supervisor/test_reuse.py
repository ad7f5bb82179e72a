"""`--reuse` replays the judge, and never the page."""

import itertools
import json
import shutil
from pathlib import Path

import pytest

from tests.support import pages
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.project import lines_of, wait_for
from tests.support.servers import completion, obey, said

PLAN = ("--sessions", 2, "--repeats", 2, "--fail-under", 0.9)
BROKEN = FakeLauncher((FakeTool("ping", error="TypeError: no index"),))


def night(project, *flags, expect=0):
    project.run(*PLAN, "--out", "night", *flags, expect=expect)
    project.judge.requests.clear()


def again(project, *flags, expect=0):
    return project.run(*PLAN, "--reuse", "night", *flags, expect=expect)


def asked(project):
    return sorted(said(body) for body in project.judge.requests)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_broken_tool_fails_with_no_call_to_the_judge(project):
    project.write_suite(pages.suite(2))
    night(project, "--sessions", 1, "--repeats", 3)
    before = contents(project.path / "night")
    project.site.pages[""] = pages.page(pages.register("ping", "() => missing.index"))
    done = again(project, "--sessions", 1, "--repeats", 3, "--baseline", "night", expect=1)
    assert "ping" in done.out
    assert "6 now miss" in done.out
    assert [trial["outcome"] for trial in project.trials()] == ["exec_error"] * 6
    assert asked(project) == []
    assert contents(project.path / "night") == before


def test_a_corrected_expectation_is_scored_afresh_for_nothing(faked):
    faked.launcher = FakeLauncher((FakeTool("ping"), FakeTool("pong")))
    utterances = ["call ping #1", "call ping #2"]
    faked.write_suite({"tools": [{"name": "pong", "utterances": utterances}]})
    night(faked, expect=1)
    faked.write_suite({"tools": [{"name": "ping", "utterances": utterances[::-1]}]})
    done = again(faked, "--price-input", 1, "--price-output", 1)
    report = faked.report()
    assert (asked(faked), report["spending"]["cost"]) == ([], 0)
    assert (report["reuse"]["reused"], report["reuse"]["asked"]) == (8, 0)
    assert "Reused 8 of 8 replies" in done.out


def test_an_added_utterance_or_repeat_costs_only_its_own_calls(faked):
    faked.write_suite(pages.suite(1))
    night(faked)
    faked.write_suite(pages.suite(2))
    forecast = json.loads(again(faked, "--repeats", 3, "--dry-run", "--json").out)
    assert (forecast["reused"], forecast["requests"]) == (4, 8)
    again(faked, "--repeats", 3)
    assert asked(faked) == ["call ping #0"] * 2 + ["call ping #1"] * 6


def test_each_reply_serves_only_its_own_session_and_repeat(faked):
    turns = itertools.count()
    faked.judge.script = lambda body: obey(body) if next(turns) % 3 else completion(text="No.")
    faked.write_suite({"tools": [{"name": "ping", "utterances": ["call ping"]}]})
    night(faked, expect=1)
    again(faked, expect=1)
    old, new = (
        {(t["session"], t["repeat"]): (t["outcome"], t["steps"][0]["response_id"]) for t in lines}
        for lines in (lines_of(faked.path / "night/trials.jsonl"), faked.trials())
    )
    assert old == new
    assert len(set(new.values())) == 4


@pytest.mark.parametrize(
    ("flags", "tool"),
    [
        ([], FakeTool("ping", "Pings.")),
        ([], FakeTool("ping", properties={"q": {"type": "string"}})),
        (["--temperature", 0.3], FakeTool("ping")),
        (["--date", "2031-01-01"], FakeTool("ping")),
        (["--judge", "openai-chat:other"], FakeTool("ping")),
        (["--view", "brief"], FakeTool("ping")),
    ],
)
def test_any_change_to_the_request_asks_again(faked, flags, tool):
    faked.write_suite(pages.suite(1))
    night(faked)
    faked.launcher = FakeLauncher((tool,))
    again(faked, *flags)
    assert (len(asked(faked)), faked.report()["reuse"]["reused"]) == (4, 0)


def test_the_new_run_takes_its_sources_date_and_keeps_a_replys_first_origin(faked):
    night(faked, "--date", "2030-05-05")
    again(faked, "--out", "second")
    faked.run(*PLAN, "--reuse", "second")
    first = json.loads((faked.path / "night/run.json").read_text())["id"]
    assert {trial["steps"][0]["reused"]["run"] for trial in faked.trials()} == {first}
    assert asked(faked) == []


@pytest.mark.parametrize(("result", "live"), [("pong", 0), ("other", 4)])
def test_a_journey_is_reused_as_far_as_the_conversation_is_the_same(faked, result, live):
    journey = {
        "text": "call ping then pong",
        "expectedCall": [{"functionName": name} for name in ("ping", "pong")],
    }
    faked.write_suite({"journeys": [journey]})
    faked.launcher = FakeLauncher((FakeTool("ping"), FakeTool("pong")))
    night(faked)
    faked.launcher = FakeLauncher((FakeTool("ping", result=result), FakeTool("pong")))
    again(faked)
    assert (len(asked(faked)), faked.report()["reuse"]["reused"]) == (live, 8 - live)


def test_a_goals_grader_is_reused_too(faked):
    verdict = completion(text=json.dumps({"met": True, "reason": "It pinged."}), model="grader")
    faked.judge.script = lambda body: verdict if body["model"] == "grader" else obey(body)
    faked.write_suite({"goals": [{"text": "call ping", "criteria": "It pings."}]})
    night(faked, "--grader", "openai-chat:grader")
    again(faked, "--grader", "openai-chat:grader")
    assert (asked(faked), faked.report()["reuse"]["reused"]) == ([], 12)


def test_a_reply_that_was_redacted_is_asked_again(faked):
    faked.env["OPENAI_API_KEY"] = key = "sk-a-long-and-secret-key"
    faked.judge.script = lambda _: completion(("ping", {}), text=f"I know {key}")
    faked.write_suite(pages.suite(1))
    night(faked)
    assert "had a secret hidden" in again(faked).err
    assert len(asked(faked)) == 4


def test_a_live_reply_from_another_served_model_makes_the_run_invalid(faked):
    night(faked)
    faked.judge.script = lambda body: obey(body) | {"model": "scripted-2"}
    faked.write_suite(pages.suite(5))
    assert "more than one model answered" in again(faked, expect=2).out


def test_a_killed_run_resumes_with_its_source_and_with_no_other(faked):
    night(faked)
    faked.launcher = FakeLauncher(cues={"main/2/1/u0": ["stall"]})
    process = faked.start(*faked.arguments(*PLAN, "--reuse", "night"))
    wait_for(lambda: len(faked.trials()) >= 8)
    process.kill()
    faked.finish(process, -9)
    faked.launcher = FakeLauncher()
    (faked.path / "night").rename(faked.path / "aside")
    assert "--reuse" in faked.resume(expect=2).err
    night(faked)
    assert "another run" in faked.resume(expect=2).err
    shutil.rmtree(faked.path / "night")
    (faked.path / "aside").rename(faked.path / "night")
    faked.resume()
    faked.assert_each_key_once(16)
    assert asked(faked) == []
    shutil.rmtree(faked.path / "night")
    faked.sweeper("gate", "run")
    assert "nothing to resume" in faked.resume(expect=2).err


@pytest.mark.parametrize(
    ("name", "text"),
    [("run.json", None), ("run.json", "{"), ("trials.jsonl", None), ("trials.jsonl", "{]\n{}\n")],
)
def test_a_missing_or_damaged_source_is_refused_before_anything_is_written(faked, name, text):
    shutil.copytree(Path(__file__).parents[1] / "formats/2", faked.path / "night")
    path = faked.path / "night" / name
    path.unlink() if text is None else path.write_text(text)
    assert "--reuse" in again(faked, expect=2).err
    assert (asked(faked), faked.out.exists()) == ([], False)


def test_an_outside_program_refuses_it(faked):
    night(faked)
    flags = ("--url", faked.site.url, "--judge", "command:true", "--allow-consequential")
    done = faked.sweeper("run", "suite.json", *flags, "--reuse", "night", expect=2)
    assert "no replies to store" in done.err


def test_keep_spares_a_source(faked):
    flags = ("run", "suite.json", "--url", faked.site.url, *faked.judge.flags, "--keep", 1)
    faked.sweeper(*flags)
    [source] = (faked.path / "checkpoints").glob("*/run.json")
    for _ in range(2):
        faked.sweeper(*flags, "--reuse", source.parent)
    assert source.exists()
    assert len(list(faked.path.glob("checkpoints/*/run.json"))) == 2


def test_against_its_source_only_a_changed_outcome_counts(faked):
    faked.write_suite(pages.suite(1))
    night(faked)
    assert "no new evidence" in again(faked, "--baseline", "night", "--out", "same").out
    faked.launcher = BROKEN
    again(faked, expect=1)
    assert "4 now miss" in faked.sweeper("compare", "night", "run", expect=1).out


def test_a_wrong_result_that_needs_a_live_answer_still_fails_its_baseline(faked):
    def tell(body):
        last = body["messages"][-1]
        return completion(text=last["content"]) if last["role"] == "tool" else obey(body)

    faked.judge.script = tell
    utterances = [{"text": "call ping #1", "answer": {"$contains": "pong"}}, "call ping #2"]
    faked.write_suite({"tools": [{"name": "ping", "utterances": utterances}]})
    night(faked)
    faked.launcher = FakeLauncher((FakeTool("ping", result="total NaN"),))
    again(faked, "--fail-under", 0.1, "--baseline", "night", expect=1)
