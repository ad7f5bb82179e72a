"""Writes a file so that neither a reader nor a crash ever meets half of it."""

import os
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.frozen import THIS_PROCESS


def replace_file(target: Path, content: str | bytes, mode: int | None = None) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{THIS_PROCESS}.partial")
    try:
        with partial.open("wb") as file:
            if mode is not None:
                partial.chmod(mode)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        partial.unlink(missing_ok=True)
    directory = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def refuse_foreign(target: Path, mark: str, flag: str) -> None:
    """Refuse an existing file that lacks `mark`, which sweeper writes near the start of its own."""
    if target.is_file():
        with target.open("rb") as file:
            if (start := file.read(1024)) and mark.encode() not in start:
                raise SweeperError(f"{flag}: sweeper did not write {target}. Name another file.")


def replace_own(target: Path, content: str, mark: str, flag: str) -> None:
    """Write to a path that a flag names, unless a slip has named a file of the user's."""
    refuse_foreign(target, mark, flag)
    if target.exists() and not target.is_file():
        target.write_text(content, encoding="utf-8")
    else:
        replace_file(target.resolve(), content)
