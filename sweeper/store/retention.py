"""Removes old runs, for `--keep`."""

import shutil
from collections.abc import Iterator

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.store.folder import RunFolder, own_names, runs_in
from sweeper.store.run_info import RunInfo, State


def remove_old_runs(info: RunInfo, current: RunFolder) -> None:
    """Only runs of this suite and page that sweeper itself named, and that no other run needs."""
    if not info.settings.keep:
        return
    runs = list(_readable(runs_in(info.settings.runs_dir)))
    own = [(folder, state) for folder, saved, state in runs if _is_own(folder, saved, info)]
    old = [folder for folder, state in own if state.finished][: -info.settings.keep]
    # Each start while the site is down leaves one of these.
    old += [folder for folder, _ in own if not folder.has_records and folder.is_running() is False]
    staying = [info, *(saved for folder, saved, _ in runs if folder not in old)]
    needed = {path.resolve() for saved in staying if (path := saved.settings.baseline)}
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
    return (
        folder.path.name in own_names(saved)
        and not folder.path.is_symlink()
        and saved.suite.name == info.suite.name
        and saved.settings.page_label == info.settings.page_label
    )


def _remove(folder: RunFolder) -> None:
    try:
        with folder.locked():
            shutil.rmtree(folder.path)
    except (SweeperError, OSError) as error:
        log.warning("old run kept", cause=str(error))
    else:
        log.info("old run removed", folder=str(folder.path))
