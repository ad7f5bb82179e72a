"""Starts and resumes sweeps."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError, naming_file_errors
from sweeper.progress import OnProgress
from sweeper.report.estimate import Estimate, estimate
from sweeper.report.metrics import METRICS_MARK, metrics
from sweeper.runs.run import Run, load_baseline, rebuild_reports
from sweeper.settings.judge import environment_for
from sweeper.settings.request import Request, StrPath, path_or_variable
from sweeper.settings.roles import roles_of
from sweeper.settings.secrets import remember_secrets_of
from sweeper.store.atomic import replace_own
from sweeper.store.folder import RunFolder, new_folder, refuse_to_overwrite
from sweeper.store.last_start import StartTracker
from sweeper.store.retention import note_use, remove_old_runs
from sweeper.store.run_info import RunInfo, State
from sweeper.supervisor.launcher import SessionLauncher
from sweeper.supervisor.planning import choose_run, open_launcher
from sweeper.supervisor.reuse import Source, open_source
from sweeper.supervisor.sweep import prepare, sweep
from sweeper.verdicts.gate.assess import assess
from sweeper.verdicts.rows import RunData, read_run


async def run(
    suite: StrPath | None = None,
    *,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    auto_resume: bool | None = None,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Run:
    """Measure, as `sweeper run` does. Each setting is a keyword, such as `fail_under=0.9`.

    Raises SweeperError if the run cannot start. One that starts and cannot finish is returned,
    with `report.gate.exit_code` 2. Cancelling it leaves a run that can be resumed.
    """
    start = StartTracker(suite, config, settings, recorded=not resume)
    with start.watched(), naming_file_errors():
        request, path = Request.of(suite, config, settings), path_or_variable(out, "SWEEPER_OUT")
        info, continued = choose_run(request, path, resume=resume, auto_resume=auto_resume)
        info = _with_baseline_id(info)
        environ = environment_for(info.settings, request.environ)
        if continued:
            _refuse_a_second_pass(continued, info)
        if continued is None and not info.settings.scheduler:
            for role in roles_of(info.settings).values():
                role.check_key(environ)
        result = await carry_out(info, continued or path, environ, on_progress, began=start.began)
        if not result.report.coverage.missing:
            result._folder.conclude()
        start.ended(result.report.gate.exit_code)
        remove_old_runs(info, result._folder, _is_valid)
    return result


async def carry_out(
    info: RunInfo,
    place: RunFolder | Path | None,
    environ: Mapping[str, str],
    on_progress: OnProgress,
    began: Callable[[RunFolder], None] = lambda _: None,
) -> Run:
    """Continue the run in a `RunFolder`, or start one at a path or in the runs folder."""
    continued = place if isinstance(place, RunFolder) else None
    remember_secrets_of(info.settings, environ)
    # A run that is finished needs its source no more.
    finished = continued and info.settings.reuse and not read_run(continued, info).missing
    async with AsyncExitStack() as stack:
        source = None if finished else stack.enter_context(open_source(info))
        launcher = await stack.enter_async_context(open_launcher(info.settings, environ))
        folder = RunFolder(place) if isinstance(place, Path) else continued or new_folder(info)
        if continued is None and not folder.exists:
            # Taking the lock would empty a user's file of that name.
            refuse_to_overwrite(folder)
        with folder.locked():
            if continued is None:
                refuse_to_overwrite(folder)
            # Damage is found here, before anything is changed.
            before = read_run(folder, info)
            prepare(folder, info)
            began(folder)
            note_use(info, folder)
            return await _sweep_and_report(folder, before, launcher, source, on_progress)


def dry_run(
    suite: StrPath | None = None,
    *,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    auto_resume: bool | None = None,
    **settings: Any,
) -> Estimate:
    """What `run` would measure with the same arguments. Nothing is sent, started or written."""
    with naming_file_errors():
        request, path = Request.of(suite, config, settings), path_or_variable(out, "SWEEPER_OUT")
        info, continued = choose_run(request, path, resume=resume, auto_resume=auto_resume)
        load_baseline(info)
        data = read_run(continued, info) if continued else RunData(info, State(), [], [], {})
        with open_source(info) as source:
            forecast = source and source.forecast(data.unmeasured())
    known = next(iter(data.manifests.values()), info.listed)
    return estimate(data.plan, info.settings, data.missing, known, *forecast or (0, {}))


def _refuse_a_second_pass(folder: RunFolder, info: RunInfo) -> None:
    """Refuse to resume a finished run that passed, since its page may have broken meanwhile."""
    if not folder.state().concluded or (data := read_run(folder, info)).missing:
        return
    if assess(data, info.settings, load_baseline(info)).gate.exit_code == 0:
        place = shlex.quote(str(folder.path))
        raise SweeperError(
            f"{folder.path} is finished and has given its verdict, so there is nothing to resume. "
            f"Start a new run, or read that verdict with `sweeper gate {place}`."
        )


def _is_valid(folder: RunFolder) -> bool:
    with suppress(SweeperError):
        return Run(folder.path)._validity.verdict == "VALID"
    return False


def _with_baseline_id(info: RunInfo) -> RunInfo:
    baseline = load_baseline(info)
    return info.model_copy(update={"baseline_id": baseline and baseline.run.info.id})


async def _sweep_and_report(
    folder: RunFolder,
    before: RunData,
    launcher: SessionLauncher,
    source: Source | None,
    on_progress: OnProgress,
) -> Run:
    def report() -> Run:
        result = Run(folder.path)
        result._data = read_run(folder, known=before.rows)
        rebuild_reports(result)
        if path := before.info.settings.metrics_file:
            replace_own(path, metrics(result.report), METRICS_MARK, "--metrics-file")
        return result

    try:
        await sweep(folder, before, launcher, source, on_progress)
    except BaseException:
        # What stopped the sweep matters more than a report that cannot be written after it.
        with suppress(SweeperError, OSError):
            report()
        raise
    return report()
