"""Gathers all that bears on a run's verdict: validity, floors, a baseline and the notes."""

from collections.abc import Iterator
from typing import NamedTuple

from sweeper.settings.declarations import Thresholds
from sweeper.stats.rates import percent
from sweeper.text.escaping import some
from sweeper.verdicts.compare.compare import compare_sides
from sweeper.verdicts.compare.result import Comparison
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.findings import Finding, conclude, finding, note
from sweeper.verdicts.gate.floors import refusals
from sweeper.verdicts.gate.notes import coverage, notes, visitors
from sweeper.verdicts.gate.result import Gate
from sweeper.verdicts.gate.runs import gate_run
from sweeper.verdicts.rows import RunData, grouped
from sweeper.verdicts.validity.result import Validity
from sweeper.verdicts.validity.validate import validate


class Assessment(NamedTuple):
    validity: Validity
    gate: Gate
    comparisons: dict[str, Comparison]
    """Each arm against the baseline."""
    caveats: tuple[str, ...]


def assess(run: RunData, limits: Thresholds, baseline: Side | str | None) -> Assessment:
    """`baseline` is the run to compare with, or why it cannot be used."""
    validity = validate(run, limits.max_missing)
    scenarios, found = gate_run(run, limits)
    found = [*validity.findings(incomplete=run.missing > limits.max_missing), *found]
    comparisons = {}
    if isinstance(baseline, str):
        found += refusals([baseline])
    elif baseline and validity.verdict == "VALID":
        for arm in run.plan.arms:
            ours = Side(f"this run ({arm})", run, arm, validity)
            comparisons[arm] = compare_sides(baseline.meeting(arm), ours, limits.min_effect)
            found += _against_the_baseline(comparisons[arm], ours, limits)
    caveats = [*notes(run), *visitors(run.state.without_webmcp, gated=limits.has_threshold)]
    passed = "No drop from the baseline was found. No floor was set."
    if scenarios:
        floor = "" if limits.fail_under is None else f" The floor is {percent(limits.fail_under)}."
        drop = " No drop from the baseline was found." if comparisons else ""
        passed = f"Everything that has a threshold meets it.{floor}{drop}"
    verdict = conclude(
        [*found, *caveats, *coverage(run)], gated=limits.has_threshold, passed=passed
    )
    gate = Gate(**dict(verdict), scenarios=tuple(scenarios))
    return Assessment(validity, gate, comparisons, tuple(each.text for each in caveats))


def _against_the_baseline(
    comparison: Comparison, ours: Side, limits: Thresholds
) -> Iterator[Finding]:
    prefix = ours.run.plan.prefix(ours.arm)
    for each in comparison.findings:
        if each.effect != "note":
            subject = each.subject and prefix + each.subject
            text, plain = (
                f"Against the baseline: {prefix}{t}" for t in (each.text, each.plain or each.text)
            )
            yield finding(each.code, each.effect, text, subject, plain)
    if names := [prefix + each.name for each in comparison.not_compared]:
        yield note("not_compared", f"Not compared with the baseline: {some(names)}.")
    if names := [prefix + name for name in comparison.unshared_utterances]:
        yield note(
            "unshared", f"New, gone or edited since the baseline, so not compared: {some(names)}."
        )
    rows = grouped(ours.run.of_arm(ours.arm), lambda row: row.subject)
    for name in (each.name for each in comparison.not_compared if each.why == "candidate_only"):
        has_floor = name in limits.tool_floor or limits.fail_under is not None
        if not has_floor and any(row.unproven or not row.passed for row in rows[name]):
            text = (
                f"{prefix}{name} is new since the baseline, and not every trial showed that it "
                "works. Give it a floor, with --fail-under."
            )
            yield finding("new_without_a_floor", "unproven", text, prefix + name)
