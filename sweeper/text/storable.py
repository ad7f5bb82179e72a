"""Makes text from a page or a model fit for a journal, or for a request to a model."""

import json
import math
import re
from typing import Any

from sweeper.text.secrets import Secrecy, without_secrets

MOST_CHARACTERS = 16_000
"""The limit on one result, reply or set of arguments, as JSON."""
_DEEPEST = 40
SURROGATE = re.compile("[\ud800-\udfff]")


def storable(
    value: Any, limit: float = MOST_CHARACTERS, at_least: Secrecy = Secrecy.POSSIBLE
) -> Any:
    """`value` as strict JSON without secrets, or the start of its text if that is too long."""
    clean = _scrub(value, at_least, _DEEPEST)
    text = clean if isinstance(clean, str) else json.dumps(clean, ensure_ascii=False)
    return clean if len(text) <= limit else text[: int(limit) - 1] + "…"


def sendable(value: Any, limit: float = MOST_CHARACTERS) -> Any:
    """`value` made fit for a model. What only might be a secret, such as a cart's id, stays."""
    return storable(value, limit, Secrecy.CERTAIN)


def _scrub(value: Any, at_least: Secrecy, depth: int) -> Any:
    if isinstance(value, str):
        return SURROGATE.sub("\ufffd", without_secrets(value, at_least))
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth == 0:
        return "…"
    if isinstance(value, dict):
        return {_scrub(k, at_least, 0): _scrub(v, at_least, depth - 1) for k, v in value.items()}
    return [_scrub(item, at_least, depth - 1) for item in value]
