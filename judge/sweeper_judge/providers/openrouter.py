"""What OpenRouter adds to an error. Other gateways pass it on, so it is read at any address."""

import json
import re
from collections.abc import Mapping
from typing import Any

from sweeper_judge.providers.shapes import as_object, as_text

_BLOCKED = re.compile(r"\bflagged\b|requires moderation|^request blocked", re.IGNORECASE)


def upstream_cause(error: Mapping[str, Any]) -> str:
    """The words of the provider behind it, for which its own message is only a wrapper."""
    raw = as_object(error.get("metadata")).get("raw")
    return as_text(raw) or (json.dumps(raw, ensure_ascii=False) if raw else "")


def is_moderated(error: Mapping[str, Any]) -> bool:
    """Whether a 403 is about this input alone, and not about the key or a budget."""
    metadata = as_object(error.get("metadata"))
    if "limit_source" in metadata:
        return False
    marked = metadata.keys() & {"flagged_input", "reasons", "patterns"}
    return bool(marked or _BLOCKED.search(as_text(error.get("message"))))


def is_budget_busy(status: int, headers: Mapping[str, str], body: Any) -> bool:
    """A 402 that passes by itself: requests in flight have reserved the account's credit."""
    metadata = as_object(as_object(as_object(body).get("error")).get("metadata"))
    in_flight = metadata.get("limit_source") == "openrouter_in_flight_budget"
    return in_flight or (status == 402 and "retry-after" in headers)
