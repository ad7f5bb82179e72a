"""Lays out a gate with every scenario."""

from collections.abc import Iterator

from sweeper.analysis.gate import Gate, Scenario
from sweeper.analysis.statistics import percent
from sweeper.report.document import Block, Table
from sweeper.report.verdicts import gate_blocks

_COLUMNS = ("Scenario", "Status", "Passed", "Rate", "95% interval", "Floor", "Faults")


def scenario_blocks(gate: Gate) -> Iterator[Block]:
    if gate.scenarios:
        yield Table(_COLUMNS, [_row(scenario) for scenario in gate.scenarios], (2, 3, 4, 5, 6))
    yield from gate_blocks(gate)


def _row(scenario: Scenario) -> tuple[str, ...]:
    low, high = percent(scenario.wilson.low), percent(scenario.wilson.high)
    return (
        scenario.name,
        scenario.status,
        f"{scenario.passed}/{scenario.valid}",
        percent(scenario.rate),
        f"{low} to {high}" if scenario.valid else "n/a",
        percent(scenario.floor),
        str(scenario.faults),
    )
