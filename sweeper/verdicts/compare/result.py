"""The result of a comparison: the content of `compare --json`."""

from collections.abc import Iterable
from typing import Literal

from sweeper.frozen import Frozen
from sweeper.verdicts.compare.evidence import Measure
from sweeper.verdicts.compare.manifest_diff import Form, ToolChange
from sweeper.verdicts.compare.pairing import Unpaired
from sweeper.verdicts.findings import Finding, conclude

Verdict = Literal[
    "not_comparable",
    "score_up_outcome_down",
    "outcome_down",
    "model_version_boundary",
    "insufficient_data",
    "improved",
    "no_detectable_change",
]
"""Worst first: a proven regression outranks another tool's lack of data."""
DROPS = ("outcome_down", "score_up_outcome_down")


class Tally(Frozen):
    ok: int
    trials: int
    rate: float | None
    tokens_per_ok: float | None
    cost_per_ok: float | None


class Shift(Frozen):
    """A change in how often a tool is called unasked, or in a journey's mean steps."""

    baseline: float
    candidate: float
    p: float
    p_holm: float


class Moved(Frozen):
    id: str
    text: str
    baseline_ok: int
    baseline_trials: int
    candidate_ok: int
    candidate_trials: int
    delta: float
    flipped: bool
    """It moved by half or more."""
    misses: dict[str, int]
    """What went wrong on the side that did worse."""


class Needed(Frozen):
    effect: float
    trials: int
    """The trials that each side needs, over the same utterances."""


class Change(Frozen):
    """One tool or journey against its own baseline."""

    verdict: Verdict
    delta: float | None
    p: float
    """The one-sided, uncorrected p-value of a fall in the rate."""
    p_holm: float
    p_gain_holm: float
    mde: float | None
    """The drop that would be caught 80% of the time. None if there is no such drop."""
    markup_only_gain: bool
    worse: tuple[Measure, ...]
    lost_on_same_replies: int = 0
    """The passes whose loss decided it with no test, since the judge's replies were the same."""
    baseline: Tally
    candidate: Tally
    escapes: Shift | None
    steps: Shift | None
    needed: Needed | None
    needed_for_gain: Needed | None = None
    """What would prove a rise that these trials could not."""
    utterances: int
    moved: tuple[Moved, ...]
    """The largest move first."""
    ceiling: bool
    form: Form | None
    edits: dict[str, ToolChange]
    """The changes to the tools that it expects."""
    neighbours_changed: tuple[str, ...]


class Overall(Frozen):
    """All compared tools pooled, without journeys. It decides nothing."""

    baseline: Tally
    candidate: Tally
    delta: float | None
    delta_without_ceiling: float | None


class Comparison(Frozen):
    verdict: Verdict
    exit_code: Literal[0, 1, 2] = 2
    baseline: str
    candidate: str
    min_effect: float
    findings: tuple[Finding, ...] = ()
    reasons: tuple[str, ...] = ()
    """Why the exit code is not 0."""
    warnings: tuple[str, ...] = ()
    tools: dict[str, Change] = {}
    journeys: dict[str, Change] = {}
    goals: dict[str, Change] = {}
    not_compared: tuple[Unpaired, ...] = ()
    unshared_utterances: tuple[str, ...] = ()
    manifest: dict[str, ToolChange] = {}
    overall: Overall | None = None

    def with_findings(self, findings: Iterable[Finding]) -> "Comparison":
        verdict = conclude(findings)
        told = ("exit_code", "findings", "reasons", "warnings")
        return self.model_copy(update={name: getattr(verdict, name) for name in told})
