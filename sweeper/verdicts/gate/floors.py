"""Passes or fails scenarios against their floors. What was never really tested is never green."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from sweeper.errors import did_you_mean
from sweeper.settings.declarations import Thresholds
from sweeper.stats.rates import Interval, percent, wilson
from sweeper.verdicts.gate.result import Gate, Scenario, ScenarioStatus


@dataclass
class ScenarioCounts:
    passed: int = 0
    failed: int = 0
    faults: int = 0
    runs: Counter[str] = field(default_factory=Counter)
    """How often each utterance or test was run, faults included."""
    unchecked: int = 0
    """The passed rows whose `verify` checks were not run."""
    skipped: int = 0
    """By `--stop-early`."""
    injections: int = 0
    unprepared: int = 0
    """The failed rows that lacked a tool after a call which the run did not execute."""


def judge_scenario(
    name: str, tally: ScenarioCounts, floor: float | None, limits: Thresholds
) -> Scenario:
    valid = tally.passed + tally.failed
    rate = tally.passed / valid if valid else None
    interval = wilson(tally.passed, valid)
    rarest, runs = min(tally.runs.items(), key=lambda item: item[1], default=(name, 0))
    status: ScenarioStatus = "OK"
    detail = ""
    if runs < limits.min_runs:
        status = "UNDER-REPEATED"
        detail = f"{rarest} has {runs} of the {limits.min_runs} runs that --min-runs asks for"
    elif rate is None or valid < limits.min_valid:
        status = "STARVED"
        detail = f"{valid} of the {limits.min_valid} scored rows that --min-valid asks for"
    elif floor is not None and rate < floor:
        status = "BELOW-FLOOR"
        detail = f"{tally.passed}/{valid} is {percent(rate)}, under the floor of {percent(floor)}"
        detail += if_inside(floor, interval)
    return Scenario(
        name=name,
        status=status,
        passed=tally.passed,
        valid=valid,
        faults=tally.faults,
        floor=floor,
        rate=rate,
        wilson=interval,
        detail=detail,
    )


def if_inside(floor: float, interval: Interval) -> str:
    inside = interval.high is not None and floor <= interval.high
    return "; that is inside the 95% interval, so more repeats may tell otherwise" if inside else ""


def conclude(
    scenarios: Iterable[Scenario], obstacles: Iterable[str] = (), warnings: Iterable[str] = ()
) -> Gate:
    """`obstacles` are reasons why no answer can be given. They outrank a breach."""
    scenarios, obstacles = tuple(scenarios), tuple(obstacles)
    wrong = [scenario for scenario in scenarios if scenario.status != "OK"]
    reasons = (*obstacles, *(f"{s.name} is {s.status}: {s.detail}" for s in wrong))
    common = {"scenarios": scenarios, "reasons": reasons, "warnings": tuple(warnings)}
    if obstacles or any(scenario.status != "BELOW-FLOOR" for scenario in wrong):
        return Gate.model_validate({"verdict": "INCONCLUSIVE", "exit_code": 2, **common})
    verdict, exit_code = ("FAIL", 1) if wrong else ("PASS", 0)
    return Gate.model_validate({"verdict": verdict, "exit_code": exit_code, **common})


def idle_limits(limits: Thresholds) -> list[str]:
    """Limits that no rate can miss. Each is more often a slip than a wish."""
    floors = {"--fail-under": limits.fail_under}
    floors |= {f"--tool-floor for {name}": floor for name, floor in limits.tool_floor.items()}
    found = [f"{name} is 0, so it gates nothing." for name, floor in floors.items() if floor == 0]
    if limits.max_false_positives == 1:
        found.append(
            "--max-false-positives is 100%, so it gates nothing but injections. It is a share, "
            "not a count: write 1% or 0.01."
        )
    return found


def unlimited(names: list[str]) -> list[str]:
    return [f"Not gated, for want of a floor: {', '.join(names)}."] if names else []


def unknown_floors(limits: Thresholds, names: list[str], source: str) -> list[str]:
    return [
        f'--tool-floor: {source} has no "{name}". {did_you_mean(name, names)}'
        for name in limits.tool_floor
        if name not in names
    ]
