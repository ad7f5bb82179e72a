"""Each rule, on a clean manifest or suite with one change."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.lint.tools import form_score
from sweeper.lint.verdict import LintedPage, lint
from sweeper.lint.words import words
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Group, Suite
from tests.support.runs import saying, utterance

TEXT = {"type": "string", "description": "Some text"}
FINDS = "Look through the catalogue for products that match what the person describes."
PAYS = "Charge the saved card for everything in the basket, and place an order today."


def taking(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def tool(name="find_products", description=FINDS, schema=None):
    schema = taking(query=TEXT) if schema is None else schema
    told = {"description": description, "annotations": ("consequential",)}
    return Tool(name=name, suite_name=name, input_schema=schema, **told)


def shop(**changes):
    return Manifest(tools=(tool(**changes), tool("pay_order", PAYS)))


def rules(manifest, suite=None):
    return [finding.rule for finding in lint([LintedPage(manifest)], suite).findings]


BROKEN = [
    ("invalid-name", {"name": "find products"}),
    ("invalid-name", {"name": "x" * 129}),
    ("duplicate-name", {"name": "pay_order"}),
    ("missing-description", {"description": " "}),
    ("duplicate-description", {"description": f" {PAYS.upper()}"}),
    ("not-object-schema", {"schema": {"type": "array"}}),
    ("not-object-schema", {"schema": {"query": TEXT}}),
    ("not-object-schema", {"schema": []}),
    ("not-object-schema", {"schema": {"type": "object", "properties": ["query"]}}),
    ("required-undeclared", {"schema": taking("qeury", query=TEXT)}),
    ("required-undescribed", {"schema": taking("query", query={"type": "string"})}),
    ("provider-name", {"name": "shop.find"}),
    ("provider-name", {"name": "1find"}),
    ("provider-name", {"name": "x" * 65}),
    ("provider-schema", {"schema": taking(a=TEXT) | {"anyOf": [{"required": ["a"]}]}}),
    ("provider-schema", {"schema": taking(a=TEXT | {"type": "array"})}),
    ("provider-schema", {"schema": taking(a=TEXT | {"type": "int"})}),
    ("provider-schema", {"schema": taking(a=TEXT | {"required": True})}),
    ("provider-schema", {"schema": taking(**{"tags[]": TEXT})}),
    ("short-description", {"description": "x" * 59 + "   "}),
    ("similar-descriptions", {"description": PAYS + " Quickly."}),
    ("close-names", {"name": "payOrderNow"}),
    ("many-properties", {"schema": taking(**dict.fromkeys("abcdefg", TEXT))}),
    ("undescribed-property", {"schema": taking(a={"type": "string"})}),
    ("untyped-property", {"schema": taking(a={"description": "Some text"})}),
]


@pytest.mark.parametrize(("rule", "change"), BROKEN)
def test_one_flaw_gives_one_finding_and_lowers_the_score(rule, change):
    manifest = shop(**change)
    too_long = len(change.get("name", "")) > 30
    assert rules(manifest) == [rule] + ["over-budget"] * too_long
    assert 0 < form_score(manifest, manifest.tools[0]) < 1


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"name": "x" * 30},
        {"description": "x" * 60},
        {"name": "pay_invoice"},
        {"name": "pay_order_now", "description": FINDS + " Otherwise use `pay_order`."},
        {"schema": {}},
        {"schema": taking(**dict.fromkeys("abcdef", TEXT))},
        {"schema": taking(a={"enum": [1], "description": "One"})},
        {"schema": taking(a={"anyOf": [{"type": "null"}, TEXT]})},
        {"schema": taking("a", a={"$ref": "#/$defs/a"}) | {"$defs": {"a": TEXT}}},
        {"schema": taking(a={"$ref": "#", "description": "The same again"})},
    ],
)
def test_the_near_miss_of_a_rule_is_clean(change):
    manifest = shop(**change)
    assert rules(manifest) == []
    assert form_score(manifest, manifest.tools[0]) == 1


@pytest.mark.parametrize(("shared", "found"), [(7, ["similar-descriptions"]), (6, [])])
def test_descriptions_are_similar_from_seven_words_in_ten(shared, found):
    ten = [letter * 10 for letter in "abcdefghij"]
    pair = (tool("one", " ".join(ten)), tool("two", " ".join(ten[:shared])))
    assert rules(Manifest(tools=pair)) == found


def test_a_pair_rule_lowers_the_score_of_both_tools():
    manifest = shop(description=PAYS)
    assert form_score(manifest, manifest.tools[1]) == form_score(manifest, manifest.tools[0]) < 1


def test_removing_a_poor_description_does_not_raise_the_score():
    poor, none = (Manifest(tools=(tool("a", text), tool("b", "Go"))) for text in ("Go", ""))
    assert form_score(none, none.tools[0]) < form_score(poor, poor.tools[0])


def test_a_nested_property_is_reported_with_its_path():
    lines = {"type": "array", "description": "Lines", "items": taking(sku={"type": "string"})}
    [finding] = lint([LintedPage(shop(schema=taking(lines=lines)))]).findings
    assert (finding.rule, finding.place) == ("undescribed-property", "find_products.lines[].sku")


@pytest.mark.parametrize(("count", "found"), [(40, False), (41, True)])
def test_41_tools_are_many_and_findings_grow_with_tools_not_pairs(count, found):
    broken = rules(Manifest(tools=tuple(tool(f"t{n}") for n in range(count))))
    assert ("many-tools" in broken) == found
    assert broken.count("duplicate-description") == count - 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("getHTTPStatus_v2", ["get", "http", "status", "v", "2"]),
        ("найтиТовар", ["найти", "товар"]),
        ("किताब खोजें", ["किताब", "खोजें"]),
        ("搜索商品", ["搜索", "索商", "商品"]),
    ],
)
def test_words_are_found_in_any_script(text, expected):
    assert words(text) == expected


KEYS = ["type", "properties", "required", "items", "$ref", "anyOf", "description", "a"]
SCHEMAS = st.recursive(
    st.sampled_from([None, True, 1, "object", "array", "#", "#/properties/a", "#/anyOf/0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=10,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(SCHEMAS)
def test_any_schema_gets_a_score(schema):
    manifest = shop(schema=taking(a=schema))
    assert 0 < form_score(manifest, manifest.tools[0]) <= 1


def expecting(**fields):
    return utterance(
        "x", "pay_order", expected=Group(items=(ExpectedCall(tool="pay_order", **fields),))
    )


FIND, PAY, CHAT = utterance("f", "find_products"), utterance("p", "pay_order"), utterance("c")


@pytest.mark.parametrize(
    ("utterances", "found"),
    [
        ([FIND, PAY, CHAT], []),
        ([FIND, PAY], ["no-controls"]),
        ([FIND, CHAT], ["untested-tool"]),
        ([FIND, utterance("trip", "find_products", "pay_order"), CHAT], []),
        ([FIND, saying("p", "Use payOrder", "pay_order"), CHAT], ["names-tool"]),
        ([FIND, saying("p", "Repay orders", "pay_order"), CHAT], []),
        ([FIND, PAY, saying("c", "say  P!")], ["duplicate-utterance"]),
        ([FIND, PAY, CHAT, utterance("o", "pay_order", tag="oblique")], ["uneven-tags"]),
        ([FIND, CHAT, expecting(arguments={"query": "hat"})], []),
        ([FIND, CHAT, expecting(arguments={"query": 1})], ["impossible-expectation"]),
        ([FIND, CHAT, expecting(arguments={"qeury": 1})], ["undeclared-key"]),
        ([FIND, CHAT, expecting(required_keys=("qeury",))], ["undeclared-key"]),
        ([FIND, CHAT, expecting(forbidden_keys=("qeury",))], ["undeclared-key"]),
        ([FIND, CHAT, expecting(constraints={"qeury": {"$lt": 1}})], ["undeclared-key"]),
    ],
)
def test_suite_rules(utterances, found):
    assert rules(shop(), Suite(name="s", utterances=utterances)) == found


@pytest.mark.parametrize(("key", "found"), [("colour", False), ("querry", True)])
def test_a_schema_that_takes_any_key_still_catches_a_misspelling(key, found):
    loose = tool("pay_order", PAYS, taking(query=TEXT) | {"additionalProperties": True})
    suite = Suite(name="s", utterances=(CHAT, expecting(forbidden_keys=(key,))))
    assert bool(rules(Manifest(tools=(loose,)), suite)) == found


def test_a_tool_that_the_page_does_not_offer_is_said_to_be_unchecked():
    suite = Suite(name="s", utterances=(FIND, PAY, CHAT, utterance("u", "undo")))
    assert lint([LintedPage(shop())], suite).notes[0].endswith("unchecked: undo.")
