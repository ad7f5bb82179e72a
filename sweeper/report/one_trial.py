"""Lays out one trial in full, for the terminal and for `report.html`."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sweeper.store.records import Step, Trial
from sweeper.suite.manifest import Manifest
from sweeper.text.blocks import Block, Heading, Line, Table, Tone
from sweeper.verdicts.findings import Verdict

_TONES: dict[str, Tone] = {"warn": "warn", "bad": "bad"}
_CHANGES = {
    "dom": "a <{}>",
    "field": "the value of a <{}>",
    "url": "the address",
    "document": "a new document",
    "tools": "the list of tools",
    "scroll": "the scroll position",
    "canvas": "a canvas",
    "media": "the playing of a <{}>",
}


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
        if step.against:
            yield against_table(step.against)
    yield from _lines(closing_fields(trial))
    if trial.checks:
        yield Heading("Checks")
        yield from (Line(str(c), "plain" if c.status == "held" else "bad") for c in trial.checks)
    yield Heading("Console errors")
    yield from (Line(text) for text in trial.console_errors or ("none",))
    yield Heading("Outcome")
    yield Line(" ".join(verdict.reasons) or verdict.headline, verdict.tone)


def against_table(against: Sequence[tuple[str, str, str]]) -> Table:
    rows: list[tuple[str, ...]] = [
        (path, was or "absent", now or "absent") for path, was, now in against
    ]
    tones: list[Tone] = ["plain" if was == now else "bad" for _, was, now in against]
    return Table(("What the call did", "Recorded", "Now"), rows, tones=tones)


def _manifest_blocks(manifest: Manifest) -> Iterator[Block]:
    yield Heading(f"Manifest {manifest.hash}")
    rows: list[tuple[str, ...]] = [
        (tool.name, tool.frame or tool.origin, tool.description, _json(tool.input_schema))
        for tool in manifest.tools
    ]
    yield Table(("Tool", "From", "Description", "Schema"), rows)


def opening_fields(trial: Trial) -> Iterator[Field]:
    yield Field("Set-up", ", ".join(trial.setup))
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
    yield Field("Changed", ", ".join(dict.fromkeys(map(_in_words, step.changed))))
    yield Field("Wrote", ", ".join(step.writes))
    yield Field("Text that came", " | ".join(step.shown))
    yield Field("Shortened for storage", ", ".join(step.cut))
    if step.reused:
        yield Field("Reused", f"From run {step.reused.run}, {step.reused.at:%Y-%m-%d %H:%M} UTC")


def _in_words(change: str) -> str:
    """A change is stored with its place in the document, which tells a reader little."""
    kind, _, place = change.partition(" in frame ")[0].partition(" ")
    element = re.sub(r"\[\d+\]", "", place.rpartition("/")[2])
    return (
        _CHANGES[kind].format(element or "document")
        if kind in _CHANGES
        else f"{kind} {place}".strip()
    )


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
