"""Chooses a run's folder, and removes old ones."""

import re
import shutil
from datetime import timedelta
from pathlib import Path

from sweeper.model.errors import SweeperError
from sweeper.model.log import log
from sweeper.model.records import now
from sweeper.model.run import RunInfo
from sweeper.store.folder import DERIVED, RunFolder, newest_run, runs_in
from sweeper.supervisor.checks import check_request
from sweeper.supervisor.experiment import (
    describe_new_run,
    describe_resumed_run,
    first_difference,
)
from sweeper.supervisor.request import Request, StrPath

_OLDEST_RESUMED = timedelta(days=1)
_OWN_NAME = re.compile(r"\d{8}T\d{6}Z-.*")


def choose_run(
    request: Request, out: StrPath | None, *, resume: bool, auto_resume: bool
) -> tuple[RunInfo, RunFolder | None]:
    """The run that was asked for, checked, and the folder that it continues if it does."""
    folder = RunFolder(Path(out)) if out else None
    if resume:
        folder = folder or newest_run(request.runs_dir())
        info = describe_resumed_run(folder.info(), request)
        check_request(info)
        return info, folder
    info = describe_new_run(request, scheduled=auto_resume)
    check_request(info)
    if auto_resume and (not folder or folder.exists):
        candidates = [folder] if folder else runs_in(info.settings.runs_dir)
        if unfinished := _unfinished_run(info, candidates):
            kept = unfinished.info().model_dump(include={"id", "created_at", "date"})
            return info.model_copy(update=kept), unfinished
    return info, None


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


def _unfinished_run(wanted: RunInfo, candidates: list[RunFolder]) -> RunFolder | None:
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


def remove_old_runs(directory: Path, keep: int, spared: list[Path]) -> None:
    """Only runs that sweeper itself named: a folder named by a person is theirs."""
    own = [folder for folder in runs_in(directory) if _is_own(folder)]
    finished = [folder for folder in own if folder.state().finished]
    # Each start while the site is down leaves one of these.
    empty = [folder for folder in own if not folder.has_records and folder.is_running() is False]
    for folder in (*finished[:-keep], *empty):
        if folder.path.resolve() not in map(Path.resolve, spared):
            try:
                with folder.locked():
                    shutil.rmtree(folder.path)
            except (SweeperError, OSError) as error:
                log.warning("old run kept", cause=str(error))


def _is_own(folder: RunFolder) -> bool:
    try:
        readable = _OWN_NAME.fullmatch(folder.path.name) and folder.info() and folder.state()
        return bool(readable) and not folder.path.is_symlink()
    except SweeperError:
        return False
