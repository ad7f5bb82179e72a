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


def test_a_simulation_is_the_goal_that_says_the_same_but_reads_the_markup(load):
    suite, native = load([SIMULATION]), load({"goals": [GOAL]})
    [goal] = suite.utterances
    assert [check.reading for check in goal.verify] == ["source"] * 2
    as_seen = tuple(check.model_copy(update={"reading": "visible"}) for check in goal.verify)
    same = suite.model_copy(update={"utterances": (goal.model_copy(update={"verify": as_seen}),)})
    assert (same.fingerprint(), suite.warnings) == (native.fingerprint(), ())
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
    ("stray", "told"),
    [
        ({"goals": "Measure search"}, "goals: must be a list"),
        ({"goals": ["Be quick"]}, r"goals\[0\].*could never fail"),
        ({"goal": [GOAL]}, 'Did you mean "goals"'),
    ],
)
def test_goals_that_would_not_be_measured_are_refused_by_name(load, stray, told):
    with pytest.raises(SweeperError, match=told):
        load({"tools": [{"name": "add", "utterances": ["A hat"]}], **stray})
