"""Chooses a run's folder: a new one, or the one to continue."""

import re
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


def own_names(info: RunInfo) -> tuple[str, str]:
    """What sweeper calls a run's folder; the second, if the first is taken."""
    suite = re.sub(r"[^\w.-]+", "-", info.suite.name)[:40].strip("-.") or "suite"
    name = f"{info.created_at:%Y%m%dT%H%M%SZ}-{suite}"
    return name, f"{name}-{info.id}"


def new_folder(info: RunInfo) -> RunFolder:
    """Made here, so that two runs started in the same second cannot pick the same one."""
    first, second = (info.settings.runs_dir / name for name in own_names(info))
    try:
        first.mkdir(parents=True)
    except FileExistsError:
        return RunFolder(second)
    return RunFolder(first)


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
