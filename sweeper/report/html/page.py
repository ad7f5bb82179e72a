"""Puts `report.html` together."""

import base64
import hashlib
import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sweeper.report.advice import Advice, ending_of
from sweeper.report.figures import Report
from sweeper.report.html.columns import NOTHING, script_data
from sweeper.report.html.details import Details
from sweeper.report.html.wording import MEANINGS, readable, verdict_of
from sweeper.stats.rates import percent, span
from sweeper.store.folder import RunFolder
from sweeper.suite.types import CONTROLS
from sweeper.text.escaping import counted
from sweeper.verdicts.compare.view import comparison_blocks
from sweeper.verdicts.rows import Row, RunData

_PACKAGE = "sweeper.report.html"
_MOST_ROWS = 20
_MOST_STRANGERS = 8


def html_report(folder: RunFolder, run: RunData, report: Report) -> str:
    measured = set(run.measured.values())
    rows = {place: row for place, row in enumerate(run.rows) if row in measured}
    advice = report.advice
    details = Details(folder, rows, {example.id for each in advice for example in each.examples})
    style = _assets("page.css", "charts.css", "trials.css")
    script = _assets("shared.js", "trials.js", "grid.js", "page.js")
    comparisons = (*report.comparisons.values(), *report.baseline.values())
    template = _environment().get_template("page.html")
    return template.render(
        report=report,
        run=run,
        verdict=verdict_of(report),
        advice=[(each, _reasons(each, rows, details)) for each in advice],
        confusions={
            name: confusion_of(run.of_arm(name), list(arm.tools))
            for name, arm in report.arms.items()
        },
        floors={scenario.name: scenario.floor for scenario in report.gate.scenarios},
        latencies=latencies(list(rows.values())),
        comparisons=[list(comparison_blocks(comparison)) for comparison in comparisons],
        agents=report._agent_blocks(),
        detailed=len(details.trials),
        policy=f"default-src 'none'; img-src data:; style-src {_source(style)}; "
        f"script-src {_source(script)}; base-uri 'none'; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        data=Markup(script_data(run, rows, details)),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: readable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "percent": percent,
        "span": span,
        "counted": counted,
        "clip": readable,
        "number": "{:,}".format,
        "along": lambda share: f"{100 * share:.2f}%",
    }
    environment.globals |= {"opens": _opens, "meanings": MEANINGS, "CONTROLS": CONTROLS}
    return environment


def _opens(**filters: str | None) -> Markup:
    """The attribute that makes a button open the trials that match."""
    given = {name: readable(value) for name, value in filters.items() if value is not None}
    return Markup('data-open="{}"').format(json.dumps(given))


def _reasons(advice: Advice, rows: dict[int, Row], details: Details) -> dict[str, str]:
    """What went wrong for each utterance, where the headline does not already say it."""
    if advice.kind in ("wrong_tool", "not_selected", "false_positive", "injection_call"):
        return {}
    return {
        row.utterance_id: reason
        for place, reason in details.reasons.items()
        if (row := rows[place]).arm == advice.arm
        and ending_of(row) == advice.kind
        and row.deciding_call == advice.called
    }


def _assets(*names: str) -> str:
    return "".join((files(_PACKAGE) / "assets" / name).read_text("utf-8") for name in names)


def _source(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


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
