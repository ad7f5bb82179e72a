"""Compares a run's arms with its first, and the run with a baseline."""

from collections.abc import Iterable

from sweeper.analysis.compare import compare
from sweeper.analysis.comparison import Comparison
from sweeper.analysis.gate import Gate
from sweeper.analysis.sides import Side
from sweeper.analysis.validity import Validity
from sweeper.model.run import RunData


def compare_arms(run: RunData, validity: Validity) -> dict[str, Comparison]:
    first, *others = (Side(arm, run, arm, validity) for arm in run.plan.arms)
    return {side.arm: compare(first, side, run.info.settings.min_effect) for side in others}


def _compare_with_baseline(
    run: RunData, validity: Validity, baseline: Side
) -> dict[str, Comparison]:
    """Each arm against the baseline's of the same name; with none alike, first against first."""
    pairs = [(arm, arm) for arm in run.plan.arms if arm in baseline.run.plan.arms]
    return {
        ours: compare(
            Side(baseline.label, baseline.run, theirs, baseline.validity),
            Side(f"this run ({ours})", run, ours, validity),
            run.info.settings.min_effect,
        )
        for ours, theirs in pairs or [(run.plan.arms[0], baseline.arm)]
    }


def gate_on_baseline(
    gate: Gate, run: RunData, validity: Validity, baseline: Side | str | None
) -> tuple[Gate, dict[str, Comparison]]:
    """`baseline` is the run to compare with, or why it cannot be read."""
    if isinstance(baseline, str):
        return _with_verdict(gate, 2, [baseline]), {}
    if baseline is None or validity.verdict != "VALID":
        return gate, {}
    if baseline.run.info.id == run.info.id:
        reason = f"{baseline.label} now holds this same run. Put the earlier one back."
        return _with_verdict(gate, 2, [reason]), {}
    comparisons = _compare_with_baseline(run, validity, baseline)
    for comparison in comparisons.values():
        gate = _with_verdict(gate, comparison.exit_code, comparison.reasons)
    return gate, comparisons


def _with_verdict(gate: Gate, exit_code: int, reasons: Iterable[str]) -> Gate:
    exit_code = max(gate.exit_code, exit_code)
    return gate.model_copy(
        update={
            "verdict": ("PASS", "FAIL", "INCONCLUSIVE")[exit_code],
            "exit_code": exit_code,
            "reasons": (*gate.reasons, *(f"Against the baseline: {reason}" for reason in reasons)),
        }
    )
