"""The types of `report.json`."""

import datetime
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field

from sweeper.frozen import Frozen
from sweeper.settings.roles import GRADER, USER
from sweeper.stats.rates import Interval, Mean, Rate, Spread
from sweeper.store.records import Stop
from sweeper.suite.types import unless_given
from sweeper.verdicts.compare.result import Comparison
from sweeper.verdicts.figures.advice import Advice
from sweeper.verdicts.gate.result import Gate
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.spending import Reuse, Spending
from sweeper.verdicts.subjects import SubjectKind, label_of, listed
from sweeper.verdicts.validity.result import Validity


class About(Frozen):
    id: str
    suite: str
    title: str = ""
    created_at: datetime.datetime
    page: str
    judge: dict[str, Any]
    """The first arm's judge."""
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
    """The trials that `--stop-early` made needless."""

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


class GoalRate(Rate):
    """A goal's rate, with means over all its trials, reached or not."""

    calls: Mean = Mean()
    """The calls in a trial, clicks included."""
    turns: Mean = Mean()
    tokens: Mean = Mean()
    """The judge's tokens in a trial."""
    seconds: Mean = Mean()
    without_tools: int = 0
    """The trials that reached the goal by clicking alone."""
    graded: int = 0
    """Trials that a model's reading decided."""


class ByJudge(Frozen):
    """How one tool, journey or goal fared under each judge."""

    rates: dict[str, Rate]
    """The rate in each arm."""
    floor: float
    fails_for: tuple[str, ...]
    verdict: Literal["none", "some", "all"]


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
    """Empty unless the trials ran on several hosts."""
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
    """Each arm against `--baseline`. These decide the exit code."""
    validity: Validity
    gate: Gate


class Subject(NamedTuple):
    """One tool, journey or goal in one arm."""

    kind: SubjectKind
    name: str
    rate: Rate
    label: str
    """What the gate calls it, such as `main/checkout (journey)`."""
    floor: float | None
    """None unless the gate judged it as a whole."""


def subjects_of(report: Report) -> dict[str, list[Subject]]:
    """Each arm's tools, then its journeys, then its goals."""
    floors = {scenario.name: scenario.floor for scenario in report.gate.scenarios}
    found: dict[str, list[Subject]] = {}
    for arm, own in report.arms.items():
        found[arm] = []
        for kind, name, rate in listed(own.tools, own.by_journey, own.by_goal):
            label = prefix_of(report, arm) + label_of(kind, name)
            found[arm].append(Subject(kind, name, rate, label, floors.get(label)))
    return found


def totals_of(arm: ArmReport) -> dict[SubjectKind, Rate]:
    """The pooled rate of each kind of subject."""
    return {"tool": arm.overall, "journey": arm.journeys, "goal": arm.goals}


def prefix_of(report: Report, arm: str) -> str:
    """What the gate puts before a name to tell the arms apart, if there are several."""
    return f"{arm}/" if len(report.arms) > 1 else ""
