import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from sweeper.suite.arguments import violations
from sweeper.suite.types import ExpectedCall

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def test_every_violation_is_listed_once():
    schema = {
        "properties": {"n": {"type": "integer"}, "size": {"enum": ["S"]}, "to": {}, "mark": {}},
        "required": ["to"],
        "additionalProperties": False,
    }
    expected = ExpectedCall(
        tool="t",
        required_keys=("to",),
        forbidden_keys=("mark",),
        constraints={"n": {"$lte": 1}, "limit": {"$gt": 0}},
    )
    assert violations(expected, schema, {"n": 1.5, "size": "M", "mark": None, "x": 1}) == [
        'arguments.n is 1.5; expected the type "integer"',
        'arguments.size is "M"; expected one of ["S"]',
        "arguments.to is missing",
        "arguments.x is not declared in the tool's schema",
        "arguments.n is 1.5; expected a number of at most 1.0",
        "arguments.limit is missing",
        "arguments.mark is given, and the suite forbids it",
    ]


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"pattern": r"^\p{L}+$"}, "é", "é\n"),
        ({"pattern": r"^a\_b$"}, "a_b", "\ud800"),
        ({"type": "string", "format": "^[0-9]{2}:[0-9]{2}$"}, "x", 1),
        ({"type": "string", "format": "email"}, "x", 1),
        ({"minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"items": [{"type": "string"}], "additionalItems": False}, ["a"], ["a", "b"]),
        ({"patternProperties": {r"^\p{L}$": {"const": 1}}}, {"é": 1}, {"é": 2}),
        ({"$schema": DRAFT_7, "multipleOf": 0.01}, 19.99, 0.001),
        ({"oneOf": [{"const": 1}, {"const": 2}]}, 1, 3),
        ({"not": {"const": 1}}, 2, 1),
    ],
)
def test_a_schema_rule_tells_good_from_bad(rule, good, bad):
    schema = {"properties": {"a": rule}}
    assert violations(None, schema, {"a": good}) == []
    assert len(violations(None, schema, {"a": bad})) == 1


@pytest.mark.parametrize(
    "broken",
    [
        "string",
        {"type": "text"},
        {"required": True},
        {"required": "name"},
        {"enum": "abc"},
        {"enum": []},
        {"pattern": "("},
        {"maxLength": -1},
        {"minimum": "5"},
        {"multipleOf": 0},
        {"$ref": "#/nowhere"},
        {"$ref": "#/properties/a"},
        {"unevaluatedProperties": False, "$ref": "#/properties/a"},
        {"unevaluatedItems": False, "$ref": "#/properties/a"},
        {"not": {"$ref": "#/nowhere"}},
        {"oneOf": [{}, {"type": "text"}]},
        {"if": {"type": "text"}, "then": False},
    ],
    ids=str,
)
@pytest.mark.parametrize("value", ["x", 1, {"k": 1}, [1]], ids=str)
def test_a_broken_rule_is_skipped_and_its_neighbour_still_checked(broken, value):
    schema = {"properties": {"a": broken, "b": {"type": "string"}}}
    assert violations(None, schema, {"a": value, "b": 1}) == [
        'arguments.b is 1; expected the type "string"'
    ]


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/d", "$defs": {"d": {"properties": {"a": {}}}}},
        {"allOf": [{"$ref": "#"}, {"anyOf": [{"properties": {"a": {}}}]}]},
        {"oneOf": [{"required": ["a"]}]},
        {"patternProperties": {"^a$": {}}},
    ],
)
def test_keys_declared_indirectly_count_and_others_do_not(schema):
    assert violations(None, schema, {"a": 1, "z": 1}) == [
        "arguments.z is not declared in the tool's schema"
    ]


def test_a_malformed_id_does_not_stop_the_check():
    assert violations(None, {"$id": {}, "required": ["a"]}, {}) == ["arguments.a is missing"]


def test_extra_keys_need_explicit_permission():
    assert violations(None, {"additionalProperties": True}, {"a": 1}) == []
    assert violations(None, {"additionalProperties": {}}, {"a": 1}) == []
    assert violations(None, None, {}) == []
    assert len(violations(None, None, {"a": 1})) == 1


def test_references_that_double_at_every_level_still_finish():
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    schema = {"$defs": {**levels, "d40": {}}, "$ref": "#/$defs/d0", "required": ["a"]}
    assert violations(None, schema, {}) == ["arguments.a is missing"]


def test_a_remote_reference_is_never_fetched():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        found = violations(None, {"$ref": f"http://127.0.0.1:{server.server_port}/s"}, {"a": 1})
        server.shutdown()
    assert (found, requests) == ([], [])


KEYS = st.sampled_from([*Draft202012Validator.VALIDATORS, "$id", "$schema", "$defs", "then", "a"])
JUNK = st.recursive(
    st.sampled_from([None, True, False, 0, -1, 1.5, "a", "#", "string", "(", "http://["]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.dictionaries(KEYS, JUNK, max_size=4), JUNK)
def test_no_schema_stops_the_suite_expectations_from_being_checked(schema, value):
    expected = ExpectedCall(tool="t", required_keys=("z",))
    assert "arguments.z is missing" in violations(expected, schema, {"a": value})
