"""Makes text from a page or a model fit for a journal."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

MOST_CHARACTERS = 16_000
"""Of one result, reply or set of arguments, as JSON."""
_DEEPEST = 40
SHORTEST_SECRET = 8
"""A shorter value, such as a theme's name, would be hidden in unrelated words."""
_CUT = re.compile(r"…|\.\.\.")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
SURROGATE = re.compile("[\ud800-\udfff]")


def storable(value: Any, limit: float = MOST_CHARACTERS, secrets: Sequence[str] = ()) -> Any:
    """`value` as strict JSON without `secrets`, or the start of its text if that is too long."""
    clean = _scrub(value, secrets, _DEEPEST)
    text = clean if isinstance(clean, str) else json.dumps(clean, ensure_ascii=False)
    return clean if len(text) <= limit else text[: int(limit) - 1] + "…"


def secrets_in(environ: Mapping[str, str]) -> list[str]:
    """What a program of the user's might print."""
    named = (value for name, value in environ.items() if _SECRET_NAME.search(name))
    return [value for value in named if len(value) >= SHORTEST_SECRET]


def _without(text: str, secret: str) -> str:
    """A reason quotes a value shortened, which may have cut a secret in two."""
    text = text.replace(secret, "[hidden]")
    start = text.find(secret[:SHORTEST_SECRET])
    while start >= 0:
        cut = _CUT.search(text, start, start + len(secret) + 3)
        if cut and secret.startswith(text[start : cut.start()]):
            text = f"{text[:start]}[hidden]{text[cut.start() :]}"
        start = text.find(secret[:SHORTEST_SECRET], start + 1)
    return text


def _scrub(value: Any, secrets: Sequence[str], depth: int) -> Any:
    if isinstance(value, str):
        for secret in secrets:
            value = _without(value, secret)
        return SURROGATE.sub("\ufffd", value)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth == 0:
        return "…"
    if isinstance(value, dict):
        return {_scrub(k, secrets, 0): _scrub(v, secrets, depth - 1) for k, v in value.items()}
    return [_scrub(item, secrets, depth - 1) for item in value]
