"""A gate's result, and how it is shown."""

from collections.abc import Iterator
from typing import Literal

from sweeper.frozen import Frozen
from sweeper.stats.rates import Interval, percent, span
from sweeper.text.blocks import Block, Line, Table
from sweeper.verdicts.validity.result import Validity

ScenarioStatus = Literal["UNDER-REPEATED", "STARVED", "BELOW-FLOOR", "OK"]
NO_THRESHOLD = "No threshold was set, so no rate could fail. Set one with --fail-under."


class Scenario(Frozen):
    name: str
    status: ScenarioStatus
    passed: int
    valid: int
    """Rows that passed or failed."""
    faults: int
    """Rows that could not be measured. They count neither way."""
    floor: float | None
    rate: float | None
    wilson: Interval
    detail: str = ""


class Gate(Frozen):
    verdict: Literal["PASS", "FAIL", "INCONCLUSIVE"]
    exit_code: Literal[0, 1, 2]
    scenarios: tuple[Scenario, ...] = ()
    reasons: tuple[str, ...] = ()
    """Why it is not a PASS."""
    warnings: tuple[str, ...] = ()


def gate_blocks(
    gate: Gate, told: Validity | None = None, *, compared: bool = False
) -> Iterator[Block]:
    """Reasons that the validity checks in `told` have already given are left out."""
    given = told.objections() if told else []
    yield from (Line(warning, "warn") for warning in gate.warnings)
    yield from (Line(reason, "bad") for reason in gate.reasons if reason not in given)
    if gate.exit_code or gate.scenarios or compared:
        yield Line(f"Gate: {gate.verdict}", "bad" if gate.exit_code else "good")
    else:
        yield Line(f"Gate: none. {NO_THRESHOLD}")


def scenario_blocks(gate: Gate) -> Iterator[Block]:
    """The gate with every scenario. Without any, it was given a baseline."""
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
    yield from gate_blocks(gate, compared=True)
