"""The files that `--serve` publishes."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from sweeper.frozen import fingerprint
from sweeper_browser.static import is_published

_WRITTEN_BESIDE_A_SITE = ("*.log", "nohup.out", "sweeper.toml", "*.prom")
_OWN_FILE = re.compile(
    rb'\{"marks":\[("[0-9a-f]{16}"|\])|# HELP sweeper_|\s*<!doctype html>.*<title>sweeper history<',
    re.DOTALL,
)
"""How a seal's record, a --metrics-file and a history's page begin, wherever they were put."""
_TUNE = re.compile(rb'\{\s*"format": \d+,\s*"run": \{')


def site_files(root: Path) -> Iterator[Path]:
    """What is published, less what sweeper wrote. `root` is resolved."""
    return (path for path in _published(root) if not _begins(path, _OWN_FILE))


def _published(root: Path) -> Iterator[Path]:
    """Links are followed as the server follows them, but not round a cycle."""

    def under(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        for path in folder.iterdir():
            if not (os.access(path, os.R_OK) and is_published(root, path)):
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and not _is_a_run(path) and (real := path.resolve()) not in above:
                yield from under(path, above | {real})

    return under(root, frozenset({root}))


def site_fingerprint(folder: Path) -> str:
    root = folder.resolve()
    return _fingerprint(_of_the_experiment(root, site_files(root)))


def earlier_fingerprint(folder: Path, moment: datetime) -> str:
    """As an earlier release took it at `moment`, when sweeper's own files counted too."""
    root = folder.resolve()
    files = (p for p in _published(root) if not (_is_newer(p, moment) and _begins(p, _OWN_FILE)))
    return _fingerprint(_of_the_experiment(root, files))


def changed_since(folder: Path, moment: datetime) -> list[str]:
    root = folder.resolve()
    files = _of_the_experiment(root, site_files(root))
    return sorted(name for name in files if _is_newer(files[name], moment))


def _fingerprint(files: dict[str, Path]) -> str:
    digests = {}
    for name, path in files.items():
        with path.open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return fingerprint(digests)


def _of_the_experiment(root: Path, files: Iterable[Path]) -> dict[str, Path]:
    kept = (path for path in files if not any(map(path.match, _WRITTEN_BESIDE_A_SITE)))
    return {str(path.relative_to(root)): path for path in kept}


def _is_newer(path: Path, moment: datetime) -> bool:
    return path.stat().st_mtime > moment.timestamp()


def _begins(path: Path, mark: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return bool(mark.match(file.read(1024)))


def _is_a_run(folder: Path) -> bool:
    """With `--serve .` the folders of runs and tunes are inside the site."""
    names, tune = {path.name for path in folder.iterdir()}, folder / "tune.json"
    if "run.lock" in names or {"run.json", "trials.jsonl"} <= names:
        return True
    return tune.is_file() and os.access(tune, os.R_OK) and _begins(tune, _TUNE)
