"""The files that `--serve` publishes."""

import hashlib
import os
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from sweeper.frozen import fingerprint
from sweeper_browser.static import is_published

_WRITTEN_BESIDE_A_SITE = ("*.log", "nohup.out", "sweeper.toml", "*.prom", "*.recording.yaml")
_OWN_FILE = re.compile(
    rb'\{"marks":\[("[0-9a-f]{16}"|\])|# HELP sweeper_|\s*<!doctype html>.*<title>sweeper history<',
    re.DOTALL,
)
"""How a seal's record, a --metrics-file and a history's page begin, wherever they were put."""
_TUNE = re.compile(rb'\{\s*"format": \d+,\s*"run": \{')


def site_files(root: Path) -> Iterator[Path]:
    """What is published, less what sweeper wrote. `root` is resolved."""

    # Links are followed as the server follows them, but not round a cycle.
    def under(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        for path in folder.iterdir():
            if not (os.access(path, os.R_OK) and is_published(root, path)):
                continue
            if path.is_file() and not _begins(path, _OWN_FILE):
                yield path
            elif path.is_dir() and not _is_a_run(path) and (real := path.resolve()) not in above:
                yield from under(path, above | {real})

    return under(root, frozenset({root}))


def site_fingerprint(folder: Path) -> str:
    digests = {}
    for name, path in _of_the_experiment(folder).items():
        with path.open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return fingerprint(digests)


def changed_since(folder: Path, moment: datetime) -> list[str]:
    files = _of_the_experiment(folder)
    return sorted(name for name in files if files[name].stat().st_mtime > moment.timestamp())


def _of_the_experiment(folder: Path) -> dict[str, Path]:
    root = folder.resolve()
    kept = (path for path in site_files(root) if not any(map(path.match, _WRITTEN_BESIDE_A_SITE)))
    return {str(path.relative_to(root)): path for path in kept}


def _begins(path: Path, mark: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return bool(mark.match(file.read(1024)))


def _is_a_run(folder: Path) -> bool:
    """With `--serve .` the folders of runs and tunes are inside the site."""
    names, tune = {path.name for path in folder.iterdir()}, folder / "tune.json"
    if names & {"run.lock", "smoke.lock", "probe.lock"} or {"run.json", "trials.jsonl"} <= names:
        return True
    return tune.is_file() and os.access(tune, os.R_OK) and _begins(tune, _TUNE)
