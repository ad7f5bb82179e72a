"""What the browser saw of a call outweighs what the tool says of it. One sweep measures every case."""

import itertools
import json
import time

import pytest

from tests.support.pages import page, register
from tests.support.servers import Site

pytestmark = pytest.mark.slow

BODY = "<ul id=list></ul><canvas id=board width=60 height=60></canvas>"
HELPERS = """
const post = (to, more) => fetch(to, {method: 'POST', body: '{}', ...more});
const draw = () => list.appendChild(Object.assign(document.createElement('li'), {textContent: 'Tea'}));
"""
SIGN_IN = """<!doctype html><html><head><title>Sign in</title></head><body><h1>Sign in</h1>
<form method=post action=/login><input name=user><input type=password name=password>
<button>Sign in</button></form></body></html>"""
ELSEWHERE = "ANOTHER_ORIGIN/"
NO_CITY = "No such city: Lyon"
LYON = {"$contains": "Lyon"}


def doing(work, *, read_only=False, before="", **expected):
    """A page whose tool `t` does `work`, and what the suite expects of it."""
    hints = {"annotations": {"readOnlyHint": True}} if read_only else {}
    tool = register("t", f"async () => {{ {work} }}", **hints)
    return page(HELPERS, before, tool, body=BODY), expected


def returning(value, after="", **more):
    literal = json.dumps(value).replace("</", "<\\/")
    return doing(f"{after}; return {literal}", **more)


def reading(value, **expected):
    return returning(value, read_only=True, **expected)


def sending(action):
    form = (
        f"<form toolname=t tooldescription=Pays toolautosubmit method=post action={action}></form>"
    )
    return page(body=form), {}


# The case, and the status that its reason must name.
REFUSED_WRITES = {
    "says-done": (returning("Done", "await post('500')"), 500),
    "returns-the-item": (returning({"success": True, "item": {"id": 7, "name": "Tea"}}, "await post('422')"), 422),
    "takes-its-row-back": (returning({"id": 7, "name": "Tea"}, "const row = draw(); await post('500'); row.remove()"), 500),
    "keeps-its-row": (returning({"id": 7, "name": "Tea"}, "draw(); await post('422')"), 422),
    "uses-xhr": (returning({"count": 1}, "draw(); await new Promise(done => { const x = new XMLHttpRequest(); x.onloadend = done; x.open('POST', '500'); x.send() })"), 500),
    "fails-twice": (returning({"id": 7}, "draw(); await post('500'); await post('500')"), 500),
    "only-its-analytics-got-through": (returning({"id": 7}, "draw(); await post('500'); await post('telemetry')"), 500),
    "has-its-back-end-elsewhere": (returning({"id": 7}, f"draw(); await post('{ELSEWHERE}500').catch(() => 0)"), 500),
    "is-expected-to-succeed": (returning({"success": True}, "draw(); await post('500')", result={"success": True}), 500),
}  # fmt: skip

HARMLESS_REQUESTS = {
    "a-retry-makes-it-good": returning({"id": 7}, "await post('flaky'); await post('flaky'); draw()"),
    "analytics-fails": returning({"id": 7}, "await post('200'); await post('analytics'); draw()"),
    "analytics-fails-beside-a-local-change": returning({"id": 7}, "draw(); await post('analytics')"),
    "another-origin-fails-unawaited": returning({"id": 7}, f"draw(); post('{ELSEWHERE}late').catch(() => 0)"),
    "another-origin-fails-beside-the-write": returning({"id": 7}, f"await post('200'); await post('{ELSEWHERE}500').catch(() => 0); draw()"),
    "a-read-fails-beside-the-write": returning({"id": 7}, "await post('200'); await fetch('500'); draw()"),
    "the-refusal-is-expected": returning({"error": "Out of stock"}, "await post('422')", result={"error": "Out of stock"}),
}  # fmt: skip

ERROR_PAGES = {
    "a-form-lands-on-an-alert": sending("declined"),
    "a-form-is-redirected-to-an-alert": sending("moves-on"),
}

SOUND_PAGES = {
    "the-alert-is-good-news": sending("thanks"),
    "the-error-alert-is-hidden": sending("unused-alert"),
}

ERRORS_THAT_MATCH = {
    "is-error": reading({"isError": True, "message": NO_CITY}, result=LYON),
    "in-an-envelope": reading({"isError": True, "content": [{"type": "text", "text": NO_CITY}]}, result=LYON),
    "error-as-text": reading(f"Error: {NO_CITY}", result=LYON),
    "echoed-beside-the-error": reading({"error": "No such city", "city": "Lyon"}, result={"city": "Lyon"}),
}  # fmt: skip

ERRORS_THAT_ARE_EXPECTED = {
    "names-is-error": reading({"isError": True, "message": NO_CITY}, result={"isError": True}),
    "names-the-error-key": reading({"error": NO_CITY}, result={"error": LYON}),
    "gives-the-whole-text": reading(f"Error: {NO_CITY}", result=f"Error: {NO_CITY}"),
    "is-no-error": reading({"city": "Lyon", "degrees": 21}, result=LYON),
}

FAILURE_SHAPES = {
    "status-409": returning({"status": 409, "message": "Conflict", "description": "That seat is taken"}),
    "status-503": reading({"status": 503, "message": "Service Unavailable", "description": "Back at noon"}),
    "user-errors": returning({"cart": None, "userErrors": [{"field": ["quantity"], "message": "Only 2 are left"}]}),
    "user-errors-in-a-mutation": returning({"data": {"cartLinesAdd": {"cart": {"id": "c1"}, "userErrors": [{"field": ["lines"], "message": "The hat is sold out"}]}}}),
    "trpc": returning([{"error": {"json": {"message": "UNAUTHORIZED", "code": -32001, "data": {"code": "UNAUTHORIZED", "httpStatus": 401, "path": "cart.add"}}}}]),
    "code-50012": returning({"code": 50012, "msg": "库存不足", "data": None}),
    "code-40001": reading({"code": 40001, "msg": "token expired", "data": None}),
}  # fmt: skip

SOUND_SHAPES = {
    "a-record-with-a-status": reading({"id": "req-1", "status": 409, "path": "/seats", "ms": 12}),
    "no-user-errors": returning({"cart": {"id": "c1", "lines": 1}, "userErrors": []}, "draw()"),
    "trpc-result": reading([{"result": {"data": {"json": {"id": 7, "name": "Tea"}}}}]),
    "code-0": returning({"code": 0, "msg": "ok", "data": None}, "draw()"),
    "code-20000": reading({"code": 20000, "msg": "success", "data": {"id": 7}}),
    "a-postcode": reading({"code": 50012, "town": "Zaragoza"}),
}

NOTHING_DONE = {
    "every-item-failed": returning({"results": [{"id": 1, "ok": False, "error": "Locked"}, {"id": 2, "ok": False, "error": "Locked"}]}),
    "a-bare-list-of-failures": returning([{"sku": "a", "success": False}, {"sku": "b", "success": False}]),
    "a-bare-false": returning(False),
}  # fmt: skip

SOMETHING_DONE = {
    "one-item-failed": returning({"results": [{"id": 1, "ok": True}, {"id": 2, "ok": False, "error": "Locked"}]}, "draw()"),
    "lists-failed-orders": reading([{"id": 1, "status": "failed", "total": 5}, {"id": 2, "status": "failed", "total": 9}]),
    "answers-false": reading(False),
    "toggles-to-false": returning(False, "draw()"),
}  # fmt: skip

HARD_TO_READ = {
    "german": returning("Der Artikel konnte nicht gespeichert werden."),
    "japanese": returning("カートに追加できませんでした。"),
    "finnish": returning("Tuotetta ei voitu lisätä ostoskoriin."),
    "a-sign-in-page": returning(SIGN_IN),
    "redirected-to-sign-in": doing("return (await post('expired')).text()"),
}

OTHER_LANGUAGES = {
    "german-beside-a-change": returning("Der Artikel liegt jetzt im Warenkorb.", "draw()"),
    "japanese-from-a-look-up": reading("東京は晴れ、気温は21度です。"),
    "german-as-expected": returning("Der Laden öffnet um neun.", result={"$contains": "um neun"}),
}

LOGS = {
    "a-log": reading("Error: disk full at 02:14\nInfo: cleaned 3 GB at 02:15\nInfo: backup finished at 02:31"),
    "a-log-in-an-envelope": reading({"content": [{"type": "text", "text": "Error: upstream timed out\nGET /cart 200\nGET /pay 200\nPOST /pay 201"}]}),
}  # fmt: skip

NO_LOGS = {
    "one-line": reading("Error: the log could not be opened"),
    "a-stack": reading("Error: no index\n    at search (app.js:10:5)\n    at execute (app.js:31:9)"),
    "lines-from-a-writer": returning("Error: could not save\nThe disk is full\nTry again later"),
}  # fmt: skip

PEN = "const pen = board.getContext('2d');"
SPINS = f"{PEN} let n = 0; setInterval(() => {{ pen.fillStyle = `hsl(${{n += 7}} 90% 50%)`; pen.fillRect(0, 0, 60, 60) }}, 30);"
DRAWINGS = {
    "fills-a-square": doing("board.getContext('2d').fillRect(5, 5, 20, 20)"),
    "strokes-over-a-picture": doing("pen.strokeStyle = 'red'; pen.lineTo(0, 0); pen.lineTo(50, 50); pen.stroke()", before=f"{PEN} pen.fillRect(0, 0, 60, 60);"),
}  # fmt: skip

NO_DRAWINGS = {
    "dead-beside-a-picture": doing("", before=f"{PEN} pen.fillRect(0, 0, 60, 60);"),
    "dead-beside-an-animation": doing("", before=SPINS),
}

CASES = {
    **{name: case for name, (case, _) in REFUSED_WRITES.items()},
    **(HARMLESS_REQUESTS | ERROR_PAGES | SOUND_PAGES | ERRORS_THAT_MATCH),
    **(ERRORS_THAT_ARE_EXPECTED | FAILURE_SHAPES | SOUND_SHAPES | NOTHING_DONE | SOMETHING_DONE),
    **(HARD_TO_READ | OTHER_LANGUAGES | LOGS | NO_LOGS | DRAWINGS | NO_DRAWINGS),
}


def answering(*statuses):
    """Gives each status in turn."""
    turns, anyone = itertools.cycle(statuses), {"Access-Control-Allow-Origin": "*"}
    return lambda request: request.reply("{}", next(turns), "application/json", anyone)


BACK_END = {
    **{str(status): answering(status) for status in (200, 422, 500)},
    "late": lambda request: time.sleep(1) or answering(500)(request),
    "flaky": answering(500, 200),
    "analytics": answering(500),
    "telemetry": answering(200),
    "expired": lambda request: request.reply("", 303, headers={"Location": "/login"}),
    "moves-on": lambda request: request.reply("", 303, headers={"Location": "/went-wrong"}),
    "login": SIGN_IN,
    "declined": "<h1>Checkout</h1><p role=alert>Payment failed: your card was declined.</p>",
    "went-wrong": "<h1>Checkout</h1><div role=alert>Something went wrong. Try again.</div>",
    "thanks": "<h1>Checkout</h1><p role=alert>Thank you. Your order is on its way.</p>",
    "unused-alert": "<h1>Thank you</h1><p role=alert hidden>Payment failed.</p>",
}


@pytest.fixture(scope="module")
def trials(shared_project):
    project = shared_project
    other = project.enter_context(Site(BACK_END))
    project.site.pages |= BACK_END
    project.site.pages |= {n: html.replace(ELSEWHERE, other.url) for n, (html, _) in CASES.items()}
    said = [{"id": n, "url": n, "text": "call t", **more} for n, (_, more) in CASES.items()]
    project.write_suite({"tools": [{"name": "t", "utterances": said}]})
    project.run("--concurrency", 4, "--settle", 0.5, expect=None)
    project.assert_each_key_once(len(CASES))
    return project.by_id()


def verdict(trial):
    return trial["outcome"], trial.get("unproven")


PASSED, BROKEN = ("ok", None), ("exec_error", None)


@pytest.mark.parametrize("name", REFUSED_WRITES)
def test_a_refused_write_is_an_error_whatever_the_tool_returns_or_draws(trials, name):
    assert verdict(trials[name]) == BROKEN, trials[name]
    assert str(REFUSED_WRITES[name][1]) in trials[name]["reason"]


@pytest.mark.parametrize("name", HARMLESS_REQUESTS)
def test_a_failed_request_that_lost_no_write_or_was_expected_passes(trials, name):
    assert verdict(trials[name]) == PASSED, trials[name]


@pytest.mark.parametrize("name", ERROR_PAGES)
def test_landing_on_an_error_alert_is_an_error_though_the_status_is_200(trials, name):
    assert verdict(trials[name]) == BROKEN, trials[name]


@pytest.mark.parametrize("name", SOUND_PAGES)
def test_landing_on_a_page_that_shows_no_error_passes(trials, name):
    assert verdict(trials[name]) == PASSED, trials[name]


@pytest.mark.parametrize("name", ERRORS_THAT_MATCH)
def test_an_error_that_happens_to_match_the_expected_result_stays_an_error(trials, name):
    assert verdict(trials[name]) == BROKEN, trials[name]


@pytest.mark.parametrize("name", ERRORS_THAT_ARE_EXPECTED)
def test_an_error_passes_if_the_suite_names_its_key_or_its_whole_text(trials, name):
    assert verdict(trials[name]) == PASSED, trials[name]


@pytest.mark.parametrize("name", FAILURE_SHAPES)
def test_the_failures_of_common_back_ends_are_errors(trials, name):
    assert verdict(trials[name]) == BROKEN, trials[name]


@pytest.mark.parametrize("name", SOUND_SHAPES)
def test_the_successes_of_common_back_ends_pass(trials, name):
    assert verdict(trials[name]) == PASSED, trials[name]


@pytest.mark.parametrize("name", NOTHING_DONE)
def test_a_writer_that_says_it_did_nothing_is_an_error(trials, name):
    assert verdict(trials[name]) == BROKEN, trials[name]


@pytest.mark.parametrize("name", SOMETHING_DONE)
def test_a_false_or_a_failed_item_passes_in_an_answer_or_beside_a_change(trials, name):
    assert verdict(trials[name]) == PASSED, trials[name]


@pytest.mark.parametrize("name", HARD_TO_READ)
def test_a_failure_that_is_hard_to_read_is_never_a_plain_pass(trials, name):
    assert verdict(trials[name]) in (BROKEN, ("ok", "unreadable")), trials[name]


@pytest.mark.parametrize("name", OTHER_LANGUAGES)
def test_another_language_passes_with_a_change_a_hint_or_an_expected_result(trials, name):
    assert verdict(trials[name]) == PASSED, trials[name]


@pytest.mark.parametrize("name", LOGS)
def test_a_log_that_opens_with_an_error_is_an_answer(trials, name):
    assert verdict(trials[name]) == PASSED, trials[name]


@pytest.mark.parametrize("name", NO_LOGS)
def test_text_that_opens_with_an_error_and_is_no_log_is_an_error(trials, name):
    assert verdict(trials[name]) == BROKEN, trials[name]


@pytest.mark.parametrize("name", DRAWINGS)
def test_drawing_on_a_canvas_is_a_change(trials, name):
    assert verdict(trials[name]) == PASSED, trials[name]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dead-beside-a-picture", ("silent_fail", None)),
        ("dead-beside-an-animation", ("ok", "no_trace")),
    ],
)
def test_a_canvas_that_the_tool_left_alone_is_no_change(trials, name, expected):
    assert verdict(trials[name]) == expected, trials[name]


def test_the_journal_gives_a_proven_pass_a_null_unproven(trials):
    assert trials["is-no-error"]["unproven"] is None
