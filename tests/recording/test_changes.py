"""What is recorded of a call, and which later calls differ from that."""

import json

import pytest

from sweeper.recording.agreement import agreed
from sweeper.recording.changes import changes_in
from sweeper.recording.definitions import changed_definition, with_unvisited
from sweeper.recording.facts import Behaviour
from sweeper.recording.gist import Vocabulary
from sweeper.recording.model import RecordedCall, RecordedTool
from sweeper.scoring.facts import PageState, Visited
from sweeper.text.secrets import Secrecy, remember
from sweeper_browser.protocol import Exchange

HERE = "http://localhost:3000"
ROWS = [{"id": n, "name": f"Hat {n}", "open": True, "order": n, "gone": None} for n in range(1, 9)]
LIST = ("Hat", "1 items")


LETTER = (
    "My parcel arrived damaged, and I would like to have another one sent to my home address please"
)
GIVEN = ["Tea", "Hauptstraße", "İzmir", "2027-03-01", LETTER]
ORDERS = tuple(f"Order {n}" for n in range(101, 121))


def post(body=None, path="/api/cart", status=200, awaited=False):
    text = body if isinstance(body, str) else json.dumps(body or {"item": "Tea"})
    return Exchange("POST", HERE + path, status=status, body=text, awaited=awaited)


def sending(*given, **more):
    return {"exchanges": (post(*given, **more),)}


def did(
    result="Done",
    *,
    kept=None,
    reloaded=None,
    recording=False,
    wrote=None,
    url="/",
    lines=LIST,
    before=LIST,
    **after,
):
    behaviour = Behaviour(Vocabulary(GIVEN, origin=HERE), recording, wrote)
    stored = {"local.cart": json.dumps(ROWS)}
    before = PageState(f"{HERE}/", before, storage=stored)
    behaviour.note_call(
        result, before, PageState(HERE + url, lines, **{"storage": stored, **after})
    )
    if kept is not None:
        behaviour.note_kept(Visited({"/api/rows": ROWS}), Visited({"/api/rows": kept}))
    if reloaded is not None:
        behaviour.note_kept(Visited({}, lines=ORDERS), Visited({}, lines=reloaded))
    return behaviour


def told(was, now, *others, ignored=()):
    plays = [did(**play, recording=True).facts for play in (was, *others)]
    later = did(**now, wrote=plays[0].get("writes"))
    found = changes_in(
        RecordedCall(call="t", does=agreed(plays)), later.facts, later.additions, ignored
    )
    return [change.text for change in found if change.breaks]


def closing(*ids, **more):
    return [row | {"open": False, **more} if row["id"] in ids else row for row in ROWS]


def saying(result):
    return {"result": result}


def storing(rows):
    return {"storage": {"local.cart": json.dumps(rows)}}


BREAKING = {
    "an empty list": (saying(ROWS), saying([]), "result.length was 8, and is 0"),
    "a value past the first items": (saying(ROWS), saying(closing(7)), "result[*].open"),
    "another order": (saying(ROWS), saying(ROWS[::-1]), "result[0].id was 1, and is 8"),
    "a lost field": (saying({"a": 1, "b": 2}), saying({"a": 1}), "result.b was 2, and now is missing"),
    "a number that became text": (saying({"a": 1}), saying({"a": "1"}), "result.a"),
    "true that became 1": (saying({"a": True}), saying({"a": 1}), "result.a"),
    "another number in a sentence": (saying("Added 2 Tea"), saying("Added 1 Tea"), '"Added 2 Tea", and is "Added 1 Tea"'),
    "bad news with the same gist": (saying("Found Tea for you"), saying("No Tea was found"), "result"),
    "a sign that is lost": (saying("You owe -$20 today"), saying("You owe $20 today"), "result"),
    "a number that goes on": (saying("It costs 20 today"), saying("It costs 20.5 today"), "result"),
    "a link that has lost its state": (saying("Share it: /p?share=eyJhbGciOiJI.eyJzdWIi.x"), saying("Share it: /p"), "result"),
    "another name under a key that begins like a part": (saying({"party": "Ann Lee"}), saying({"party": "Bob Ray"}), "result.party"),
    "another row's field that is named order": ({"kept": closing(2)}, {"kept": [row | {"order": 0} if row["id"] == 1 else row for row in closing(2)]}, "[id=1].order"),
    "a time that other rows get too": ({"kept": closing(2, gone="2026-01-02")}, {"kept": [row | {"gone": "2026-01-02"} for row in closing(2)]}, "[id=1].gone"),
    "all rows gone from a page that the server draws": ({"reloaded": ORDERS[1:]}, {"reloaded": ()}, "loaded again, also loses"),
    "a long argument that is not sent": (sending({"body": LETTER}), sending({"body": ""}), "writes[0].body"),
    "a long argument that is not shown": ({"lines": (LETTER,)}, {"lines": ("Sent",)}, "my parcel"),
    "a given day that is sent as another": (sending({"at": "2027-03-01T19:00:00"}), sending({"at": "2027-02-28T19:00:00"}), "writes[0].at"),
    "a given day that is told as another": (saying("Gebucht für den 01.03.2027"), saying("Gebucht für den 28.02.2027"), "result"),
    "a value under one of many dates": (saying({"2026-03-01": 120, "2026-03-02": 90}), saying({"2026-03-01": 0, "2026-03-02": 90}), "result.…"),
    "a key that was sent three times": (sending("seat=A1&seat=A2&seat=A3"), sending("seat=A3"), "seat.length"),
    "a write that names an event": (sending({"event": "jazz", "seats": 2}, awaited=True), sending({"event": "jazz", "seats": 9}, awaited=True), "seats was 2"),
    "a write to a log of the app's own": (sending(path="/api/projects/4/logs", awaited=True), {}, "writes nothing"),
    "a number beside what begins like a month": (saying("Added 2 Marinara"), saying("Added 7 Marinara"), "result"),
    "a name with ß": (saying("Geht an Hauptstraße"), saying("Geht an Bahnhofweg"), "result"),
    "a name with İ": (saying("Goes to İzmir"), saying("Goes to Bursa"), "result"),
    "a number in a sentence past the first items": (saying([f"Order {n} was sent and costs {n}" for n in range(5)]), saying([f"Order {n} was sent and costs {n % 4}" for n in range(5)]), "result[*]"),
    "null that became a value": (saying({"a": 1, "off": None}), saying({"a": 1, "off": {"percent": 100}}), "result.off was null"),
    "a status that is named like a secret": (saying({"authorizationStatus": "approved"}), saying({"authorizationStatus": "pending"}), "approved"),
    "another number in Japanese": (saying("紅茶を2個カートに入れました"), saying("紅茶を3個カートに入れました"), "result"),
    "a switch that stays off": ({"lines": (*LIST, "(chosen)", "5 W")}, {"lines": (*LIST, "5 W")}, "no switch"),
    "another single word": (saying("open"), saying("closed"), "result"),
    "a double write": ({"exchanges": (post(),)}, {"exchanges": (post(), post())}, "writes POST /api/cart: 2xx, POST"),
    "a lost write": ({"exchanges": (post(),)}, {}, "writes nothing"),
    "a new write": ({}, {"exchanges": (post(),)}, "also writes POST /api/cart"),
    "another body": ({"exchanges": (post(),)}, {"exchanges": (post({"item": "Hat"}),)}, "writes[0].item"),
    "another address": ({"url": "/cart"}, {"url": "/home"}, 'url was "/cart", and is "/home"'),
    "a new navigation": ({}, {"url": "/#/home"}, "also goes to /#/home"),
    "a row that is not shown": ({"lines": ("Hat", "Tea", "2 items")}, {"lines": ("Hat", "2 items")}, '"tea"'),
    "a row that is shown twice": ({"lines": (*LIST, "Tea")}, {"lines": (*LIST, "Tea", "Tea")}, "in 2 places"),
    "an error on the page": ({"lines": ("Order 7 placed",)}, {"lines": ("Order 7 failed",)}, "shows an error"),
    "another colour, where that is all": ({"looks": (("colours", "green"),)}, {"looks": (("colours", "red"),)}, "shown.looks.colours was +green, and is +red"),
    "a symbol more, where looks are all": ({"looks": (("colours", "green"),)}, {"looks": (("colours", "green"),), "lines": (*LIST, "🐑")}, "🐑"),
    "rows that go though none did": ({"before": ("1", "2", "3", "4", "5"), "lines": ("1", "2", "3", "4", "5", "Tea")}, {"before": ("1", "2", "3", "4", "5"), "lines": ("Tea",)}, "also loses"),
    "an error that names the argument": ({"lines": ("Booked: Tea",)}, {"lines": ("Error, could not book: Tea",)}, "shows an error"),
    "plain text that does not come": ({"lines": (*LIST, "Welcome")}, {}, "no new text"),
    "plain text that does not go": ({"before": ("Cart", "Hat"), "lines": ("Cart",)}, {"before": ("Cart", "Hat"), "lines": ("Cart", "Hat")}, "keeps all its text"),
    "a dropped write": ({"kept": closing(2)}, {"kept": ROWS}, "[id=2].open was false, and now stays"),
    "other rows that change too": ({"kept": closing(2)}, {"kept": closing(1, 2)}, "also changes kept[/api/rows][id=1].open"),
    "other rows that go too": (storing(ROWS[1:]), storing([]), "also changes storage.local.cart[id=2]"),
    "a row that is kept twice": ({"kept": [*ROWS, {"id": 9}]}, {"kept": [*ROWS, {"id": 9}, {"id": 10}]}, "added.length"),
}  # fmt: skip

HARMLESS = {
    "a new field": (saying(ROWS), saying([row | {"tag": "x"} for row in ROWS])),
    "other words": (saying("Added 2 Tea, for 1200.50"), saying("Your tea (x2) costs $1,200.5 now")),
    "other words in Japanese": (saying("紅茶を2個カートに入れました"), saying("カートに紅茶を2個入れました")),
    "other words in a long list": (saying([f"Order {n} was sent and costs 5" for n in range(5)]), saying([f"We have sent order {n}, for 5" for n in range(5)])),
    "another day in French": (saying("Tea arrive le 2 janvier 2026"), saying("Tea arrive le 11 février 2026")),
    "a clock's time on a given day": (saying({"at": "2027-03-01T10:11:12Z"}), saying({"at": "2027-03-08T09:00:41Z"})),
    "a time that the row now gets": ({"kept": closing(2)}, {"kept": closing(2, gone="2026-01-02")}),
    "a log that ends after the answer": (sending(path="/api/logs", awaited=True), sending(path="/api/logs")),
    "a log that the tool now waits for": ({}, sending(path="/api/logs", awaited=True)),
    "a new stored setting with a version": ({}, {"storage": {"local.cart": json.dumps(ROWS), "local.hint_v2": "1"}}),
    "a switch that became a box": ({"lines": (*LIST, "Lamp (chosen)")}, {"lines": (*LIST, "on (chosen)")}),
    "an envelope": (saying({"a": 1}), saying({"content": [{"type": "text", "text": '{"a": 1}'}]})),
    "another moment": (saying({"at": "2026-01-02T03:04:05Z", "ms": 1767000000000}), saying({"at": "2026-01-09T00:00:00Z", "ms": 1767600000000})),
    "another day in a sentence": (saying("Tea comes on Jan 2, 2026 at 9:30"), saying("Tea comes on Feb 11, 2026 at 10:45")),
    "another port": (saying({"link": "http://127.0.0.1:4000/a"}), saying({"link": "http://127.0.0.1:5000/a"})),
    "another token": ({"exchanges": (post({"csrf": "a1"}),)}, {"exchanges": (post({"csrf": "b2"}),)}),
    "analytics": ({}, {"exchanges": (post(path="/analytics"),)}),
    "a query": ({}, {"exchanges": (post({"query": "query Rows { rows { id } }"}),)}),
    "more fields asked back": ({"exchanges": (post({"query": "mutation { close(id: 2) { id } }"}),)}, {"exchanges": (post({"query": "mutation { close(id: 2) { id name } }"}),)}),
    "other markup": ({"lines": ("Hat", "Tea: 2 items")}, {"lines": ("Hat", "Tea", "2", "things")}),
    "another colour beside a new row": ({"looks": (("colours", "green"),), "lines": (*LIST, "Tea")}, {"looks": (("colours", "red"),), "lines": (*LIST, "Tea")}),
    "a new field on the row": ({"kept": closing(2)}, {"kept": closing(2, by="me")}),
    "a new stored setting": ({}, {"storage": {"local.cart": json.dumps(ROWS), "local.theme": "dark"}}),
}  # fmt: skip


@pytest.mark.parametrize("name", BREAKING)
def test_a_breaking_change_is_told_with_before_and_after(name):
    was, now, words = BREAKING[name]
    assert told(was, was) == []
    assert words in "; ".join(told(was, now))


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_breaks_nothing(name):
    assert told(*HARMLESS[name]) == []


def test_what_varies_between_plays_is_kept_by_its_type_or_its_steady_parts():
    def play(n, total=5):
        result = {"id": n, "message": f"Order {n} costs {total}"}
        return {"result": result, "exchanges": (post(path=f"/api/orders/{n}/items"),)}

    assert told(play(71), play(99), play(72), play(73)) == []
    assert len(told(play(71), play("99", total=6), play(72), play(73))) == 2


def test_an_ignored_value_keeps_its_type_and_an_ignored_part_is_left_out():
    was = {"result": {"eta": 5, "rows": [{"price": 1}]}, "lines": ("5 min",)}
    ignored = ["result.eta", "result.rows.price", "shown"]
    assert told(was, {"result": {"eta": 9, "rows": [{"price": 2}]}}, ignored=ignored) == []
    assert len(told(was, {"result": {"eta": None, "rows": [{"cost": 1}]}}, ignored=ignored)) == 2
    assert told(saying({"ad": "<b>Sale</b>"}), saying({"ad": "<b>New</b>"}), ignored=["result.ad"]) == []  # fmt: skip


def test_what_is_named_like_a_secret_is_kept_by_its_type():
    facts = did({"apiKey": {"value": "sk-live-abc", "name": "Mine"}, "password": 1234, "tokens": 7}).facts  # fmt: skip
    assert list(facts.values()) == ["Mine", "<string>", "<number>", 7]


def test_a_page_that_was_not_visited_keeps_its_definition_or_follows_its_twin():
    usual, other, renewed = (RecordedTool(description=text) for text in ("usual", "other", "new"))
    was = usual.model_copy(update={"pages": (".", "a", "b"), "elsewhere": {"a": other, "b": other}})
    now = with_unvisited(renewed.model_copy(update={"pages": ("a",)}), was, ["a"])
    assert [now.on(page) for page in now.pages] == [usual, renewed, renewed]


def test_a_secret_is_hidden_before_its_sentence_is_marked():
    remember(["hunter2-rec-secret"], Secrecy.POSSIBLE)
    assert did("Your key is hunter2-rec-secret now").facts["result"] == "“Your key is [hidden] now”"


SIZE = {"type": "integer", "maximum": 10, "enum": [9, 10]}


@pytest.mark.parametrize(
    ("now", "breaks"),
    [
        ({"properties": {"size": SIZE}, "required": ["size"]}, True),
        ({"properties": {}}, True),
        (
            {"properties": {"size": {"$ref": "#/$defs/S"}}, "$defs": {"S": SIZE | {"enum": [9]}}},
            True,
        ),
        ({"properties": {"size": {"anyOf": [SIZE | {"enum": [9]}, {"type": "null"}]}}}, True),
        ({"properties": {"size": {"$ref": "#/$defs/S"}}, "$defs": {"S": SIZE}}, False),
        ({"properties": {"size": SIZE | {"enum": [9]}}}, True),
        ({"properties": {"size": {"anyOf": [{"type": "string"}, SIZE | {"maximum": 9}]}}}, True),
        ({"properties": {"size": {"oneOf": [{"type": "string"}, SIZE]}}}, False),
        ({"properties": {"size": {"allOf": [SIZE | {"enum": [9]}]}}}, True),
        ({"properties": {"size": SIZE | {"maximum": 9}}}, True),
        ({"properties": {"size": SIZE | {"type": "string"}}}, True),
        ({"properties": {"size": {"type": "number", "description": "Of a shoe"}}}, False),
        ({"properties": {"size": SIZE, "note": {"type": "string"}}}, False),
    ],
)
def test_a_schema_breaks_only_if_it_refuses_what_it_accepted(now, breaks):
    was = RecordedTool(input_schema={"properties": {"size": SIZE}})
    [change] = changed_definition("t", was, RecordedTool(input_schema=now))
    assert change.breaks == breaks


def test_the_wording_of_most_plays_is_recorded():
    plays = [{"result": f"“See you on {day}”"} for day in ("Tuesday", "Monday", "Tuesday")]
    assert agreed(plays) == {"result": "“See you on Tuesday”"}
