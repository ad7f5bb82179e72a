"""`sweeper trial` and `sweeper smoke`."""

import json

import pytest

from tests.support.fakes import FakeTool
from tests.support.pages import page, register

NUMBER = {"n": {"type": "number"}}
PAGE = page(
    register(
        "ping",
        "({n}) => { console.error('oh \\x1b[31m no'); return n > 5 ? {error: 'big'} : 'pong' }",
        properties=NUMBER,
    ),
    register("fail", "() => { throw Error('boom') }"),
)
PING = FakeTool("ping", properties=NUMBER, result="pong")
REFUSING = FakeTool("ping", properties=NUMBER, result={"error": "big"})


@pytest.fixture
def command(project):
    project.site.pages[""] = PAGE

    def run(name, *arguments, expect=0):
        judge = project.judge.flags if name == "trial" else []
        return project.sweeper(
            name, *arguments, *judge, "--url", project.site.url, "--settle", 0.2, expect=expect
        )

    return run


def test_typed_text_needs_no_suite_and_shows_everything(command, project):
    shown = command("trial", "call ping").out
    for part in ("Runs fail.", '"tool_calls"', 'Result: "pong"', "oh \\x1b[31m no", "ok"):
        assert part in shown
    assert not (project.path / "checkpoints").exists()
    project.assert_nothing_left(0)


def test_an_utterance_id_brings_its_expectations(command, faked):
    faked.launcher.tools = [PING]
    said = {"id": "u", "text": 'call ping {"n": 1}', "expectedArgs": {"n": 2}}
    faked.write_suite({"tools": [{"name": "ping", "utterances": [said]}]})
    tried = json.loads(command("trial", "u", "--suite", "suite.json", "--json", expect=1).out)
    assert (tried["trial"]["outcome"], len(tried["trial"]["steps"][0]["violations"])) == (
        "bad_args",
        1,
    )


@pytest.mark.parametrize(
    ("tool", "expected", "status", "code"),
    [
        (PING, {"n": {"$lte": 5}}, "PASS", 0),
        (REFUSING, {"n": 6}, "FAIL", 1),
        (FakeTool("ping", error="boom"), {}, "FAIL", 1),
        (FakeTool("other"), {}, "FAIL", 1),
        (REFUSING, {"n": {"$gt": 5}}, "UNTESTED", 2),
    ],
)
def test_smoke_blames_the_page_only_for_arguments_that_the_suite_gave(
    command, faked, tool, expected, status, code
):
    faked.launcher.tools = [tool]
    faked.write_suite(
        {"tools": [{"name": "ping", "utterances": [{"text": "x", "expectedArgs": expected}]}]}
    )
    [case] = json.loads(command("smoke", "suite.json", "--json", expect=code).out)["cases"]
    assert case["status"] == status


@pytest.mark.slow
def test_the_demo_passes_its_smoke_test(project):
    assert "FAIL" not in project.sweeper("smoke", "--demo", "--settle", 0.2).out
