"""Reads a JSON or YAML file into values that can be stored as JSON again."""

import json
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError
from sweeper.files.places import Mistake, Steps, line_at, place_of, shown
from sweeper.files.text import read_text
from sweeper.files.yaml_text import MAX_DEPTH, TOO_DEEP, YamlTally, parse_yaml
from sweeper.text.storable import SURROGATE


def read_document(path: Path) -> Any:
    """The content of a `.json` file, or of any other file as YAML 1.2."""
    return parse_document(path, read_text(path), YamlTally())


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise SweeperError(f"{path} is not TOML: {error}.") from error


def parse_document(path: Path, text: str, tally: YamlTally) -> Any:
    if not text.strip():
        raise error_in(path, (), "the file is empty. Check the path, or restore it.")
    try:
        if path.suffix.lower() == ".json":
            return parse_json(text)
        _check(document := parse_yaml(text, tally), ())
    except Mistake as mistake:
        raise error_in(path, mistake.steps, str(mistake)) from None
    except (ValueError, OverflowError) as error:
        raise error_in(path, (), f"a number or an escape is out of range: {error}.") from None
    return document


def by_key(value: Any) -> dict[str, Any]:
    """A mapping with its keys trimmed and in lower case. Anything else has no keys."""
    items = value.items() if isinstance(value, dict) else ()
    return {str(key).strip().lower(): item for key, item in items}


def error_in(path: Path, steps: Steps, message: str) -> SweeperError:
    return SweeperError(": ".join(filter(None, [str(path), place_of(steps), message])))


@dataclass
class _RepeatedKey:
    """Stands in for an object, because the JSON parser cannot say where that object is."""

    key: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | _RepeatedKey:
    if len(value := dict(pairs)) == len(pairs):
        return value
    return _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])


def parse_json(text: str) -> Any:
    try:
        _check(document := json.loads(text, object_pairs_hook=_object), ())
    except json.JSONDecodeError as error:
        raise Mistake(
            f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}, "
            f"in {line_at(text, error.pos)}. "
            "JSON needs straight double quotes, and has no comments or trailing commas."
        ) from None
    except RecursionError:
        raise Mistake(TOO_DEEP) from None
    return document


def _check(value: Any, steps: Steps) -> None:
    if isinstance(value, str):
        if SURROGATE.search(value):
            raise Mistake("has half a character (a lone surrogate). Retype the text.", *steps)
    elif isinstance(value, dict | list):
        if len(steps) >= MAX_DEPTH:
            raise Mistake(TOO_DEEP, *steps[:6])
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(step, str):
                _check(step, (*steps, step))
            _check(item, (*steps, step))
    elif isinstance(value, _RepeatedKey):
        raise Mistake(f"the key {shown(value.key)} appears twice. Keep one.", *steps)
    elif value is not None and not abs(value) <= sys.float_info.max:
        raise Mistake("NaN, infinity and numbers over 1e308 are not JSON. Quote it.", *steps)
