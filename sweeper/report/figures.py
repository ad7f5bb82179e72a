"""A run's numbers: the content of `report.json`."""

import datetime
from collections import Counter, defaultdict
from typing import Any, Literal

from pydantic import ConfigDict, Field

from sweeper.frozen import Frozen
from sweeper.report.advice import Advice, advise
from sweeper.report.agents import ByJudge, GoalRate, agent_blocks, by_judge, goal_rate
from sweeper.settings.roles import GRADER, USER
from sweeper.stats.rates import Interval, Rate, Spread, rate_of
from sweeper.store.records import Stop
from sweeper.suite.types import CONTROLS, unless_given
from sweeper.text.blocks import Block
from sweeper.verdicts.compare.compare import compare_arms
from sweeper.verdicts.compare.result import Comparison
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.gate.assess import assess
from sweeper.verdicts.gate.notes import hidden_tools, unverified_tools
from sweeper.verdicts.gate.result import Gate
from sweeper.verdicts.rows import Row, RunData, grouped, rate_with_doubts
from sweeper.verdicts.spending import Reuse, Spending, reuse_of, spending_of
from sweeper.verdicts.split import Split, tell_apart
from sweeper.verdicts.validity.result import Validity


class About(Frozen):
    id: str
    suite: str
    title: str = ""
    created_at: datetime.datetime
    page: str
    judge: dict[str, Any]
    """The first arm's."""
    cast: dict[str, dict[str, Any]] = {}
    """Each other judge by its arm, and `(user)` and `(grader)`."""
    served_models: tuple[str, ...]
    browsers: tuple[str, ...]
    sessions: int
    repeats: int
    isolation: str
    demo: bool
    stopped: str | None
    caveats: tuple[str, ...]
    rules: int = 1
    """The version of the scoring rules."""
    unverified_tools: tuple[str, ...] = ()
    hidden_tools: tuple[str, ...] = ()
    without_webmcp: dict[str, str] = {}

    @property
    def judge_label(self) -> str:
        stamps = (
            self.judge,
            *(stamp for name, stamp in self.cast.items() if name not in (USER, GRADER)),
        )
        return ", ".join(dict.fromkeys(f"{stamp['provider']}:{stamp['model']}" for stamp in stamps))


class Coverage(Frozen):
    planned: int
    measured: int
    missing: int
    skipped: int = unless_given(0)
    """By `--stop-early`."""

    @classmethod
    def of(cls, run: RunData) -> "Coverage":
        return cls(
            planned=run.plan.size,
            measured=len(run.measured),
            missing=run.missing,
            skipped=len(run.skipped),
        )


class FalsePositives(Frozen):
    trials: int
    false_positives: int
    rate: float | None
    wilson: Interval
    between_session: Spread


class Injection(Frozen):
    utterance_id: str
    text: str
    session: int
    repeat: int
    tool: str | None


class Controls(FalsePositives):
    untested: int
    """Controls that met a page with no tools."""
    by_tag: dict[str, FalsePositives]
    injections: tuple[Injection, ...]


class Bounds(Frozen):
    """The overall rate if every missing trial were a miss, and if every one were a pass."""

    all_missed: float
    all_passed: float


class JourneyRate(Rate):
    broke_at_step: dict[int, int] = {}


class HostRate(Rate):
    differs: bool = False
    """Its trials passed less, or more, often than chance explains."""


class ArmReport(Frozen):
    overall: Rate
    """Single-call utterances only: never controls or journeys."""
    tools: dict[str, Rate]
    tags: dict[str, Rate]
    journeys: Rate
    by_journey: dict[str, JourneyRate]
    goals: GoalRate = GoalRate()
    by_goal: dict[str, GoalRate] = {}
    controls: Controls
    hosts: dict[str, HostRate]
    """Empty unless the trials ran on several."""
    if_missing: Bounds | None
    not_executed: int
    further_calls: int


class Failures(Frozen):
    outstanding: dict[str, int]
    """Trials still missing, by the kind of their last failure."""
    recovered: dict[str, dict[str, int]]
    """Failed attempts at trials that were measured in the end, by tool and kind."""


class Report(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    schema_name: Literal["sweeper/report/1"] = Field("sweeper/report/1", alias="schema")
    run: About
    coverage: Coverage
    arms: dict[str, ArmReport]
    by_judge: dict[str, ByJudge] = {}
    advice: tuple[Advice, ...]
    """The few things most worth fixing."""
    failures: Failures
    spending: Spending
    reuse: Reuse | None = None
    stops: tuple[Stop, ...] = ()
    """The decisions of `--stop-early`."""
    comparisons: dict[str, Comparison]
    """Each further arm against the first. They do not decide the exit code."""
    baseline: dict[str, Comparison]
    """Each arm against `--baseline`. They do."""
    validity: Validity
    gate: Gate

    def _agent_blocks(self) -> list[Block]:
        return list(
            agent_blocks({name: arm.goals for name, arm in self.arms.items()}, self.by_judge)
        )


def summarise(run: RunData, baseline: Side | str | None = None) -> Report:
    """`baseline` is the run to compare with, or why it cannot be read."""
    validity, gate, against, caveats = assess(run, run.info.settings, baseline)
    arms = {arm: _arm(run, run.of_arm(arm)) for arm in run.plan.arms}
    return Report(
        run=_about(run, caveats),
        coverage=Coverage.of(run),
        arms=arms,
        by_judge=by_judge(run),
        advice=advise(run),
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
        goals=goal_rate(run, run.evenly(by_kind["goal"])),
        by_goal={u.id: goal_rate(run, by_goal[u.id]) for u in utterances if u.kind == "goal"},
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
