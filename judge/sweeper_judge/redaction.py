"""Making what a provider sent safe to save and show."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

LONE_SURROGATE = re.compile("[\ud800-\udfff]")

_MAX_MESSAGE_CHARACTERS = 700
# Placeholder keys and header values such as "x" or "none" also occur in honest text.
_SHORTEST_IN_ERRORS = 4
_SHORTEST_IN_REPLIES = 12


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms: set[str] = set()
        for secret in secrets:
            # A server may echo only the token of "Bearer TOKEN", and may echo it escaped.
            for part in (secret, secret.partition(" ")[2].strip()):
                forms |= {part, json.dumps(part)[1:-1], repr(part)[1:-1]}
        self._secrets = sorted(forms, key=len, reverse=True)

    def value(self, value: Any) -> Any:
        """A copy that can be saved as JSON: no secret, no lone surrogate, no NaN."""
        if isinstance(value, str):
            return LONE_SURROGATE.sub("\ufffd", self._without(value, _SHORTEST_IN_REPLIES))
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.value(name): self.value(item) for name, item in value.items()}
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    def message(self, message: str) -> str:
        # Redaction comes first: shortening could leave half a secret behind.
        message = self._without(message, _SHORTEST_IN_ERRORS)[:_MAX_MESSAGE_CHARACTERS]
        return " ".join("".join(c if c.isprintable() else " " for c in message).split())

    def _without(self, text: str, shortest: int) -> str:
        for secret in self._secrets:
            if len(secret) >= shortest:
                text = text.replace(secret, "[key]")
        return text
