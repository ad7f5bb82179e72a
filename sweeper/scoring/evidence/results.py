"""Unwraps what a tool returned, and matches it against what a suite expects."""

import json
from contextlib import suppress
from typing import Any

from sweeper.suite.matching import mismatches
from sweeper.suite.operators import has_operators, json_type

# Chromium's words for a tool that returned nothing, and for one that returned "".
_NOTHING = ("", "undefined", "Operation succeeded")
_PART_TYPES = ("text", "image", "audio", "resource", "resource_link", "json")
_ENVELOPE_KEYS = ("content", "structuredContent", "isError", "_meta")


def is_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in _NOTHING)


def unwrapped(result: Any) -> list[Any]:
    """What the result says: each thing in an MCP envelope, or else itself, with JSON text read."""
    result = parsed(result)
    if _are_parts(result) and result:
        return list(map(_content_of, result))
    if not isinstance(result, dict):
        return [result]
    parts = result.get("content")
    # An article or a page of rows may have a `content` too.
    wrapped = _are_parts(parts) and (parts or result.keys() <= {*_ENVELOPE_KEYS})
    if not (wrapped or "structuredContent" in result):
        return [result]
    own = {key: value for key, value in result.items() if key not in _ENVELOPE_KEYS}
    inner = map(_content_of, result["content"]) if wrapped else [parts]
    return [*inner, result.get("structuredContent"), own]


def is_empty(result: Any) -> bool:
    return all(value == {} or is_nothing(value) for value in unwrapped(result))


def result_mismatches(expected: Any, result: Any) -> list[str]:
    """None if the result, or anything that it wraps, is what is expected."""
    inner = [value for value in unwrapped(result) if not (value == {} or is_nothing(value))]
    found = [_mismatches(expected, value) for value in inner]
    return min([*found, mismatches(expected, result, "result")], key=len)


def _mismatches(expected: Any, value: Any) -> list[str]:
    """Chromium parses a result that is JSON text, so text that is expected may arrive parsed."""
    if isinstance(expected, str) and not isinstance(value, str) and parsed(expected) == value:
        return mismatches(parsed(expected), value, "result")
    found = mismatches(expected, value, "result", lists_as_text=True)
    if found and has_operators(expected) and not isinstance(value, str):
        texts = [json.dumps(value, ensure_ascii=False, separators=s) for s in ((",", ":"), None)]
        if json_type(value) == "number":
            texts.append(f"{value:.2f}")
        if any(not mismatches(expected | {"$type": "string"}, text, "result") for text in texts):
            return found if "$type" in expected else []
    return found


def _are_parts(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(part, dict)
        and (part.get("type") in _PART_TYPES or part.keys() == {"text"})
        and (part.get("type") != "text" or part.keys() <= {"type", "text", "annotations", "_meta"})
        for part in value
    )


def _content_of(part: dict[str, Any]) -> Any:
    if part.get("type", "text") == "text":
        return parsed(part.get("text"))
    return part.get("json", part)


def parsed(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_constant=str)
    return value
