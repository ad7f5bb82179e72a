"""Signs that keep a call from passing, and their harmless doubles."""

import pytest

from sweeper.scoring.evidence.suspicions import meets_a_sign_in, suspicions
from sweeper.scoring.facts import Observed
from sweeper.suite.manifest import Tool
from sweeper_browser.protocol import Exchange, Signs

HERE = "https://shop.example"
FORM = '<form><input name="pw" type="password"></form>'


def request(method="POST", path="/cart", status=200, **more):
    failure = f"HTTP status {status}" if status >= 400 else None
    return Exchange(method, HERE + path, failure, status=status, **more)


def after(*exchanges):
    return Observed(exchanges=exchanges, origin=HERE)


def showing(*texts, **more):
    return Observed(("dom",), signs=Signs(texts=texts), **more)


def suspected(name, result, seen, **arguments):
    """A tool whose name starts with `get` is read-only."""
    tool = Tool(name=name, suite_name=name, annotations=("readOnly",) * name.startswith("get"))
    return list(suspicions(result, tool, arguments, seen))


@pytest.mark.parametrize(
    ("result", "seen", "meets"),
    [
        (FORM, after(), True),
        ({"html": "<title>Shop | Sign in</title>"}, after(), True),
        ("Saved", after(request(redirect=f"{HERE}/login")), True),
        ("Saved", after(request(redirect=f"{HERE}/sessions/new")), True),
        ("Saved", after(request(redirect=f"{HERE}/door"), request("GET", "/door", answer=FORM)), True),
        ("Sign in to see more offers", after(), False),
        ("<h1>Your cart</h1><a>Log in</a>", after(), False),
        (FORM, after(request()), False),
        ("Saved", after(request(redirect=f"{HERE}/receipt")), False),
        ("Saved", after(request(path="/login")), False),
        ("Saved", after(request(), request("GET", "/account", answer=FORM)), False),
    ],
)  # fmt: skip
def test_a_sign_in_page_counts_as_the_result_or_as_where_a_write_led(result, seen, meets):
    assert meets_a_sign_in(result, seen) == meets


@pytest.mark.parametrize(
    ("name", "result", "seen", "told"),
    [
        ("get", "<!DOCTYPE html><title>Shop</title>", after(), "a whole HTML page"),
        ("get", "Total: NaN", after(), "a value that is missing"),
        ("add", "Added undefined", showing(), "a value that is missing"),
        ("get", "Found [object Object]", after(), "a value that is missing"),
        ("get", "Loading...", showing(), "still loading"),
        ("add", "読み込み中…", after(), "still loading"),
        ("get", "No hats", after(request("GET", status=500)), "each of its requests failed"),
        ("add", "Done", showing("Could not reach the server"), "the page showed"),
        ("add", "Done", showing("Your hat was not added"), "the page showed"),
        ("add", "Done", showing("Total: NaN"), "the page showed"),
        ("add", {"total": 3}, showing("Your hat was not added", navigated=True), "the page showed"),
        ("add", "Done", after(request(answer='{"gilt": false, "grund": "Der Code ist abgelaufen"}')), "its write was answered"),
    ],
)  # fmt: skip
def test_a_sign_of_failure_is_told(name, result, seen, told):
    [sign] = suspected(name, result, seen)
    assert told in sign


@pytest.mark.parametrize(
    ("name", "result", "seen"),
    [
        ("add", "Done", showing("1 hat")),
        ("get", "<p>A hat</p>", after()),
        ("get", "That is undefined behaviour", after()),
        ("get", "Call Number.isNaN or Number.NaN", after()),
        ("get", "Line 1: NaN\nLine 2: 4", after()),
        ("get", "The loading bay is open", after()),
        ("add", "Loading...", showing()),
        ("get", "No hats", after(request("GET", status=404))),
        ("get", "No hats", after(request("GET", status=500), request("GET", "/backup"))),
        ("get", "No hats", after(request("GET", "/analytics", 500))),
        ("get", {"hats": 3}, after(request("GET", status=500))),
        ("get", "Done", showing("Your hat was not added")),
        ("add", {"total": 3}, showing("Your hat was not added")),
        ("add", "Done", showing("Errors")),
        ("add", "Done", showing("Your hat was not added", *"abcdefgh")),
        ("add", "Done", after(request(answer='{"id": 1, "done": false, "title": "Buy some more tea"}'))),
        ("add", "Done", after(request(answer='{"gilt": true, "grund": "Der Code ist neu"}'))),
    ],
)  # fmt: skip
def test_its_harmless_double_is_not(name, result, seen):
    assert suspected(name, result, seen) == []


@pytest.mark.parametrize("text", ["Fix the NaN", "Could not reach the server"])
def test_what_the_person_asked_to_have_written_may_say_anything(text):
    assert suspected("add", f"Added {text}", showing(text), title=text) == []
    assert suspected("add", f"Added {text}", showing(text), title="Tea") != []


@pytest.mark.parametrize(
    ("name", "result", "taken"),
    [
        ("set_colour", {"colour": "blue"}, False),
        ("updateHat", {"colour": "blue", "size": 3}, False),
        ("set_colour", {"colour": "RED"}, True),
        ("set_colour", {"colour": "dark red"}, True),
        ("set_colour", {"previous": "blue"}, True),
        ("set_colour", {"status": "ok"}, True),
        ("mix", {"colour": "blue"}, True),
    ],
)
def test_a_setter_that_returns_another_value_may_not_have_taken_its_own(name, result, taken):
    signs = suspected(name, result, showing(), colour="red", status="draft")
    assert signs == ([] if taken else ['it was given the colour "red", and returned "blue"'])
