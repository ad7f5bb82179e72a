"""What may be kept of a process's output."""

import re
from collections.abc import Callable, Iterable

from sweeper.text.escaping import shortened
from sweeper.text.secrets import without_secrets

_COLOURS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_LONGEST_LINE = 2**16


def as_stored(output: bytes | bytearray) -> str:
    """A server may print its environment, or each request's headers."""
    return without_secrets(_COLOURS.sub("", output.decode(errors="replace")))


class WholeLines:
    """Passes output on by whole lines, so that no secret is cut in two before it is looked for."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._rest = b""

    def __call__(self, chunk: bytes) -> None:
        self._rest += chunk
        self.flush(None if len(self._rest) > _LONGEST_LINE else self._rest.rfind(b"\n") + 1)

    def flush(self, up_to: int | None = None) -> None:
        whole = self._rest[:up_to]
        self._rest = self._rest[len(whole) :]
        if text := as_stored(whole):
            self._on_text(text)


def last_words(lines: Iterable[str]) -> str:
    said = [shortened(without_secrets(line.strip()), 200) for line in lines if line.strip()][-8:]
    return f"Its last lines: {' | '.join(said)}" if said else "It printed nothing."
