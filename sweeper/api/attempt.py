"""Follows one `sweeper run` until it is a run in the runs folder, where `--resume` looks."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError
from sweeper.settings.request import Request, StrPath
from sweeper.store.folder import RunFolder
from sweeper.store.last_start import forget_start, record_start
from sweeper.store.records import now


class Attempt:
    """It is on record from the start, since a kill leaves no time to say so."""

    def __init__(
        self,
        suite: StrPath | None,
        config: StrPath | None,
        flags: Mapping[str, Any],
        *,
        recorded: bool = True,
    ) -> None:
        self._at, self._began = now(), False
        self._runs_dir = _runs_dir(suite, config, flags) if recorded else None
        self._record("was ended before it had begun. Start it again.")

    @contextmanager
    def watched(self) -> Iterator[None]:
        try:
            yield
        except SweeperError as error:
            if not self._began:
                self.refused(str(error))
            raise

    def refused(self, cause: str) -> None:
        self._record(f"was refused: {cause}")

    def began(self, folder: RunFolder) -> None:
        self._began = True
        if self._runs_dir and folder.path.resolve().parent == self._runs_dir.resolve():
            forget_start(self._runs_dir, self._at)
        else:
            self._record(f"went to {folder.path} and has not passed. Name that folder.")

    def ended(self, exit_code: int) -> None:
        if self._runs_dir and exit_code == 0:
            forget_start(self._runs_dir, self._at)

    def _record(self, fate: str) -> None:
        if self._runs_dir:
            record_start(self._runs_dir, self._at, fate)


def _runs_dir(suite: StrPath | None, config: StrPath | None, flags: Mapping[str, Any]) -> Path:
    """Where a resume would look, even if this request cannot be read."""
    kept = {name: flags.get(name) for name in ("runs_dir", "demo")}
    for given in ((suite, config, kept), (None, None, kept)):
        with suppress(SweeperError):
            return Request.of(*given).runs_dir()
    return Path(kept["runs_dir"] or os.environ.get("SWEEPER_RUNS_DIR") or "checkpoints")
