"""The key that a connection's requests carry, and its renewal when the provider refuses it."""

from collections.abc import Awaitable, Callable

import anyio

from sweeper_judge.redaction import Redactor

KeySource = Callable[[str | None], Awaitable[str]]
"""Gives the current key, or a later one than that which was refused. Raises JudgeError."""


class Keyring:
    def __init__(self, key: str | None, source: KeySource | None, redactor: Redactor) -> None:
        self._key = key
        self._source = source
        self._redactor = redactor
        self._accepted: set[str | None] = set()
        self._lock = anyio.Lock()
        redactor.add_key(key or "")

    async def current(self) -> str | None:
        """Waits for a renewal that is under way."""
        return await self.after(None) if self._source else self._key

    async def after(self, refused: str | None) -> str | None:
        """Requests that are refused together share one renewal."""
        async with self._lock:
            if self._source and self._key == refused:
                self._key = await self._source(refused)
                self._redactor.add_key(self._key)
            return self._key

    def note_accepted(self, key: str | None) -> None:
        self._accepted.add(key)

    def may_have_expired(self, refused: list[str | None]) -> bool:
        """Fresh keys that are refused one after another are wrong, and more will not help."""
        never_accepted = sum(key not in self._accepted for key in refused)
        return self._source is not None and never_accepted <= (2 if self._accepted else 1)
