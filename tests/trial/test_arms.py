"""Arms and baselines, in whole runs."""

import pytest

from tests.support import pages
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.pages import page, register
from tests.support.servers import completion

ARMS = """
[arms.now]
[arms.renamed.tools.ping]
name = "op_1"
input_schema = {type = "object", properties = {loud = {type = "boolean"}}}
[arms.vague.tools.ping]
description = "Does things."
[arms.alone.tools.other]
withhold = true
[arms.moved]
url = "v2"
page_names = {ping = "ping2"}
"""


def by_description(body):
    """Calls the tool whose description fits, whatever its name."""
    fitting = [
        t["function"]["name"] for t in body["tools"] if "Runs ping" in t["function"]["description"]
    ]
    return completion((fitting[0], {})) if fitting else completion(("other", {}))


def sweep_arms(project, *flags):
    project.judge.script = by_description
    (project.path / "sweeper.toml").write_text(ARMS)
    project.run(*flags)
    return project


@pytest.fixture(scope="module")
def swept(shared_project):
    shared_project.launcher = FakeLauncher(
        [FakeTool("ping"), FakeTool("other")], elsewhere={"v2": [FakeTool("ping2")]}
    )
    return sweep_arms(shared_project, "--repeats", 3)


def test_overrides_reach_the_judge_and_are_mapped_back_before_execution(project):
    project.site.pages |= {
        "": page(register("ping"), register("other")),
        "v2": page(register("ping2", "() => 'v2'")),
    }
    project.write_suite(pages.suite(utterances=1))
    sweep_arms(project)
    seen = {
        (t["arm"], t["outcome"], t["steps"][0]["tool"], t["steps"][0]["result"])
        for t in project.trials()
    }
    assert seen == {
        ("now", "ok", "ping", "pong"),
        ("renamed", "ok", "ping", "pong"),
        ("vague", "wrong_tool", "other", None),
        ("alone", "ok", "ping", "pong"),
        ("moved", "ok", "ping", "v2"),
    }
    sent = {
        tuple(tool["function"]["name"] for tool in body["tools"]) for body in project.judge.requests
    }
    assert sent == {("other", "ping"), ("other", "op_1"), ("ping",), ("ping2",)}
    checks = {check["name"]: check["status"] for check in project.report()["validity"]["checks"]}
    assert (checks["withheld"], checks["manifest"]) == ("PASS", "PASS")


def test_the_arms_are_interleaved(swept):
    started = sorted(swept.trials(), key=lambda trial: trial["started_at"])
    assert len({trial["arm"] for trial in started[:10]}) == 5


def test_the_report_compares_each_arm_with_the_first(swept):
    verdicts = {
        arm: c["tools"]["ping"]["verdict"] for arm, c in swept.report()["comparisons"].items()
    }
    assert verdicts.pop("vague") == "outcome_down"
    assert verdicts == dict.fromkeys(["renamed", "alone", "moved"], "no_detectable_change")
    assert "Does things." in (swept.out / "report.md").read_text()


def test_a_misspelt_tool_in_an_arm_is_refused_before_any_trial(faked):
    (faked.path / "sweeper.toml").write_text("[arms.a]\n[arms.b.tools.pnig]\ndescription = 'x'")
    assert 'Did you mean "ping"?' in faked.run(expect=2).err
    assert faked.trials() == []


def test_a_baseline_decides_the_exit_code_and_a_lost_one_is_never_green(faked):
    faked.judge.script = by_description
    assert "not a run folder" in faked.run("--baseline", "before", expect=2).err
    assert faked.judge.requests == []
    faked.run("--repeats", 3, "--out", "before")
    faked.run("--repeats", 3, "--out", "same", "--baseline", "before")
    faked.launcher.tools = [FakeTool("ping", "Does things.")]
    assert "outcome_down" in faked.run("--repeats", 3, "--baseline", "before", expect=1).out
    (faked.path / "before").rename(faked.path / "gone")
    faked.sweeper("report", "same", expect=2)
    (faked.path / "same").rename(faked.path / "before")
    assert "now holds another run" in faked.sweeper("gate", "run", expect=2).out
    assert "now holds another run" in faked.resume(expect=2).err
    faked.resume("--baseline", "before", expect=1)
