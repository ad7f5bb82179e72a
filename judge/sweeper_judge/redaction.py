"""A judge's secrets. Errors lose them here; a reply keeps them until it is stored or shown."""

import json
from collections.abc import Iterable, Mapping

from sweeper_judge.extras import is_credential
from sweeper_judge.protocol import Secrets

_MAX_MESSAGE_CHARACTERS = 700
# Placeholder keys and header values such as "x" or "none" also occur in honest text.
_SHORTEST_IN_ERRORS = 4
_SHORTEST_IN_REPLIES = 12


class Redactor:
    def __init__(self, headers: Mapping[str, str]) -> None:
        self._keys: set[str] = set()
        self._others: set[str] = set()
        for name, value in headers.items():
            (self._keys if is_credential(name) else self._others).update(_forms(value))

    def add_key(self, key: str) -> None:
        self._keys.update(_forms(key))

    @property
    def secrets(self) -> Secrets:
        return Secrets(
            keys=_longest_first(self._keys, _SHORTEST_IN_REPLIES),
            all=_longest_first(self._keys | self._others, _SHORTEST_IN_REPLIES),
        )

    def message(self, message: str) -> str:
        # Redaction comes first: shortening could leave half a secret behind.
        for secret in _longest_first(self._keys | self._others, _SHORTEST_IN_ERRORS):
            message = message.replace(secret, "[key]")
        message = message[:_MAX_MESSAGE_CHARACTERS]
        return " ".join("".join(c if c.isprintable() else " " for c in message).split())


def _forms(secret: str) -> set[str]:
    """A server may echo only the token of "Bearer TOKEN", and may echo it escaped."""
    parts = (secret, secret.partition(" ")[2].strip())
    forms = {form for part in parts for form in (part, json.dumps(part)[1:-1], repr(part)[1:-1])}
    return forms | {form.replace("/", "\\/") for form in forms}


def _longest_first(secrets: Iterable[str], shortest: int) -> tuple[str, ...]:
    return tuple(sorted((s for s in secrets if len(s) >= shortest), key=len, reverse=True))
