"""The `$operators` of an expectation, and what each may be given."""

import operator
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

from sweeper.errors import did_you_mean
from sweeper.files.places import Mistake, Steps, shown
from sweeper.suite.patterns import suite_pattern

BOUNDS: dict[str, Callable[[float, float], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$pattern", "$contains", *BOUNDS, "$type", "$any", "$optional", "$oneOf")
_SPELLINGS = {name.lower(): name for name in _OPERATORS}
_TYPES: dict[str, type | tuple[type, ...]] = {
    "boolean": bool,  # before number, because a bool is also an int
    "number": (int, float),
    "string": str,
    "array": list,
    "object": dict,
    "null": type(None),
}


def json_type(value: object) -> str:
    return next(name for name, types in _TYPES.items() if isinstance(value, types))


def has_operators(expected: object) -> bool:
    return isinstance(expected, dict) and any(key.lstrip().startswith("$") for key in expected)


def is_optional(expected: object) -> bool:
    return isinstance(expected, dict) and "$optional" in expected


def checked_expectation(expected: Any, steps: Steps = ()) -> Any:
    """The expectation with its operators in their usual spelling. Raises Mistake."""
    if isinstance(expected, list):
        return [checked_expectation(item, (*steps, at)) for at, item in enumerate(expected)]
    if not isinstance(expected, dict):
        return expected
    if not has_operators(expected):
        return {key: checked_expectation(item, (*steps, key)) for key, item in expected.items()}
    checked: dict[str, Any] = {}
    for key, operand in expected.items():
        name = _SPELLINGS.get(key.strip().lower(), key.strip().lower())
        if not name.startswith("$"):
            raise Mistake(
                f"the plain key {shown(key)} is mixed with $operators. Use one or the other.",
                *steps,
            )
        if name not in _OPERATORS:
            raise Mistake(
                f"unknown operator {shown(key)}. {did_you_mean(name, _OPERATORS)}", *steps
            )
        if name in checked:
            raise Mistake(f"the operator {name} appears twice. Keep one.", *steps)
        checked[name] = _operand(name, operand, (*steps, key))
    if is_optional(checked) and len(checked) > 1:
        raise Mistake("$optional stands alone. Move the other operators inside it.", *steps)
    check_satisfiable(checked, steps)
    return checked


def check_satisfiable(operators: Mapping[str, Any], steps: Steps = ()) -> None:
    """Raises Mistake for operators that no value can meet together."""
    types = {"number" for name in operators if name in BOUNDS}
    types |= {"string" for name in operators if name in ("$pattern", "$contains")}
    types |= {operators["$type"]} if "$type" in operators else set()
    crossed = any(
        not (
            BOUNDS[low](operators[high], operators[low])
            and BOUNDS[high](operators[low], operators[high])
        )
        for low, high in product(("$gt", "$gte"), ("$lt", "$lte"))
        if low in operators and high in operators
    )
    if crossed or len(types) > 1:
        raise Mistake(f"no value can meet all of {shown(operators)}. Change one.", *steps)


def _operand(name: str, operand: Any, steps: Steps) -> Any:
    if name == "$oneOf" and not (isinstance(operand, list) and operand):
        raise Mistake(f"must be a list of the values that will do, not {shown(operand)}.", *steps)
    if name in ("$optional", "$oneOf"):
        return checked_expectation(operand, steps)
    if name == "$type":
        # Unquoted in YAML, the name of the null type is read as null itself.
        wanted = "null" if operand is None else str(operand).strip().lower()
        if wanted not in _TYPES:
            raise Mistake(f"unknown type {shown(operand)}. {did_you_mean(wanted, _TYPES)}", *steps)
        return wanted
    if name == "$any":
        if operand is not True:
            raise Mistake("must be true. To rule an argument out, use forbiddenArgKeys.", *steps)
    elif name in BOUNDS:
        if json_type(operand) != "number":
            raise Mistake(f"must be a number, not {shown(operand)}.", *steps)
    elif not isinstance(operand, str):
        raise Mistake(f"must be text, not {shown(operand)}. Put it in quotes.", *steps)
    elif name == "$pattern":
        try:
            suite_pattern(operand)
        except ValueError as error:
            message = f"{shown(operand)} is not a valid JavaScript pattern: {error}."
            raise Mistake(message, *steps) from None
    return operand
