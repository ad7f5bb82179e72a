"""Adds keys to a `sweeper.toml`, and leaves all that its author wrote as it is."""

import re
from collections.abc import Iterable
from pathlib import Path

from sweeper.store.atomic import replace_file


def add_lines(config: Path, lines: Iterable[str]) -> None:
    """Above its first key, where no table can take them in."""
    text = config.read_bytes().decode()
    newline = "\r\n" if "\r\n" in text else "\n"
    at = 1 if text.startswith("\ufeff") else 0
    if first_key := re.search(r"(?m)^[ \t]*[^#\s]", text[at:]):
        at += first_key.start()
    added = "".join(line + newline for line in lines)
    replace_file(config.resolve(), text[:at] + added + text[at:], config.stat().st_mode & 0o777)
