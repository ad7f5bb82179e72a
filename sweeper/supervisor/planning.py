"""From a request to the run that it starts or continues, and to where its sessions run."""

import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import anyio

from sweeper.errors import SweeperError
from sweeper.settings.declarations import LIMITS, Settings, Thresholds
from sweeper.settings.experiment import Experiment, resolve_request
from sweeper.settings.layers import from_environment, from_flags, merge
from sweeper.settings.request import Request, switch_or_variable
from sweeper.settings.roles import at_their_endpoints, stamps_of
from sweeper.store.folder import RunFolder, other_rules, runs_in
from sweeper.store.last_start import newest_run_and_doubt
from sweeper.store.plan import BIASED, Plan
from sweeper.store.records import RULES, now
from sweeper.store.run_info import RunInfo
from sweeper.suite.types import CONTROLS, Suite
from sweeper.supervisor.checks import check_request
from sweeper.supervisor.launcher import SessionLauncher
from sweeper.supervisor.local import LocalLauncher
from sweeper.supervisor.resume import (
    configured_values,
    describe_resumed_run,
    fingerprints_of,
    unfinished_run,
    varied_values,
)
from sweeper.supervisor.reuse import is_recent, source_info
from sweeper.verdicts.rows import read_run


def choose_run(
    request: Request, out: Path | None, *, resume: bool, auto_resume: bool | None
) -> tuple[RunInfo, RunFolder | None]:
    """The run that was asked for, checked, and the folder that it continues if it does."""
    auto_resume = switch_or_variable(auto_resume, "SWEEPER_AUTO_RESUME")
    folder = RunFolder(out) if out else None
    if resume:
        if not folder:
            folder, doubt = newest_run_and_doubt(request.runs_dir())
            if doubt:
                raise SweeperError(f"{doubt} Name the run to resume with --out.")
        saved = folder.info()
        if obstacle := other_rules(saved, folder.path):
            raise SweeperError(f"Cannot resume: {obstacle}")
        info = describe_resumed_run(saved, request)
        check_request(info)
        return info, folder
    info = describe_run(resolve_request(request, demo_by_default=not auto_resume))
    check_request(info)
    if auto_resume and (not folder or folder.exists):
        candidates = [folder] if folder else runs_in(info.settings.runs_dir)
        if unfinished := unfinished_run(info, candidates):
            kept = unfinished.info().model_dump(include={"id", "created_at", "date"})
            return info.model_copy(update=kept), unfinished
    return info, None


def describe_run(experiment: Experiment) -> RunInfo:
    settings, suite, config = experiment.settings, experiment.suite, experiment.request.config
    assert suite
    settings = at_their_endpoints(settings, experiment.request.environ)
    settings = _for_a_subset(settings, suite, experiment.request)
    created, source = now(), settings.reuse and source_info(settings.reuse)
    today = created.astimezone().date()
    if source and is_recent(source.created_at, created):
        today = source.date
    return RunInfo(
        id=secrets.token_hex(4),
        rules=RULES,
        created_at=created,
        sweeper_version=version("webmcp-sweeper"),
        date=settings.date or today,
        reuse_id=source.id if source else None,
        config=str(config.absolute()) if config else None,
        configured=configured_values(config),
        varied=varied_values(experiment.request.environ),
        settings=settings,
        suite=suite,
        listed=experiment.listed,
        default_judge="judge" not in settings.model_fields_set,
        **stamps_of(settings),
        fingerprints=fingerprints_of(suite, settings, experiment.listed),
    )


def _for_a_subset(settings: Settings, suite: Suite, request: Request) -> Settings:
    """Limits that are set for the whole suite do not keep a user from trying a part of it."""
    typed = from_flags(request.flags).values.keys()
    if settings.misses_of:
        if typed & set(LIMITS):
            raise SweeperError(BIASED)
        rows = read_run(RunFolder(settings.misses_of)).measured.values()
        missed = {row.utterance_id for row in rows if row.tested and not row.passed}
        if not (ids := tuple(u.id for u in suite.utterances if u.id in missed)):
            raise SweeperError(f"--misses-of: {settings.misses_of} has no miss in this suite.")
        return settings.model_copy(update={"missed_ids": ids})
    if not typed & {"tools", "ids", "tags"}:
        return settings
    chosen = Plan(suite, settings).utterances.values()
    outside = {n for u in suite.utterances for n in (u.id, u.subject)}
    outside -= {name for utterance in chosen for name in (utterance.id, utterance.subject)}
    given = merge(Thresholds, from_environment(request.environ), from_flags(request.flags))
    outside -= given.tool_floor.keys()
    floors = {name: rate for name, rate in settings.tool_floor.items() if name not in outside}
    idle = {
        "max_false_positives": CONTROLS in outside and not any(u.inject_result for u in chosen),
        "fail_under": all(utterance.kind == "control" for utterance in chosen),
    }
    dropped = {name: None for name in idle if idle[name] and name not in given.model_fields_set}
    narrowed = settings.model_copy(update={"tool_floor": floors, **dropped})
    # With no limit left, its exit code would say nothing.
    return narrowed if narrowed.gated else settings


@asynccontextmanager
async def open_launcher(
    settings: Settings, environ: Mapping[str, str]
) -> AsyncIterator[SessionLauncher]:
    if not settings.scheduler:
        yield LocalLauncher(environ)
        return
    try:
        await anyio.to_thread.run_sync(import_module, "distributed", abandon_on_cancel=True)
    except ImportError as error:
        raise SweeperError(
            f"--scheduler needs Dask, which cannot be imported ({error}). Install sweeper with "
            "its `dask` extra, as in `pip install '.[dask]'`."
        ) from None
    from sweeper.supervisor.cluster.launcher import open_cluster

    async with open_cluster(settings) as launcher:
        yield launcher
