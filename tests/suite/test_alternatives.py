"""`$optional` and `$oneOf`: what they match, how they are refused, and what `smoke` sends."""

import json

import pytest

from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.pages import page, register

STANDARD = {"speed": {"$optional": "standard"}}
SIZES = {"size": {"$oneOf": [9, 10]}}
EITHER = {"speed": {"$optional": {"$oneOf": ["standard", "slow"]}}}
NESTED = {"to": {"city": "Lyon", "floor": {"$optional": 0}}}
PLACES = {"to": {"$oneOf": [{"city": "Lyon"}, {"zip": {"$pattern": "^69"}}]}}

# id: what is expected, what the judge sends, and the argument that is wrong.
ARGUMENTS = {
    "absent": (STANDARD, {}, None),
    "given": (STANDARD, {"speed": "standard"}, None),
    "given-otherwise": (STANDARD, {"speed": "express"}, "speed"),
    "null-is-not-absent": (STANDARD, {"speed": None}, "speed"),
    "false-is-not-absent": ({"size": {"$optional": True}}, {"size": False}, "size"),
    "optional-null": ({"speed": {"$optional": None}}, {"speed": None}, None),
    "optional-null-given-otherwise": ({"speed": {"$optional": None}}, {"speed": "slow"}, "speed"),
    "optional-bound": ({"size": {"$optional": {"$lte": 10}}}, {"size": 10}, None),
    "optional-bound-crossed": ({"size": {"$optional": {"$lte": 10}}}, {"size": 11}, "size"),
    "absent-inside": (NESTED, {"to": {"city": "Lyon"}}, None),
    "given-otherwise-inside": (NESTED, {"to": {"city": "Lyon", "floor": 2}}, "floor"),
    "absent-with-its-parent": (NESTED, {}, "to"),
    "absent-in-a-list": ({"to": [{"floor": {"$optional": 0}}]}, {"to": [{"city": "Lyon"}]}, None),
    "its-neighbour-is-still-needed": (STANDARD | SIZES, {}, "size"),
    "the-first": (SIZES, {"size": 9}, None),
    "the-last": (SIZES, {"size": 10.0}, None),
    "none-of-them": (SIZES, {"size": 11}, "size"),
    "text-is-no-number": (SIZES, {"size": "9"}, "size"),
    "true-is-not-one": ({"size": {"$oneOf": [0, 1]}}, {"size": True}, "size"),
    "the-list-itself": (SIZES, {"size": [9, 10]}, "size"),
    "one-of-needs-a-value": (SIZES, {}, "size"),
    "trimmed": ({"speed": {"$oneOf": ["slow", "fast"]}}, {"speed": " fast "}, None),
    "two-that-match": ({"size": {"$oneOf": [9, {"$gt": 5}]}}, {"size": 9}, None),
    "one-of-lists": ({"size": {"$oneOf": [[9, 10], [10, 9]]}}, {"size": [10, 9]}, None),
    "one-of-objects": (PLACES, {"to": {"zip": "69001", "floor": 2}}, None),
    "none-of-the-objects": (PLACES, {"to": {"city": "Nice", "zip": "06000"}}, "to"),
    "beside-another-operator": ({"size": {"$oneOf": [9, 10], "$gt": 9}}, {"size": 9}, "size"),
    "both-absent": (EITHER, {}, None),
    "both-given": (EITHER, {"speed": "slow"}, None),
    "both-given-otherwise": (EITHER, {"speed": "express"}, "speed"),
    "any-letter-case": ({"size": {"$ONEOF": [9]}, "speed": {"$Optional": "slow"}}, {"size": 9}, None),
}  # fmt: skip

# id: the expected result, and the outcome.
RESULTS = {
    "result-is-one-of": ({"state": {"$oneOf": ["packed", "sent"]}}, "ok"),
    "result-is-none-of": ({"state": {"$oneOf": ["packed", "lost"]}}, "exec_error"),
    "whole-result-is-one-of": ({"$oneOf": ["none", {"days": 2}]}, "ok"),
    "result-lacks-it": ({"days": 2, "note": {"$optional": "fragile"}}, "ok"),
    "result-has-another": ({"days": {"$optional": 1}}, "exec_error"),
}

SHIP = FakeTool(
    "ship",
    properties={"speed": {}, "size": {}, "to": {}},
    result={"state": "sent", "days": 2},
    annotations=("readOnly",),
)


def shipping(*utterances):
    return {"tools": [{"name": "ship", "utterances": list(utterances)}]}


@pytest.fixture(scope="module")
def trials(shared_project):
    project = shared_project
    project.launcher = FakeLauncher((SHIP,))
    suite = shipping(
        *(
            {"id": name, "text": f"call ship {json.dumps(sent)}", "expectedArgs": expected}
            for name, (expected, sent, _) in ARGUMENTS.items()
        ),
        *({"id": n, "text": "call ship", "result": result} for n, (result, _) in RESULTS.items()),
    )
    steps = [{"functionName": "ship", "arguments": STANDARD | SIZES}]
    journeys = [
        {"id": f"journey-{size}", "text": f'call ship {{"size": {size}}}', "expectedCall": steps}
        for size in (10, 11)
    ]
    project.write_suite(suite | {"journeys": journeys})
    project.run()
    return project.by_id()


@pytest.mark.parametrize("name", ARGUMENTS)
def test_an_argument_may_be_absent_or_one_of_several(trials, name):
    trial, wrong = trials[name], ARGUMENTS[name][2]
    assert trial["outcome"] == ("bad_args" if wrong else "ok"), trial
    assert (wrong or "") in trial["reason"]


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_matched_in_the_same_way(trials, name):
    assert trials[name]["outcome"] == RESULTS[name][1], trials[name]


def test_the_arguments_of_a_journey_are_matched_in_the_same_way(trials):
    assert [trials[f"journey-{size}"]["outcome"] for size in (10, 11)] == ["ok", "bad_args"]


def test_a_miss_names_every_value_that_would_have_done(trials):
    assert all(size in trials["none-of-them"]["reason"] for size in ("9", "10", "11"))


@pytest.mark.parametrize(
    ("expected", "named"),
    [
        ({"$oneOf": 9}, "list"),
        ({"$oneOf": "9, 10"}, "list"),
        ({"$oneOf": []}, "$oneOf"),
        ({"$oneOf": [9, {"$patern": "^1"}]}, '"$patern"'),
        ({"$oneOf": [{"$gt": 5, "$lt": 2}]}, "no value can meet"),
        ({"$optional": {"$pattern": "("}}, "not a valid JavaScript pattern"),
        ({"$optional": 9, "unit": "EU"}, '"unit"'),
        ({"$optinal": 9}, 'Did you mean "$optional"'),
        ({"$onOf": [9]}, 'Did you mean "$oneOf"'),
    ],
    ids=str,
)
def test_a_mistaken_alternative_is_refused_with_its_place(faked, expected, named):
    faked.launcher = FakeLauncher((SHIP,))
    faked.write_suite(shipping({"text": "call ship", "expectedArgs": {"size": expected}}))
    refusal = faked.run(expect=2).err
    assert "tools[0].utterances[0].expectedArgs.size" in refusal
    assert named in refusal
    assert 'unknown operator "$oneOf"' not in refusal
    assert faked.judge.requests == []


def test_an_alternative_that_the_schema_allows_is_enough_to_run(faked):
    properties = {"size": {"type": "integer", "enum": [10, 11]}, "speed": {"type": "string"}}
    tool = FakeTool("ship", properties=properties, result={"days": 2}, annotations=("readOnly",))
    faked.launcher = FakeLauncher((tool,))
    faked.write_suite(
        shipping({"text": 'call ship {"size": 10}', "expectedArgs": SIZES | STANDARD})
    )
    faked.run()
    assert [trial["outcome"] for trial in faked.trials()] == ["ok"]


def accepting(name, condition, required=(), **properties):
    """A tool that throws unless its arguments meet the condition."""
    execute = f"a => {{ if (!({condition})) throw Error('got ' + JSON.stringify(a)); return {{days: 2}} }}"
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return register(name, execute, inputSchema=schema, annotations={"readOnlyHint": True})


TEXT, NUMBER = {"type": "string"}, {"type": "number"}

# The tool: its registration, the expected arguments, and its status.
SMOKED = {
    "one_of": (accepting("one_of", "[9, 10].includes(a.size)", size=NUMBER), SIZES, "PASS"),
    "in_the_enum": (accepting("in_the_enum", "a.size === 10", size={"enum": [10, 11]}), SIZES, "PASS"),
    "optional": (accepting("optional", "[undefined, 'standard'].includes(a.speed)", speed=TEXT), STANDARD, "PASS"),
    "required": (accepting("required", "a.speed === 'standard'", ["speed"], speed=TEXT), STANDARD, "PASS"),
    "both": (accepting("both", "['standard', 'slow'].includes(a.speed)", ["speed"], speed=TEXT), EITHER, "PASS"),
    "nested": (accepting("nested", "a.to.city === 'Lyon' && !a.to.floor", to={"type": "object"}), NESTED, "PASS"),
    "broken_one_of": (accepting("broken_one_of", "false", size=NUMBER), SIZES, "FAIL"),
    "broken_optional": (accepting("broken_optional", "false", speed=TEXT), STANDARD, "FAIL"),
}  # fmt: skip


def test_smoke_sends_what_the_alternatives_allow_and_holds_the_page_to_it(project):
    project.site.pages[""] = page(*(script for script, _, _ in SMOKED.values()))
    tools = [
        {"name": name, "utterances": [{"id": name, "text": "Ship it", "expectedArgs": expected}]}
        for name, (_, expected, _) in SMOKED.items()
    ]
    project.write_suite({"tools": tools})
    flags = ("--url", project.site.url, "--settle", 0.2, "--json")
    cases = json.loads(project.sweeper("smoke", "suite.json", *flags, expect=1).out)["cases"]
    statuses = {case["utterance_id"]: case["status"] for case in cases}
    assert statuses == {name: status for name, (_, _, status) in SMOKED.items()}, cases
