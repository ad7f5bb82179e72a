"""Goals in a suite, and the `simulations.json` of webmcp-evals."""

import json

import pytest

from sweeper.errors import SweeperError
from sweeper.suite.formats.load import holds_a_suite, load_suite

CHECK = {"type": "dom", "selector": "#cart li", "expect": {"count": {"$gte": 1}}}
SIMULATION = {
    "name": "One hat, please",
    "setup": [{"functionName": "add", "arguments": {"item": "scarf"}}],
    "userScenario": "You want a hat.",
    "maxTurns": 4,
    "maxDurationMs": 90_000,
    "assertions": [CHECK, CHECK | {"expect": {"attribute": {"name": "class", "value": None}}}],
    "successCriteria": "A hat was added.",
}
GOAL = {
    "id": "One hat, please",
    "setup": [{"tool": "add", "args": {"item": "scarf"}}],
    "scenario": "You want a hat.",
    "maxTurns": 4,
    "maxDurationMs": 90_000,
    "verify": [
        {"selector": "#cart li", "count": {"$gte": 1}},
        {"selector": "#cart li", "attribute": {"name": "class", "value": None}},
    ],
    "criteria": "A hat was added.",
}


@pytest.fixture
def load(tmp_path):
    def load(document):
        (tmp_path / "suite.json").write_text(json.dumps(document))
        assert holds_a_suite(tmp_path / "suite.json")
        return load_suite(tmp_path / "suite.json")

    return load


def test_a_simulation_is_the_goal_that_says_the_same(load):
    suite = load([SIMULATION])
    assert (suite.fingerprint(), suite.warnings) == (load({"goals": [GOAL]}).fingerprint(), ())
    [goal] = suite.utterances
    assert (goal.id, goal.max_turns, goal.max_seconds, goal.messages) == (GOAL["id"], 4, 90, ())
    assert goal.verify[1].place == "[0].assertions[1]"


def test_a_simulation_has_one_turn_unless_it_says_otherwise_and_an_id_of_its_own(load):
    suite = load(
        [
            {key: text, "assertions": [CHECK]}
            for key in ("userMessage", "userScenario")
            for text in "ab"
        ]
    )
    assert [goal.max_turns for goal in suite.utterances] == [1] * 4
    assert len({goal.id[:15] for goal in suite.utterances}) == 4


@pytest.mark.parametrize(
    ("document", "told"),
    [
        ({"goals": [{"text": "Buy"}]}, r"goals\[0\].*could never fail"),
        ({"goals": [GOAL | {"text": "Buy"}]}, "exactly one"),
        ({"goals": [GOAL | {"maxTurns": 0}]}, "maxTurns"),
        ({"goals": [GOAL | {"critera": "x"}]}, 'Did you mean "criteria"'),
        ({"goals": [GOAL | {"injectResult": "x"}]}, "unknown key"),
        ([SIMULATION | {"assertion": []}], 'Did you mean "assertions"'),
        ([SIMULATION | {"assertions": [CHECK | {"expect": {}}]}], "expects nothing"),
        ([SIMULATION | {"assertions": [CHECK | {"expect": {"visible": True}}]}], "expect"),
        ([SIMULATION | {"assertions": [CHECK | {"type": "network"}]}], "dom"),
        ([{"userMessage": "Buy"}], "could never fail"),
    ],
)
def test_a_goal_that_could_pass_by_a_slip_is_refused(load, document, told):
    with pytest.raises(SweeperError, match=told):
        load(document)


@pytest.mark.parametrize(
    "older", [{"goals": "Measure search"}, {"goals": ["Be quick"]}, {"goal": [GOAL]}]
)
def test_what_an_older_suite_had_under_such_a_key_only_warns(load, older):
    suite = load({"tools": [{"name": "add", "utterances": ["A hat"]}], **older})
    assert len(suite.utterances) == len(suite.warnings) == 1
