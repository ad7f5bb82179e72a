"""Records a start that left no run in the runs folder, so that no older run speaks for it."""

import datetime
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError
from sweeper.frozen import Frozen
from sweeper.settings.request import Request, StrPath
from sweeper.store.atomic import replace_own
from sweeper.store.folder import RunFolder, runs_in
from sweeper.store.records import now

_NAME = ".sweeper-last-start.json"
_MARK = '"sweeper_started_at"'


class LastStart(Frozen):
    sweeper_started_at: datetime.datetime
    fate: str
    """Ends the sentence "The last `sweeper run` ..."."""


def _record_start(runs_dir: Path, started_at: datetime.datetime, fate: str) -> None:
    """With no run there, a resume is refused anyway. A folder that takes no file takes no run."""
    with suppress(OSError, SweeperError):
        if any(runs_dir.glob("*/run.json")):
            record = LastStart(sweeper_started_at=started_at, fate=fate)
            replace_own(runs_dir / _NAME, record.model_dump_json(), _MARK, "--runs-dir")


def _forget_start(runs_dir: Path, started_at: datetime.datetime) -> None:
    if (record := _read(runs_dir)) and record.sweeper_started_at <= started_at:
        with suppress(OSError):
            (runs_dir / _NAME).unlink()


def newest_run_and_doubt(runs_dir: Path) -> tuple[RunFolder, str | None]:
    """The newest run, and why it may not be the one that the user means."""
    if not (runs := runs_in(runs_dir)):
        raise SweeperError(f"There is no run in {runs_dir}. Name its folder, or start one.")
    folder, record = runs[-1], _read(runs_dir)
    if record:
        starts = (folder.info().created_at, *(i.started_at for i in folder.state().invocations))
        if record.sweeper_started_at > max(starts):
            return (
                folder,
                f"{folder.path} is older than the last `sweeper run`, which {record.fate}",
            )
    return folder, None


def _read(runs_dir: Path) -> LastStart | None:
    try:
        return LastStart.model_validate_json((runs_dir / _NAME).read_bytes())
    except (OSError, ValueError):
        return None


class StartTracker:
    """Follows one `sweeper run` until it is a run in the runs folder, where `--resume` looks.

    It is on record from the start, since a kill leaves no time to say so.
    """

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
                _forget_start(runs_dir, self._at)
            else:
                _record_start(runs_dir, self._at, f"went to {folder.path} and has not passed.")

    def ended(self, exit_code: int) -> None:
        for runs_dir in self._runs_dirs if exit_code == 0 else ():
            _forget_start(runs_dir, self._at)

    def _record(self, fate: str) -> None:
        for runs_dir in self._runs_dirs:
            _record_start(runs_dir, self._at, fate)


def _runs_dir(suite: StrPath | None, config: StrPath | None, flags: Mapping[str, Any]) -> Path:
    """Where a resume would look, even if this request cannot be read."""
    kept = {name: flags.get(name) for name in ("runs_dir", "demo")}
    for given in ((suite, config, kept), (None, None, kept)):
        with suppress(SweeperError):
            return Request.of(*given).runs_dir()
    return Path(kept["runs_dir"] or os.environ.get("SWEEPER_RUNS_DIR") or "checkpoints")
