"""Chooses a run's folder, and removes old ones."""

import re
import shutil
from datetime import timedelta
from pathlib import Path

from sweeper.model.errors import SweeperError
from sweeper.model.log import log
from sweeper.model.records import now
from sweeper.model.run import RunInfo
from sweeper.store.folder import DERIVED, RunFolder, runs_in
from sweeper.supervisor.experiment import first_difference

_OLDEST_RESUMED = timedelta(days=1)
_OWN_NAME = re.compile(r"\d{8}T\d{6}Z-.*")


def new_folder(info: RunInfo) -> RunFolder:
    """Made here, so that two runs started in the same second cannot pick the same one."""
    name = re.sub(r"[^\w.-]+", "-", info.suite.name)[:40].strip("-.") or "suite"
    path = info.settings.runs_dir / f"{info.created_at:%Y%m%dT%H%M%SZ}-{name}"
    try:
        path.mkdir(parents=True)
    except FileExistsError:
        path = path.with_name(f"{path.name}-{info.id}")
    return RunFolder(path)


def refuse_to_overwrite(folder: RunFolder) -> None:
    """A run that never got past its preflight holds nothing, and may be started over."""
    if folder.has_records:
        raise SweeperError(
            f"{folder.path} already holds a run. Continue it with --resume, or pass another --out."
        )
    if folder.exists:
        folder.info()
    elif found := {*DERIVED, "state.json"} & {path.name for path in folder.path.iterdir()}:
        raise SweeperError(f"{folder.path} holds a {min(found)} of yours. Pass another --out.")


def unfinished_run(wanted: RunInfo, candidates: list[RunFolder]) -> RunFolder | None:
    """The newest run of the same experiment, if continuing it is better than starting again."""
    for folder in reversed(candidates):
        try:
            saved = folder.info()
            if first_difference(saved, wanted):
                continue
            if folder.is_running():
                return folder
            run = folder.load()
        except SweeperError as error:
            log.warning("run passed over", cause=str(error))
            continue
        resumes = run.state.invocations[1:]
        stuck = bool(resumes) and resumes[-1].measured_before >= len(run.measured)
        fresh = now() - saved.created_at < _OLDEST_RESUMED
        return folder if run.missing and fresh and not stuck else None
    return None


def remove_old_runs(directory: Path, keep: int, current: RunFolder) -> None:
    """Only finished runs that sweeper itself named: a folder named by a person is theirs."""
    finished = [folder for folder in runs_in(directory) if _is_removable(folder)]
    for folder in finished[:-keep]:
        if folder.path.resolve() != current.path.resolve():
            try:
                with folder.locked():
                    shutil.rmtree(folder.path)
            except (SweeperError, OSError) as error:
                log.warning("old run kept", cause=str(error))


def _is_removable(folder: RunFolder) -> bool:
    try:
        own = _OWN_NAME.fullmatch(folder.path.name) and folder.info()
        return bool(own) and not folder.path.is_symlink() and folder.state().finished
    except SweeperError:
        return False
