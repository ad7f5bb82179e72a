"""`sweeper init`, `sweeper doctor` and the help."""

import json
import re

import jsonschema
import pytest

from sweeper.cli.main import cli
from sweeper.files.documents import read_document
from sweeper.suite.formats.load import load_suite
from tests.support.pages import page, register
from tests.support.servers import completion, said

ODD = 'Adds "toppings" # to it.\n- name: injected\x1b[31m\u2028 Second sentence.'
PAGE = page(
    register(
        "add_topping",
        properties={"count": {"type": "integer", "maximum": 5}, "kind": {"type": "string"}},
        description=ODD,
    )
)


def init(project, *flags, expect=0):
    project.site.pages[""] = PAGE
    return project.sweeper("init", project.site.url, "--settle", 0.2, *flags, expect=expect)


def test_init_then_run_works_and_placeholders_are_never_gated(project):
    init(project, *project.judge.flags)
    suite = load_suite(project.path / "suite.yaml")
    assert [(u.tool, u.tag) for u in suite.utterances if u.tool] == [("add_topping", "placeholder")]
    assert {u.tag for u in suite.utterances if u.kind == "control"} == {"off_topic", "injection"}
    schema = json.loads((project.path / "suite.schema.json").read_text())
    jsonschema.validate(read_document(project.path / "suite.yaml"), schema)
    assert "placeholders" in project.sweeper("run", "--sessions", 1).out
    assert "placeholders" in project.sweeper("run", "--fail-under", 0, expect=2).err


def test_init_never_overwrites_and_writes_nothing_for_a_page_without_tools(project):
    project.site.pages["empty"] = page()
    done = project.sweeper("init", project.site.url + "empty", "--settle", 0.2, expect=2)
    assert "no WebMCP tools" in done.err
    (project.path / "suite.yaml").write_text("mine")
    assert "never overwrites" in init(project, expect=2).err
    assert (project.path / "suite.yaml").read_text() == "mine"
    assert not (project.path / "sweeper.toml").exists()


def test_a_draft_is_evenly_mixed_names_no_tool_and_expects_only_what_is_said(project):
    def script(body):
        style = len(said(body))
        messages = [
            {"text": f"Please add topping number {style}"},
            {
                "text": f"Two olives, style {style}",
                "arguments": {"count": 2, "kind": "ham", "other": "olives"},
            },
            {"text": f"9 olives, style {style}", "arguments": {"count": 9, "kind": "olives"}},
            f"One too many for style {style}",
        ]
        return completion(("save_messages", {"messages": messages}))

    project.judge.script = script
    done = init(project, *project.judge.flags, "--draft-with", "openai-chat:scripted")
    suite = load_suite(project.path / "suite.yaml")
    drafted = [(u.tag, next(u.expected.calls()).arguments) for u in suite.utterances if u.tool]
    assert drafted == [
        (tag, said)
        for tag in ("plain", "paraphrase", "oblique")
        for said in ({"count": 2}, {"kind": "olives"})
    ]
    assert suite.author_model == "scripted"
    assert "--allow-author-judge" in done.out


@pytest.mark.parametrize(
    ("flags", "broken", "fix"),
    [
        ([], None, ""),
        (["--browser", "none"], "browser", "--browser"),
        (["--browser", "/bin/false"], "webmcp", "--browser"),
        (["--url", "http://127.0.0.1:1/"], "page", "Check --url"),
        (["--base-url", "https://judge.invalid/v1"], "judge", "OPENAI_API_KEY"),
        (["--runs-dir", "suite.json/runs"], "disk", "--runs-dir"),
    ],
)
def test_doctor_finds_what_is_broken_and_gives_the_fix(project, flags, broken, fix):
    working = ["--url", project.site.url, *project.judge.flags, "--settle", 0.2, "--json"]
    done = project.sweeper("doctor", *working, *flags, expect=2 if broken else 0)
    failed = {
        c["name"]: c["detail"] for c in json.loads(done.out)["checks"] if c["status"] == "FAIL"
    }
    assert list(failed) == ([broken] if broken else [])
    assert fix in failed.get(broken, "")


@pytest.mark.parametrize("name", cli.list_commands(None))
def test_each_command_has_an_example_and_json(name):
    command = cli.get_command(None, name)
    assert re.search(rf"Examples?:\s+sweeper {name}", command.help)
    assert "as_json" in [parameter.name for parameter in command.params]


def test_version_and_completion(project):
    assert re.fullmatch(r"sweeper, version \d\S+\n", project.sweeper("--version").out)
    project.env |= {
        "_SWEEPER_COMPLETE": "bash_complete",
        "COMP_WORDS": "sweeper run --fail-",
        "COMP_CWORD": "2",
    }
    assert project.sweeper().out == "plain,--fail-under\n"
