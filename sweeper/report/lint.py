"""Lays out lint findings for people."""

from collections.abc import Iterator
from statistics import fmean

from sweeper.analysis.lint.verdict import Lint
from sweeper.analysis.statistics import percent
from sweeper.report.document import Block, Line, Tone

_TONES: dict[str, Tone] = {"CLEAN": "good", "WARN": "warn", "FAIL": "bad"}


def lint_blocks(lint: Lint) -> Iterator[Block]:
    for each in lint.findings:
        tone: Tone = "bad" if each.severity == "error" else "warn"
        yield Line(f"{each.severity} [{each.rule}] {each.place}: {each.problem}", tone)
        yield Line(f"  Fix: {each.fix}")
    yield from (Line(note, "warn") for note in lint.notes)
    if lint.disabled:
        yield Line(f"Disabled: {', '.join(lint.disabled)}")
    if lint.form_scores:
        score = percent(fmean(lint.form_scores.values()))
        yield Line(f"Form score: {score}. It measures form only; `sweeper run` measures the rate.")
    errors = sum(each.severity == "error" for each in lint.findings)
    counts = {
        "error": errors,
        "warning": len(lint.findings) - errors,
        "tool": len(lint.form_scores),
        "utterance": lint.utterances,
    }
    told = [f"{count} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items()]
    summary = "{} and {} in {} and {}".format(*told)
    yield Line(f"Lint: {lint.verdict} (exit {lint.exit_code}), {summary}", _TONES[lint.verdict])
