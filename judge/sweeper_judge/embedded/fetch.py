"""Download and convert the model, once."""

import errno
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils.tqdm import tqdm

from sweeper_judge.embedded import model
from sweeper_judge.embedded.convert import SOURCE_FILES, convert
from sweeper_judge.protocol import JudgeError

_NEEDED_BYTES = 1_100_000_000

Progress = Callable[[str, int, int | None], None]


def fetch(target: Path, on_progress: Progress, on_staging: Callable[[Path | None], None]) -> None:
    """Create `target`. `on_staging` is told which folder to remove if the process must end."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(target.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            on_progress("Waiting for another download of the judge", 0, None)
            lock.acquire()
        staging = target.with_suffix(".partial")
        try:
            on_staging(staging)
            if not target.exists():
                _build(target, staging, on_progress)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            on_staging(None)
            lock.release()
    except OSError as error:
        raise JudgeError(
            "fatal",
            f"Cannot store the embedded judge in {target.parent}: {error.strerror or error}. "
            f"Set SWEEPER_CACHE to a writable folder with {_NEEDED_BYTES / 1e9:g} GB free.",
        ) from None


def _build(target: Path, staging: Path, on_progress: Progress) -> None:
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    if shutil.disk_usage(staging).free < _NEEDED_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    on_progress("Downloading the judge", 0, None)
    for name in SOURCE_FILES:
        _download(name, staging, on_progress if name.endswith(".safetensors") else None)
    built = staging / target.name
    convert(staging, built, lambda done, total: on_progress("Converting the judge", done, total))
    with built.open("rb") as file:
        os.fsync(file.fileno())
    built.replace(target)


def _download(name: str, staging: Path, on_progress: Progress | None) -> None:
    class Meter(tqdm):
        # A Xet download counts its bytes twice, as received and as written, on two bars.
        furthest = 0

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if on_progress and self.n > Meter.furthest:
                Meter.furthest = int(self.n)
                on_progress("Downloading the judge", Meter.furthest, self.total)

    try:
        hf_hub_download(
            model.REPOSITORY, name, revision=model.REVISION, local_dir=staging, tqdm_class=Meter
        )
    # The hub's client lets through the errors of whichever transport it uses.
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise JudgeError(
            "fatal",
            f"Cannot download the embedded judge, {model.REPOSITORY}: {_cause(error)}. Check the "
            "network, HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE, or choose another --judge.",
        ) from None


def _cause(error: BaseException) -> str:
    # The errors' own texts are left out: they can hold signed addresses and proxy passwords.
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        return f"the model hub {'refused it' if 400 <= status < 500 else 'failed'} (HTTP {status})"
    if error.__cause__:
        return _cause(error.__cause__)
    return f"the model hub cannot be reached ({type(error).__name__})"
