"""Arms and baselines, in real runs."""

import pytest

from tests.support import pages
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


@pytest.fixture(scope="module")
def swept(shared_project):
    project = shared_project
    project.site.pages |= {
        "": page(register("ping"), register("other")),
        "v2": page(register("ping2", "() => 'v2'")),
    }
    project.judge.script = by_description
    (project.path / "sweeper.toml").write_text(ARMS)
    project.run("--repeats", 3)
    return project


def test_overrides_reach_the_judge_and_are_mapped_back_before_execution(swept):
    seen = {
        (t["arm"], t["outcome"], t["steps"][0]["tool"], t["steps"][0]["result"])
        for t in swept.trials()
    }
    assert seen == {
        ("now", "ok", "ping", "done"),
        ("renamed", "ok", "ping", "done"),
        ("vague", "wrong_tool", "other", None),
        ("alone", "ok", "ping", "done"),
        ("moved", "ok", "ping", "v2"),
    }
    sent = {
        tuple(tool["function"]["name"] for tool in body["tools"]) for body in swept.judge.requests
    }
    assert sent == {("other", "ping"), ("other", "op_1"), ("ping",), ("ping2",)}
    checks = {check["name"]: check["status"] for check in swept.report()["validity"]["checks"]}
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


def test_a_misspelt_tool_in_an_arm_is_refused_before_any_trial(project):
    (project.path / "sweeper.toml").write_text("[arms.a]\n[arms.b.tools.pnig]\ndescription = 'x'")
    assert 'Did you mean "ping"?' in project.run(expect=2).err
    assert project.trials() == []


def test_a_baseline_decides_the_exit_code_and_a_lost_one_is_never_green(project):
    project.judge.script = by_description
    assert "not a run folder" in project.run("--baseline", "before", expect=2).err
    assert project.judge.requests == []
    project.run("--repeats", 3, "--out", "before")
    project.run("--repeats", 3, "--out", "same", "--baseline", "before")
    project.site.pages[""] = page(register("ping", description="Does things."))
    assert "outcome_down" in project.run("--repeats", 3, "--baseline", "before", expect=1).out
    (project.path / "before").rename(project.path / "gone")
    project.sweeper("report", "same", expect=2)
    (project.path / "same").rename(project.path / "before")
    assert "now holds another run" in project.sweeper("gate", "run", expect=2).out
    assert "now holds another run" in project.resume(expect=2).err
    project.resume("--baseline", "before", expect=1)


def test_refused_permissions_and_policies_are_recorded_as_denials(project):
    asks = "navigator.geolocation.getCurrentPosition(() => {}); navigator.mediaDevices.getUserMedia({video: true}).catch(() => {});"
    ignored = "fetch('missing'); const stop = new AbortController(); fetch('hangs', {signal: stop.signal}).catch(() => {}); stop.abort();"
    html = page(register("ping"), asks, ignored)
    project.site.pages[""] = lambda request: request.reply(
        html, headers={"Permissions-Policy": "camera=()"}
    )
    project.write_suite(pages.suite(utterances=1))
    project.judge.script = lambda body: project.judge.closing.wait(0.5) or by_description(body)
    project.run()
    denials = {(denial["kind"], denial["target"]) for denial in project.trials()[0]["denials"]}
    assert denials == {("permission", "geolocation"), ("permission", "media"), ("policy", "camera")}
