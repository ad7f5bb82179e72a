"""A session's log: what its worker, driver and Chromium wrote to stderr."""

from contextlib import suppress
from pathlib import Path

_LARGEST = 2 * 2**20


class SessionLog:
    def __init__(self, path: Path) -> None:
        self._path = path

    def write(self, chunk: bytes) -> None:
        """The last words matter most, so a full log is rotated. A log never stops a run."""
        with suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                file.write(chunk)
                if file.tell() > _LARGEST:
                    self._path.replace(self._path.with_suffix(".log.1"))
