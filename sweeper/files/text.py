"""Reads a text file that a user names, and a word as they type it."""

from pathlib import Path

from pydantic import BeforeValidator

from sweeper.errors import SweeperError

MAX_MEGABYTES = 20
_FROM_A_SPREADSHEET = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".numbers")


def read_text(path: Path, megabytes: int = MAX_MEGABYTES) -> str:
    """No message here repeats any of the content, which may be a secret."""
    limit = megabytes * 2**20
    try:
        with path.open(encoding="utf-8-sig") as file:
            # A pipe or a device has no size, so the reading is bounded too.
            if path.stat().st_size <= limit and len(text := file.read(limit + 1)) <= limit:
                return text
    except OSError as error:
        raise SweeperError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        form = "UTF-8"
        if path.suffix.lower() in _FROM_A_SPREADSHEET:
            form += '; from a spreadsheet, as "CSV UTF-8"'
        raise SweeperError(f"{path} is not UTF-8 text. Save the file as {form}.") from None
    raise SweeperError(f"{path} is over {megabytes} MB, which is the limit. Split it.")


Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
