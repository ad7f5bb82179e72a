"""Lays out a gate and a validity verdict for people."""

from collections.abc import Iterator

from sweeper.analysis.gate import Gate
from sweeper.analysis.validity import Validity
from sweeper.report.document import Block, Line, Table, Tone


def validity_lines(validity: Validity) -> Iterator[Block]:
    for check in validity.checks:
        if check.status not in ("PASS", "N/A"):
            tone: Tone = "bad" if check.invalidates else "warn"
            yield Line(f"{check.status} {check.name}: {check.detail}", tone)
    yield Line(f"Validity: {validity.verdict}")


def gate_blocks(
    gate: Gate, told: Validity | None = None, *, compared: bool = False
) -> Iterator[Block]:
    """Reasons that the validity checks in `told` have already given are left out."""
    given = {f"{check.name}: {check.detail}" for check in told.checks} if told else set()
    yield from (Line(warning, "warn") for warning in gate.warnings)
    yield from (Line(reason, "bad") for reason in gate.reasons if reason not in given)
    remark = (
        " (no threshold was set)"
        if gate.verdict == "PASS" and not (gate.scenarios or compared)
        else ""
    )
    yield Line(
        f"Gate: {gate.verdict}{remark}",
        "good" if gate.verdict == "PASS" else "bad",
    )


def validity_table(validity: Validity) -> Iterator[Block]:
    yield Table(
        ("Check", "Status", "Detail"), [(c.name, c.status, c.detail) for c in validity.checks]
    )
    yield Line(f"Validity: {validity.verdict}", "good" if validity.verdict == "VALID" else "bad")
