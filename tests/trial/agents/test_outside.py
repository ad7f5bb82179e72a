"""`--judge command:`, with real programs in real Chromium."""

import sys
from pathlib import Path

import pytest

from sweeper_browser.locate import find_browser
from tests.support import pages
from tests.support.servers import completion, obey

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
AGENT = f"command:{sys.executable} {ROOT}/tests/support/agent.py"
SHOP = pages.page(
    "const add = () => (cart.append(document.createElement('li')), 'added');",
    *(pages.register("add", "add"), pages.register("wipe", "() => ({error: 'locked'})")),
    body="<button onclick='add()'>Add</button><ul id=cart></ul>",
)
ADDED = [{"selector": "#cart li"}]


def run(project, judge, *flags, expect=0):
    project.site.pages[""] = SHOP
    words = [
        "suite.json",
        "--url",
        project.site.url,
        "--sessions",
        1,
        "--settle",
        0.1,
        "--out",
        "run",
    ]
    return project.sweeper(
        "run", *words, "--judge", judge, "--allow-consequential", *flags, expect=expect
    )


def entries(*texts, **fields):
    return [{"id": text, "text": text, **fields} for text in texts]


def test_a_programs_calls_and_clicks_are_scored_as_any_others(project):
    tools = [
        {
            "name": "add",
            "utterances": entries("click add", "click", "add wipe", answer={"$contains": "done"}),
        },
        {"name": "wipe", "utterances": entries("wipe")},
    ]
    project.write_suite({"tools": tools, "goals": entries("click click", verify=ADDED)})
    run(project, AGENT)
    assert {name: trial["outcome"] for name, trial in project.by_id().items()} == {
        "click add": "ok",
        "click": "bypassed",
        "add wipe": "extra_call",
        "wipe": "exec_error",
        "click click": "ok",
    }
    assert project.report()["arms"]["main"]["goals"]["without_tools"] == 1
    assert "agent.py" not in (project.out / "run.json").read_text()
    assert "Give the command: judge again" in project.resume(expect=2).err
    assert "Cannot resume" in project.resume("--judge", f"{AGENT} --other", expect=2).err
    assert "nothing to resume" in project.resume("--judge", AGENT, expect=2).err


def test_a_program_that_goes_wrong_is_a_bounded_failure_and_leaves_no_process(project):
    project.env["AGENT_API_KEY"] = "sk-0123456789abcdef"
    told = {
        "flood": "over 1 MB",
        "crash": "exited with 1. no luck with [hidden]",
        "close": "closed the trial's tab",
    }
    project.write_suite({"tools": [{"name": "add", "utterances": entries(*told)}]})
    run(project, AGENT, "--max-attempts", 1, expect=2)
    details = {failure["utterance_id"]: failure["detail"] for failure in project.failures()}
    assert [name for name in told if told[name] not in details[name]] == []
    project.write_suite({"tools": [{"name": "add", "utterances": entries("hang")}]})
    done = run(
        project, AGENT, "--out", "hung", "--max-attempts", 1, "--judge-timeout", 0.5, expect=2
    )
    assert "did not end in 0.5 s" in done.err
    project.assert_nothing_left()


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ([], "--allow-consequential"),
        (["--allow-consequential", "--no-execute"], "real page"),
        (["--allow-consequential", "--view", "page"], "--view"),
    ],
)
def test_what_a_program_cannot_honour_is_refused(faked, flags, told):
    assert (
        told
        in faked.sweeper(
            "run", "suite.json", "--url", faked.site.url, "--judge", AGENT, *flags, expect=2
        ).err
    )


@pytest.mark.parametrize("headed", [False, True], ids=["shell", "full"])
def test_the_example_drives_the_page_through_playwrights_mcp_server(project, headed):
    def script(body):
        if body["messages"][-1]["content"] != "click":
            return obey(body)
        ref = body["messages"][1]["content"].partition('button "Add" [ref=')[2].partition("]")[0]
        return completion(("browser_click", {"target": ref}))

    project.judge.script = script
    project.env |= {"AGENT_BASE_URL": f"{project.judge.url}v1", "AGENT_MODEL": "scripted"}
    project.write_suite(
        {
            "tools": [
                {"name": "add", "utterances": entries("call webmcp_add", "click", verify=ADDED)}
            ]
        }
    )
    run(
        project,
        f"command:{sys.executable} {ROOT}/examples/agent.py",
        "--browser",
        find_browser(None, headed=headed),
    )
    assert {name: t["outcome"] for name, t in project.by_id().items()} == {
        "call webmcp_add": "ok",
        "click": "bypassed",
    }
    project.assert_nothing_left()
