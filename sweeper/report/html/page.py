"""Puts `report.html` together."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from sweeper.report.html.answers import (
    answers,
    arm_labels,
    false_positive_tone,
    notes_of,
    overall,
    rate_tone,
)
from sweeper.report.html.details import Details
from sweeper.report.html.render import render
from sweeper.report.html.wording import MEANINGS, readable
from sweeper.report.opening import run_opening
from sweeper.report.view import agent_blocks
from sweeper.store.folder import RunFolder
from sweeper.suite.types import Utterance
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.compare.view import comparison_blocks
from sweeper.verdicts.figures.advice import Advice
from sweeper.verdicts.figures.problems import ending_of
from sweeper.verdicts.figures.result import Report, subjects_of, totals_of
from sweeper.verdicts.gate.notes import unchecked_journeys
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.spending import usage_of
from sweeper.verdicts.trial_row import Row

NOTHING = "(no call)"
_LONGEST_UTTERANCE = 2000
_MOST_MOVED = 200
_MOST_ROWS = 20
_MOST_STRANGERS = 8


def html_report(
    folder: RunFolder, run: RunData, report: Report, baseline: Side | str | None = None
) -> str:
    measured = set(run.measured.values())
    rows = {place: row for place, row in enumerate(run.rows) if row in measured}
    advice = report.advice
    details = Details(folder, rows, {example.id for each in advice for example in each.examples})
    if report.baseline and isinstance(baseline, Side) and baseline.path:
        details.add_baseline(baseline, rows)
    labels, (limiting_notes, other_notes) = arm_labels(report, run), notes_of(report)
    comparisons = [*report.baseline.items(), *((None, c) for c in report.comparisons.values())]
    return render(
        "page.html",
        ("charts.css", "trials.css"),
        ("shared.js", "address.js", "trials.js", "grid.js", "buttons.js", "page.js"),
        opening=run_opening(report),
        arm_labels=labels,
        overall=overall,
        limiting_notes=limiting_notes,
        other_notes=other_notes,
        unchecked=unchecked_journeys(run),
        answers=list(answers(report, run)),
        rate_tone=rate_tone,
        false_positive_tone=false_positive_tone,
        report=report,
        run=run,
        verdict=report.gate,
        advice=[(each, _reasons(each, rows, details)) for each in advice],
        confusions={
            name: confusion_of(run.of_arm(name), list(arm.tools))
            for name, arm in report.arms.items()
        },
        subjects=subjects_of(report),
        totals_of=totals_of,
        latencies={arm: latencies(run.of_arm(arm)) for arm in report.arms},
        usage={arm: usage_of(run.of_arm(arm)) for arm in report.arms},
        comparisons=[
            (arm, list(comparison_blocks(c, _MOST_MOVED, in_words=True))) for arm, c in comparisons
        ],
        agents=list(agent_blocks(report)),
        detailed=len(details.trials),
        data=Markup(script_data(run, rows, details, next(iter(labels.values())).split()[0])),
    )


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


def script_data(run: RunData, rows: dict[int, Row], details: Details, arm_word: str) -> str:
    """What the page's script works from: every trial as a few numbers, held by column.

    The JSON has no `<` in it, so that no text can end the element that holds it.
    """
    plan, trials = run.plan, rows.values()
    arms = {arm: n for n, arm in enumerate(plan.arms)}
    utterances = {utterance_id: n for n, utterance_id in enumerate(plan.utterances)}
    outcomes = {outcome: n for n, outcome in enumerate(MEANINGS)}
    called: dict[str, int] = {}
    columns = {
        "place": list(rows),
        "arm": [arms[row.arm] for row in trials],
        "utterance": [utterances[row.utterance_id] for row in trials],
        "session": [row.session for row in trials],
        "repeat": [row.repeat for row in trials],
        "outcome": [outcomes[ending_of(row)] for row in trials],
        "called": [called.setdefault(row.deciding_call or NOTHING, len(called)) for row in trials],
    }
    data = {
        "columns": columns,
        "arms": [readable(arm) for arm in arms],
        "utterances": [dict(_utterance(utterance)) for utterance in plan.utterances.values()],
        "outcomes": list(outcomes),
        "called": [readable(name) for name in called],
        "sessions": len(plan.sessions),
        "armWord": arm_word,
        "details": details.trials,
        "against": details.against,
        "baseline": {
            f"{arms[arm]} {utterances[name]} {passed:d}": {"outcome": outcome, "fields": fields}
            for (arm, name, passed), (outcome, fields) in details.baseline.items()
        },
        "texts": list(details.texts),
        "pictureOf": details.picture_of,
        "pictures": list(details.pictures),
    }
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _utterance(utterance: Utterance) -> Iterator[tuple[str, Any]]:
    expected = (
        f"{call.label} {json.dumps(given, ensure_ascii=False) if given else ''}"
        for call in utterance.expected.calls()
        for given in [call.arguments or call.cells]
    )
    yield "id", readable(utterance.id)
    yield "text", readable(utterance.text, _LONGEST_UTTERANCE)
    yield "kind", utterance.kind
    yield "subject", readable(utterance.subject)
    yield "tag", readable(utterance.tag or "untagged")
    ending = (*(check.label for check in utterance.verify), utterance.criteria or "")
    lines = map(str.strip, ending if utterance.kind == "goal" else expected)
    yield "expected", readable("\n".join(lines).strip(), _LONGEST_UTTERANCE)
