"""What the page is like after a call: checks, slow steps, dialogs and pages that never rest."""

import json
import time

import pytest

from tests.support import pages
from tests.support.pages import page, register
from tests.support.remote import RemoteSite

pytestmark = pytest.mark.slow

CART = "<ul id=cart></ul><input id=q><p id=note>"
ADD = "cart.insertAdjacentHTML('beforeend', '<li data-sku=7> A\\n hat</li>'); localStorage.cart = 'hat'"
GET = register(
    "get_cart", "() => ({total: 24 * cart.children.length})", annotations={"readOnlyHint": True}
)
RENDERS = """let life; const render = () => {{
  life?.abort(); life = new AbortController();
  setTimeout(() => document.modelContext.registerTool({{name: 't', description: 'd', execute: {}}}, {{signal: life.signal}}), 20);
}}; render(); setInterval(render, 1000);"""


def shop(work, *more, body=CART):
    return page(
        *more, GET, register("t", f"() => {{ {work}; return {{success: true}} }}"), body=body
    )


def slow(busy, *, ready=False):
    receipt = register("receipt", "() => window.paid ? 'R-1' : {error: 'not paid'}")
    done = f"paid = true; note.remove(); {'' if ready else receipt}"
    return shop(f"{busy}; setTimeout(() => {{ {done} }}, 2000)", receipt if ready else "")


ONE = {"selector": "#cart li", "count": 1}
TOTAL = {"call": {"tool": "get_cart"}, "result": {"total": 24}}
STORED = {"script": "localStorage.cart", "result": {"$contains": "hat"}}
EVERY_KIND = [
    *(ONE, TOTAL, STORED, {"selector": "li"}, {"selector": ".gone", "exists": False}),
    {"selector": "li", "text": "A hat", "attribute": {"name": "data-sku", "value": 7}},
    {"script": "async () => cart.children.length", "result": {"$gte": 1}},
    {"script": "cart.children.length === 1"},
]

# id: the page, its checks, the outcome, and part of the reason.
CASES = {
    "done": (shop(ADD), EVERY_KIND, "ok", ""),
    "nothing": (shop(""), [ONE, TOTAL, STORED], "wrong_state", 'selector "#cart li": count is 0; expected 1; call get_cart: result.total is 0'),
    "twice": (shop(f"{ADD}; {ADD}"), [ONE], "wrong_state", "count is 2"),
    "late": (shop(f"setTimeout(() => {{ {ADD} }}, 400)"), [ONE], "ok", ""),
    "undone": (shop(f"{ADD}; setTimeout(() => cart.replaceChildren(), 400)"), [ONE], "wrong_state", "count is 0"),
    "late-error": (shop("setTimeout(() => note.className = 'oops', 400)"), [{"selector": ".oops", "exists": False}], "wrong_state", "exists is true"),
    "late-error-page": (shop(f"{ADD}; setTimeout(() => location = 'nowhere', 450)"), [STORED], "exec_error", "404"),
    "slow-request": (shop(f"fetch('slow').then(() => {{ {ADD} }})"), [ONE], "ok", ""),
    "next-page": (shop("location = 'thanks'"), [{"selector": "h1", "text": "Thanks"}], "ok", ""),
    "script-finds-nothing": (shop(""), [{"script": "document.querySelector('li').textContent", "result": "x"}], "wrong_state", "TypeError"),
    "field": (shop("q.value = 'hat'"), [{"selector": "#q", "attribute": {"name": "value", "value": "hat"}}], "ok", ""),
    "shadow": (shop("note.attachShadow({mode: 'open'}).innerHTML = '<b>'"), [{"selector": "b", "count": 1}], "ok", ""),
    "true-all-along": (shop(""), [{"selector": "#cart"}], "ok", ""),
    "asks": (page(register("t", "() => confirm('Buy?') ? 'bought' : {cancelled: true}")), [ONE], "ok", "declined"),
    "dead-beside-a-slow-clock": (page("setInterval(() => note.textContent = Date.now(), 1000);", register("t", "() => {}"), body=CART), [], "silent_fail", ""),
    "dead-beside-late-rendering": (page("setTimeout(() => cart.append('Empty'), 900);", register("t", "() => {}"), body=CART), [], "silent_fail", ""),
    "alive-beside-late-rendering": (page("setTimeout(() => cart.append('Empty'), 300);", register("t", "() => { cart.append('Hat') }"), body=CART), [], "ok", ""),
    "dead-beside-a-ticker": (page("setInterval(() => cart.append(document.createElement('li')), 500);", register("t", "() => {}"), body=CART), [], "silent_fail", ""),
    "registers-again": (page(RENDERS.format("() => 'pong'")), [], "ok", ""),
    "dead-and-registers-again": (page(RENDERS.format("() => {}")), [], "silent_fail", ""),
    "for-debugging": (page(GET, register("t", annotations={"debugging": True})), [], "not_registered", "debugging"),
    "removed-api": (page("if ('modelContext' in navigator) navigator.modelContext.registerTool({})"), [], "not_registered", "navigator.modelContext"),
}  # fmt: skip

UNPROVEN = {"true-all-along": "already_true", "asks": "not_approved"}

CHECKOUTS = {
    "says-so": slow("note.textContent = 'Processing…'"),
    "spins": slow("note.className = 'spinner'", ready=True),
    "counts": slow(
        "let n = 0; setInterval(() => window.paid || (note.textContent = `${++n}%`), 100)"
    ),
}


@pytest.fixture(scope="module")
def swept(shared_project):
    project = shared_project
    project.site.pages |= {name: case[0] for name, case in CASES.items()} | CHECKOUTS
    project.site.pages["thanks"] = "<h1>Thanks</h1>"
    project.site.pages["slow"] = lambda request: time.sleep(2) or request.reply("ok")
    said = [{"id": n, "url": n, "text": "call t", "verify": case[1]} for n, case in CASES.items()]
    calls = [{"functionName": "t"}, {"functionName": "receipt"}]
    journeys = [
        {"id": name, "url": name, "text": "call t then receipt", "expectedCall": calls}
        for name in CHECKOUTS
    ]
    project.write_suite({"tools": [{"name": "t", "utterances": said}], "journeys": journeys})
    project.run("--settle", 0.6)
    return project


@pytest.mark.parametrize("name", CASES)
def test_the_page_afterwards_decides(swept, name):
    trial = swept.by_id()[name]
    assert (trial["outcome"], CASES[name][3] in trial["reason"]) == (CASES[name][2], True), trial
    assert trial["unproven"] == UNPROVEN.get(name), trial


@pytest.mark.parametrize("name", CHECKOUTS)
def test_a_journey_waits_while_the_page_is_visibly_busy(swept, name):
    assert swept.by_id()[name]["outcome"] == "ok", swept.by_id()[name]


def test_checks_are_recorded_and_never_shown_to_the_judge(swept):
    checks = swept.by_id()["nothing"]["checks"]
    assert [(check["status"], check["held_before"]) for check in checks] == [("failed", False)] * 3
    assert "#cart" not in json.dumps(swept.judge.requests)


def test_a_check_that_was_true_all_along_gets_a_warning(swept):
    [check] = (c for c in swept.report()["validity"]["checks"] if c["name"] == "verify")
    assert check["status"] == "WARN"
    assert 'selector "#cart" at tools[0].utterances[12].verify[0]' in check["detail"]
    assert "#cart li" not in check["detail"]


def test_a_declined_dialog_is_recorded_and_its_checks_are_not_run(swept):
    trial = swept.by_id()["asks"]
    assert (trial["steps"][0]["dialogs"], trial["steps"][0]["executed"]) == (
        ["confirm: Buy?"],
        False,
    )
    assert trial["checks"][0]["status"] == "not_run"
    assert swept.report()["arms"]["main"]["not_executed"] == 1
    # Only a count with every ok trial in it meets this floor.
    floor = (sum(case[2] == "ok" for case in CASES.values()) - 0.5) / len(CASES)
    once = ["--min-runs", 1, "--min-valid", 1]
    gated = swept.sweeper("gate", "run", "--floor", floor, *once, expect=2)
    assert f"t is UNPROVEN: {len(UNPROVEN)} of {len(CASES)} trials prove nothing" in gated.out


def test_the_report_lists_hidden_and_unchecked_tools_and_names_the_removed_api(swept):
    about = swept.report()["run"]
    assert (about["hidden_tools"], about["unverified_tools"]) == (["t"], ["receipt"])
    assert swept.report()["validity"]["verdict"] == "VALID"


def test_a_page_that_only_the_flag_gives_tools_is_said_to_give_visitors_none(project):
    site = project.enter_context(RemoteSite(project.path, {"": page(GET)}))
    project.write_suite(pages.suite(utterances=1, tool="get_cart"))
    project.run("--url", site.url, *site.flags)
    causes = project.report()["run"]["without_webmcp"]
    assert causes == {site.origin: "it has no origin-trial token for WebMCP"}
    assert "Visitors get no tools" in (project.out / "report.md").read_text()


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        ({"selector": "li[", "count": 1}, "not a valid CSS selector"),
        ({"script": "cart.(", "result": 1}, "SyntaxError"),
        ({"script": "locaStorage.cart", "result": 1}, "ReferenceError"),
        ({"script": "for (;;);", "result": 1}, "no value in 1 s"),
        ({"call": {"tool": "get_crat"}, "result": 1}, 'Did you mean "get_cart"?'),
    ],
)
def test_a_bad_check_is_an_error_in_the_suite_and_never_a_miss(project, check, problem):
    project.site.pages[""] = shop(ADD)
    project.write_suite(
        {"tools": [{"name": "t", "verify": [ONE, check], "utterances": ["call t"]}]}
    )
    done = project.run("--tool-timeout", 1, expect=2)
    assert ("tools[0].verify[1]" in done.err, problem in done.err) == (True, True), done.err
    assert project.trials() == []


def test_smoke_and_trial_run_the_checks(project):
    project.site.pages[""] = shop("")
    said = {"id": "adds", "text": "call t", "verify": [ONE], "answer": "Never read by smoke"}
    project.write_suite({"tools": [{"name": "t", "utterances": [said]}]})
    flags = ["--suite", "suite.json", "--url", project.site.url, "--settle", 0.2]
    assert "wrong_state" in project.sweeper("smoke", *flags, expect=1).out
    tried = project.sweeper("trial", "adds", *flags, *project.judge.flags, expect=1)
    assert 'selector "#cart li": failed (count is 0; expected 1)' in tried.out
