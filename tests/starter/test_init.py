"""`sweeper init`."""

import json

import jsonschema

from sweeper.files.documents import read_document
from sweeper.suite.formats.load import load_suite
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.pages import page, register
from tests.support.servers import completion, said

ODD = 'Adds "toppings" # to it.\n- name: injected\x1b[31m\u2028 Second sentence.'
PROPERTIES = {"count": {"type": "integer", "maximum": 5}, "kind": {"type": "string"}}
PAGE = page(register("add_topping", properties=PROPERTIES, description=ODD))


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
    project.judge.script = lambda body: completion(text=f"I cannot help with: {said(body)}")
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
    project.launcher = FakeLauncher([FakeTool("add_topping", ODD, PROPERTIES)])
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
