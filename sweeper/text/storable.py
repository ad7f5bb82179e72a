"""Makes text from a page or a model fit for a journal."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

MOST_CHARACTERS = 16_000
"""Of one result, reply or set of arguments, as JSON."""
_DEEPEST = 40
SURROGATE = re.compile("[\ud800-\udfff]")


def storable(value: Any, limit: float = MOST_CHARACTERS, secrets: Sequence[str] = ()) -> Any:
    """`value` as strict JSON without `secrets`, or the start of its text if that is too long."""
    clean = _scrub(value, secrets, _DEEPEST)
    text = clean if isinstance(clean, str) else json.dumps(clean, ensure_ascii=False)
    return clean if len(text) <= limit else text[: int(limit) - 1] + "…"


def _scrub(value: Any, secrets: Sequence[str], depth: int) -> Any:
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, "[hidden]")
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
