"""Gives the `args.NAME` cells of a sheet, which are text, the types of the tool's schema."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from sweeper.files.documents import parse_json
from sweeper.files.places import Mistake, shown
from sweeper.suite.manifest import Manifest
from sweeper.suite.matching import mismatches
from sweeper.suite.operators import checked_expectation, has_operators, json_type
from sweeper.suite.schema_check import SCHEMA_TYPES, schema_parts
from sweeper.suite.types import ExpectedCall, Utterance

Schema = dict[str, Any]

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NUMBER = re.compile(r"[-+]?(\d{1,100}([.,]\d*)?|\.\d+)(e[-+]?\d\d?)?", re.IGNORECASE | re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_ADVICE = {
    "array": 'a list. Write it like ["a", "b"] or [1, 2]',
    "object": 'an object. Write it like {"a": 1}',
    "number": "a number. Write it like 1234.5",
    "integer": "a whole number. Write it like 1234",
    "boolean": "a boolean. Write TRUE or FALSE",
    "string": "a date. Format the column as text, and write it like 2026-03-01",
    "null": "null",
}


def with_typed_cells(
    call: ExpectedCall, schema: Any, given: dict[str, Any] | None = None
) -> ExpectedCall:
    """`call` with its cells as arguments. Of several readings, one that `given` meets is taken."""
    if not call.cells:
        return call
    arguments = {}
    for heading, cell in call.cells.items():
        name, parts = _property(schema, heading)
        readings: list[Any] = [cell]
        with suppress(Mistake):
            readings = _readings(cell, parts, schema)
        met = (
            r for r in readings if given and name in given and not mismatches(r, given[name], "")
        )
        arguments[name] = next(met, readings[0])
    return call.model_copy(update={"arguments": arguments, "cells": {}})


def unreadable_cells(utterance: Utterance, manifest: Manifest) -> Iterator[str]:
    """A sentence for each cell that is ambiguous, or not of its argument's type."""
    for call in utterance.expected.calls():
        if call.cells and (tool := manifest.find(call.tool, call.frame)):
            for heading, cell in call.cells.items():
                try:
                    _readings(cell, _property(tool.input_schema, heading)[1], tool.input_schema)
                except Mistake as mistake:
                    yield f"{utterance.place}, column args.{heading}: {mistake}"


def json_in(cell: str) -> Any:
    """The list, object or operators that a cell spells in JSON, if any. Raises Mistake."""
    if not cell.startswith(("[", "{")):
        return None
    try:
        value = parse_json(cell)
    except (ValueError, OverflowError):
        if re.match(r"\{\W*\$", cell):
            raise Mistake('operators are written in JSON, like {"$contains": "hat"}.') from None
        return None
    return checked_expectation(value)


def _parts(root: Any, schemas: Iterable[Any]) -> list[Schema]:
    found: list[Schema] = []
    for schema in schemas:
        # What cannot be resolved says nothing about the type.
        with suppress(Exception):
            found.extend(schema_parts(root, schema))
    return found


def _property(root: Any, heading: str) -> tuple[str, list[Schema]]:
    """The argument that a heading names, in whatever letter case, and what describes it."""
    tables = [
        p["properties"] for p in _parts(root, [root]) if isinstance(p.get("properties"), dict)
    ]
    name = _spelt(heading, {name for table in tables for name in table})
    return name, _parts(root, (table[name] for table in tables if name in table))


def _spelt(word: str, known: Iterable[Any]) -> str:
    alike = {each for each in known if isinstance(each, str) and each.casefold() == word.casefold()}
    return alike.pop() if len(alike) == 1 else word


def _listed(parts: list[Schema], keyword: str) -> list[Any]:
    values = (part[keyword] for part in parts if keyword in part)
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _choices(parts: list[Schema]) -> list[Any]:
    return _listed(parts, "enum") + _listed(parts, "const")


def _types(parts: list[Schema]) -> list[str]:
    named = _listed(parts, "type") or [json_type(choice) for choice in _choices(parts)]
    return [name for name in SCHEMA_TYPES if name in named] or list(SCHEMA_TYPES)


def _readings(cell: str, parts: list[Schema], root: Any) -> list[Any]:
    """Each value of the schema's types that the cell may stand for. Raises Mistake for none."""
    written, types = json_in(cell), _types(parts)
    if has_operators(written):
        return [written]
    found = [written] if written is not None and json_type(written) in types else []
    if "null" in types and cell.lower() == "null":
        found.append(None)
    not_iso = "date" in _listed(parts, "format") and not re.fullmatch(r"\d{4}-\d\d-\d\d", cell)
    if is_text := "string" in types and not not_iso:
        found.append(_spelt(cell, _choices(parts)))
    # Where text will do, 007 and 1,5 are text.
    if {"number", "integer"} & set(types) and not (is_text and re.match(r"0\d|.*,", cell)):
        found += _numbers(cell, whole="number" not in types)
    if "boolean" in types and cell.lower() in _BOOLEANS:
        found.append(_BOOLEANS[cell.lower()])
    if "array" in types and not found and not cell.startswith("["):
        found.append(_items(cell, _parts(root, _listed(parts, "items")), root))
    if not found:
        wanted = next(advice for name, advice in _ADVICE.items() if name in types)
        raise Mistake(f"{shown(cell)} cannot be used, since the tool's schema asks for {wanted}.")
    choices = _choices(parts)
    return sorted(found, key=lambda value: bool(choices) and value not in choices)


def _numbers(cell: str, *, whole: bool) -> list[float]:
    if (mark := _MAYBE_THOUSANDS.fullmatch(cell)) and (whole or mark[1] == ","):
        raise Mistake(
            f"{shown(cell)} may have a decimal mark or a thousands separator. "
            f"Write {cell.replace(mark[1], '')} or {float(cell.replace(',', '.')):g}."
        )
    if not _NUMBER.fullmatch(cell):
        return []
    if cell.lstrip("+-").isdigit():
        return [int(cell)]
    number = float(cell.replace(",", "."))
    return [int(number)] if number.is_integer() else [] if whole else [number]


def _items(cell: str, parts: list[Schema], root: Any) -> list[Any]:
    """Without JSON, a cell is split only where a separator cannot be part of an item."""
    choices = _choices(parts)
    pieces = [cell] if cell in choices else [p.strip() for p in re.split(r"[,;\n]", cell)]
    free_text = "string" in _types(parts) and not choices
    if len(pieces) > 1 and (free_text or re.search(r"\d,\d", cell)):
        raise Mistake(f"{shown(cell)} may be one item or several, for {_ADVICE['array']}.")
    if "array" in _listed(parts, "type"):
        raise Mistake(f"{shown(cell)} cannot be used for a list of lists. Write it as JSON.")
    return [_readings(piece, parts, root)[0] for piece in pieces if piece]
