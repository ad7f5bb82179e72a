"""Lays out one trial in full, for the terminal and for `report.html`."""

import json
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from sweeper.store.records import Step, Trial
from sweeper.suite.manifest import Manifest
from sweeper.text.blocks import Block, Heading, Line, Table, Tone
from sweeper.verdicts.findings import Verdict

_TONES: dict[str, Tone] = {"warn": "warn", "bad": "bad"}


class Field(NamedTuple):
    """One fact of a trial. It is left out if its text is empty."""

    label: str
    text: str
    style: Literal["plain", "warn", "bad", "person", "speech", "raw"] = "plain"


def trial_blocks(trial: Trial, manifests: dict[str, Manifest], verdict: Verdict) -> Iterator[Block]:
    shown = trial.manifest
    yield from _manifest_blocks(manifests[shown])
    yield from _lines(opening_fields(trial))
    for number, step in enumerate(trial.steps, 1):
        if step.manifest not in (None, shown):
            shown = step.manifest or shown
            yield from _manifest_blocks(manifests[shown])
        yield Heading(f"Step {number}")
        yield from _lines(step_fields(step, _json))
    yield from _lines(closing_fields(trial))
    if trial.checks:
        yield Heading("Checks")
        yield from (Line(str(c), "plain" if c.status == "held" else "bad") for c in trial.checks)
    yield Heading("Console errors")
    yield from (Line(text) for text in trial.console_errors or ("none",))
    yield Heading("Outcome")
    yield Line(" ".join(verdict.reasons) or verdict.headline, verdict.tone)


def _manifest_blocks(manifest: Manifest) -> Iterator[Block]:
    yield Heading(f"Manifest {manifest.hash}")
    rows: list[tuple[str, ...]] = [
        (tool.name, tool.frame or tool.origin, tool.description, _json(tool.input_schema))
        for tool in manifest.tools
    ]
    yield Table(("Tool", "From", "Description", "Schema"), rows)


def opening_fields(trial: Trial) -> Iterator[Field]:
    yield Field("Set-up calls", ", ".join(trial.setup))
    yield Field("The person", trial.opening, "person")


def step_fields(step: Step, spell: Callable[[Any], str]) -> Iterator[Field]:
    """`spell` turns a JSON value into text."""
    if step.reply is not None:
        yield Field(f"Reply of {step.model}", spell(step.reply), "raw")
    yield Field("Reply", step.text, "speech")
    yield Field("Asked for the schema of", step.looked_up or "")
    if step.tool is not None:
        yield Field("Call", f"{step.tool} {spell(step.arguments)}")
        yield from (Field("Violation", text, "bad") for text in step.violations)
        yield Field("Result", (spell(step.result) or '""') if step.executed else "(not executed)")
    yield from (Field("Failed request", text, "warn") for text in step.failed_requests)
    yield from (Field("Dialog", text, "warn") for text in step.dialogs)
    yield Field("The person", step.said, "person")
    yield Field("Changed", ", ".join(step.changed))
    yield Field("Shortened for storage", ", ".join(step.cut))
    if step.reused:
        yield Field("Reused", f"From run {step.reused.run}, {step.reused.at:%Y-%m-%d %H:%M} UTC")


def closing_fields(trial: Trial) -> Iterator[Field]:
    yield from (Field("The grader", a.text, "speech") for a in trial.asides if a.role == "grader")
    yield Field("Further calls, not executed", ", ".join(trial.further_calls), "warn")
    yield from (Field(f"Denied ({each.kind})", each.target, "warn") for each in trial.denials)


def _lines(fields: Iterator[Field]) -> Iterator[Line]:
    for label, text, style in fields:
        if text:
            yield Line(f"{label}: {text}", _TONES.get(style, "plain"))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
