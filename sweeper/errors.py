"""Errors that a user can act on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

_MOST_CHOICES = 100


class SweeperError(Exception):
    """sweeper cannot answer. The message names the thing, the cause and the next step."""


def near_name(word: str, known: Iterable[str]) -> str | None:
    spellings = {name.casefold(): name for name in known}
    return next((spellings[n] for n in get_close_matches(word.casefold(), spellings, n=1)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest valid spelling, or with all of them if none is near."""
    names = list(dict.fromkeys(known))
    if near := near_name(word, names):
        return f'Did you mean "{near}"?'
    more = ", …" if len(names) > _MOST_CHOICES else ""
    return f"Choose from: {', '.join(names[:_MOST_CHOICES])}{more}."


@contextmanager
def naming_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = error.filename or "The run folder"
        raise SweeperError(
            f"{place}: {error.strerror or error}. Free some space or mend the path or its "
            "permissions, then try again; what was measured is kept."
        ) from error


class Stopped(Exception):
    """How a command ends on SIGINT or SIGTERM."""

    def __init__(self, signal_number: int, folder: Path | None) -> None:
        super().__init__()
        self.exit_code = 128 + signal_number
        self.folder = folder
