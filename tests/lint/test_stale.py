"""A suite that has gone stale against its page."""

import pytest

from sweeper.lint.stale import impossible_expectations, unknown_tools
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Group, SetupCall
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.runs import manifest, utterance

PROPERTIES = {
    "size": {"enum": ["S", "M"]},
    "count": {"type": "integer", "minimum": 1, "maximum": 9},
    "tags": {"type": "array", "items": {"type": "string"}, "maxItems": 2},
    "to": {
        "type": "object",
        "properties": {"zip": {"type": "string"}},
        "required": ["zip", "town"],
    },
}
SCHEMA = {"properties": PROPERTIES, "required": ["size", "count"], "if": {"required": ["tags"]}, "else": {"properties": {"count": {"maximum": 2}}}}  # fmt: skip


def problems(**expected):
    said = utterance("u", "buy", expected=Group(items=(ExpectedCall(tool="buy", **expected),)))
    page = Manifest(tools=(Tool(name="buy", suite_name="buy", input_schema=SCHEMA),))
    return [finding.problem for finding in impossible_expectations([said], {None: page})]


@pytest.mark.parametrize(
    "expected",
    [
        {"arguments": {"size": "XL"}},
        {"arguments": {"count": "5"}},
        {"arguments": {"count": 10}},
        {"arguments": {"colour": "red"}},
        {"arguments": {"tags": ["a", "b", "c"]}},
        {"arguments": {"to": {"zip": 10115}}},
        {"arguments": {"size": {"$pattern": "^X"}}},
        {"arguments": {"count": {"$contains": "5"}}},
        {"constraints": {"count": {"$gt": 9}}},
        {"required_keys": ("colour",)},
        {"forbidden_keys": ("size",)},
    ],
)
def test_an_expectation_that_no_call_can_meet_is_found(expected):
    assert len(problems(**expected)) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"size": " M "},
        {"count": 5.0},
        {"count": {"$gte": 9}},
        {"size": {"$pattern": "(?i)m"}, "count": {"$any": True}},
        {"tags": [{"$contains": "a"}, {"$type": "string"}]},
        {"to": {"zip": {"$pattern": "^1"}}},
        {"$any": True},
    ],
)
def test_one_that_some_call_can_meet_is_left_alone(arguments):
    assert problems(arguments=arguments, forbidden_keys=("colour",)) == []


def test_only_a_tool_that_is_needed_at_once_is_unknown():
    pages = {None: manifest(search_items="."), "cart": manifest(pay=".")}
    said = [
        *(utterance("a", "search_item"), utterance("b", "pay"), utterance("c", "pay", url="cart")),
        utterance("d", "later", setup=(SetupCall(tool="search_items"),)),
        *(utterance("e", "search_items", "later"), utterance("f", "hidden")),
    ]
    fixes = [finding.fix for finding in unknown_tools(said, pages, {"hidden"})]
    assert fixes == ['Did you mean "search_items"?', 'Give it url: "cart", where it is offered.']


def test_lint_fails_and_a_run_stops_before_it_asks_the_judge(faked):
    faked.launcher = FakeLauncher((FakeTool("ping", properties=PROPERTIES),))
    said = [{"text": f"call ping #{n}", "url": f"page{n}"} for n in range(6)]
    said[-1]["expectedArgs"] = {"size": "XL"}
    faked.write_suite({"tools": [{"name": "ping", "utterances": said}]})
    linted = faked.sweeper("lint", "suite.json", "--url", faked.site.url, expect=1)
    assert "[impossible-expectation]" in linted.out
    assert 'arguments.size is "XL"' in faked.run(expect=2).err
    assert faked.judge.requests == []


def test_a_run_names_an_unknown_tool_at_once_and_still_fails_the_page_for_it(faked):
    faked.write_suite({"tools": [{"name": "pings", "utterances": ["call pings"]}]})
    assert 'Did you mean "ping"' in faked.run("--repeats", 2, "--fail-under", 1, expect=1).err
    assert faked.trials()[0]["reason"].endswith("is it now called ping?")


def test_smoke_does_not_blame_a_tool_for_an_argument_that_it_left_out(faked):
    faked.launcher = FakeLauncher((FakeTool("ping", properties=PROPERTIES, error="no size given"),))
    for arguments, code in (({}, 2), ({"count": 1}, 2), ({"size": "M"}, 1)):
        said = {"text": "Buy", "expectedArgs": arguments}
        faked.write_suite({"tools": [{"name": "ping", "utterances": [said]}]})
        faked.sweeper("smoke", "suite.json", "--url", faked.site.url, expect=code)
