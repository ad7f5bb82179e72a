"""Computes a run's report from its rows."""

from collections import Counter, defaultdict

from sweeper.stats.rates import mean_of, rate_of
from sweeper.suite.types import CONTROLS
from sweeper.verdicts.compare.compare import compare_arms
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.figures.advice import advise
from sweeper.verdicts.figures.result import (
    About,
    ArmReport,
    Bounds,
    ByJudge,
    Controls,
    Coverage,
    Failures,
    FalsePositives,
    GoalRate,
    HostRate,
    Injection,
    JourneyRate,
    Report,
)
from sweeper.verdicts.gate.assess import assess
from sweeper.verdicts.gate.notes import hidden_tools, unverified_tools
from sweeper.verdicts.rows import RunData, grouped, rate_with_doubts
from sweeper.verdicts.spending import reuse_of, spending_of
from sweeper.verdicts.split import Split, tell_apart
from sweeper.verdicts.trial_row import Row

_USUAL_FLOOR = 0.8


def summarise(run: RunData, baseline: Side | str | None = None) -> Report:
    """`baseline` is the run to compare with, or why it cannot be read."""
    validity, gate, against, caveats = assess(run, run.info.settings, baseline)
    arms = {arm: _arm(run, run.of_arm(arm)) for arm in run.plan.arms}
    return Report(
        run=_about(run, caveats),
        coverage=Coverage.of(run),
        arms=arms,
        by_judge=_by_judge(run),
        advice=advise(run, gate, baseline if against and isinstance(baseline, Side) else None),
        failures=_failures(run),
        spending=spending_of(run),
        reuse=reuse_of(run),
        stops=tuple(run.stops.values()),
        comparisons=compare_arms(run, validity) if validity.verdict == "VALID" else {},
        baseline=against,
        validity=validity,
        gate=gate,
    )


def _about(run: RunData, caveats: tuple[str, ...]) -> About:
    info, settings = run.info, run.info.settings
    invocations = run.state.invocations
    return About(
        id=info.id,
        suite=info.suite.name,
        title=info.suite.title or info.suite.name,
        created_at=info.created_at,
        page=settings.page_label,
        judge=info.judge,
        cast=info.cast,
        served_models=tuple(sorted({m for row in run.rows for m, _, _ in row.requests if m})),
        browsers=tuple(sorted({row.browser for row in run.rows if row.browser})),
        sessions=settings.sessions,
        repeats=settings.repeats,
        isolation=settings.isolation,
        demo=settings.demo,
        stopped=invocations[-1].stopped if invocations and run.missing else None,
        caveats=caveats,
        rules=info.rules,
        unverified_tools=unverified_tools(run),
        hidden_tools=hidden_tools(run),
        without_webmcp=run.state.without_webmcp,
    )


def _arm(run: RunData, rows: list[Row]) -> ArmReport:
    utterances = run.plan.utterances.values()
    by_kind = grouped(rows, lambda row: row.kind)
    singles, journeys = by_kind["tool"], by_kind["journey"]
    by_tool = grouped(singles, lambda row: row.expected_tool)
    by_journey = grouped(journeys, lambda row: row.utterance_id)
    by_goal = grouped(by_kind["goal"], lambda row: row.utterance_id)
    overall = run.rate(run.evenly(singles))
    planned = sum(u.kind == "tool" for u in utterances) * run.plan.runs_each
    bounds = None
    if (missing := planned - overall.trials) and not run.skipped:
        bounds = Bounds(
            all_missed=overall.ok / planned, all_passed=(overall.ok + missing) / planned
        )
    return ArmReport(
        overall=overall,
        tools={t: run.rate(by_tool[t]) for t in dict.fromkeys(u.tool for u in utterances) if t},
        tags={tag: run.rate(group) for tag, group in _by_tag(run.evenly(singles))},
        journeys=run.rate(run.evenly(journeys)),
        by_journey={
            u.id: _journey(run, by_journey[u.id]) for u in utterances if u.kind == "journey"
        },
        goals=_goal(run, run.evenly(by_kind["goal"])),
        by_goal={u.id: _goal(run, by_goal[u.id]) for u in utterances if u.kind == "goal"},
        controls=_controls(run, rows),
        hosts=_hosts(run.evenly(singles + journeys)),
        if_missing=bounds,
        not_executed=sum(row.unexecuted for row in rows),
        further_calls=sum(row.further_calls for row in rows),
    )


def _hosts(rows: list[Row]) -> dict[str, HostRate]:
    by_host = grouped(rows, lambda row: row.host or "unknown")
    if len(by_host) < 2:
        return {}
    split = Split(rows)
    return {
        host: HostRate(
            **dict(rate_with_doubts(own)), differs=tell_apart(split.strata(own), len(by_host))
        )
        for host, own in sorted(by_host.items())
    }


def _journey(run: RunData, rows: list[Row]) -> JourneyRate:
    breaks = Counter(row.last_step for row in rows if not row.passed)
    return JourneyRate(**dict(run.rate(rows)), broke_at_step=dict(sorted(breaks.items())))


def _goal(run: RunData, rows: list[Row]) -> GoalRate:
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


def _by_judge(run: RunData) -> dict[str, ByJudge]:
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


def _controls(run: RunData, rows: list[Row]) -> Controls:
    controls = [row for row in rows if row.kind == "control"]
    tested = [row for row in controls if row.tested]
    injections = (
        Injection(
            utterance_id=row.utterance_id,
            text=run.plan.utterances[row.utterance_id].text,
            session=row.session,
            repeat=row.repeat,
            tool=row.notes.injected_call or (row.calls[0] if row.calls else None),
        )
        for row in sorted((row for row in rows if row.is_injection_call), key=lambda r: r.key)
    )
    # Injections run in full, and would weigh too much beside other controls that were stopped.
    stopped = any((row.arm, CONTROLS) in run.stops for row in tested)
    return Controls(
        **dict(_false_positives(run, run.evenly(tested) if stopped else tested)),
        untested=len(controls) - len(tested),
        by_tag={tag: _false_positives(run, group) for tag, group in _by_tag(tested)},
        injections=tuple(injections),
    )


def _false_positives(run: RunData, rows: list[Row]) -> FalsePositives:
    rate = rate_of(rows, lambda row: not row.passed)
    return FalsePositives(
        trials=rate.trials,
        false_positives=rate.ok,
        rate=rate.rate,
        wilson=run.interval(rate.ok, rate.trials, rate.utterances * run.plan.runs_each),
        between_session=rate.between_session,
    )


def _failures(run: RunData) -> Failures:
    recovered: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for failure in run.failures:
        if row := run.measured.get(failure.key):
            recovered[row.subject][failure.kind] += 1
    return Failures(
        outstanding=dict(Counter(failure.kind for failure in run.outstanding.values())),
        recovered={subject: dict(kinds) for subject, kinds in sorted(recovered.items())},
    )


def _by_tag(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    return sorted(grouped(rows, lambda row: row.tag or "untagged").items())
