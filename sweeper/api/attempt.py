"""Follows one `sweeper run` until it is a run in the runs folder, where `--resume` looks."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError
from sweeper.settings.request import Request, StrPath
from sweeper.store.folder import RunFolder, runs_in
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
        # A resume may be typed with this one's flags, or with none.
        places = (_runs_dir(suite, config, flags), _runs_dir(None, None, {}))
        self._runs_dirs = {path.resolve() for path in places if recorded}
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
        for runs_dir in self._runs_dirs:
            if [run.path.resolve() for run in runs_in(runs_dir)[-1:]] == [folder.path.resolve()]:
                forget_start(runs_dir, self._at)
            else:
                record_start(runs_dir, self._at, f"went to {folder.path} and has not passed.")

    def ended(self, exit_code: int) -> None:
        for runs_dir in self._runs_dirs if exit_code == 0 else ():
            forget_start(runs_dir, self._at)

    def _record(self, fate: str) -> None:
        for runs_dir in self._runs_dirs:
            record_start(runs_dir, self._at, fate)


def _runs_dir(suite: StrPath | None, config: StrPath | None, flags: Mapping[str, Any]) -> Path:
    """Where a resume would look, even if this request cannot be read."""
    kept = {name: flags.get(name) for name in ("runs_dir", "demo")}
    for given in ((suite, config, kept), (None, None, kept)):
        with suppress(SweeperError):
            return Request.of(*given).runs_dir()
    return Path(kept["runs_dir"] or os.environ.get("SWEEPER_RUNS_DIR") or "checkpoints")
