"""Several calls in one trial, conversation history, and runs against a static tool list."""

import json

import pytest

from tests.support.pages import page, register
from tests.support.servers import completion, said

ITEM = {"item": {"type": "string"}}
SHOP = page(
    register("search", "() => ({hits: ['ball']})"),
    register("help", "() => 'see search'"),
    register("broken", "() => { throw Error('boom') }"),
    register("open", "() => { setTimeout(() => location = 'item', 100); return 'opening' }"),
    register(
        "pay", "() => fetch('paid').then(() => 'paid')", annotations={"consequentialHint": True}
    ),
)
ITEM_PAGE = page(
    f"setTimeout(() => {{ {register('buy', '({item}) => `bought ${item}`', properties=ITEM)} }}, 300);"
)


def calls(*names):
    return [
        {"functionName": n.rstrip("?"), "optional": n.endswith("?")} if isinstance(n, str) else n
        for n in names
    ]


BUY = {"functionName": "buy", "arguments": {"item": "ball"}, "result": {"$contains": "bought"}}
EITHER_WAY = {"unordered": calls("search", "help")}

# id: the utterance, the expected calls, the outcome, and the number of calls made.
JOURNEYS = {
    "across-a-navigation": ('call search then open then buy {"item": "ball"}', calls("search", "open", BUY), "ok", 3),
    "one-reply": ("call search and help", calls("search", "help"), "ok", 2),
    "unordered": ("call help then search", [EITHER_WAY], "ok", 2),
    "optional-skipped": ("call search", calls("help?", "search"), "ok", 1),
    "optional-made": ("call help then search", calls("help?", "search"), "ok", 2),
    "out-of-order": ("call help then search", calls("search", "help"), "wrong_tool", 1),
    "stops-early": ("call search", calls("search", "help"), "not_selected", 1),
    "stale-tool": ("call open then search", calls("open", "search"), "not_registered", 1),
    "bad-second-call": ('call open then buy {"item": "bat"}', calls("open", BUY), "bad_args", 2),
    "throws-midway": ("call broken then search", calls("broken", "search"), "exec_error", 1),
    "garbled-second-call": ("call search and help {", calls("search", "help"), "malformed", 1),
    "other-result": ("call search", [{"functionName": "search", "result": {"hits": []}}, *calls("help")], "exec_error", 1),
}  # fmt: skip

SINGLES = [
    {"id": "looks-up-first", "text": "call help then search", "allowedBefore": ["help"]},
    {"id": "only-looks-up", "text": "call help", "allowedBefore": ["help"]},
    {
        "id": "looks-up-for-ever",
        "text": "call " + " then ".join(["help"] * 9),
        "allowedBefore": ["help"],
    },
    {"id": "may-not-look-up", "text": "call help then search"},
]


@pytest.fixture(scope="module")
def swept(shared_project):
    project = shared_project
    project.site.pages |= {"": SHOP, "item": ITEM_PAGE}
    journeys = [
        {"id": name, "text": case[0], "expectedCall": case[1]} for name, case in JOURNEYS.items()
    ]
    seeds = {"seedCalls": [{"tool": "search"}, {"tool": "open"}]}
    tools = [
        {"name": "search", "utterances": SINGLES},
        {"name": "pay", "utterances": [{"id": "pays", "text": "call pay"}]},
        {"name": "buy", "setup": seeds, "utterances": [{"id": "set-up-twice", "text": "call buy"}]},
    ]
    project.write_suite({"tools": tools, "journeys": journeys})
    pace = ["--settle", 1, "--load-timeout", 4, "--concurrency", 4]
    project.run(*pace, "--max-steps", 2, "--screenshots", "failures")
    return project


@pytest.mark.parametrize("name", JOURNEYS)
def test_a_journey_has_the_outcome_of_its_first_wrong_step(swept, name):
    trial = swept.by_id()[name]
    made = sum(step["tool"] is not None for step in trial["steps"])
    assert (trial["outcome"], made) == JOURNEYS[name][2:]


def test_the_judge_gets_real_results_and_the_new_pages_tools(swept):
    *_, last = (
        body for body in swept.judge.requests if said(body) == JOURNEYS["across-a-navigation"][0]
    )
    results = [message["content"] for message in last["messages"] if message["role"] == "tool"]
    assert (json.loads(results[0]), results[1]) == ({"hits": ["ball"]}, "opening")
    assert [tool["function"]["name"] for tool in last["tools"]] == ["buy"]


def test_the_report_counts_a_journey_once_and_shows_where_it_broke(swept):
    arm = swept.report()["arms"]["main"]
    assert (arm["journeys"]["trials"], arm["overall"]["trials"]) == (len(JOURNEYS), 6)
    broke = {name: rate["broke_at_step"] for name, rate in arm["by_journey"].items()}
    assert (broke["out-of-order"], broke["stops-early"], broke["bad-second-call"]) == (
        {"1": 1},
        {"2": 1},
        {"2": 1},
    )


def test_an_allowed_call_runs_and_the_next_is_scored_up_to_the_step_cap(swept):
    trials = [swept.by_id()[single["id"]] for single in SINGLES]
    assert [(t["outcome"], sum(s["executed"] for s in t["steps"])) for t in trials] == [
        ("ok", 2),
        ("not_selected", 1),
        ("wrong_tool", 3),
        ("wrong_tool", 0),
    ]


def test_several_set_up_calls_run_in_order_across_a_navigation(swept):
    trial = swept.by_id()["set-up-twice"]
    assert (trial["outcome"], trial["setup"]) == ("ok", ["search", "open"])


def test_a_consequential_tool_is_scored_and_not_run(swept):
    trial = swept.by_id()["pays"]
    assert (trial["outcome"], trial["unproven"]) == ("ok", "held_back")
    assert "paid" not in [path for path, _ in swept.site.requests]
    assert swept.report()["arms"]["main"]["not_executed"] == 1


def test_each_miss_and_no_pass_has_a_picture(swept):
    for trial in swept.trials():
        assert (trial["screenshot"] is None) == (trial["outcome"] == "ok")
    assert (swept.out / swept.by_id()["stops-early"]["screenshot"]).read_bytes()[:2] == b"\xff\xd8"


@pytest.mark.parametrize(("flags", "paid"), [([], 1), (["--no-execute"], 0)])
def test_a_consequential_tool_runs_only_when_allowed(project, flags, paid):
    project.site.pages[""] = SHOP
    project.write_suite({"tools": [{"name": "pay", "utterances": ["call pay"]}]})
    project.run("--allow-consequential", *flags)
    assert [path for path, _ in project.site.requests].count("paid") == paid


def test_an_evals_file_runs_against_a_tool_list_with_no_browser(project):
    def user(text):
        return {"role": "user", "type": "message", "content": text}

    history = [
        user("Find a ball"),
        {"role": "model", "type": "functioncall", "name": "search", "arguments": {}},
        {
            "role": "user",
            "type": "functionresponse",
            "name": "search",
            "response": {"hits": ["ball"]},
        },
    ]
    mocked = {"functionName": "search", "mockOutput": {"hits": ["ball"]}}
    buy = {"functionName": "buy", "arguments": {"item": {"$pattern": "(?i)^BALL$"}}}
    project.write_suite(
        [
            {"name": "history", "messages": history, "expectedCall": [buy]},
            {"name": "journey", "messages": [user("Find a ball")], "expectedCall": [mocked, buy]},
            {"name": "control", "messages": [user("Hi")], "expectedCall": None},
        ]
    )
    tools = [
        {"name": "search", "inputSchema": None},
        {"name": "buy", "inputSchema": {"properties": ITEM}},
    ]
    (project.path / "tools.json").write_text(json.dumps({"tools": tools}))

    def script(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return completion(("buy", {"item": json.loads(last["content"])["hits"][0]}))
        return completion(("search", {})) if "ball" in last["content"] else completion(text="Hi")

    project.judge.script = script
    done = project.run("--manifest", "tools.json", "--browser", "none-installed")
    assert {name: (t["kind"], t["outcome"]) for name, t in project.by_id().items()} == {
        "history": ("tool", "ok"),
        "journey": ("journey", "ok"),
        "control": ("control", "not_selected"),
    }
    assert "Not executed" in done.out
    (project.path / "tools.json").unlink()
    project.resume("--repeats", 2)
