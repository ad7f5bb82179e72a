"""Takes a judge's key and headers out of its errors."""

import json
from collections.abc import Mapping

_MAX_MESSAGE_CHARACTERS = 700
# Placeholder keys and header values such as "x" or "none" also occur in honest text.
_SHORTEST = 4


class Redactor:
    def __init__(self, headers: Mapping[str, str]) -> None:
        self._secrets = {form for value in headers.values() for form in _forms(value)}

    def add_key(self, key: str) -> None:
        self._secrets |= _forms(key)

    def message(self, message: str) -> str:
        # Redaction comes first: shortening could leave half a secret behind.
        for secret in sorted(self._secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST:
                message = message.replace(secret, "[key]")
        message = message[:_MAX_MESSAGE_CHARACTERS]
        return " ".join("".join(c if c.isprintable() else " " for c in message).split())


def _forms(secret: str) -> set[str]:
    """A server may echo only the token of "Bearer TOKEN", and may echo it escaped."""
    parts = (secret, secret.partition(" ")[2].strip())
    forms = {form for part in parts for form in (part, json.dumps(part)[1:-1], repr(part)[1:-1])}
    return forms | {form.replace("/", "\\/") for form in forms}
