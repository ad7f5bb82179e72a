"""Lays out one trial in full, for people."""

import json
from collections.abc import Iterator
from typing import Any

from sweeper.store.records import Step, Trial
from sweeper.suite.manifest import Manifest
from sweeper.text.blocks import Block, Heading, Line, Table
from sweeper.verdicts.findings import Verdict


def trial_blocks(trial: Trial, manifests: dict[str, Manifest], verdict: Verdict) -> Iterator[Block]:
    shown = trial.manifest
    yield from _manifest_blocks(manifests[shown])
    if trial.opening:
        yield Line(f"The person: {trial.opening}")
    for number, step in enumerate(trial.steps, 1):
        if step.manifest not in (None, shown):
            shown = step.manifest or shown
            yield from _manifest_blocks(manifests[shown])
        yield Heading(f"Step {number}")
        yield from _step_lines(step)
    if trial.further_calls:
        yield Line(f"Further calls, not executed: {', '.join(trial.further_calls)}", "warn")
    if trial.checks:
        yield Heading("Checks")
        yield from (Line(str(c), "plain" if c.status == "held" else "bad") for c in trial.checks)
    yield Heading("Console errors")
    yield from (Line(text) for text in trial.console_errors or ("none",))
    for denial in trial.denials:
        yield Line(f"Denied ({denial.kind}): {denial.target}", "warn")
    yield Heading("Outcome")
    yield Line(" ".join(verdict.reasons) or verdict.headline, verdict.tone)


def _manifest_blocks(manifest: Manifest) -> Iterator[Block]:
    yield Heading(f"Manifest {manifest.hash}")
    rows: list[tuple[str, ...]] = [
        (tool.name, tool.frame or tool.origin, tool.description, _json(tool.input_schema))
        for tool in manifest.tools
    ]
    yield Table(("Tool", "From", "Description", "Schema"), rows)


def _step_lines(step: Step) -> Iterator[Line]:
    if step.reply is not None:
        yield Line(f"Reply of {step.model}: {_json(step.reply)}")
    elif step.text:
        yield Line(f"Answer: {step.text}")
    if step.tool:
        yield Line(f"Call: {step.tool} {_json(step.arguments)}")
        yield from (Line(f"Violation: {violation}", "bad") for violation in step.violations)
        yield Line(f"Result: {_json(step.result)}" if step.executed else "Not executed.")
    yield from (Line(f"Failed request: {text}", "warn") for text in step.failed_requests)
    yield from (Line(f"Dialog: {text}", "warn") for text in step.dialogs)
    if step.said:
        yield Line(f"The person: {step.said}")
    if step.changed:
        yield Line(f"Changed: {', '.join(step.changed)}")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
