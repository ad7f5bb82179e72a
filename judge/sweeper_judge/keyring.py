"""The key of a connection: renewed when the provider refuses it, and kept out of its errors."""

import json
from collections.abc import Awaitable, Callable, Mapping

import anyio

_MAX_MESSAGE_CHARACTERS = 700
# Placeholder keys and header values such as "x" or "none" also occur in honest text.
_SHORTEST = 4

KeySource = Callable[[str | None], Awaitable[str]]
"""Gives the current key, or a later one than that which was refused. Raises JudgeError."""


class Keyring:
    def __init__(
        self, key: str | None, source: KeySource | None, headers: Mapping[str, str]
    ) -> None:
        self._key = key
        self._source = source
        self._accepted: set[str | None] = set()
        self._lock = anyio.Lock()
        self._secrets = {
            form for secret in (key or "", *headers.values()) for form in _forms(secret)
        }

    async def current(self) -> str | None:
        """The key to send, once any renewal that is under way has ended."""
        return await self.after(None) if self._source else self._key

    async def after(self, refused: str | None) -> str | None:
        """The key that follows `refused`. Requests that are refused together share one renewal."""
        async with self._lock:
            if self._source and self._key == refused:
                self._key = await self._source(refused)
                self._secrets |= _forms(self._key)
            return self._key

    def note_accepted(self, key: str | None) -> None:
        self._accepted.add(key)

    def may_have_expired(self, refused: list[str | None]) -> bool:
        """Fresh keys that are refused one after another are wrong, and more will not help."""
        never_accepted = sum(key not in self._accepted for key in refused)
        return self._source is not None and never_accepted <= (2 if self._accepted else 1)

    def redact(self, message: str) -> str:
        """The message on one short line, without any key or header value."""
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
