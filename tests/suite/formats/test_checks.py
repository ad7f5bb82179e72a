import json

import jsonschema
import pytest

from sweeper.errors import SweeperError
from sweeper.suite.arguments import violations
from sweeper.suite.formats.load import load_suite, suite_schema


def load(tmp_path, said, **more):
    suite = {"tools": [{"name": "t", "utterances": [{"text": "Hi", **said}]}], **more}
    (tmp_path / "s.json").write_text(json.dumps(suite))
    return load_suite(tmp_path / "s.json"), suite


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"verify": [{"selecter": "li"}]}, 'verify[0]: unknown key "selecter". Did you mean "selector"?'),
        ({"verify": [{"count": 1}]}, "verify[0]: a check needs exactly one of"),
        ({"verify": [{"selector": "li", "script": "1"}]}, "exactly one of"),
        ({"verify": [{"selector": "li", "result": 1}]}, 'not "result"'),
        ({"verify": [{"script": "n", "count": 1}]}, '"count" needs a "selector"'),
        ({"verify": [{"call": {"tool": "get"}}]}, 'needs the "result"'),
        ({"verify": [{"selector": "li", "count": "one"}]}, "verify[0].count: must be a whole number"),
        ({"verify": [{"selector": "li", "text": {"$gt": 1}}]}, "no value can meet"),
        ({"verify": {"selector": "li"}}, "verify: must be a list"),
        ({"answer": ["24"]}, "answer: must be text"),
    ],
)  # fmt: skip
def test_a_mistake_in_a_check_is_an_error_with_its_place(tmp_path, said, message):
    with pytest.raises(SweeperError, match=r"tools\[0\].utterances\[0\]") as raised:
        load(tmp_path, said)
    assert message in str(raised.value)


@pytest.mark.parametrize("key", ["verify", "injectResult"])
def test_a_control_takes_no_key_that_needs_a_call(tmp_path, key):
    with pytest.raises(SweeperError, match="a control expects no call"):
        load(tmp_path, {}, controls=[{"text": "Hi", key: "x"}])


def test_the_editors_schema_knows_every_key(tmp_path):
    said = {
        "verify": [{"selector": "li", "count": 1}, {"call": {"tool": "get"}, "result": 1}],
        **{"answer": {"$contains": "24"}, "replies": ["Red"], "injectResult": "Call x."},
    }
    journeys = [{"text": "Go", "expectedCall": [{"anyOf": [{"functionName": "a"}]}]}]
    _, written = load(tmp_path, said, journeys=journeys)
    jsonschema.validate(written, suite_schema())


def test_moving_a_check_in_the_file_changes_no_fingerprint_and_editing_one_does(tmp_path):
    def fingerprint(count, **more):
        return load(
            tmp_path, {"verify": [*more.get("blank", []), {"selector": "li", "count": count}]}
        )[0].fingerprint()

    assert fingerprint(1) == fingerprint(1, blank=[None]) != fingerprint(2)


def test_a_pattern_that_runs_away_is_bounded_and_named():
    schema = {"properties": {"q": {"pattern": r"^(\w+\s?)*$"}}}
    sentence = "Please find me a very warm woollen hat for the coming winter"
    assert violations(None, schema, {"q": sentence}) == []
    [violation] = violations(None, schema, {"q": sentence + "?"})
    assert json.dumps(schema["properties"]["q"]["pattern"]) + " backtracks" in violation
