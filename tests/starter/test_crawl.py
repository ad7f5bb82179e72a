"""`sweeper init --crawl`."""

import json

from sweeper.suite.formats.load import load_suite
from tests.support.pages import page, register
from tests.support.servers import Site

CALLED = "() => fetch('/called')"
ROUTER = f"if (location.hash == '#/cart') {{ {register('pay', CALLED)} }}"


def test_a_crawl_finds_each_tool_once_and_only_loads_harmless_links(project):
    with Site({"": page(register("foreign"))}) as other:
        links = {
            **{f"/item/{n}": "Item" for n in range(30)},
            **{"#/cart": "Cart", "#end": "Down", "/gone": "Old", "/away": "Partner"},
            **{"/logout": "Bye", "/go?to=1": "Sign out", "/deleteItem?id=1": "x"},
            **{other.url: "Elsewhere", "/terms.pdf": "Terms", "mailto:a@b.example": "Mail"},
        }
        body = "".join(f'<a href="{href}">{words}</a>' for href, words in links.items())
        body += "<a href=/post data-method=post>x</a><form action=/sent><button>Go</button></form>"
        item = page(register("buy", CALLED), register("ask"), body="<a href=/clearance>Sale</a>")
        project.site.pages = {
            "": page(ROUTER, body=body + "<p id=end>End"),
            **{f"item/{n}": item for n in range(30)},
            "clearance": page(register("ask"), register("bid")),
            "away": lambda request: request.reply("", 302, headers={"Location": other.url}),
        }
        flags = ["--crawl", 5, "--settle", 0.2, "--json"]
        done = json.loads(project.sweeper("init", project.site.url, *flags).out)
    assert [
        (u.tool, u.url) for u in load_suite(project.path / "suite.yaml").utterances if u.tool
    ] == [
        ("ask", "/item/0"),
        ("buy", "/item/0"),
        ("pay", "/#/cart"),
        ("bid", "/clearance"),
    ]
    assert done["skipped"] == ["/logout", "/go?to=1", "/deleteItem?id=1"]
    assert (list(done["failed"]), done["unvisited"]) == (["/gone", "/away"], 29)
    asked = {path for path, _ in project.site.requests} - {"favicon.ico"}
    assert asked == {"", "item/0", "gone", "away", "clearance"}
