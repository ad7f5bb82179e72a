"""`sweeper init --explore`."""

import datetime
import json
import signal
from types import SimpleNamespace

import pytest

from sweeper.exploring.examples import Examples
from sweeper.exploring.found import Case, FoundTool, Place
from sweeper.exploring.known import Known
from sweeper.exploring.links import Links, looks_consequential, would_act
from sweeper.lint.shape import Shape
from sweeper.scoring.facts import Survey
from sweeper.suite.formats.load import load_suite
from sweeper.trial.attempt import Attempted
from sweeper_browser.locate import find_browser
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.pages import page, register
from tests.support.project import wait_for
from tests.support.servers import completion, said

READS = {"annotations": {"readOnlyHint": True}}
ORDER = {"order_id": {"type": "string"}}


def posting(path):
    return (
        f"async a => (await fetch('/{path}', {{method: 'POST', body: JSON.stringify(a)}})).json()"
    )


@pytest.fixture
def shop(project):
    """It has a tool behind a link, a button, a form and a call, and notes each write."""
    project.writes = []

    def write(request):
        given = json.loads(request.body or "{}")
        project.writes.append(request.path)
        is_known = given.get("order_id", "A-71") == "A-71"
        request.reply(json.dumps({"saved": 1} if is_known else {"error": "No such order"}), 200 if is_known else 404, "application/json")  # fmt: skip

    pay = register("pay", posting("pay"))
    add = f"() => {{ cart.append('Hat'); if (!window.paying) {{ paying = 1; {pay} }} return 'Added' }}"
    orders = register("list_orders", "() => ({orders: [{id: 'A-71', total: 5}]})", **READS)
    home = page(
        orders,
        register("close_order", posting("close"), properties=ORDER),
        register("add_hat", add),
        register("empty_cart", "() => { cart.textContent = ''; return 'Done' }"),
        register("close_account", posting("account"), annotations={"consequentialHint": True}),
        f"more.onclick = () => {{ {register('get_hours', '() => ({opens: 9})', **READS)} }};",
        "wipe.onclick = () => fetch('/wipe', {method: 'POST'});",
        body="<p id=cart></p><button id=more>More</button><button id=wipe>Delete all</button>"
        "<a href=/tickets/4>Password reset</a><a href=/logout>Bye</a>"
        "<form toolname=book tooldescription=Books method=post action=/book><button>Go</button></form>"
        "<form action=/find><input name=q required><button>Find</button></form>",
    )
    project.site.pages = {
        "": home,
        "tickets/4": page(orders),
        "find": page(register("list_hits", "() => ({hits: [1, 2]})", **READS)),
        **dict.fromkeys(("close", "pay", "account", "wipe", "logout", "book"), write),
    }
    return project


def explore(project, *flags, url=None, expect=0):
    given = ["init", url or project.site.url, "--explore", "--settle", 0.3, *flags]
    return project.sweeper(*given, expect=expect)


def cases(project):
    utterances = load_suite(project.path / "suite.yaml").utterances
    return [u for u in utterances if u.tool]


@pytest.mark.slow
def test_exploring_gives_a_suite_that_can_be_recorded_as_it_stands(shop):
    explore(shop, "--allow-writes")
    found = {(u.tool, u.url, *(step.tool for step in u.setup)) for u in cases(shop) if u.execute}
    assert found == {
        ("list_orders", None),
        ("list_orders", "/tickets/4"),
        ("close_order", None),
        ("add_hat", None),
        ("pay", None, "add_hat"),
        ("empty_cart", None, "add_hat"),
        ("get_hours", None, "click"),
        ("list_hits", "/find?q=Sample+text"),
    }
    closing = next(u for u in cases(shop) if u.tool == "close_order")
    assert closing.expected.items[0].arguments == {"order_id": "A-71"}
    assert set(shop.writes) == {"/close", "/pay"}
    shop.env["SWEEPER_SETTLE"] = "0.3"
    shop.sweeper("record")
    shop.site.pages[""] = shop.site.pages[""].replace("cart.textContent = ''", "more.title = 1")
    told = shop.sweeper("smoke", expect=1).out
    assert ("falls short on empty_cart." in told, "false: book, close_account" in told) == (
        True,
        True,
    )


def test_with_no_reset_a_saved_flag_allows_no_write_and_adding_later_does(shop):
    saved = "# Mine\nallow_writes = true\nallow_consequential = true\n"
    (shop.path / "sweeper.toml").write_text(saved)
    assert "Pass --allow-writes" in explore(shop).out
    assert shop.writes == []
    assert {u.tool for u in cases(shop) if u.execute} == {"list_orders"}
    assert (shop.path / "sweeper.toml").read_text().endswith(saved.removeprefix("# Mine\n"))


@pytest.mark.slow
def test_adding_gives_the_tools_that_were_not_run_their_calls(shop):
    explore(shop)
    explore(shop, "--add", "--allow-writes")
    working = [u.tool for u in cases(shop) if u.execute]
    assert (working.count("list_orders"), "close_order" in working, "pay" in working) == (2, True, True)  # fmt: skip
    assert "nothing to add" in explore(shop, "--add", "--allow-writes").out


@pytest.mark.slow
def test_off_loopback_not_even_a_reset_allows_a_write(shop):
    """The host name is this test's own: the browser is told that it means the local server."""
    url = f"http://shop.test:{shop.site.port}"
    flags = f"'--host-resolver-rules=MAP shop.test 127.0.0.1' --unsafely-treat-insecure-origin-as-secure={url}"
    browser = shop.path / "browser"
    browser.write_text(f'#!/bin/sh\nexec {find_browser(None, headed=True)} "$@" {flags}\n')
    browser.chmod(0o755)
    explore(shop, "--browser", browser, "--reset", "true", url=url)
    assert {u.tool for u in cases(shop) if u.execute} == {"list_orders"}
    shop.write_suite({"tools": [{"name": "get_hours", "setup": [{"click": "#wipe"}], "utterances": ["Hi"]}]})  # fmt: skip
    assert "--allow-writes" in shop.sweeper("smoke", "suite.json", expect=2).out
    shop.sweeper("probe", expect=None)
    assert shop.writes == []


@pytest.mark.slow
def test_what_was_found_survives_ctrl_c(shop):
    shop.site.pages["close"] = lambda request: (shop.writes.append("hung"), shop.site.hang())
    process = shop.start("init", shop.site.url, "--explore", "--allow-writes", "--settle", 0.3)
    wait_for(lambda: "hung" in shop.writes)
    process.send_signal(signal.SIGINT)
    assert "--add --explore" in shop.finish(process, expect=130).err
    assert {(u.tool, u.execute) for u in cases(shop)} >= {("list_orders", True), ("close_order", False)}  # fmt: skip
    shop.assert_nothing_left()


@pytest.mark.slow
def test_a_call_that_worked_by_luck_is_not_written_as_one_that_works(project):
    rolls = iter([True])
    execute = "async () => (await fetch('/roll')).json()"
    way = {"way": {"type": "string", "enum": ["north", "south"]}}

    def roll(request):
        answer = {"square": 4} if next(rolls, None) else {"error": "There is a wall"}
        request.reply(json.dumps(answer), 200, "application/json")

    project.site.pages = {
        "": page(register("peek", execute, properties=way, **READS)),
        "roll": roll,
    }
    explore(project)
    assert [(u.tool, u.execute) for u in cases(project)] == [("peek", False)]


@pytest.mark.slow
def test_each_parameter_matters_and_an_id_is_read_from_the_work_of_a_set_up(project):
    city = {"enum": ["Oslo", "Rome", "Bern"]}
    properties = {"start": city, "end": city, "stops": {"enum": [0, 1]}, "cabin": {"enum": ["A", "B"]}}  # fmt: skip
    trips = "[{stops: 1, cabin: 'A'}, {stops: 0, cabin: 'B'}]"
    finds = f"a => a.start == a.end ? {{error: 'Must differ'}} : {trips}.filter(t => (a.stops ?? t.stops) == t.stops && (a.cabin ?? t.cabin) == t.cabin)"
    schema = {"properties": properties, "required": ["start", "end"]}
    rma = {"properties": {"rma": {"type": "string"}}, "required": ["rma"]}
    project.site.pages[""] = page(
        register("find_trips", finds, inputSchema=schema, **READS),
        register("paint", "a => { document.body.style.color = a.tint ?? 'red'; return 'Done' }", properties={"tint": {"enum": ["blue", "red"]}, "mode": {"enum": ["a"]}}),
        register("start_return", "() => { localStorage.rma = 'RMA-7-A1'; return 'Begun' }"),
        register("list_returns", "() => ({open: localStorage.rma ? [{id: localStorage.rma}] : [], count: 0, due: 0, paid: 0, note: null})", **READS),
        register("cancel_return", "a => a.rma && a.rma == localStorage.rma ? (localStorage.clear(), 'Gone') : {error: 'Unknown'}", inputSchema=rma),
    )  # fmt: skip
    explore(project, "--allow-writes")
    made = [(u.tool, u.expected.items[0].arguments) for u in cases(project) if u.execute]
    assert {key for tool, own in made if tool == "find_trips" for key in own} == {*properties}
    assert ("paint", {"tint": "blue"}) in made
    assert ("cancel_return", {"rma": "RMA-7-A1"}) in made
    assert [len(u.setup) for u in cases(project) if u.tool == "list_returns"] == [1, 0]


def orders_on_a_fake_page(project):
    listing = FakeTool("list_orders", result=[{"id": "A-71"}], annotations=("readOnly",))
    closing = FakeTool("close_order", properties=ORDER, changes=("dom",))
    project.launcher = FakeLauncher((listing, closing))


def test_the_site_is_reset_before_after_and_between_the_calls_that_may_write(project):
    orders_on_a_fake_page(project)
    done = explore(project, "--reset", "echo >> resets", "--json")
    writing = json.loads(done.out)["explored"]["tries"] - 2
    assert len((project.path / "resets").read_text()) == writing + 1 > 1


def test_a_limit_ends_the_search_and_is_told(project):
    project.launcher = FakeLauncher([FakeTool(f"get_{n}", annotations=("readOnly",)) for n in range(40)])  # fmt: skip
    assert "The search ended after" in explore(project, "--max-duration", 1).out
    assert 0 < sum(u.execute for u in cases(project)) < len(cases(project)) == 40
    assert "max_duration" not in (project.path / "sweeper.toml").read_text()


def test_drafts_name_things_that_exist(project):
    def script(body):
        real = {"text": f"Finish A-71 now, {len(said(body))}", "arguments": {"order_id": "A-71"}}
        invented = {"text": "Finish B-2", "arguments": {"order_id": "B-2"}}
        return completion(("save_messages", {"messages": [invented, real] if "A-71" in said(body) else [f"Hi {len(said(body))}"]}))  # fmt: skip

    orders_on_a_fake_page(project)
    project.judge.script = script
    explore(project, "--allow-writes", "--draft-with", *project.judge.flags[1:])
    closing = [u for u in cases(project) if u.tool == "close_order" and u.tag != "placeholder"]
    assert [u.expected.items[0].arguments for u in closing[:3]] == [{"order_id": "A-71"}] * 3
    assert not any("B-2" in u.text for u in closing)
    project.sweeper("smoke")


@pytest.mark.parametrize(
    ("link", "words", "acts"),
    [
        ("/tickets/4", "Password reset", False),
        ("/tickets/5", "Cancel my subscription please", False),
        ("/tickets/6", "Cannot sign out", False),
        ("/blog/how-to-delete-your-account", "How to delete your account", False),
        ("/help/password-reset", "Password reset", False),
        ("/orders?status=cancelled", "Cancelled orders", False),
        ("/tickets/4", "Delete", True),
        ("/tickets/4/delete", "Open", True),
        ("/tickets/4/approve", "✓", True),
        ("/item_delete.php?id=4", "x", True),
        ("/index.php?action=remove&id=4", "x", True),
        ("/shop?add-to-cart=5", "Buy", True),
        ("/#/auth/sign_out", "Bye", True),
        ("/bye", "Sign out", True),
        ("/x?id=3", "Hat remove", True),
    ],
)
def test_a_link_is_judged_by_what_following_it_would_do(link, words, acts):
    assert would_act(link, words) == acts


@pytest.mark.parametrize("link", ["/orders/4/pay", "/buy.php?id=3", "/do?action=refund&id=3"])
def test_a_link_that_might_pay_or_send_needs_the_flag(link):
    assert (Links().is_safe(link), Links(may_commit=True).is_safe(link)) == (False, True)
    assert Links().is_safe("/buy")


@pytest.mark.parametrize("words", ["Make payment", "Submit order", "Complete my order", "Resend"])
def test_a_button_that_pays_or_sends_is_consequential(words):
    assert looks_consequential(words, "")
    assert not looks_consequential("Payment methods", "")


@pytest.mark.parametrize(
    "properties",
    [
        {"pin": {"type": "string", "format": "password"}},
        {"account": {"properties": {"email": {}, "newPassword": {}}}},
    ],
)
def test_no_password_is_made_up(project, properties):
    project.launcher = FakeLauncher([FakeTool("get_in", properties=properties)])
    explore(project, "--allow-writes")
    assert [u.expected.items[0].arguments for u in cases(project)] == [{}]


def test_no_secret_of_an_address_is_saved(project):
    reset = "true 'http://localhost/reset?token=Zx81kQp3Vb72LmN4'"
    project.launcher = FakeLauncher()
    assert "SWEEPER_RESET" in explore(project, "--reset", reset).out
    assert "Zx81" not in (project.path / "sweeper.toml").read_text()
    (known := Known()).note_page(Survey(address="http://localhost/?key=Zx81kQp3Vb72LmN4&tab=a"))
    assert (known.like("key", "get"), known.like("tab", "get")) == ([], ["a"])


@pytest.mark.parametrize(
    ("name", "schema", "first"),
    [
        ("order_id", {"type": "string"}, "A-71"),
        ("customer_id", {"type": "integer"}, 9),
        ("product", {"type": "string"}, "Hat"),
        ("size", {"enum": ["S", "M", "L"], "default": "M"}, "L"),
        ("code", {"type": "string", "description": "An airport, e.g. 'LHR' or 'JFK'."}, "LHR"),
        ("check_out", {"type": "string", "format": "date"}, "2026-07-03"),
        ("guests", {"type": "integer", "minimum": 5, "maximum": 9}, 6),
        ("tags", {"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 2}, ["b", "a"]),
        ("to", {"type": "string", "format": "email"}, "someone@example.com"),
    ],
)
def test_the_first_value_for_a_parameter(name, schema, first):
    known = Known()
    known.note("list_orders", {"orders": [{"id": "A-71", "customerId": 9, "token": "x"}]})
    known.note("/api/products", [{"name": "Hat"}])
    examples = Examples(datetime.date(2026, 1, 1), lambda key: known.like(key, "act"))
    assert examples.of(name, Shape.of([schema], {}))[0] == first


def test_a_likely_default_comes_last_and_a_second_list_is_longer():
    examples = Examples(datetime.date(2026, 1, 1))
    sizes = {"enum": ["Small", "Medium", "Large"]}
    assert examples.of("size", Shape.of([sizes], {})) == ["Large", "Small", "Medium"]
    lists = examples.of("sizes", Shape.of([{"type": "array", "items": sizes}], {}))
    assert lists[:2] == [["Large"], ["Large", "Small"]]


def test_like_numbers_differ_and_a_quoted_text_is_given(project):
    counts = {name: {"type": "integer"} for name in ("adults", "kids")}
    project.launcher = FakeLauncher(
        [
            FakeTool("get_rooms", properties=counts),
            FakeTool("get_reply", 'Ask "Who is there?"', properties={"words": {"type": "string"}}),
        ]
    )
    explore(project, "--allow-writes")
    given = [u.expected.items[0].arguments for u in cases(project)]
    assert {"adults": 2, "kids": 3} in given
    assert {"words": "Who is there?"} in given


@pytest.mark.slow
def test_a_tool_is_also_called_on_a_page_that_others_have_filled(project):
    def serve(kept="each != a.item", told="items.join(' ')"):
        item = {"item": {"enum": ["Tea", "Hat", "Jam"]}}
        draw = "cart.textContent = items.join(' '); return 'Done' }"
        project.site.pages = {
            "": page(
                "window.items = [];",
                register("add_item", f"a => {{ items.push(a.item); {draw}", properties=item),
                register("remove_item", f"a => {{ items = items.filter(each => {kept}); {draw}", properties=item),
                register("share", f"() => ({{holds: {told}}})"),
                body="<p id=cart></p>",
            )
        }  # fmt: skip

    serve()
    explore(project, "--allow-writes")
    project.sweeper("record")
    project.sweeper("smoke")
    serve(kept="false")
    assert "remove_item" in project.sweeper("smoke", expect=1).out
    serve(told="items.slice(0, 1).join(' ')")
    assert "share" in project.sweeper("smoke", expect=1).out


def test_no_other_set_up_is_sought_for_a_tool_that_has_asked_for_a_person():
    found = FoundTool(SimpleNamespace(is_read_only=False, suite_name="remove"), None)
    found.take(Case(Place(), {}, Attempted(failure="not in the cart")))
    assert found.is_worth_a_retry
    found.take(Case(Place(), {"id": 1}, Attempted(status="not_approved", failure="waits")))
    assert not found.is_worth_a_retry
