"""Keeps what several plays of one call agree on, and of the rest only the type."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from sweeper.recording.gist import MOST_WORDS, VARIES, is_sentence, marked_in, only_marking
from sweeper.recording.model import Facts, Value
from sweeper.suite.operators import json_type
from sweeper.suite.types import RECORDED_PARTS

SOMETIMES = "<sometimes>"
"""The value of a path that only some plays had."""
MORE = "<more>"
"""The value of `PART.…`, which says that this part was cut."""
VARIED = "$varies"
"""In a recorded schema: the keys whose values were not the same each time."""
_MOST_OF_A_PART = 80


def agreed(plays: Sequence[Facts]) -> Facts:
    paths = sorted({path for play in plays for path in play}, key=in_order)
    found: Facts = {}
    for part in RECORDED_PARTS:
        own = [path for path in paths if part_of(path) == part]
        for path in own[:_MOST_OF_A_PART]:
            values = [play[path] for play in plays if path in play]
            found[path] = _agreed(path, values) if len(values) == len(plays) else SOMETIMES
        if len(own) > _MOST_OF_A_PART:
            found[f"{part}.{VARIES}"] = MORE
    return found


def part_of(path: str) -> str:
    return re.split(r"[.\[]", path)[0]


def in_order(path: str) -> tuple[int, int, list[Any]]:
    """Shallow paths first, so that a cut keeps each list's length."""
    pieces = [int(p) if at % 2 else p for at, p in enumerate(re.split(r"(\d{1,9})", path))]
    return RECORDED_PARTS.index(part_of(path)), path.count("["), pieces


def is_a_set_of_words(path: str) -> bool:
    return path.endswith((".came", ".went")) or path == "kept.from"


def _agreed(path: str, values: list[Any]) -> Value:
    first = values[0]
    if all(isinstance(value, list) for value in values):
        if is_a_set_of_words(path):
            common = [word for word in first if all(word in value for value in values)]
            kept = sorted(sorted(common, key=lambda word: word[0].isdigit())[:MOST_WORDS])
            return kept if all(len(value) == len(kept) for value in values) else [*kept, VARIES]
        is_moving = path.startswith("shown.looks") and any(value != first for value in values)
        if is_moving or len({len(value) for value in values}) > 1:
            return "<any>"
        return [_common_text(texts) or VARIES for texts in zip(*values, strict=True)][:MOST_WORDS]
    if all(map(is_sentence, values)):
        words = [word for word in marked_in(first) if all(word in marked_in(v) for v in values)]
        texts = sorted(only_marking(value, words[:MOST_WORDS]) for value in values)
        return max(texts, key=texts.count)
    if all(value == first and type(value) is type(first) for value in values):
        return first  # type: ignore[no-any-return]
    if all(isinstance(value, str) for value in values):
        return _common_text(values) or "<string>"
    return type_of(values)


def type_of(values: Iterable[Value]) -> str:
    kinds = {json_type(value) for value in values}
    return (
        f"<{kinds.pop()}>"
        if len(kinds) == 1 and kinds <= {"string", "number", "boolean"}
        else "<any>"
    )


def _common_text(texts: Sequence[str]) -> str | None:
    """Such as `/orders/…/items`, if the texts differ only in some of their words."""
    pieces = [re.split(r"([^\W_]+)", text) for text in texts]
    if len({len(each) for each in pieces}) > 1:
        return None
    common = "".join(own[0] if len(set(own)) == 1 else VARIES for own in zip(*pieces, strict=True))
    return (
        common
        if len(set(texts)) == 1 or (re.search(r"\w", common) and "<digest" not in common)
        else None
    )


def agreed_json(values: Sequence[Any]) -> Any:
    """Of a schema: less each key whose value differs."""
    first = values[0]
    if not all(isinstance(value, dict) for value in values):
        return first
    own = {key: [value.get(key) for value in values] for key in first}
    kept = {
        key: agreed_json(found)
        for key, found in own.items()
        if all(isinstance(each, dict) for each in found) or all(each == found[0] for each in found)
    }
    return kept | ({VARIED: varied} if (varied := sorted(own.keys() - kept.keys())) else {})


def without_ignored(facts: Facts, ignored: Iterable[str]) -> Facts:
    """A whole part is left out, and anything within one is kept by its type."""
    names = [_without_indexes(name) for name in ignored]
    found: Facts = {}
    for path, value in facts.items():
        plain = _without_indexes(path)
        if not (hits := [n for n in names if plain == n or plain.startswith((f"{n}.", f"{n}["))]):
            found[path] = value
        elif not set(hits) & set(RECORDED_PARTS) and plain in hits and "[*]" not in path:
            found[path] = value if re.fullmatch("<[a-z]+>", str(value)) else type_of([value])
    return found


def _without_indexes(path: str) -> str:
    return re.sub(r"\[([\d*]*|\w+=[^]]*)\]", "", path)
