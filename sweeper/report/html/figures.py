"""The figures that the page shows beyond those of `report.json`."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from sweeper.report.html.columns import NOTHING
from sweeper.verdicts.rows import Row

_MOST_ROWS = 20
_MOST_STRANGERS = 8


@dataclass(frozen=True)
class Confusion:
    counts: dict[str, Counter[str]]
    """For each expected tool that is shown, what was called."""
    columns: list[str]
    left_out: int
    """Tools with no row."""
    elsewhere: dict[str, int]
    """For each row, the calls that have no column."""


def confusion_of(rows: list[Row], tools: list[str]) -> Confusion:
    """Of a large page, the tools that lost most trials to another choice."""
    counts: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if row.kind == "tool":
            counts[row.expected_tool][row.deciding_call or NOTHING] += 1
    measured = [tool for tool in tools if tool in counts]
    worst = sorted(measured, key=lambda t: counts[t][t] - counts[t].total())[:_MOST_ROWS]
    shown = {tool: counts[tool] for tool in measured if tool in worst}
    calls = sum(shown.values(), Counter[str]())
    strangers = [name for name, _ in calls.most_common() if name not in shown and name != NOTHING]
    columns = [*shown, *strangers[:_MOST_STRANGERS], NOTHING]
    elsewhere = {t: row.total() - sum(row[c] for c in columns) for t, row in shown.items()}
    return Confusion(shown, columns, len(measured) - len(shown), elsewhere)


def latencies(rows: list[Row]) -> dict[str, list[int]]:
    """The median, 95th percentile and maximum in milliseconds, by nearest rank."""
    series = {
        "Whole trial": sorted(row.duration_ms for row in rows),
        "Waiting for the judge": sorted(row.judge_ms for row in rows if row.requests),
    }
    return {
        name: [times[math.ceil(share * len(times)) - 1] for share in (0.5, 0.95, 1)]
        for name, times in series.items()
        if times
    }
