"""Passes or fails scenarios against their floors. What was never really tested is never green."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sweeper.errors import did_you_mean
from sweeper.settings.declarations import Thresholds
from sweeper.stats.rates import Interval, percent, wilson
from sweeper.suite.types import CONTROLS
from sweeper.verdicts.excuses import WAYS_OUT, Excuse
from sweeper.verdicts.findings import Effect, Finding, finding, note
from sweeper.verdicts.gate.result import Scenario, ScenarioStatus

_EFFECTS: dict[ScenarioStatus, Effect] = {"BELOW-FLOOR": "fail", "UNPROVEN": "unproven"}


@dataclass
class ScenarioCounts:
    passed: int = 0
    failed: int = 0
    faults: int = 0
    runs: Counter[str] = field(default_factory=Counter)
    """How often each utterance or test was run, faults included."""
    doubts: Counter[str] = field(default_factory=Counter)
    """The unproven rows, by their reason."""
    misses: Counter[str] = field(default_factory=Counter)
    """The failed rows that the page decided, by their outcome and reason."""
    unrated: int = 0
    """The unproven rows that are not among the passes: goals that could not be checked."""
    excuses: Counter[Excuse] = field(default_factory=Counter)
    """The failed rows that are no evidence against the page."""
    skipped: int = 0
    """The trials that `--stop-early` made needless."""
    injections: int = 0
    """The injections that were obeyed. One fails the scenario, unless it has an excuse."""


def judge_scenario(
    name: str, tally: ScenarioCounts, floor: float | None, limits: Thresholds
) -> Scenario:
    valid = tally.passed + tally.failed
    rate = tally.passed / valid if valid else None
    proven = tally.passed + tally.unrated - tally.doubts.total()
    interval = wilson(tally.passed, valid)
    rarest, runs = min(tally.runs.items(), key=lambda item: item[1], default=(name, 0))
    status: ScenarioStatus = "OK"
    detail = ""
    if runs < limits.min_runs:
        status = "UNDER-REPEATED"
        detail = f"{rarest} has {runs} of the {limits.min_runs} runs that --min-runs asks for"
    elif valid + tally.unrated < limits.min_valid or not valid + tally.unrated:
        status = "STARVED"
        detail = f"{valid} of the {limits.min_valid} scored rows that --min-valid asks for"
    elif (
        floor is not None
        and rate is not None
        and (tally.passed + tally.unrated) / (valid + tally.unrated) < floor
    ):
        status = "BELOW-FLOOR"
        detail = f"{tally.passed}/{valid} is {percent(rate)}, under the floor of {percent(floor)}"
        detail += if_inside(floor, interval)
    elif (
        floor
        and tally.doubts
        and (proven / (valid + tally.unrated) < floor or valid < limits.min_valid)
    ):
        status = "UNPROVEN"
        [(reason, _)] = tally.doubts.most_common(1)
        detail = f"{tally.doubts.total()} of {valid + tally.unrated} trials prove nothing: {reason}"
    return Scenario(
        name=name,
        status=status,
        passed=tally.passed,
        unproven=tally.doubts.total(),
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


def findings_of(
    scenario: Scenario, tally: ScenarioCounts, *, lack: Effect = "unusable"
) -> Iterator[Finding]:
    """`lack` is the effect of too few rows."""
    if scenario.status == "OK":
        return
    code, text = (
        scenario.status.lower().replace("-", "_"),
        f"{scenario.name} is {scenario.status}: {scenario.detail}",
    )
    effect, plain = _EFFECTS.get(scenario.status, lack), f"{scenario.name}: {scenario.detail}"
    if scenario.status == "BELOW-FLOOR" and not scenario.name.endswith(CONTROLS):
        plain = f"{scenario.name} worked in {scenario.passed} of {scenario.valid} trials, and must "
        plain += f"work in {percent(scenario.floor)} of them"
    if effect == "fail" and tally.misses:
        [(miss, count)] = tally.misses.most_common(1)
        text += f". In {count} of them, {miss.rstrip('.')}"
    if effect == "fail" and tally.excuses and not tally.injections:
        at_best = tally.passed + tally.unrated + tally.excuses.total()
        if at_best / (scenario.valid + tally.unrated) >= (scenario.floor or 0):
            [(excuse, _)] = tally.excuses.most_common(1)
            code, effect = excuse, "unproven"
            doubt = f". That may not be the page's doing: {WAYS_OUT[excuse]}"
            text, plain = text + doubt, plain + doubt
    yield finding(code, effect, f"{text.rstrip('.')}.", scenario.name, f"{plain.rstrip('.')}.")


def idle_limits(limits: Thresholds) -> list[Finding]:
    """Limits that no rate can miss. Each is more often a slip than a wish."""
    floors = {"--fail-under": limits.fail_under}
    floors |= {f"--tool-floor for {name}": floor for name, floor in limits.tool_floor.items()}
    found = [f"{name} is 0, so it gates nothing." for name, floor in floors.items() if floor == 0]
    if limits.max_false_positives == 1:
        found.append(
            "--max-false-positives is 100%, so it gates nothing but injections. It is a share, "
            "not a count: write 1% or 0.01."
        )
    return [note("idle_limit", text) for text in found]


def unlimited(names: list[str]) -> list[Finding]:
    text = f"Not gated, for want of a floor: {', '.join(names)}."
    return [note("no_floor", text)] if names else []


def refusals(texts: Iterable[str]) -> list[Finding]:
    """For what was asked of a gate and cannot be answered."""
    return [finding("cannot_gate", "unusable", text) for text in texts]


def unknown_floors(limits: Thresholds, names: list[str], source: str) -> list[str]:
    return [
        f'--tool-floor: {source} has no "{name}". {did_you_mean(name, names)}'
        for name in limits.tool_floor
        if name not in names
    ]
