"""Gates a run against a baseline."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sweeper.text.escaping import some
from sweeper.verdicts.compare.compare import compare_sides
from sweeper.verdicts.compare.result import Comparison
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.gate.result import Gate
from sweeper.verdicts.gate.runs import not_checked
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.validity.result import Validity


def gate_on_baseline(
    gate: Gate, run: RunData, validity: Validity, baseline: Side | str | None, min_effect: float
) -> tuple[Gate, dict[str, Comparison]]:
    """`baseline` is the run to compare with, or why it cannot be used.

    Each arm meets the baseline's arm of the same name, or else its first.
    """
    if isinstance(baseline, str):
        return _with_verdict(gate, 2, [baseline]), {}
    if baseline is None or validity.verdict != "VALID":
        return gate, {}
    comparisons = {}
    for arm in run.plan.arms:
        theirs = replace(baseline, arm=arm) if arm in baseline.run.plan.arms else baseline
        ours = Side(f"this run ({arm})", run, arm, validity)
        found = comparisons[arm] = compare_sides(theirs, ours, min_effect)
        prefix = run.plan.prefix(arm)
        reasons = (prefix + reason for reason in found.reasons)
        gate = _with_verdict(gate, found.exit_code, reasons, _left_out(found, prefix))
        unchecked = Counter(row.subject for row in run.of_arm(arm) if row.unchecked)
        if unanswered := [not_checked(prefix + name, n) for name, n in unchecked.items()]:
            gate = _with_verdict(gate, 2, unanswered)
    return gate, comparisons


def _left_out(comparison: Comparison, prefix: str) -> Iterator[str]:
    if names := [prefix + each.name for each in comparison.not_compared]:
        yield f"Not compared with the baseline: {some(names)}."
    if names := [prefix + name for name in comparison.unshared_utterances]:
        yield f"New, gone or edited since the baseline, so not compared: {some(names)}."


def _with_verdict(
    gate: Gate, exit_code: int, reasons: Iterable[str], warnings: Iterable[str] = ()
) -> Gate:
    exit_code = max(gate.exit_code, exit_code)
    return gate.model_copy(
        update={
            "verdict": ("PASS", "FAIL", "INCONCLUSIVE")[exit_code],
            "exit_code": exit_code,
            "reasons": (*gate.reasons, *(f"Against the baseline: {reason}" for reason in reasons)),
            "warnings": (*gate.warnings, *warnings),
        }
    )
