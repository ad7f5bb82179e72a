"""Records a start that left no run in the runs folder, so that no older run speaks for it."""

import datetime
from contextlib import suppress
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.frozen import Frozen
from sweeper.store.atomic import replace_own
from sweeper.store.folder import RunFolder, runs_in

_NAME = ".sweeper-last-start.json"
_MARK = '"sweeper_started_at"'


class LastStart(Frozen):
    sweeper_started_at: datetime.datetime
    fate: str
    """Ends the sentence "The last `sweeper run` ..."."""


def record_start(runs_dir: Path, started_at: datetime.datetime, fate: str) -> None:
    """With no run there, a resume is refused anyway. A folder that takes no file takes no run."""
    with suppress(OSError, SweeperError):
        if any(runs_dir.glob("*/run.json")):
            record = LastStart(sweeper_started_at=started_at, fate=fate)
            replace_own(runs_dir / _NAME, record.model_dump_json(), _MARK, "--runs-dir")


def forget_start(runs_dir: Path, started_at: datetime.datetime) -> None:
    if (record := _read(runs_dir)) and record.sweeper_started_at <= started_at:
        with suppress(OSError):
            (runs_dir / _NAME).unlink()


def newest_run_and_doubt(runs_dir: Path) -> tuple[RunFolder, str | None]:
    """With why it may not be the run that the user means."""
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
