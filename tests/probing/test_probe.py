"""`sweeper probe`, on pages as careless and as careful authors write them."""

import datetime
import json
import re

import pytest

from sweeper.exploring.examples import Examples
from sweeper.probing.inputs import MOST_CALLS, inputs_for
from sweeper.probing.rules import refused_by_its_schema
from sweeper.suite.manifest import Tool
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.pages import page, register

READS = {"annotations": {"readOnlyHint": True}}
SIZE = {"size": {"enum": ["S", "M", "XL"]}}
COUNT = {"count": {"type": "integer", "minimum": 1, "maximum": 5}}
CHECK_SIZE = "if (!['S', 'M', 'XL'].includes(size)) return {error: 'size must be S, M or XL'};"
CHECK_COUNT = "if (!Number.isInteger(count) || count < 1 || count > 5) return {error: 'count must be 1 to 5'};"


def tool(name, body, properties, **more):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    execute = f"async ({{{', '.join(properties)}}}) => {{ {body} }}"
    return register(name, execute, inputSchema=schema, **more)


def post(path, body):
    return f"(await fetch('/{path}', {{method: 'POST', body: JSON.stringify({body})}})).json()"


CARELESS = {
    ("rejects-valid-input", "get_price.size"): tool("get_price", f"{CHECK_SIZE} return {{price: {{S: [1], M: [2]}}[size][0]}}", SIZE, **READS),
    ("acts-on-invalid-input", "save_count.count"): tool("save_count", f"await {post('save', '{count}')}; return 'Saved: Limited Edition'", COUNT),
    ("read-only-writes", "get_inbox"): tool("get_inbox", f"await {post('mark-read', '{}')}; return {{mails: [1, 2]}}", {}, **READS),
    ("ignored-argument", "list_hats.size"): tool("list_hats", f"{CHECK_SIZE} return {{size, hats: ['a', 'b', 'c']}}", SIZE, **READS),
    ("opaque-error", "get_stock"): tool("get_stock", "if (!(count >= 1 && count <= 5)) throw Error('bad'); return {left: 9 - count}", COUNT, **READS),
    ("large-result", "list_all"): tool("list_all", "return Array.from({length: 900}, (_, id) => ({id, name: 'hat'}))", {}, **READS),
}  # fmt: skip
CAREFUL = [
    tool("get_rate", "return code == 'Sample text' ? {rate: 2} : {error: `Cannot convert to it. Code ${String(code).length} is not defined`}", {"code": {"type": "string"}}, **READS),
    tool("find_hats", f"{CHECK_SIZE} return {post('search', '{size}')}", SIZE, **READS),
    tool("set_count", f"{CHECK_COUNT} localStorage.count = count; return {{count}}", COUNT),
    tool("pick_size", f"{CHECK_SIZE} if (size == 'XL') return {{error: 'Sold out'}}; document.title = out.textContent = size; return 'Picked'", SIZE),
]  # fmt: skip


def serve(project, *tools):
    project.writes = []

    def answer(request):
        project.writes.append(request.path)
        given = json.loads(request.body)
        found = {"hats": [f"Hat {given.get('size')}"]} if "search" in request.path else {"ok": True}
        request.reply(json.dumps(found), content_type="application/json")

    project.site.pages = dict.fromkeys(("save", "search", "mark-read"), answer)
    project.site.pages[""] = page(*tools, body="<p id=out></p>")


def probe(project, *flags, expect):
    given = ["probe", "--url", project.site.url, "--settle", 0.3, "--json", *flags]
    return json.loads(project.sweeper(*given, expect=expect).out)


@pytest.mark.slow
def test_each_kind_of_bug_is_found_with_its_smallest_call_and_no_careful_tool_is_blamed(project):
    serve(project, *CARELESS.values(), *CAREFUL)
    found = probe(project, "--allow-writes", expect=1)
    calls = {(each["rule"], each["place"]): each["call"] for each in found["findings"]}
    assert (calls.keys(), found["not_tried"]) == (CARELESS.keys(), {})
    assert calls["rejects-valid-input", "get_price.size"] == 'get_price {"size": "XL"}'
    assert "get_price.size" in (project.path / "checkpoints/probe/report.html").read_text()


def test_with_no_flag_typed_nothing_is_written_and_trying_nothing_exits_2(project):
    serve(project, CARELESS["acts-on-invalid-input", "save_count.count"])
    (project.path / "sweeper.toml").write_text("allow_writes = true")
    found = probe(project, expect=2)
    assert ("--allow-writes" in found["not_tried"]["save_count"], project.writes) == (True, [])


@pytest.mark.slow
def test_a_suite_gives_the_routes_and_set_up_and_keeps_a_tool_from_running(project):
    hours = tool(
        "get_hours", "return location.search ? new Promise(() => {}) : {opens: 9}", {}, **READS
    )
    hidden = f"more.onclick = () => {{ {CAREFUL[2]} }};"
    serve(project)
    project.site.pages[""] = page(hours, hidden, register("wipe", f"async () => {post('save', '{}')}"), body="<button id=more>+</button>")  # fmt: skip
    project.site.pages["shop"] = project.site.pages[""]
    project.write_suite({"tools": [
        {"name": "get_hours", "utterances": ["Open?", {"text": "Now?", "url": "/shop?a"}]},
        {"name": "set_count", "setup": [{"click": "#more"}], "utterances": [{"text": "2", "expectedArgs": {"count": 2}}]},
        {"name": "wipe", "execute": False, "utterances": ["Wipe"]},
    ]})  # fmt: skip
    found = probe(project, "--suite", "suite.json", "--allow-writes", "--tool-timeout", 1, expect=1)
    assert [each["call"] for each in found["findings"]] == ["get_hours on /shop?a"]
    assert (found["tried"], list(found["not_tried"]), project.writes) == (["get_hours", "set_count"], ["wipe"], [])  # fmt: skip


def test_a_tool_of_which_no_call_works_is_not_tried(project):
    project.launcher = FakeLauncher([FakeTool("set_size", properties=SIZE, error="HTTP 503")])
    assert "No call worked" in probe(project, "--allow-writes", expect=2)["not_tried"]["set_size"]


def test_a_chosen_tool_that_is_nowhere_exits_2(project):
    project.launcher = FakeLauncher([FakeTool("get_all", annotations=("readOnly",))])
    assert list(probe(project, "--tools", "get_all,typo", expect=2)["not_tried"]) == ["typo"]


def test_only_the_execute_false_that_init_wrote_is_looked_past(project):
    project.launcher = FakeLauncher([FakeTool("email_all", changes=("dom",))])
    project.sweeper("init", project.site.url, "--explore")
    assert probe(project, "--allow-writes", expect=0)["tried"] == ["email_all"]
    suite = project.path / "suite.yaml"
    suite.write_text(re.sub(" +note: .*\n", "", suite.read_text()))
    assert "execute: false" in probe(project, "--allow-writes", expect=2)["not_tried"]["email_all"]


def test_a_password_of_the_set_up_is_in_no_finding(project):
    big = FakeTool("get_all", result="x " * 9000, annotations=("readOnly",))
    project.launcher = FakeLauncher([big, FakeTool("enter", annotations=("readOnly",))])
    setup = [{"tool": "enter", "args": {"password": "S3cret-hunter2x"}}]
    project.write_suite({"tools": [{"name": "get_all", "setup": setup, "utterances": ["All"]}]})
    (found,) = probe(project, "--suite", "suite.json", expect=0)["findings"]
    assert found["call"] == 'get_all after enter {"password": "[hidden]"}'


def test_a_page_of_the_suite_that_is_broken_is_named_and_exits_2(project):
    serve(project, tool("get_hours", "return {opens: 9}", {}, **READS))
    project.site.pages["shop"] = lambda request: request.reply("Oops", 500)
    project.write_suite({"tools": [{"name": "get_hours", "utterances": ["Open?", {"text": "Now?", "url": "/shop"}]}]})  # fmt: skip
    assert "get_hours on /shop" in probe(project, "--suite", "suite.json", expect=2)["not_tried"]


def test_fail_on_and_lint_disable_apply(project):
    project.launcher = FakeLauncher(
        [FakeTool("get_all", result="x " * 9000, annotations=("readOnly",))]
    )
    assert probe(project, expect=0)["verdict"] == "WARN"
    probe(project, "--fail-on", "warning", expect=1)
    assert (
        probe(project, "--fail-on", "warning", "--lint-disable", "large-result", expect=0)[
            "findings"
        ]
        == []
    )


def of_schema(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return Tool(name="t", suite_name="t", input_schema=schema)


@pytest.mark.parametrize(
    ("schema", "refused"),
    [
        ({"type": "string", "pattern": "^[A-Z]{3}$", "description": "An airport, e.g. 'New York'."}, ["New York"]),
        ({"type": "integer", "maximum": 5, "default": 10}, [10]),
        ({"type": "string", "enum": [1]}, [1]),
        ({"enum": ["L"], "description": "For example when the person says 'big'"}, []),
        ({"type": "number", "minimum": 1, "description": "Such as 2 for two adults", "default": None}, []),
    ],
)  # fmt: skip
def test_a_schema_that_refuses_its_own_values(schema, refused):
    assert [value for _, value in refused_by_its_schema(of_schema(a=schema))] == refused


@pytest.mark.parametrize(
    "properties",
    [
        {f"p{n}": {"enum": list(range(300))} for n in range(300)},
        {f"p{n}": {"$ref": "#"} for n in range(8)},
        {"list": {"type": "array", "minItems": 10**9, "items": {"$ref": "#/properties/list"}}},
        {"slow": {"type": "string", "pattern": "^(x+x+)+y$", "minLength": 60}},
        {"long": {"type": "string", "pattern": "((a{99}){99}){99}", "maxLength": 10**12}},
        {"odd": {"type": [], "enum": 3, "minimum": "a", "maximum": 1e308, "multipleOf": 0, "examples": 1}, "no": True},
    ],
    ids=["huge", "recursive", "endless list", "slow pattern", "long pattern", "malformed"],
)  # fmt: skip
def test_any_schema_gives_few_small_inputs_and_the_same_each_time(properties):
    def inputs():
        return inputs_for(of_schema(**properties), {}, Examples(datetime.date(2026, 1, 1)))

    assert 0 < len(found := inputs()) <= MOST_CALLS
    assert len(repr(found)) < 200_000
    assert found == inputs()
