"""A gate's result, and how it is shown."""

from collections.abc import Iterator
from typing import Literal

from sweeper.frozen import Frozen
from sweeper.stats.rates import Interval, percent, span
from sweeper.text.blocks import Block, Line, Table
from sweeper.verdicts.findings import Verdict

ScenarioStatus = Literal["UNDER-REPEATED", "STARVED", "BELOW-FLOOR", "UNPROVEN", "OK"]


class Scenario(Frozen):
    name: str
    status: ScenarioStatus
    passed: int
    unproven: int = 0
    valid: int
    """Rows that passed or failed."""
    faults: int
    """Rows that could not be measured. They count neither way."""
    floor: float | None
    rate: float | None
    wilson: Interval
    detail: str = ""


class Gate(Verdict):
    scenarios: tuple[Scenario, ...] = ()


def gate_blocks(gate: Gate) -> Iterator[Block]:
    yield from gate.lines()
    yield Line(f"Gate: {gate.verdict if gate.gated or gate.exit_code else 'none'}", gate.tone)


def scenario_blocks(gate: Gate) -> Iterator[Block]:
    """The gate with every scenario. Without any, it was given a baseline."""
    rows: list[tuple[str, ...]] = [
        (
            *(each.name, each.status, f"{each.passed}/{each.valid}", percent(each.rate)),
            *(span(each.wilson), percent(each.floor), str(each.faults), str(each.unproven)),
        )
        for each in gate.scenarios
    ]
    if rows:
        columns = (
            "Scenario",
            "Status",
            "ok/n",
            "Rate",
            "95% interval",
            "Floor",
            "Faults",
            "Unproven",
        )
        yield Table(columns, rows, (2, 3, 4, 5, 6, 7))
    yield from gate_blocks(gate)
