"""The files that `--serve` publishes."""

import hashlib
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from sweeper.frozen import fingerprint
from sweeper_browser.static import is_published

_WRITTEN_BESIDE_A_SITE = ("*.log", "nohup.out", "sweeper.toml", "*.prom")


def site_files(root: Path) -> Iterator[Path]:
    """Links are followed as the server follows them, but not round a cycle. `root` is resolved."""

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


def _is_a_run(folder: Path) -> bool:
    """With `--serve .` the run folders are inside the site."""
    names = {path.name for path in folder.iterdir()}
    return "run.lock" in names or {"run.json", "trials.jsonl"} <= names
