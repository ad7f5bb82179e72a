"""Plays the judge's part from the suite, for `sweeper smoke`."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

from sweeper.recording.model import RecordedCall, call_text, split_call
from sweeper.scoring.expectation import Expectation
from sweeper.scoring.facts import Replied
from sweeper.suite.arguments import violations
from sweeper.suite.cells import with_typed_cells
from sweeper.suite.manifest import Manifest, properties_of
from sweeper.suite.matching import mismatches
from sweeper.suite.schema_check import schema_errors
from sweeper.suite.types import ExpectedCall, Utterance
from sweeper.text.addresses import HIDDEN
from sweeper.trial.agents.asking import Ask
from sweeper_judge.protocol import Call, Reply, Turn

_ANY = {"$any": True}
_OF_TYPE = {
    "string": "example",
    "number": 1,
    "integer": 1,
    "boolean": True,
    "array": [],
    "null": None,
}
_OF_FORMAT = {"email": "someone@example.com", "uri": "https://example.com/", "time": "12:00"}


def rehearsing(
    utterance: Utterance, today: datetime.date, recorded: Sequence[RecordedCall] = ()
) -> Ask:
    """Makes each required call in the order written, as far as the page offers it."""
    expectation = Expectation.of(utterance.expected)

    async def ask(_: Sequence[Turn], shown: Manifest) -> Replied:
        nonlocal expectation
        for expected in expectation.next_calls():
            if not expected.optional and (tool := shown.find(expected.tool, expected.frame)):
                expectation = expectation.after([expected])
                arguments, guessed = example_arguments(expected, tool.input_schema, today)
                arguments, guessed = _as_recorded(expected, arguments, guessed, recorded)
                call = Call(tool.name, arguments, "rehearsed")
                absent = tool.parameters.keys() - arguments.keys()
                left_out = tuple(sorted(absent - {*expected.forbidden_keys}))
                return Replied(Reply(calls=(call,)), made_up=tuple(guessed), left_out=left_out)
        return Replied(Reply())

    return ask


def _as_recorded(
    expected: ExpectedCall,
    arguments: dict[str, Any],
    guessed: list[str],
    recorded: Sequence[RecordedCall],
) -> tuple[dict[str, Any], list[str]]:
    """With the values that were made up for its recording, so that it stays the same call."""
    given = {name: value for name, value in arguments.items() if name not in guessed}
    for call in (each for each in recorded if guessed and each.tool == expected.label):
        stored = split_call(call.call)[1]
        own = {name: stored[name] for name in call.made_up if name in stored}
        own = {name: arguments.get(name) if v == HIDDEN else v for name, v in own.items()}
        if call_text(call.tool, given | own) == call.call and not violations(
            expected, {"additionalProperties": True}, given | own
        ):
            return given | own, list(own)
    return arguments, guessed


def example_arguments(
    call: ExpectedCall, schema: Any, today: datetime.date
) -> tuple[dict[str, Any], list[str]]:
    """The arguments, and the names of those that the suite does not spell out."""
    call = with_typed_cells(call, schema)
    wanted = dict.fromkeys(call.required_keys, _ANY) | call.constraints | call.arguments
    wanted = _first_choices(wanted, schema)
    arguments = _example(wanted, schema, today)
    return arguments, [k for k, v in arguments.items() if k not in wanted or wanted[k] != v]


def _first_choices(expected: Any, schema: Any) -> Any:
    """With the value of each `$optional`, and of each `$oneOf` the first that the schema takes."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(expected, list):
        return [_first_choices(item, schema.get("items")) for item in expected]
    if not isinstance(expected, dict):
        return expected
    if "$optional" in expected:
        return _first_choices(expected["$optional"], schema)
    if "$oneOf" in expected:
        choices = [_first_choices(choice, schema) for choice in expected["$oneOf"]]
        fitting = (
            c for c in choices if not (mismatches(expected, c, "") or schema_errors(schema, c))
        )
        return next(fitting, choices[0])
    properties = properties_of(schema)
    return {key: _first_choices(value, properties.get(key)) for key, value in expected.items()}


def _example(expected: Any, schema: Any, today: datetime.date) -> Any:
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(expected, list):
        return [_example(item, schema.get("items"), today) for item in expected]
    if not isinstance(expected, dict):
        return expected
    if any(key.startswith("$") for key in expected):
        guesses = _guesses(expected, schema, today)
        return next((guess for guess in guesses if not mismatches(expected, guess, "")), guesses[0])
    properties, required = properties_of(schema), schema.get("required")
    keys = dict.fromkeys(map(str, required) if isinstance(required, list) else (), _ANY)
    return {k: _example(v, properties.get(k), today) for k, v in (keys | expected).items()}


def _guesses(operators: dict[str, Any], schema: dict[str, Any], today: datetime.date) -> list[Any]:
    guesses: list[Any] = [schema[key] for key in ("const", "default") if key in schema]
    for key in ("examples", "enum"):
        guesses += schema[key] if isinstance(schema.get(key), list) else []
    if schema.get("format") == "date":
        guesses.append((today + datetime.timedelta(days=1)).isoformat())
    if (of_format := _OF_FORMAT.get(str(schema.get("format")))) is not None:
        guesses.append(of_format)
    if "$contains" in operators:
        guesses.append(operators["$contains"])
    if "$pattern" in operators:
        # The words of a pattern such as "Bob.*Smith" usually match it.
        words = re.sub(r"^\(\?\w+\)|[\^$?\\]", "", operators["$pattern"])
        words = re.sub(r"\[(\w)[^]]*\]", r"\1", words.partition("|")[0].lstrip("("))
        guesses.append(re.sub(r"\.[*+]", " ", words))
    for bound, step in (("$gte", 0), ("$lte", 0), ("$gt", 1), ("$lt", -1)):
        if bound in operators:
            guesses.append(operators[bound] + step)
    if "minimum" in schema:
        guesses.append(
            max(schema["minimum"], 1) if isinstance(schema["minimum"], int | float) else 1
        )
    kind = str(operators.get("$type", schema.get("type")))
    return [
        *guesses,
        _example({}, schema, today) if kind == "object" else _OF_TYPE.get(kind, "example"),
    ]
