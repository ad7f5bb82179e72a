"""The calls that are tried: one that works, with one argument changed at a time."""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, Literal

from sweeper.exploring.calls import shape_of
from sweeper.exploring.examples import (
    MOST_PARAMETERS,
    Examples,
    bound_of,
    choices_of,
    described_examples,
    holds_a_password,
    is_an_id,
    kind_of,
    refusals_of,
    stated_examples,
)
from sweeper.exploring.known import nouns
from sweeper.lint.shape import Shape
from sweeper.suite.manifest import Tool
from sweeper.suite.operators import json_type
from sweeper.suite.patterns import PatternTooSlow

MOST_CALLS = 60
"""Of one tool, beside those that find a call that works and that confirm a finding."""
ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "absent"})()
_MOST_CHOICES = 12
_LONGEST = 2000
_OF_A_WRONG_TYPE = {"string": {"wrong": "type"}, "array": 7319, "object": 7319}
_NO_SUCH = "zq-no-such"


@dataclass(frozen=True)
class Input:
    parameter: str
    value: Any
    kind: Literal["promised", "example", "made_up", "invalid"]
    """The schema names what is `promised`. It only allows what is `made_up`."""
    told: str
    """What the value is, such as `its maximum`."""

    def within(self, arguments: dict[str, Any]) -> dict[str, Any]:
        changed = arguments | {self.parameter: self.value}
        return {name: value for name, value in changed.items() if value is not ABSENT}


def parameters_of(tool: Tool) -> Iterator[tuple[str, Shape]]:
    own = (each for each in shape_of(tool).properties.items() if not holds_a_password(*each))
    return islice(own, MOST_PARAMETERS)


def own_values(shape: Shape) -> Iterator[tuple[Any, Literal["promised", "example"], str]]:
    """What a parameter's schema itself puts forward."""
    choices = choices_of(shape)
    picked = random.Random(0).sample(range(len(choices)), min(len(choices), _MOST_CHOICES))
    yield from ((choices[at], "promised", "one of its choices") for at in sorted(picked))
    yield from (
        (value, "promised", "its default")
        for value in shape.values("default")
        if value not in (None, "")
    )
    yield from ((value, "example", "its own example") for value in stated_examples(shape))
    kind = kind_of(shape).replace("integer", "number")
    for value in described_examples(shape, sure=True):
        if json_type(value) == kind:
            yield value, "example", "its own example"


def inputs_for(tool: Tool, base: dict[str, Any], examples: Examples) -> list[Input]:
    """The parameters take turns, so that the limit leaves none of them out."""
    required, lists = shape_of(tool).required, []
    for name, shape in parameters_of(tool):
        valid = _checked(
            shape, _valid(name, shape, base, examples, is_required=name in required), True
        )
        invalid = _checked(shape, _invalid(name, shape, base, is_required=name in required), False)
        if "form" in tool.annotations:
            # The browser refuses these itself.
            invalid = [
                each
                for each in invalid
                if each.told not in ("of a wrong type", "none of its choices")
            ]
        lists += [valid, invalid]
    turns = (each for turn in zip_longest(*lists) for each in turn if each)
    return list(islice(turns, MOST_CALLS))


def _checked(shape: Shape, inputs: Iterator[Input], valid: bool) -> list[Input]:
    found: dict[str, Input] = {}
    for each in inputs:
        is_unchecked = each.value is ABSENT or each.told == "not of its format"
        errors = [] if is_unchecked else refusals_of(shape, each.value)
        if any(isinstance(error.cause, PatternTooSlow) for error in errors):
            break
        if is_unchecked or bool(errors) != valid:
            found.setdefault(repr(each.value), each)
    return list(found.values())


def _valid(
    name: str, shape: Shape, base: dict[str, Any], examples: Examples, *, is_required: bool
) -> Iterator[Input]:
    kind, usual = kind_of(shape), examples.of(name, shape)
    if not is_required:
        yield Input(name, ABSENT, "promised", "optional")
    yield from (Input(name, *own) for own in own_values(shape) if own[0] is not None)
    if kind == "boolean":
        yield from (Input(name, value, "promised", "one of its choices") for value in (True, False))
    for bound in ("minimum", "maximum"):
        if (value := bound_of(shape, bound)) is not None:
            yield Input(name, value, "promised", f"its {bound}")
    sample = base.get(name, usual[0] if usual else None)
    if kind == "array":
        yield from (
            Input(name, [v], "promised", "one of its choices")
            for v in choices_of(shape.items)[:_MOST_CHOICES]
        )
        yield Input(name, [], "made_up", "an empty list")
    if choices_of(shape):
        return
    yield from (
        Input(name, value, "made_up", "a value that its schema takes") for value in usual[:3]
    )
    if kind in ("integer", "number") and not is_an_id(name):
        yield from (
            Input(name, value, "made_up", "a value that its schema takes") for value in (1, 1000)
        )
    if kind == "string" and not shape.values("format"):
        yield Input(name, _NO_SUCH, "made_up", "a value that its schema takes")
        if (most := bound_of(shape, "maxLength")) and isinstance(sample, str) and most <= _LONGEST:
            yield Input(name, sample.ljust(int(most), "x"), "made_up", "as long as it may be")
        if not shape.values("pattern") and not re.search(
            r"(?i)\bid\b|date|time|mail|url", " ".join(nouns(name))
        ):
            yield Input(name, "Zoë's (1+1", "made_up", "a text with accents and signs")


def _invalid(
    name: str, shape: Shape, base: dict[str, Any], *, is_required: bool
) -> Iterator[Input]:
    kind, sample = kind_of(shape), base.get(name)
    if is_required:
        yield Input(name, ABSENT, "invalid", "required")
    if choices_of(shape) or choices_of(shape.items):
        own = 7319 if kind in ("integer", "number") else _NO_SUCH
        yield Input(name, [own] if kind == "array" else own, "invalid", "none of its choices")
    for keys, way in ((("maximum", "exclusiveMaximum"), 1), (("minimum", "exclusiveMinimum"), -1)):
        for bound in (value for key in keys if (value := bound_of(shape, key)) is not None):
            # A number that the page is not likely to hold anyway.
            yield Input(name, math.floor(bound) + way * 37, "invalid", "out of its range")
    yield Input(name, _OF_A_WRONG_TYPE.get(kind, "several"), "invalid", "of a wrong type")
    if shape.values("pattern"):
        yield Input(name, _NO_SUCH, "invalid", "not of its pattern")
    elif {"date", "date-time", "time", "email", "uri"} & {*map(str, shape.values("format"))}:
        yield Input(name, _NO_SUCH, "invalid", "not of its format")
    if (most := bound_of(shape, "maxLength")) is not None and 0 <= most <= _LONGEST:
        yield Input(name, "z" * int(most + 37), "invalid", "too long")
    item = sample[0] if isinstance(sample, list) and sample else sample
    if not isinstance(item, dict):
        return
    for key in list(shape.required or shape.items.required)[:2]:
        less = {k: v for k, v in item.items() if k != key}
        yield Input(name, [less] if kind == "array" else less, "invalid", f"without its {key}")
