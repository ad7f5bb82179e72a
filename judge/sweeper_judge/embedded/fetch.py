"""Put a model in the cache, once, by way of a staging folder that outlives an interruption."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import filelock

from sweeper_judge.embedded.model import Model, cached_path
from sweeper_judge.protocol import JudgeError

_MARK = ".sweeper-download"
_CONVERTED = "converted.gguf"
_SECONDS_BETWEEN_REPORTS = 0.1

OnStep = Callable[[str, int, int | None], None]


def fetch(model: Model, on_progress: OnStep, on_notice: Callable[[str], None]) -> Path:
    """The converted model's file."""
    target = cached_path(model)
    staging = target.with_suffix(".partial")
    # Path.exists raises on an unreadable folder.
    if os.path.exists(target) and not os.path.exists(staging / _MARK):  # noqa: PTH110
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(target.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            on_progress(f"Waiting for another download of {model.title}", 0, None)
            lock.acquire()
        try:
            if not target.exists():
                _claim(staging)
                _build(model, staging, on_progress, on_notice).replace(target)
        finally:
            _tidy(model, staging, finished=target.exists())
            lock.release()
    except OSError as error:
        raise _cannot_store(model, str(error.strerror or error)) from None
    return target


def _is_ours(staging: Path) -> bool:
    return not staging.is_symlink() and (staging / _MARK).is_file()


def _claim(staging: Path) -> None:
    if not os.path.lexists(staging):
        staging.mkdir()
    # An empty folder is what a kill just after making it leaves.
    elif not _is_ours(staging) and (
        staging.is_symlink() or not staging.is_dir() or any(staging.iterdir())
    ):
        raise JudgeError(
            "fatal",
            f"{staging} is where the embedded judge is downloaded, and sweeper did not make it. "
            "Move it, or set SWEEPER_CACHE to another folder.",
        )
    (staging / _MARK).touch()


def _tidy(model: Model, staging: Path, *, finished: bool) -> None:
    """Remove, by name, the files that sweeper wrote and no later run needs."""
    if not _is_ours(staging):
        return
    for name in (_CONVERTED, *(source.name for source in model.sources if finished)):
        (staging / name).unlink(missing_ok=True)
    empty = [path.name for path in staging.iterdir()] == [_MARK]
    if empty or finished:
        (staging / _MARK).unlink()
    if empty:
        staging.rmdir()


def _build(
    model: Model, staging: Path, on_progress: OnStep, on_notice: Callable[[str], None]
) -> Path:
    # These take a while to import, and a cached model needs neither.
    from sweeper_judge.embedded.convert import convert
    from sweeper_judge.embedded.download import download, size_of

    built = staging / _CONVERTED
    built.unlink(missing_ok=True)
    total = model.download_bytes
    have = {source: min(size_of(staging / source.name), source.size) for source in model.sources}
    missing = total - sum(have.values())
    needed, free = missing + model.converted_bytes, shutil.disk_usage(staging).free
    if free < needed:
        raise _cannot_store(model, f"it needs {_gb(needed)} more, and {_gb(free)} is free")
    left = f", of which {_gb(missing)} is left" if missing < total else ""
    on_notice(
        f"{model.title} is a download of {_gb(total)}{left}; it is converted once, and kept as "
        f"{_gb(model.converted_bytes)} in {staging.parent}"
    )
    label, reported = f"Downloading {model.title}", 0.0

    def on_bytes(count: int) -> None:
        nonlocal reported
        have[source] = count
        if count == source.size or time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            on_progress(label, sum(have.values()), total)

    on_progress(label, total - missing, total)
    for source in model.sources:
        download(model, source, staging / source.name, on_bytes)
    convert(model, staging, built, lambda *done: on_progress(f"Converting {model.title}", *done))
    with built.open("rb") as file:
        os.fsync(file.fileno())
    return built


def _gb(count: int) -> str:
    return f"{count / 1e9:.1f} GB"


def _cannot_store(model: Model, cause: str) -> JudgeError:
    return JudgeError(
        "fatal",
        f"Cannot store the embedded judge in {cached_path(model).parent}: {cause}. "
        f"{model.title} is a download of {_gb(model.download_bytes)}. Set SWEEPER_CACHE to a "
        f"writable folder with {_gb(model.download_bytes + model.converted_bytes)} free.",
    )
