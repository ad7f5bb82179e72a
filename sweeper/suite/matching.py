"""Whether a value meets what a suite expects of it."""

from collections.abc import Iterator
from typing import Any

from sweeper.files.places import place_of, shown
from sweeper.suite.operators import BOUNDS, has_operators, is_optional, json_type
from sweeper.suite.patterns import PatternTooSlow, suite_pattern
from sweeper.text.escaping import as_text

_WANTS = {
    "$pattern": "text matching",
    "$contains": "text containing",
    "$gt": "a number over",
    "$gte": "a number of at least",
    "$lt": "a number under",
    "$lte": "a number of at most",
    "$type": "the type",
    "$oneOf": "one of",
}


def mismatches(expected: Any, actual: Any, place: str, *, lists_as_text: bool = False) -> list[str]:
    """Every way in which `actual`, which the sentences call `place`, misses `expected`.

    With `lists_as_text`, `$contains` also looks at the items of a list.
    """
    return list(_mismatches(expected, actual, place, lists_as_text))


def missing(place: str, key: str) -> str:
    return f"{place_of([key], place)} is missing"


def differs(place: str, actual: Any, wanted: str) -> str:
    return f"{place} is {shown(actual)}; expected {wanted}"


def _mismatches(expected: Any, actual: Any, place: str, lists_as_text: bool) -> Iterator[str]:
    if is_optional(expected):
        yield from _mismatches(expected["$optional"], actual, place, lists_as_text)
    elif has_operators(expected):
        for name, operand in expected.items():
            in_list = lists_as_text and name == "$contains" and isinstance(actual, list)
            try:
                if not _meets(name, operand, as_text(actual) if in_list else actual):
                    yield differs(place, actual, f"{_WANTS[name]} {shown(operand)}")
            except PatternTooSlow as slow:
                yield f"{place} is {shown(actual)}, {slow}"
    elif json_type(expected) != json_type(actual):
        yield differs(place, actual, shown(expected))
    elif isinstance(expected, dict):
        for key, item in expected.items():
            if key in actual:
                yield from _mismatches(item, actual[key], place_of([key], place), lists_as_text)
            elif not _may_be_absent(item):
                yield missing(place, key)
    elif isinstance(expected, list):
        if len(actual) != len(expected):
            yield differs(place, actual, f"a list of {len(expected)}, not of {len(actual)}")
        for at, (item, given) in enumerate(zip(expected, actual, strict=False)):
            yield from _mismatches(item, given, place_of([at], place), lists_as_text)
    elif expected.strip() != actual.strip() if isinstance(expected, str) else expected != actual:
        yield differs(place, actual, shown(expected))


def _may_be_absent(expected: Any) -> bool:
    choices = expected.get("$oneOf", ()) if isinstance(expected, dict) else ()
    return is_optional(expected) or any(map(_may_be_absent, choices))


def _meets(name: str, operand: Any, actual: Any) -> bool:
    match name:
        case "$any":
            return True
        case "$oneOf":
            return any(not mismatches(choice, actual, "") for choice in operand)
        case "$type":
            return bool(json_type(actual) == operand)
        case "$contains":
            return isinstance(actual, str) and operand in actual
        case "$pattern":
            return isinstance(actual, str) and suite_pattern(operand).found_in(actual.strip())
        case _:
            return json_type(actual) == "number" and BOUNDS[name](actual, operand)
