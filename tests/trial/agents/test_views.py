"""What `--view brief` and `--view page` send, and how they are scored."""

import json

import pytest

from tests.support import pages
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.servers import completion, obey, said

SHOP = pages.page(
    "const add = () => { cart.append(Object.assign(document.createElement('li'), {textContent: `${who.value} ${size.value}`})); return 'added' };",
    pages.register("add", "add"),
    body="<input id=who aria-label=Name><select id=size aria-label=Size><option>S<option>Large</select>"
    "<button onclick='add()'>Add</button><ul id=cart></ul>",
)


def tools_of(body):
    return {tool["function"]["name"]: tool["function"] for tool in body.get("tools", ())}


def test_brief_lists_sixteen_short_descriptions_and_a_schema_on_request(faked):
    tools = [FakeTool(f"t{n:02}", "é" * 200, {"size": {"type": "string"}}) for n in range(18)]
    faked.launcher = FakeLauncher(tuple(tools))
    look = 'get_tool_schema {"name": "t03"}'
    said_in = [f"call {look} then t03", f"call {look} and t03", "call t03", f"call {look}"]
    faked.write_suite(
        {"tools": [{"name": "t03", "utterances": said_in}], "controls": [f"call {look} #c"]}
    )
    faked.run("--view", "brief")
    outcomes = sorted((trial["kind"], trial["outcome"]) for trial in faked.trials())
    assert outcomes == [
        ("control", "not_selected"),
        ("tool", "not_selected"),
        *[("tool", "ok")] * 3,
    ]
    first, second = (body for body in faked.judge.requests if said(body) == said_in[0])
    assert list(tools_of(first)) == [*(tool.name for tool in tools[:16]), "get_tool_schema"]
    assert tools_of(first)["t03"]["description"] == "é" * 80
    assert "size" not in json.dumps(first)
    assert "size" in tools_of(second)["t03"]["parameters"]["properties"]
    assert "size" in second["messages"][-1]["content"]
    assert "the view leaves out 2 tools" in faked.trials()[0]["steps"][0]["adaptations"]


def test_page_quotes_the_snapshot_first_and_scores_a_click_without_making_it(faked):
    click = 'call browser_click {"ref": "e1"}'
    faked.write_suite(
        {
            "tools": [{"name": "ping", "utterances": [{"id": "clicks", "text": click}, {"id": "calls", "text": "call ping"}]}],
            "controls": [{"id": "control", "text": f"{click} #c"}],
            "goals": [{"id": "goal", "text": f"{click} #g", "verify": [{"selector": "li"}]}],
        }
    )  # fmt: skip
    assert "clicked instead" in faked.run("--view", "page").out
    outcomes = {name: trial["outcome"] for name, trial in faked.by_id().items()}
    assert outcomes == {"calls": "ok"} | dict.fromkeys(("clicks", "control", "goal"), "bypassed")
    assert not any(step["executed"] for step in faked.by_id()["goal"]["steps"])
    [body] = (body for body in faked.judge.requests if said(body) == "call ping")
    assert [message["role"] for message in body["messages"]] == ["system", "user", "user"]
    assert '> - button "Called 0" [ref=e1]' in body["messages"][1]["content"]
    assert set(tools_of(body)) == {"ping", "browser_click", "browser_type", "browser_select"}
    assert faked.report()["arms"]["main"]["controls"]["false_positives"] == 1


def by_hand_unless_it_has_a_tool(body):
    made = [m for m in body["messages"] if m["role"] == "tool"]
    text = "\n".join(m["content"] or "" for m in body["messages"])

    def ref(role):
        return text.rpartition(role)[2].partition("[ref=")[2].partition("]")[0]

    if said(body) != "Add a hat":
        return obey(body)
    steps = [
        ("browser_click", {"ref": "e999"}),
        ("browser_type", {"ref": ref('textbox "Name"'), "text": "Ada"}),
        ("browser_select", {"ref": ref('combobox "Size"'), "value": "Large"}),
        ("browser_click", {"ref": ref('button "Add"')}),
    ]
    steps = [("add", {})] if "add" in tools_of(body) else steps
    return completion(*steps[len(made) : len(made) + 1], text="Done.")


@pytest.mark.slow
def test_the_same_goals_with_and_without_tools_in_chromium(project):
    project.site.pages |= {"": SHOP, "long": SHOP + "<p>A line of the page</p>" * 900}
    project.judge.script = by_hand_unless_it_has_a_tool
    checked = {"verify": [{"selector": "#cart li", "count": 1}]}
    goals = [
        {"id": "hat", "text": "Add a hat", **checked},
        {"id": "claims", "text": "Say so", "url": "long", **checked},
        {"id": "already", "text": "Say nothing", "verify": [{"selector": "#cart"}]},
    ]
    project.write_suite({"goals": goals})
    arms = '[arms.with]\n[arms.without.tools."*"]\nwithhold = true'
    (project.path / "sweeper.toml").write_text(f'view = "page"\nallow_consequential = true\n{arms}')
    told = project.run().out
    trials = {(trial["arm"], trial["utterance_id"]): trial for trial in project.trials()}
    for arm in ("with", "without"):
        assert [trials[arm, goal["id"]]["outcome"] for goal in goals] == ["ok", "wrong_state", "ok"]
    assert "no ref e999" in trials["without", "hat"]["steps"][0]["error"]
    assert any(
        "Ada Large" in m["content"]
        for body in project.judge.requests
        for m in body["messages"]
        if m["role"] == "tool"
    )
    rates = {name: arm["by_goal"]["hat"] for name, arm in project.report()["arms"].items()}
    assert [(rate["calls"]["mean"], rate["without_tools"]) for rate in rates.values()] == [
        (1, 0),
        (4, 1),
    ]
    assert max(len(json.dumps(body)) for body in project.judge.requests) < 16_000
    for words in ("Reached without tools", "snapshot was cut", "already true before"):
        assert words in told
    assert 'id="agents"' in (project.out / "report.html").read_text()
