"""Trials as CSV, one row each."""

import csv
import re
from collections.abc import Iterable, Mapping
from typing import TextIO

from sweeper.store.records import Trial, Usage, is_pass
from sweeper.text.escaping import as_text, printable

COLUMNS = (
    *("arm", "session", "repeat", "utterance_id", "utterance", "kind", "tag", "expected_tool"),
    *("outcome", "passed", "reason", "calls", "arguments", "violations", "result", "reply"),
    *("model", "input_tokens", "cached_tokens", "output_tokens", "judge_ms", "duration_ms"),
    *("started_at", "manifest", "browser", "unproven"),
)
# Where a spreadsheet would start a formula. Some locales also start a cell after a semicolon.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-=+@－＝＋＠])')


def write_csv(trials: Iterable[Trial], texts: Mapping[str, str], file: TextIO) -> None:
    """`texts` maps an utterance's id to its words."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    for trial in trials:
        fields = _fields(trial, texts.get(trial.utterance_id))
        writer.writerow(_inert(fields[column]) for column in COLUMNS)


def _fields(trial: Trial, text: str | None) -> dict[str, object]:
    steps = trial.steps
    calls = [step for step in steps if step.tool is not None]
    last = calls[-1] if calls else None
    usage = sum((step.usage for step in steps if step.usage), Usage())
    return dict(trial) | {
        "utterance": text,
        "passed": int(is_pass(trial.kind, trial.outcome))
        if trial.tested and not trial.unproven
        else None,
        "calls": " > ".join(str(step.tool) for step in calls),
        "arguments": last and last.arguments,
        "violations": last and " | ".join(last.violations),
        "result": last and last.result,
        "reply": next((step.text for step in reversed(steps) if step.text), None),
        "model": next((step.model for step in steps if step.model), None),
        "input_tokens": usage.input + usage.cache_writes,
        "cached_tokens": usage.cached,
        "output_tokens": usage.output,
        "judge_ms": sum(step.judge_ms or 0 for step in steps),
        "started_at": trial.started_at.isoformat(),
    }


def _inert(value: object) -> str:
    return "" if value is None else _FORMULA.sub("'", printable(as_text(value)))
