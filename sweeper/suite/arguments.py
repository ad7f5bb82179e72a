"""What makes a call `bad_args`: the tool's schema, undeclared keys, the suite's expectations."""

from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError

from sweeper.files.places import place_of, shown
from sweeper.suite.cells import with_typed_cells
from sweeper.suite.matching import differs, mismatches, missing
from sweeper.suite.patterns import schema_pattern
from sweeper.suite.schema_check import schema_errors, schema_parts
from sweeper.suite.types import ExpectedCall

_PLACE = "arguments"


def violations(
    expected: ExpectedCall | None, schema: dict[str, Any] | None, arguments: dict[str, Any]
) -> list[str]:
    """Every violation once, as a sentence. Good arguments have none."""
    found = [sentence(error) for error in schema_errors(schema or {}, arguments)]
    found += [_undeclared(place_of([key], _PLACE)) for key in extra_keys(schema or {}, arguments)]
    if expected:
        found += _missed_expectations(with_typed_cells(expected, schema, arguments), arguments)
    return list(dict.fromkeys(found))


def _missed_expectations(expected: ExpectedCall, arguments: dict[str, Any]) -> Iterator[str]:
    yield from mismatches(expected.arguments, arguments, _PLACE)
    for key in (*expected.required_keys, *expected.constraints):
        if key not in arguments:
            yield missing(_PLACE, key)
        elif key in expected.constraints:
            yield from mismatches(
                expected.constraints[key], arguments[key], place_of([key], _PLACE)
            )
    for key in expected.forbidden_keys:
        if key in arguments:
            yield f"{place_of([key], _PLACE)} is given, and the suite forbids it"


def _undeclared(place: str) -> str:
    return f"{place} is not declared in the tool's schema"


def sentence(error: ValidationError) -> str:
    place = place_of(error.absolute_path, _PLACE)
    rule = shown(error.validator_value)
    match error.validator:
        case "required":
            return f"{place} is missing"
        case "additionalProperties":
            return _undeclared(place)
        case "type":
            return differs(place, error.instance, f"the type {rule}")
        case "enum":
            return differs(place, error.instance, f"one of {rule}")
        case "pattern" if error.cause:
            return f"{place} is {shown(error.instance)}, {error.cause}"
        case None:
            return f"{place}: the schema does not allow {shown(error.instance)}"
        case keyword:
            return (
                f"{place} is {shown(error.instance)}, which breaks the schema's {keyword}: {rule}"
            )


def extra_keys(schema: dict[str, Any], arguments: dict[str, Any]) -> list[str]:
    keys = list(arguments)
    try:
        for part in schema_parts(schema, schema):
            keys = [key for key in keys if not _declares(part, key)]
            if not keys:
                break
    except Exception:  # the part that cannot be read or resolved may well declare them
        return []
    return keys


def _declares(part: dict[str, Any], key: str) -> bool:
    return (
        part.get("additionalProperties", False) is not False
        or part.get("unevaluatedProperties", False) is not False
        or key in (part.get("properties") or {})
        or (isinstance(part.get("required"), list) and key in part["required"])
        or any(schema_pattern(p).found_in(key) for p in part.get("patternProperties") or {})
    )
