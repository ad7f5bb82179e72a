"""Places and values inside a JSON document, as messages show them."""

import json
import re
from collections.abc import Iterable

Steps = tuple[str | int, ...]

_LONGEST = 80
_PLAIN_KEY = re.compile(r"[\w$@-]{1,80}")


class Mistake(ValueError):
    """Something wrong in a document, and the keys and positions that lead to it."""

    def __init__(self, message: str, *steps: str | int) -> None:
        super().__init__(message)
        self.steps: Steps = steps


def place_of(steps: Iterable[str | int], start: str = "") -> str:
    """A place in a document as a message shows it, such as `tools[2].name`."""
    for step in steps:
        if isinstance(step, str) and _PLAIN_KEY.fullmatch(step):
            start += f".{step}" if start else step
        else:
            start += f"[{shown(step)}]"
    return start


def line_at(text: str, offset: int) -> str:
    """The line around an offset, with tabs and no-break spaces made visible."""
    start = max(text.rfind("\n", 0, offset) + 1, offset - _LONGEST // 2)
    return shown(text[start : start + _LONGEST].partition("\n")[0].strip(" \r"))


def shown(value: object) -> str:
    """A value as one short line of JSON that is safe to print."""
    text = ""
    # Encoding piece by piece never visits the rest of a huge or deep value.
    for piece in json.JSONEncoder(ensure_ascii=False).iterencode(value):
        text += piece
        if len(text) > _LONGEST:
            text = text[:_LONGEST] + "..."
            break
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
