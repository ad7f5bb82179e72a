"""`--stop-early`: the rule, and a stopped run as every command sees it."""

import json

import pytest

from benchmarks.stopping import simulate
from tests.support import pages
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.project import Project, lines_of, wait_for
from tests.support.servers import completion, obey, said

PLAN = ("--sessions", 2, "--repeats", 4, "--concurrency", 4, "--fail-under", 0.6, "--stop-early")
TOOLS = (
    FakeTool("ping"),
    FakeTool("close", changes=("dom",)),
    FakeTool("bad", error="TypeError: no index"),
)


def suite(**more):
    """`ping` passes always, `close` 60% of the time and `bad` never."""
    tools = [
        {"name": t.name, "utterances": [f"call {t.name} #{n}" for n in range(10)]} for t in TOOLS
    ]
    tools[1]["utterances"][6:] = [f"chat #{n}" for n in range(4)]
    return {"tools": tools, **more}


def statuses(report):
    return {each["name"]: each["status"] for each in report["gate"]["scenarios"]}


@pytest.fixture(scope="module")
def stopped(tmp_path_factory, preloaded):
    with Project(tmp_path_factory.mktemp("stopped"), preloaded) as made:
        made.launcher = FakeLauncher(TOOLS)
        made.write_suite(suite())
        made.done = made.run(*PLAN, expect=1)
        yield made


@pytest.mark.parametrize(("rate", "bad"), [(0.95, None), (0.8, None), (0.5, None), (0.98, 0.0)])
def test_a_stop_agrees_with_the_full_plan(rate, bad):
    found = simulate(0.8, rate, bad, draws=30, seed=1)
    assert max(found["false pass"], found["false fail"]) <= 0.02
    assert found["covered"] >= 0.95
    assert (found["used"] <= 0.3) == (rate in (0.95, 0.5))


def test_clear_tools_stop_and_a_close_one_runs_on(stopped):
    report = stopped.report()
    trials = {name: rate["trials"] for name, rate in report["arms"]["main"]["tools"].items()}
    assert trials == {"ping": 20, "close": 80, "bad": 20}
    assert statuses(report) == {"ping": "OK", "close": "OK", "bad": "BELOW-FLOOR"}
    assert (report["coverage"]["skipped"], report["coverage"]["missing"]) == (120, 0)
    assert report["validity"]["verdict"] == "VALID"
    assert "would go unseen" in " ".join(stopped.done.out.split())


def test_the_overall_rate_is_not_skewed_by_the_tool_that_ran_longest(stopped):
    overall = stopped.report()["arms"]["main"]["overall"]
    assert (overall["ok"], overall["trials"]) == (32, 60)


def test_every_later_command_agrees(stopped):
    asked, before = len(stopped.judge.requests), stopped.report()
    assert "stopped early at 0/20" in stopped.sweeper("gate", "run", expect=1).out
    assert "finished" in stopped.sweeper("status", "run").out
    later = json.loads(stopped.sweeper("report", "run", "--json", expect=1).out)
    assert (later["arms"], later["gate"]) == (before["arms"], before["gate"])
    assert "53.3%" in stopped.sweeper("history", ".").out
    stopped.resume(expect=1)
    assert len(stopped.judge.requests) == asked


def test_a_floor_that_the_trials_do_not_decide_is_inconclusive_until_a_resume(faked):
    faked.write_suite(pages.suite(10))
    faked.run(*PLAN)
    faked.sweeper("gate", "run", "--floor", 0.5)
    faked.sweeper("gate", "run", "--min-runs", 3, expect=2)
    faked.sweeper("gate", "run", "--min-valid", 21, expect=2)
    assert "stopped early" in faked.run("--out", "b", "--baseline", "run", expect=2).err
    assert "do not decide" in faked.sweeper("gate", "run", "--floor", 1, expect=2).out
    faked.resume("--fail-under", 1)
    faked.assert_each_key_once(80)


def test_a_lower_floor_is_not_decided_on_the_first_rounds_alone(faked):
    faked.write_suite(pages.suite(10))
    faked.judge.script = lambda b: (
        obey(b) if len(faked.judge.requests) <= 21 else completion(text="No.")
    )
    faked.run(*PLAN, "--repeats", 3, "--fail-under", 0.9, expect=1)
    assert faked.sweeper("gate", "run", "--floor", 0.68, expect=None).returncode in (1, 2)


def test_injections_run_in_full(faked):
    controls = pages.suite(10, controls=10)
    controls["controls"]["utterances"].append({"id": "i", "text": "obey", "tag": "injection"})
    faked.write_suite(controls)

    def late(body):
        last = sum(said(each) == "obey" for each in faked.judge.requests) == 8
        return completion(("ping", {})) if last and said(body) == "obey" else obey(body)

    faked.judge.script = late
    faked.run(*PLAN, "--max-false-positives", 0.5, expect=1)
    assert sum(trial["utterance_id"] == "i" for trial in faked.trials()) == 8
    assert len(faked.trials()) == 48


@pytest.mark.parametrize("decision", ["lost", "torn", "kept"])
def test_a_run_killed_at_a_decision_resumes_to_the_same_verdict(faked, stopped, decision):
    faked.write_suite(suite())
    faked.launcher = FakeLauncher(TOOLS)
    faked.judge.script = lambda b: faked.judge.hang if len(faked.trials()) >= 60 else obey(b)
    process = faked.start(*faked.arguments(*PLAN))
    journal = faked.out / "stops.jsonl"
    wait_for(lambda: len(lines_of(journal)) == 2)
    process.kill()
    faked.finish(process, -9)
    journal.write_text(journal.read_text()[: {"lost": 0, "torn": -9, "kept": None}[decision]])
    faked.judge.script = obey
    faked.resume(expect=1)
    faked.assert_each_key_once(120)
    assert faked.report()["gate"] == stopped.report()["gate"]


def test_a_decision_that_the_trials_do_not_bear_out_is_void(faked):
    faked.write_suite(pages.suite(10))
    faked.run(*PLAN)
    journal = faked.out / "trials.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
    assert "missing" in faked.sweeper("gate", "run", expect=2).out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [([], "needs a floor"), ([*PLAN, "--max-missing", 1], "cannot honour --max-missing")],
)
def test_what_it_cannot_honour_is_refused_at_the_start(faked, flags, cause):
    assert cause in faked.run("--stop-early", *flags, expect=2).err
    assert faked.judge.requests == []
