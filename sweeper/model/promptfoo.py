"""Reads promptfoo's results, as JSON or as JSON Lines."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweeper.model.errors import SweeperError
from sweeper.model.text_file import read_text

_ROW_KEYS = {"success", "failureReason", "gradingResult", "error"}
_AGAIN = "Write the file again with `promptfoo eval --output FILE`."


@dataclass(frozen=True)
class Results:
    rows: list[dict[str, Any]]
    counted: int | None = None
    """How many rows the file's own statistics speak of."""


def load_results(path: Path) -> Results:
    """Anything unreadable refuses the whole file, since it may be the row that failed."""
    text = read_text(path, megabytes=500)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        return Results([])
    if len(lines) > 1 and _is_whole(lines[0][1]):
        return Results([_row(_parse(path, line, n), f"{path}: line {n}") for n, line in lines])
    document = _parse(path, text, 1)
    if isinstance(document, dict) and "results" not in document and document.keys() & _ROW_KEYS:
        return Results([document])
    return _from_document(path, document)


def _from_document(path: Path, document: Any) -> Results:
    summary = document.get("results") if isinstance(document, dict) else None
    rows = summary.get("results") if isinstance(summary, dict) else None
    if not isinstance(summary, dict) or not isinstance(rows, list):
        raise SweeperError(
            f"{path} has no results.results, so it is not from promptfoo. Give a run's folder, "
            "or the file that `promptfoo eval --output FILE` wrote."
        )
    stats = summary["stats"] if isinstance(summary.get("stats"), dict) else {}
    counts = [stats.get(name) for name in ("successes", "failures", "errors")]
    return Results(
        [_row(row, f"{path}: results.results[{at}]") for at, row in enumerate(rows)],
        sum(count for count in counts if isinstance(count, int)) or None,
    )


def _is_whole(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise SweeperError(f"{path}: {place}: not valid JSON: {error.msg}. {_AGAIN}") from None
    except (ValueError, RecursionError):
        cause = "a value is too long or too deeply nested"
        raise SweeperError(f"{path}: from line {first_line}: {cause}. {_AGAIN}") from None


def _row(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not value.keys() & _ROW_KEYS:
        raise SweeperError(f'{place} is not a promptfoo result, an object with "success". {_AGAIN}')
    return value
