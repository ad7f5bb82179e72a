"""Lays out a gate and a validity verdict for people."""

from collections.abc import Iterator

from sweeper.analysis.gate import Gate
from sweeper.analysis.statistics import percent, span
from sweeper.analysis.validity import Validity
from sweeper.report.document import Block, Line, Table, Tone


def validity_lines(validity: Validity) -> Iterator[Block]:
    for check in validity.checks:
        if check.status not in ("PASS", "N/A"):
            tone: Tone = "bad" if check.invalidates else "warn"
            yield Line(f"{check.status} {check}", tone)
    yield Line(f"Validity: {validity.verdict}")


def gate_blocks(
    gate: Gate, told: Validity | None = None, *, compared: bool = False
) -> Iterator[Block]:
    """Reasons that the validity checks in `told` have already given are left out."""
    given = told.objections() if told else []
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


def scenario_blocks(gate: Gate) -> Iterator[Block]:
    """The gate with every scenario."""
    rows: list[tuple[str, ...]] = [
        (
            *(each.name, each.status, f"{each.passed}/{each.valid}", percent(each.rate)),
            *(span(each.wilson), percent(each.floor), str(each.faults)),
        )
        for each in gate.scenarios
    ]
    if rows:
        columns = ("Scenario", "Status", "ok/n", "Rate", "95% interval", "Floor", "Faults")
        yield Table(columns, rows, (2, 3, 4, 5, 6))
    yield from gate_blocks(gate)
