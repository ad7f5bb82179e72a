import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from sweeper.errors import SweeperError
from sweeper.files.documents import read_document
from sweeper.suite.formats.load import load_suite, suite_schema
from sweeper.suite.types import ExpectedCall, Group, SetupCall, Suite, Value

DOCS = Path(__file__).parents[3] / "docs" / "suite-format.md"
EXAMPLE = re.search(r"```yaml\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.S)[1]
HELLO = {"role": "user", "type": "message", "content": "hello"}


@pytest.fixture
def load(tmp_path):
    def load(content):
        is_yaml = isinstance(content, str)
        path = tmp_path / ("suite.yaml" if is_yaml else "suite.json")
        path.write_bytes((content if is_yaml else json.dumps(content)).encode())
        return load_suite(path)

    return load


def one(**keys):
    return {"tools": [{"name": "t", "utterances": [{"text": "hi", **keys}]}]}


def journey(*calls):
    return {"journeys": [{"text": "hi", "expectedCall": list(calls)}]}


def test_the_documented_example_loads_with_all_its_expectations(load):
    suite = load(EXAMPLE)
    assert (suite.name, suite.author_model) == ("ledger", "some-model")
    assert suite.url == "https://ledger.example"
    assert [u.kind for u in suite.utterances] == ["tool", "tool", "control", "journey"]
    second, trip = suite.utterances[1], suite.utterances[3]
    assert (second.id, second.tag) == ("filter-02", "paraphrase")
    assert second.setup == (SetupCall(tool="load_sample"),)
    assert second.expected.items == (
        ExpectedCall(
            tool="filter_rows",
            arguments={"min_amount": 200, "from": {"$pattern": "-03-01$"}},
            required_keys=("to",),
            forbidden_keys=("highlight",),
            constraints={"limit": {"$lte": 50}},
        ),
    )
    group, preview, export = trip.expected.items
    assert not group.ordered
    assert preview.optional
    assert export.result == Value(value={"$contains": "Saved"})
    assert Suite.model_validate_json(suite.model_dump_json()) == suite


def test_the_editor_schema_takes_the_example_and_flags_a_typo(tmp_path):
    (tmp_path / "s.yaml").write_text(EXAMPLE)
    Draft202012Validator.check_schema(suite_schema())
    editor = Draft202012Validator(suite_schema())
    editor.validate({"$schema": "x.json", **read_document(tmp_path / "s.yaml")})
    assert not editor.is_valid(one(expectedArg={}))


def test_an_untidy_file_equals_the_clean_one(load):
    untidy = (
        "\ufeff' Tools ':\r\n-\r\n- NAME: ' t '\r\n  Setup:\r\n  Utterances:\r\n  - ' '\r\n"
        "  - {Text: ' hi ', ID: '', TAG: ' Plain', expectedargs: {'a ': {$GT: 1}}}\r\n"
    )
    assert load(untidy) == load(one(tag="plain", expectedArgs={"a": {"$gt": 1}}))


def test_a_tag_in_full_width_letters_is_the_same_tag(load):
    assert load("controls: [{text: a, tag: Ｉｎｊｅｃｔｉｏｎ}]").utterances[0].tag == "injection"


def test_numbers_used_as_text_keep_their_spelling(load):
    suite = load("controls: [{id: 1.10, text: 19.90}, {id: 007, text: 3}, 42]")
    assert [u.text for u in suite.utterances] == ["19.90", "3", "42"]
    assert [u.id for u in suite.utterances[:2]] == ["1.10", "007"]


def test_a_fraction_in_yaml_is_stored_as_a_number(load):
    suite = load("tools: [{name: t, utterances: [{text: hi, expectedArgs: {a: 19.90}}]}]")
    assert '"arguments":{"a":19.9}' in suite.model_dump_json()


def test_an_utterance_replaces_url_and_setup_and_adds_to_allowed_before(load):
    own = {"text": "b", "url": "/b", "setup": [], "allowedBefore": ["y", "x", "t"]}
    tool = {"name": "t", "url": "/a", "setup": [{"tool": "s"}], "allowedBefore": ["x"]}
    a, b = load({"tools": [{**tool, "utterances": ["a", own]}]}).utterances
    assert (a.url, a.setup, a.allowed_before) == ("/a", (SetupCall(tool="s"),), ("x",))
    assert (b.url, b.setup, b.allowed_before) == ("/b", (), ("x", "y"))


def test_a_null_result_differs_from_no_result(load):
    assert load(one(result=None)).utterances[0].expected.items[0].result == Value(value=None)
    assert load(one()).utterances[0].expected.items[0].result is None


def test_derived_ids_survive_reordering_even_for_twins(load):
    said = ["a", "b", {"text": "a", "tag": "x"}]
    forward, backward = (
        {u.id: u for u in load({"tools": [{"name": "t", "utterances": order}]}).utterances}
        for order in (said, said[::-1])
    )
    assert forward == backward
    assert len(forward) == 3


def test_the_descriptive_keys_of_webmcp_gauge_are_kept(load):
    def described(keys):
        return dict.fromkeys(keys.split(), "x")

    setup = {**described("seedState excludeFromSeed"), "seedCall": {"tool": "s"}}
    suite = load(
        {
            **described("version frozen drafted frozenOn reviewStatus revisions conventions"),
            "subject": described("toolCount toolNamesVerified dataset"),
            "authoring": described("writtenBy modelIdProvenance reviewedBy rule editingPolicy"),
            "controls": {"expected": "no_tool", "note": "x", "utterances": ["no"]},
            "tools": [{"name": "t", "setup": setup, "utterances": [{"text": "a", "note": "n"}]}],
        }
    )
    assert len(suite.notes) == 20
    assert suite.notes["tools[0].utterances[0].note"] == "n"
    assert suite.name == "suite"


def test_an_evals_file_yields_controls_tools_and_journeys(load):
    history = [
        HELLO,
        {"role": "model", "type": "functioncall", "name": "f", "arguments": {"a": 1}},
        {"role": "user", "type": "functionresponse", "name": "f", "response": {"b": 2}},
    ]
    call = {"functionName": "t", "arguments": None}
    first, second, third, fourth = load(
        [
            {"name": "same", "messages": [HELLO], "expectedCall": None},
            {"name": "same", "messages": [HELLO], "expectedCall": []},
            {"name": "own", "messages": history, "expectedCall": [{"unordered": [call]}]},
            {"messages": [HELLO], "expectedCall": [{"functionName": "o", "optional": True}, call]},
        ]
    ).utterances
    assert [u.kind for u in (first, second, fourth)] == ["control", "control", "journey"]
    assert second.id == f"{first.id}-2"
    assert (third.id, third.tool, third.text) == ("own", "t", "hello")
    assert third.expected == Group(items=(ExpectedCall(tool="t"),))
    assert [(m.kind, m.tool, m.content) for m in third.messages[1:]] == [
        ("call", "f", {"a": 1}),
        ("result", "f", {"b": 2}),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            {"tools": [None, {"name": "t", "utterances": ["", {"text": "a", "expectedArg": {}}]}]},
            'json: tools[1].utterances[1]: unknown key "expectedArg". Did you mean "expectedArgs"?',
        ),
        ({**one(), "control": []}, 'Did you mean "controls"?'),
        ({**one(), "journey": []}, 'Did you mean "journeys"?'),
        ({"tool": []}, 'Did you mean "tools"?'),
        ({"controls": {"utterance": []}}, 'controls: unknown key "utterance"'),
        ({"authoring": {"modelID_": "m"}}, 'Did you mean "modelId"?'),
        ({"subject": {"uri": "u"}}, 'Did you mean "url"?'),
        ({**one(), "utterances": ["a"]}, "has no effect here"),
        ({"controls": {"tag": "injection", "utterances": ["a"]}}, "has no effect here"),
        ({**one(), "expectedArgs": {"a": 1}}, "has no effect here"),
        (one(Text="again"), '"text" appears twice'),
        (one(text=" "), "utterances[0].text: is blank"),
        ({"controls": [True]}, "controls[0]: must be text"),
        ({"controls": [{"tag": "x"}]}, 'controls[0]: the key "text" is missing'),
        ({"tools": {"name": "t"}}, "tools: must be a list"),
        ("just words", "a suite is a mapping"),
        ({}, "no utterances"),
        ([], "no utterances"),
        ({"tools": [{"name": "t", "utterances": [None]}]}, 'tools[0]: the tool "t" has no'),
        (
            {**one(id=1), "controls": [{"id": "1", "text": "b"}]},
            'controls[0]: the id "1" is also at tools[0].utterances[0]',
        ),
        ({"controls": [{"text": "a", "expectedArgs": {}}]}, "a control expects no call"),
        ({"controls": [{"text": "a", "tag": "injcetion"}]}, 'Did you mean "injection"?'),
        ({"controls": [{"text": "a", "tag": "prompt-injection"}]}, 'Did you mean "injection"?'),
        (one(expectedArgs={"a": 1}, forbiddenArgKeys=["a"]), "both expected and forbidden"),
        (one(expectedArgs={"a": 1}, argConstraints={"a": {"gt": 1}}), "rule out"),
        (one(argConstraints={"a": {"gt": 5, "lte": 5}}), "no value can meet"),
        (one(argConstraints={"a": {"max": 5}}), 'argConstraints.a: unknown bound "max"'),
        (one(argConstraints={"a": {}}), "has no bound"),
        (one(expectedArgs={"a": [{"$patern": "x"}]}), "expectedArgs.a[0]: unknown operator"),
        (one(expectedArgs={"a": {"$gt": 1, "b": 2}}), "mixed with $operators"),
        (one(result={"$gt": "1"}), "result.$gt: must be a number"),
        (one(result={"$gt": True}), "must be a number"),
        (one(result={"$any": False}), "must be true"),
        (one(result={"$type": "strng"}), 'Did you mean "string"?'),
        (one(result={"$pattern": "(a"}), "not a valid JavaScript pattern"),
        (one(result={"$pattern": "(?x)a"}), 'the flag "x"'),
        (journey(), "no required call"),
        (journey({"functionName": "a", "optional": True}), "no required call"),
        (journey({"unordered": []}), "expectedCall[0]: the group is empty"),
        (journey({"ordered": [{"functionName": "a"}], "optional": True}), "alone"),
        (journey({"ordered": [{"functionName": "a"}] * 101}), "the limit is 100"),
        ([{"messages": [HELLO]}], '[0]: the key "expectedCall" is missing'),
        ([{"messages": [HELLO], "expectedCall": [None]}], "no required call"),
        ([{"messages": [], "expectedCall": None}], "no message from the user"),
        ({"controls": ["a"] * 100_000, **one()}, "over 100,000 utterances"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_refused_with_its_place_and_cause(load, content, message):
    with pytest.raises(SweeperError, match=re.escape(message)):
        load(content)
