"""The figures that set agents side by side: goals in each arm, and tools by judge."""

from collections.abc import Iterator, Mapping
from typing import Literal

from sweeper.frozen import Frozen
from sweeper.stats.rates import Mean, Rate, mean_of, percent, span
from sweeper.text.blocks import Block, Heading, Line, Table
from sweeper.text.escaping import some
from sweeper.verdicts.rows import RunData, grouped
from sweeper.verdicts.trial_row import Row

_USUAL_FLOOR = 0.8


class GoalRate(Rate):
    """The means are over all its trials, reached or not."""

    calls: Mean = Mean()
    """Clicks included."""
    turns: Mean = Mean()
    tokens: Mean = Mean()
    """The judge's."""
    seconds: Mean = Mean()
    without_tools: int = 0
    """Reached by clicking alone."""
    graded: int = 0
    """Trials that a model's reading decided."""


class ByJudge(Frozen):
    """One tool, journey or goal."""

    rates: dict[str, Rate]
    """By arm."""
    floor: float
    fails_for: tuple[str, ...]
    verdict: Literal["none", "some", "all"]


def goal_rate(run: RunData, rows: list[Row]) -> GoalRate:
    facts = [(row, row.goal) for row in rows if row.goal and row.tested]
    return GoalRate(
        **dict(run.rate([row for row, _ in facts])),
        calls=mean_of([len(row.calls) for row, _ in facts]),
        turns=mean_of([goal.turns for _, goal in facts]),
        tokens=mean_of([sum(row.tokens) for row, _ in facts]),
        seconds=mean_of([row.duration_ms / 1000 for row, _ in facts]),
        without_tools=sum(row.passed and goal.without_tools for row, goal in facts),
        graded=sum(bool(goal.graders) for _, goal in facts),
    )


def by_judge(run: RunData) -> dict[str, ByJudge]:
    """Empty unless the arms have several judges."""
    settings = run.info.settings
    if len({repr(run.info.judge_of(arm)) for arm in run.plan.arms}) < 2:
        return {}
    rows = (row for row in run.measured.values() if row.kind != "control" and row.tested)
    found = {}
    for subject, own in sorted(grouped(rows, lambda row: row.subject).items()):
        expected, by_arm = (
            run.plan.utterances[own[0].utterance_id].expected,
            grouped(own, lambda r: r.arm),
        )
        arms = (
            a
            for a in run.plan.arms
            if by_arm[a] and not expected.needs_any(settings.arms[a].withheld)
        )
        rates = {arm: run.rate(by_arm[arm]) for arm in arms}
        floor = settings.tool_floor.get(subject, settings.fail_under or _USUAL_FLOOR)
        failing = tuple(arm for arm, rate in rates.items() if (rate.rate or 0) < floor)
        verdict = "none" if not failing else "all" if len(failing) == len(rates) > 1 else "some"
        found[subject] = ByJudge.model_validate(
            {"rates": rates, "floor": floor, "fails_for": failing, "verdict": verdict}
        )
    return found


def agent_blocks(goals: Mapping[str, GoalRate], tools: Mapping[str, ByJudge]) -> Iterator[Block]:
    """`goals` is by arm."""
    if any(rate.trials for rate in goals.values()):
        yield Heading("Goals, with 95% intervals")
        rates = goals.values()
        rows: list[tuple[str, ...]] = [
            ("Reached", *map(_share, rates)),
            ("Reached without tools", *(str(rate.without_tools) for rate in rates)),
            ("Steps (calls and clicks)", *(_amount(rate.calls, 1) for rate in rates)),
            ("The person's turns", *(_amount(rate.turns, 1) for rate in rates)),
            ("The judge's tokens", *(_amount(rate.tokens, 0) for rate in rates)),
            ("Seconds", *(_amount(rate.seconds, 1) for rate in rates)),
            ("Graded by a model", *(str(rate.graded) for rate in rates)),
        ]
        yield Table(("A trial", *goals), rows, tuple(range(1, len(goals) + 1)))
    if tools:
        yield Heading("Tools by judges")
        rows = [
            (name, *(_share(each.rates.get(arm, Rate())) for arm in goals), _failing(each))
            for name, each in tools.items()
        ]
        yield Table(("Tool", *goals, "Under its floor for"), rows, tuple(range(1, len(goals) + 1)))
        if everywhere := [name for name, each in tools.items() if each.verdict == "all"]:
            yield Line(f"Fails for every judge, so look at the page: {some(everywhere)}.", "warn")
        for name, each in [item for item in tools.items() if item[1].verdict == "some"][:10]:
            yield Line(
                f"{name} fails only for {some(each.fails_for)}, so look at what that judge did.",
                "warn",
            )


def _share(rate: Rate) -> str:
    return (
        f"{rate.ok}/{rate.trials}, {percent(rate.rate)} ({span(rate.wilson)})"
        if rate.trials
        else "n/a"
    )


def _amount(mean: Mean, digits: int) -> str:
    if mean.mean is None:
        return "n/a"
    spread = "" if mean.low is None else f" ({mean.low:,.{digits}f}–{mean.high:,.{digits}f})"
    return f"{mean.mean:,.{digits}f}{spread}"


def _failing(each: ByJudge) -> str:
    who = "all" if each.verdict == "all" else ", ".join(each.fails_for)
    return who and f"{who} ({percent(each.floor)})"
