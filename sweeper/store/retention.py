"""Removes old runs, for `--keep`."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.settings.declarations import Settings
from sweeper.store.folder import USED_BY, RunFolder, own_names, runs_in
from sweeper.store.identity import Identity, differences, identity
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
    asked = {folder: _asked(saved) for folder, saved in finished}
    arms = {folder: _identities(saved) for folder, saved in finished}
    is_valid = cache(is_valid)
    # Each start while the site is down leaves one of these.
    old = [f for f, _, _ in own if not f.has_records and f.is_running() is False]
    for at, (folder, saved) in enumerate(finished):
        newer = [
            later
            for later, its in reversed(finished[at + 1 :])
            if _is_as_thorough(its.settings, saved.settings)
            and asked[later] >= asked[folder]
            and _has_each_arm(arms[later], arms[folder])
        ]
        if len(newer) >= keep and len(list(islice(filter(is_valid, newer), keep))) == keep:
            old.append(folder)
    staying = [info, *(saved for folder, saved, _ in runs if folder not in old)]
    needed = {path.resolve() for saved in staying if (path := saved.settings.baseline)}
    unfinished = (saved for _, saved, state in runs if not state.finished)
    needed |= {path.resolve() for saved in (info, *unfinished) if (path := saved.settings.reuse)}
    for folder in old:
        if folder.path.resolve() not in (*needed, current.path.resolve()) and not _is_used(folder):
            _remove(folder)


def note_use(info: RunInfo, folder: RunFolder) -> None:
    """Leave word in a baseline or a source of replies whose own `--keep` cannot see this run."""
    for used in filter(None, (info.settings.baseline, info.settings.reuse)):
        if used.resolve().parent != folder.path.resolve().parent:
            with suppress(OSError), (used / USED_BY).open("a", encoding="utf-8") as file:
                file.write(json.dumps(str(folder.path.resolve())) + "\n")


def _is_used(folder: RunFolder) -> bool:
    """A run whose whole place is out of sight may be on another machine, and still there."""
    try:
        lines = (folder.path / USED_BY).read_bytes().splitlines()
        users = [Path(json.loads(line)) for line in lines]
    except FileNotFoundError:
        return False
    except (OSError, ValueError, TypeError):
        return True
    return any(user.exists() or not user.parent.exists() for user in users)


def _readable(folders: list[RunFolder]) -> Iterator[tuple[RunFolder, RunInfo, State]]:
    for folder in folders:
        try:
            yield folder, folder.info(), folder.state()
        except SweeperError as error:
            log.warning("old run kept", cause=str(error))


def _is_own(folder: RunFolder, saved: RunInfo, info: RunInfo) -> bool:
    """A folder that a person has named, renamed or linked is theirs."""
    named = folder.path.name in own_names(saved) and not folder.path.is_symlink()
    return named and (saved.suite.name, _places(saved)) == (info.suite.name, _places(info))


def _places(info: RunInfo) -> tuple[Path | None, ...]:
    # The bundled demo's files move with each installation.
    paths = (getattr(info.settings, name) for name in ("suite", "serve", "manifest"))
    return () if info.settings.demo else tuple(path and path.resolve() for path in paths)


def _asked(info: RunInfo) -> set[str]:
    return {utterance.asks for utterance in Plan(info.suite, info.settings).utterances.values()}


def _identities(info: RunInfo) -> dict[str, Identity]:
    return {arm: identity(info, arm) for arm in info.settings.arms}


def _has_each_arm(newer: dict[str, Identity], older: dict[str, Identity]) -> bool:
    """The site's content is what changes from night to night, and `_asked` compares the suites."""
    return all(
        arm in newer and not any(differences(own, newer[arm], but=("content", "scope")))
        for arm, own in older.items()
    )


def _is_as_thorough(new: Settings, old: Settings) -> bool:
    as_fresh = new.stop_early <= old.stop_early and bool(new.reuse) <= bool(old.reuse)
    as_large = new.sessions * new.repeats >= old.sessions * old.repeats
    return as_fresh and as_large and new.date == old.date and not new.misses_of


def _remove(folder: RunFolder) -> None:
    try:
        folder.remove()
    except (SweeperError, OSError) as error:
        log.warning("old run kept", cause=str(error))
    else:
        log.info("old run removed", folder=str(folder.path))
