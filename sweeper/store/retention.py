"""Removes old runs, for `--keep`."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice, product
from typing import Any

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.store.folder import RunFolder, own_names, runs_in
from sweeper.store.plan import Plan
from sweeper.store.run_info import RunInfo, State


def remove_old_runs(
    info: RunInfo, current: RunFolder, is_valid: Callable[[RunFolder], bool]
) -> None:
    """A run goes once enough newer, valid ones have measured all that it did."""
    if not (keep := info.settings.keep):
        return
    runs = list(_readable(runs_in(info.settings.runs_dir)))
    own = [(folder, saved, state) for folder, saved, state in runs if _is_own(folder, saved, info)]
    finished = [(folder, saved) for folder, saved, state in own if state.finished]
    measures = {folder: _measures(saved) for folder, saved in finished}
    is_valid = cache(is_valid)
    # Each start while the site is down leaves one of these.
    old = [f for f, _, _ in own if not f.has_records and f.is_running() is False]
    for at, (folder, saved) in enumerate(finished):
        newer = [
            later
            for later, its in reversed(finished[at + 1 :])
            if _covers(its, saved) and measures[later] >= measures[folder]
        ]
        if len(newer) >= keep and len(list(islice(filter(is_valid, newer), keep))) == keep:
            old.append(folder)
    staying = [info, *(saved for folder, saved, _ in runs if folder not in old)]
    needed = {path.resolve() for saved in staying if (path := saved.settings.baseline)}
    unfinished = (saved for _, saved, state in runs if not state.finished)
    needed |= {path.resolve() for saved in (info, *unfinished) if (path := saved.settings.reuse)}
    for folder in old:
        if folder.path.resolve() not in (*needed, current.path.resolve()):
            _remove(folder)


def _readable(folders: list[RunFolder]) -> Iterator[tuple[RunFolder, RunInfo, State]]:
    for folder in folders:
        try:
            yield folder, folder.info(), folder.state()
        except SweeperError as error:
            log.warning("old run kept", cause=str(error))


def _is_own(folder: RunFolder, saved: RunInfo, info: RunInfo) -> bool:
    """A folder that a person has named, renamed or linked is theirs."""
    named = folder.path.name in own_names(saved) and not folder.path.is_symlink()
    return named and _project(saved) == _project(info)


def _project(info: RunInfo) -> tuple[Any, ...]:
    paths = (getattr(info.settings, name) for name in ("suite", "serve", "manifest"))
    # The bundled demo's files move with each installation.
    places = () if info.settings.demo else tuple(path and path.resolve() for path in paths)
    page = (info.settings.url, info.settings.demo, info.settings.executes)
    return *places, *page, info.suite.name, info.judge["provider"], info.judge["model"]


def _measures(info: RunInfo) -> set[tuple[Any, ...]]:
    """Each tool, journey and goal, and the controls, in each arm."""
    settings = info.settings
    subjects = {(u.kind, u.subject) for u in Plan(info.suite, settings).utterances.values()}
    arms = (
        (
            name,
            arm.url,
            arm.view or settings.view,
            info.judge_of(name)["model"],
            *sorted(arm.withheld),
        )
        for name, arm in settings.arms.items()
    )
    return set(product(arms, subjects))


def _covers(newer: RunInfo, older: RunInfo) -> bool:
    new, old = newer.settings, older.settings
    as_fresh = new.stop_early <= old.stop_early and bool(new.reuse) <= bool(old.reuse)
    return (
        as_fresh and new.includes(old) and new.sessions * new.repeats >= old.sessions * old.repeats
    )


def _remove(folder: RunFolder) -> None:
    try:
        folder.remove()
    except (SweeperError, OSError) as error:
        log.warning("old run kept", cause=str(error))
    else:
        log.info("old run removed", folder=str(folder.path))
