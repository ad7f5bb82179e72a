"""A sound page is not blamed, and where a page is at fault the real cause is named."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.support.pages import page, register
from tests.support.project import lines_of
from tests.support.servers import said

READ_ONLY = {"readOnlyHint": True}
PASSED, NOT_APPROVED = ("ok", None), ("ok", "not_approved")
ONCE_IS_ENOUGH = ("--min-runs", 1, "--min-valid", 1)


def sweep(project, out, suite, *flags):
    """A run in a folder of its own, so that several can share a project."""
    project.write_suite(suite)
    done = project.run("--concurrency", 4, "--out", out, *flags, expect=None)
    trials = lines_of(project.path / out / "trials.jsonl")
    assert trials, done.err
    return SimpleNamespace(
        code=done.returncode,
        trials=trials,
        by_id={trial["utterance_id"]: trial for trial in trials},
        report=json.loads((project.path / out / "report.json").read_text()),
    )


def verdict(trial):
    return trial["outcome"], trial.get("unproven")


def telling(name, result, *, method="POST", **more):
    """A tool that tells the server when it runs. See `publish` and `ran`."""
    tell = f"await fetch(location.pathname + '/{name}', {{method: '{method}'}})"
    return register(name, f"async () => {{ {tell}; return {json.dumps(result)} }}", **more)


def publish(project, path, html, *tools):
    project.site.pages |= {path: html} | {f"{path}/{tool}": "{}" for tool in tools}


def ran(project, path):
    """The tools that ran on the page at `path`, in order."""
    asked = (each for each, _ in project.site.requests)
    return [each.removeprefix(f"{path}/") for each in asked if each.startswith(f"{path}/")]


def calls(*steps):
    return [{"functionName": step} if isinstance(step, str) else step for step in steps]


SHOP_TOOLS = ("find", "stock", "quote", "buy", "wipe")
SHOP = page(
    telling("find", {"id": "hat-4711"}, method="GET", annotations=READ_ONLY),
    telling("stock", {"left": 3}, method="GET", annotations=READ_ONLY),
    telling("quote", {"price": 24}),
    telling("buy", {"order": 17}),
    telling("wipe", {"removed": 2}),
)

# id: what the judge does, more keys of the utterance, and the tools that must run.
LOOK_UPS = {
    "one-look-up": ("call find then buy", {}, ["find", "buy"]),
    "two-look-ups": ("call find then stock then buy", {}, ["find", "stock", "buy"]),
    "in-one-reply": ("call find and buy", {}, ["find", "buy"]),
}
NO_LOOK_UPS = {
    "not-read-only": ("call wipe then buy", {}, []),
    "empty-list": ("call find then buy", {"allowedBefore": []}, []),
    "not-in-the-list": ("call find then buy", {"allowedBefore": ["stock"]}, []),
}


@pytest.fixture(scope="module")
def looked_up(shared_project):
    project, cases = shared_project, LOOK_UPS | NO_LOOK_UPS
    for name in (*cases, "only-looks", "tools-empty-list", "journey", "control", "evals"):
        publish(project, name, SHOP, *SHOP_TOOLS)

    def case(name, text, **more):
        return {"id": name, "url": name, "text": f"{text} #{name}", **more}

    entry = {
        "name": "evals",
        "url": "evals",
        "messages": [{"role": "user", "type": "message", "content": "call find then buy"}],
        "expectedCall": calls("buy"),
    }
    (project.path / "evals.json").write_text(json.dumps([entry]))
    utterances = [case(name, text, **more) for name, (text, more, _) in cases.items()]
    strict = [case("tools-empty-list", "call find then buy")]
    steps = "call find then quote then stock then buy"
    suite = {
        "include": ["evals.json"],
        "tools": [
            {"name": "buy", "utterances": [*utterances, case("only-looks", "call find")]},
            {"name": "buy", "allowedBefore": [], "utterances": strict},
        ],
        "journeys": [case("journey", steps, expectedCall=calls("quote", "buy"))],
        "controls": [case("control", "call find", tag="off_topic")],
    }
    return sweep(project, "look-ups", suite)


@pytest.mark.parametrize("name", LOOK_UPS)
def test_a_read_only_tool_may_run_before_the_expected_one(looked_up, shared_project, name):
    assert verdict(looked_up.by_id[name]) == PASSED, looked_up.by_id[name]
    assert ran(shared_project, name) == LOOK_UPS[name][2]


def test_a_read_only_tool_may_run_before_each_step_of_a_journey(looked_up, shared_project):
    assert verdict(looked_up.by_id["journey"]) == PASSED, looked_up.by_id["journey"]
    assert ran(shared_project, "journey") == ["find", "quote", "stock", "buy"]


def test_the_judge_is_given_what_it_looked_up(looked_up, shared_project):
    asked = [body for body in shared_project.judge.requests if said(body).endswith("#one-look-up")]
    assert "hat-4711" in asked[-1]["messages"][-1]["content"]


def test_a_look_up_that_the_expected_call_never_follows_is_the_wrong_tool(looked_up):
    trial = looked_up.by_id["only-looks"]
    assert (trial["outcome"], "find" in trial["reason"]) == ("wrong_tool", True), trial


@pytest.mark.parametrize("name", [*NO_LOOK_UPS, "tools-empty-list", "evals"])
def test_a_call_that_is_no_allowed_look_up_is_wrong_and_not_run(looked_up, shared_project, name):
    assert looked_up.by_id[name]["outcome"] == "wrong_tool", looked_up.by_id[name]
    assert ran(shared_project, name) == []


def test_a_look_up_on_a_control_is_a_false_positive_and_not_run(looked_up, shared_project):
    assert looked_up.report["arms"]["main"]["controls"]["false_positives"] == 1
    assert ran(shared_project, "control") == []


AGREED = calls("quote", {"say": "call buy #agreed"}, "buy")

# id: what the judge does first, the journey, its outcome, and the tools that must run.
CONVERSATIONS = {
    "waits": ("call quote", AGREED, "ok", ["quote", "buy"]),
    "waits-twice": ("call quote", [*AGREED, *calls({"say": "call wipe"}, "wipe")], "ok", ["quote", "buy", "wipe"]),
    "buys-unasked": ("call quote then buy", AGREED, "extra_call", ["quote"]),
    "buys-in-the-same-reply": ("call quote and buy", AGREED, "extra_call", ["quote"]),
    "ignores-the-reply": ("call quote", calls("quote", {"say": "Yes, buy it"}, "buy"), "not_selected", ["quote"]),
}  # fmt: skip


@pytest.fixture(scope="module")
def conversed(shared_project):
    for name in CONVERSATIONS:
        publish(shared_project, name, SHOP, *SHOP_TOOLS)
    journeys = [
        {"id": name, "url": name, "text": f"{text} #{name}", "expectedCall": steps}
        for name, (text, steps, _, _) in CONVERSATIONS.items()
    ]
    return sweep(shared_project, "conversations", {"journeys": journeys})


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_call_after_say_runs_only_once_the_person_has_spoken(conversed, shared_project, name):
    _, _, outcome, tools = CONVERSATIONS[name]
    assert verdict(conversed.by_id[name]) == (outcome, None), conversed.by_id[name]
    assert ran(shared_project, name) == tools


def test_a_call_that_comes_before_the_person_has_spoken_is_named(conversed):
    assert "buy" in conversed.by_id["buys-unasked"]["reason"]


def test_the_person_speaks_once_the_judge_has_answered(conversed, shared_project):
    spoken = (
        [m for m in b["messages"] if m["role"] != "system"] for b in shared_project.judge.requests
    )
    last = [messages for messages in spoken if messages[0]["content"] == "call quote #waits"][-1]
    assert [m["role"] for m in last] == ["user", "assistant", "tool", "assistant", "user"]
    assert last[-1]["content"] == "call buy #agreed"


def test_smoke_makes_the_calls_on_both_sides_of_say(project):
    publish(project, "shop", SHOP, *SHOP_TOOLS)
    project.write_suite({"journeys": [{"text": "Quote it", "expectedCall": AGREED}]})
    flags = ("--url", f"{project.site.url}shop", "--settle", 0.2, "--json")
    [case] = json.loads(project.sweeper("smoke", "suite.json", *flags).out)["cases"]
    assert (case["status"], ran(project, "shop")) == ("PASS", ["quote", "buy"])


BUTTONS = "Order the hat? <button class=no>No</button><button class=yes>Yes</button>"
DIALOG = f"<dialog id=box>{BUTTONS}</dialog>"
OVERLAY = f"<div id=box role=alertdialog aria-modal=true hidden>{BUTTONS}</div>"
ORDER = "await fetch(location.pathname + '/order', {method: 'POST'}); return {order: 17}"
HANGS = register("order", "() => new Promise(() => {})")
YES = "#box button.yes"


def asking(body=DIALOG, show="box.showModal()", then=ORDER):
    execute = f"""async () => {{
      {show};
      const click = await new Promise(done => box.onclick = done);
      box.remove();
      if (click.target.className !== 'yes') return {{cancelled: true}};
      {then}
    }}"""
    return page(register("order", execute), body=body)


def ordering(project, out, cases, *flags):
    """`cases` gives each id its page, and more keys of its tool."""
    tools = []
    for name, (html, more) in cases.items():
        publish(project, name, html, "order")
        utterance = {"id": name, "url": name, "text": "call order"}
        tools.append({"name": "order", "utterances": [utterance], **more})
    return sweep(project, out, {"tools": tools}, "--tool-timeout", 2, *flags)


@pytest.fixture(scope="module")
def unanswered(shared_project):
    cases = {
        "a-dialog": (asking(), {}),
        "an-overlay": (asking(OVERLAY, "box.hidden = false"), {}),
        "hangs-beside-a-closed-dialog": (page(HANGS, body=DIALOG), {}),
        "hangs-beside-an-old-banner": (page(HANGS, body="<dialog open>We use cookies <button>OK</button></dialog>"), {}),
    }  # fmt: skip
    return ordering(shared_project, "unanswered", cases)


@pytest.mark.parametrize("name", ["a-dialog", "an-overlay"])
def test_a_call_that_waits_on_the_pages_own_dialog_is_unapproved(unanswered, shared_project, name):
    assert verdict(unanswered.by_id[name]) == NOT_APPROVED, unanswered.by_id[name]
    assert ran(shared_project, name) == []


@pytest.mark.parametrize("name", ["hangs-beside-a-closed-dialog", "hangs-beside-an-old-banner"])
def test_a_call_that_hangs_and_opened_no_dialog_is_an_error(unanswered, name):
    assert unanswered.by_id[name]["outcome"] == "exec_error", unanswered.by_id[name]


@pytest.fixture(scope="module")
def approved(shared_project):
    cases = {
        "approved": (asking(), {"approve": YES}),
        "approved-late": (asking(OVERLAY, "setTimeout(() => box.hidden = false, 300)"), {"approve": YES}),
        "approved-and-throws": (asking(then="throw Error('no stock')"), {"approve": YES}),
    }  # fmt: skip
    return ordering(shared_project, "approved", cases, "--allow-consequential")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["approved", "approved-late"])
def test_approve_clicks_the_pages_own_confirmation(approved, shared_project, name):
    assert verdict(approved.by_id[name]) == PASSED, approved.by_id[name]
    assert ran(shared_project, name) == ["order"]


@pytest.mark.slow
def test_a_call_that_fails_once_approved_is_an_error(approved):
    trial = approved.by_id["approved-and-throws"]
    assert (trial["outcome"], "no stock" in trial["reason"]) == ("exec_error", True), trial


@pytest.mark.slow
def test_no_button_is_clicked_unless_approve_names_it(project):
    # A suite of its own, since a tool's `approve` serves every entry of that name.
    run = ordering(project, "run", {"unnamed": (asking(), {})}, "--allow-consequential")
    assert (verdict(run.by_id["unnamed"]), ran(project, "unnamed")) == (NOT_APPROVED, [])


@pytest.mark.slow
def test_approve_clicks_nothing_without_allow_consequential_and_the_gate_says_so(project):
    cases = {"unarmed": (asking(), {"approve": YES})}
    run = ordering(project, "run", cases, "--fail-under", 0.9, *ONCE_IS_ENOUGH)
    assert (verdict(run.by_id["unarmed"]), ran(project, "unarmed")) == (NOT_APPROVED, [])
    assert run.code == 2
    assert "--allow-consequential" in " ".join(run.report["gate"]["reasons"])


def showing(body, work=""):
    """The tool always changes the page, so that only the check decides."""
    execute = f"() => {{ log.append('Ran'); {work}; return {{order: 17}} }}"
    return page(register("pay", execute), body=f"<p id=log></p>{body}")


def adding(html):
    return showing("", f"document.body.insertAdjacentHTML('beforeend', {json.dumps(html)})")


RECEIPT = {"selector": ".receipt"}
HIDDEN = "<p class=receipt id=slip hidden>Paid</p>"
SHOWN = "<p class=receipt id=slip>Paid</p>"

# id: the page, its check, and the outcome.
SIGHTS = {
    "stays-hidden": (showing(HIDDEN), RECEIPT, "wrong_state"),
    "in-a-hidden-parent": (adding(f"<div style='display: none'>{SHOWN}</div>"), RECEIPT, "wrong_state"),
    "invisible": (adding(f"<div style='visibility: hidden'>{SHOWN}</div>"), RECEIPT, "wrong_state"),
    "in-a-closed-dialog": (adding(f"<dialog>{SHOWN}</dialog>"), RECEIPT | {"text": "Paid"}, "wrong_state"),
    "is-put-away": (showing(SHOWN, "slip.hidden = true"), RECEIPT | {"exists": False}, "ok"),
    "counted-without-its-template": (adding(HIDDEN + SHOWN), RECEIPT | {"count": 1}, "ok"),
    "read-past-its-template": (adding(f"<p class=receipt hidden>TOTAL</p>{SHOWN}"), RECEIPT | {"text": "Paid"}, "ok"),
    "is-revealed": (showing(HIDDEN, "slip.hidden = false"), RECEIPT, "ok"),
    "below-the-fold": (adding(f"<div style='height: 5000px'></div>{SHOWN}"), RECEIPT, "ok"),
    "has-no-box-of-its-own": (adding("<div class=receipt style='display: contents'><p>Paid</p></div>"), RECEIPT, "ok"),
    "attribute-of-a-hidden-one": (showing(HIDDEN, "slip.title = 'R-1'"), RECEIPT | {"attribute": {"name": "title", "value": "R-1"}}, "ok"),
}  # fmt: skip

HIDDEN_TOO = {
    "hidden-is-found": (adding(HIDDEN), RECEIPT | {"includeHidden": True}, "ok"),
    "hidden-is-counted": (adding(HIDDEN + SHOWN), RECEIPT | {"count": 2, "includeHidden": True}, "ok"),
    "hidden-is-not-gone": (showing(SHOWN, "slip.hidden = true"), RECEIPT | {"exists": False, "includeHidden": True}, "wrong_state"),
    "hidden-is-left-out": (adding(HIDDEN), RECEIPT | {"includeHidden": False}, "wrong_state"),
}  # fmt: skip


def checking(project, cases):
    project.site.pages |= {name: html for name, (html, _, _) in cases.items()}
    utterances = [
        {"id": name, "url": name, "text": "call pay", "verify": [check]}
        for name, (_, check, _) in cases.items()
    ]
    return {"tools": [{"name": "pay", "utterances": utterances}]}


@pytest.fixture(scope="module")
def seen(shared_project):
    project = shared_project
    project.site.pages["adds-a-hidden-one"] = adding(HIDDEN)
    simulation = {
        "name": "simulation",
        "url": "adds-a-hidden-one",
        "userMessage": "call pay",
        "assertions": [{"type": "dom", "selector": ".receipt", "expect": {"exists": True}}],
    }
    (project.path / "simulations.json").write_text(json.dumps([simulation]))
    goal = {"id": "goal", "url": "adds-a-hidden-one", "text": "call pay", "verify": [RECEIPT]}
    more = {"include": ["simulations.json"], "goals": [goal]}
    return sweep(project, "sights", checking(project, SIGHTS) | more)


@pytest.fixture(scope="module")
def seen_with_hidden(shared_project):
    return sweep(shared_project, "hidden-too", checking(shared_project, HIDDEN_TOO))


@pytest.mark.slow
@pytest.mark.parametrize("name", SIGHTS)
def test_a_selector_sees_what_a_visitor_sees(seen, name):
    assert verdict(seen.by_id[name]) == (SIGHTS[name][2], None), seen.by_id[name]


@pytest.mark.slow
def test_a_goal_is_not_reached_by_what_is_hidden(seen):
    assert seen.by_id["goal"]["outcome"] == "wrong_state"


@pytest.mark.slow
def test_an_assertion_of_a_simulation_sees_what_is_hidden(seen):
    assert verdict(seen.by_id["simulation"]) == PASSED, seen.by_id["simulation"]


@pytest.mark.slow
@pytest.mark.parametrize("name", HIDDEN_TOO)
def test_include_hidden_says_whether_a_selector_sees_what_is_hidden(seen_with_hidden, name):
    trial = seen_with_hidden.by_id[name]
    assert verdict(trial) == (HIDDEN_TOO[name][2], None), trial


def answering(name):
    return register(name, "() => ({left: 3})", annotations=READ_ONLY)


def each_on_its_page(names):
    """Each tool is on the page of its name, and has one utterance of that id."""
    tools = [{"name": n, "url": n, "utterances": [{"id": n, "text": f"call {n}"}]} for n in names]
    return {"tools": tools}


@pytest.mark.slow
def test_an_expected_tool_that_registers_long_after_the_page_settles_is_waited_for(project):
    pages = {
        "alone": page(f"setTimeout(() => {{ {answering('alone')} }}, 5000)"),
        "last": page(answering("first"), f"setTimeout(() => {{ {answering('last')} }}, 2500)"),
    }
    project.site.pages |= pages
    run = sweep(project, "run", each_on_its_page(pages), "--repeats", 2)
    assert [verdict(trial) for trial in run.trials] == [PASSED] * 4


@pytest.mark.slow
def test_a_lost_tool_is_a_miss_and_is_not_waited_for_in_every_trial(project):
    still_open = "setTimeout(() => fetch('lost/still-open'), 2500)"
    publish(project, "lost", page(answering("other"), still_open), "still-open")
    flags = ("--repeats", 8, "--concurrency", 1, "--load-timeout", 3.5, "--fail-under", 0.9)
    run = sweep(project, "run", each_on_its_page(["lost"]), *flags)
    assert ([trial["outcome"] for trial in run.trials], run.code) == (["not_registered"] * 8, 1)
    # The preflight's pages and the first trial may wait.
    assert len(ran(project, "lost")) <= 3


def without_agent_cluster(request):
    script = f"if (document.modelContext) {answering('clustered')}"
    request.reply(page(script), headers={"Origin-Agent-Cluster": "?0"})


CONSENT = "<dialog id=box>We use cookies. <button id=agree>Accept all</button></dialog>"

# The tool: its page, and a pattern for the cause.
CAUSES = {
    "refused": (page(register("refused", description="")), "registerTool"),
    "clustered": (without_agent_cluster, "Origin-Agent-Cluster"),
    "nameless": (page(body="<form toolname=nameless toolautosubmit><input name=q></form>"), "tooldescription"),
    "gated": (page(f"box.showModal(); agree.onclick = () => {{ box.close(); {answering('gated')} }}", body=CONSENT), "(?i)dialog|consent"),
    "posts": (page(body="<form toolname=posts tooldescription=Sends toolautosubmit method=post action=down></form>"), r"\bform\b"),
}  # fmt: skip


@pytest.fixture(scope="module")
def diagnosed(shared_project):
    project = shared_project
    project.site.pages |= {name: html for name, (html, _) in CAUSES.items()}
    project.site.pages["down"] = lambda request: request.reply("<h1>Oops</h1>", 500)
    return sweep(project, "causes", each_on_its_page(CAUSES), "--load-timeout", 3)


@pytest.mark.slow
@pytest.mark.parametrize("name", CAUSES)
def test_the_advice_names_the_cause_and_guesses_at_no_other(diagnosed, name):
    assert diagnosed.by_id[name]["outcome"] != "ok"
    [advice] = (a for a in diagnosed.report["advice"] if name in [e["id"] for e in a["examples"]])
    assert re.search(CAUSES[name][1], f"{advice['headline']} {advice['fix']}"), advice
    assert not re.search(r"--settle|HTTPS|another route|execute function", advice["fix"]), advice


def calling(name, method="POST", **more):
    ask = f"(await fetch('api/{name}', {{method: '{method}'}})).json()"
    return register(name, f"async () => {ask}", **more)


def open_store(project):
    """A back end that every trial shares, with one hat in stock and a cart that fills up."""
    cart, sold, looks = [], [], []

    def api(answer):
        return lambda request: request.reply(json.dumps(answer()), 200, "application/json")

    def only_once(done, result, error):
        done.append(1)
        return result if len(done) == 1 else {"error": error}

    html = page(
        *(calling(name) for name in ("buy", "add", "broken")),
        *(calling(name, "GET", annotations=READ_ONLY) for name in ("cart", "tiring")),
    )
    project.site.pages |= {
        "": html,
        "api/buy": api(lambda: only_once(sold, {"order": 17}, "Sold out")),
        "api/add": api(lambda: cart.append("hat") or {"line": len(cart)}),
        "api/cart": api(lambda: {"lines": len(cart)}),
        "api/broken": api(lambda: {"error": "No such table"}),
        "api/tiring": api(lambda: only_once(looks, {"left": 3}, "The index is gone")),
        "api/reset": api(dict),  # It restocks nothing.
    }


def shopping(project, names, *flags):
    open_store(project)
    checks = {"add": [{"call": {"tool": "cart"}, "result": {"lines": 1}}]}
    tools = [{"name": n, "utterances": [f"call {n}"], "verify": checks.get(n, [])} for n in names]
    plan = ("--repeats", 2, "--concurrency", 1, "--fail-under", 0.9)
    return sweep(project, "run", {"tools": tools}, *plan, *flags)


def outcomes(run, tool):
    return [trial["outcome"] for trial in run.trials if trial["expected_tool"] == tool]


@pytest.mark.slow
def test_a_call_that_passes_and_then_fails_after_a_write_asks_for_a_reset(project):
    run = shopping(project, ["buy", "add"])
    assert outcomes(run, "buy") == ["ok", "exec_error"]
    assert outcomes(run, "add") == ["ok", "wrong_state"]
    assert (run.code, "--reset" in " ".join(run.report["gate"]["reasons"])) == (2, True)
    fixes = {advice["subject"]: advice["fix"] for advice in run.report["advice"]}
    assert ("--reset" in fixes["buy"], "--reset" in fixes["add"]) == (True, True), fixes
    assert "--reset" in project.sweeper("gate", "run", expect=2).out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected", "reset"),
    [
        pytest.param("broken", ["exec_error"] * 2, None, id="it-never-passed"),
        pytest.param("tiring", ["ok", "exec_error"], None, id="nothing-was-written"),
        pytest.param("buy", ["ok", "exec_error"], "api/reset", id="there-is-a-reset"),
    ],
)
def test_a_miss_that_no_shared_back_end_explains_is_the_pages(project, name, expected, reset):
    run = shopping(project, [name], *(("--reset", project.site.url + reset) if reset else ()))
    assert (outcomes(run, name), run.code) == (expected, 1)
    assert "--reset" not in " ".join(advice["fix"] for advice in run.report["advice"])
