"""Reads a folder of runs, one run at a time."""

import json
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from sweeper.errors import SweeperError, naming_file_errors
from sweeper.report.html.history import history_html
from sweeper.settings.request import Request, StrPath
from sweeper.store.atomic import replace_own
from sweeper.store.folder import RunFolder
from sweeper.store.run_info import RunInfo
from sweeper.verdicts.findings import Verdict
from sweeper.verdicts.history.series import (
    History,
    Snapshot,
    Unreadable,
    history_of,
    snapshots,
    without_rates,
)
from sweeper.verdicts.rows import read_run


def history(directory: StrPath | None = None) -> History:
    """The runs directly inside `directory`; by default, where `sweeper run` puts them."""
    root = _root(directory)
    taken: list[Snapshot] = []
    unreadable: list[Unreadable] = []
    with naming_file_errors():
        paths = sorted(root.iterdir()) if root.is_dir() else []
    for folder in map(RunFolder, paths):
        try:
            if folder.exists or folder.has_records:
                given = {"verdict": _verdict_of(folder)}
                own = _snapshots(folder, folder.info())
                taken += (replace(each, point=each.point.model_copy(update=given)) for each in own)
        except (SweeperError, OSError) as error:
            unreadable.append(Unreadable(run=folder.path.name, detail=str(error)))
    if not (taken or unreadable):
        raise SweeperError(f"There is no run in {root}. Name the folder that holds run folders.")
    return history_of(taken, unreadable)


def write_history_page(found: History, directory: StrPath | None, target: Path) -> None:
    """Its links are relative, so they survive a move of the page together with the runs."""
    root = _root(directory)
    names = {point.run for series in found.series for point in series.points}
    links = {
        name: quote(os.fsencode(os.path.relpath(report.resolve(), target.resolve().parent)))
        for name in names
        if (report := root / name / "report.html").is_file()
    }
    replace_own(target, history_html(found, links), "<title>sweeper history", "--html")


def _root(directory: StrPath | None) -> Path:
    return Path(directory) if directory else Request.of().runs_dir()


def _verdict_of(folder: RunFolder) -> str:
    """As it was given, since its baseline may be gone by now."""
    try:
        gate = Verdict.model_validate(
            json.loads((folder.path / "report.json").read_bytes())["gate"]
        )
    except (OSError, ValueError, LookupError, TypeError):
        return ""
    return gate.verdict if gate.gated or gate.exit_code else "MEASURED"


def _snapshots(folder: RunFolder, info: RunInfo) -> list[Snapshot]:
    try:
        return snapshots(folder.path.name, read_run(folder, info))
    except (SweeperError, OSError) as error:
        return without_rates(folder.path.name, info, "damaged", str(error))
