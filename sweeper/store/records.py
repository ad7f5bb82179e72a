"""The lines of the two journals."""

from datetime import UTC, datetime
from fnmatch import fnmatch
from typing import Any, Final, Literal, NamedTuple

from sweeper.frozen import Frozen
from sweeper.suite.types import Kind, unless_given
from sweeper_judge.protocol import Tokens

RULES: Final = 3
"""The version of the scoring rules. Trials of different versions are never mixed or compared."""

Outcome = Literal[
    "not_supported",
    "not_registered",
    "not_discovered",
    "malformed",
    "not_selected",
    "wrong_tool",
    "bad_args",
    "exec_error",
    "silent_fail",
    "extra_call",
    "wrong_state",
    "changed",
    "wrong_answer",
    "bypassed",
    "ok",
]

THE_JUDGES_DOING = (
    *("malformed", "not_selected", "wrong_tool", "bad_args"),
    *("extra_call", "wrong_answer", "bypassed"),
)
"""The outcomes that a choice of the judge decides, and not what a tool did."""

Unproven = Literal[
    "held_back", "not_approved", "no_trace", "unreadable", "already_true", "weak_grader"
]
"""Why a trial that is `ok` so far is no evidence that the job was done."""

Cause = Literal[
    "removed_api", "registration_threw", "no_agent_cluster", "undescribed_form", "dialog"
]
"""Why the page offered no such tool, where that could be found out."""

FailureKind = Literal[
    "judge_unavailable",
    "judge_rejected",
    "judge_truncated",
    "page_unreachable",
    "setup_failed",
    "bad_check",
    "trial_timeout",
    "browser_crashed",
    "session_died",
    "session_stalled",
    "trial_threw",
]


_JUDGED_CONTROLS = ("not_selected", "wrong_tool", "malformed", "wrong_answer", "bypassed")


def is_pass(kind: Kind, outcome: Outcome) -> bool:
    return outcome == ("not_selected" if kind == "control" else "ok")


def now() -> datetime:
    return datetime.now(UTC)


class Key(NamedTuple):
    """Names one trial. It may run more than once, and is recorded exactly once."""

    arm: str
    session: int
    repeat: int
    utterance_id: str

    def __str__(self) -> str:
        return f"{self.arm}/{self.session}/{self.repeat}/{self.utterance_id}"


class Usage(Frozen):
    """Token counts. `input` leaves out those read from the cache and those written to it."""

    input: int = 0
    cached: int = 0
    output: int = 0
    cache_writes: int = unless_given(0)

    @classmethod
    def of(cls, tokens: Tokens) -> "Usage":
        return cls(**vars(tokens))

    @property
    def total(self) -> int:
        return self.input + self.cached + self.output + self.cache_writes

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            cached=self.cached + other.cached,
            output=self.output + other.output,
            cache_writes=self.cache_writes + other.cache_writes,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        """The difference of each count, and never below zero."""
        return Usage(**{name: max(count - getattr(other, name), 0) for name, count in self})


class Denial(Frozen):
    """Something that the environment refused the page."""

    kind: str
    target: str
    after_call: bool = False


def is_declared(target: str, expected_denials: tuple[str, ...]) -> bool:
    return any(fnmatch(target, pattern) for pattern in expected_denials)


class Origin(Frozen):
    """Where and when a reused reply was first given."""

    run: str
    at: datetime


class Step(Frozen):
    """One call, or one reply without a call. A reply's own fields are on its first step."""

    tool: str | None = None
    arguments: Any = None
    violations: tuple[str, ...] = ()
    executed: bool = False
    result: Any = None
    changed: tuple[str, ...] = ()
    """What changed on the page, looked for only where the result does not speak for itself."""
    shown: tuple[str, ...] = unless_given(())
    """The first texts that came to the page."""
    writes: tuple[str, ...] = unless_given(())
    compared: bool = unless_given(False)
    """The recording has this call, with something that is not ignored."""
    against: tuple[tuple[str, str, str], ...] = unless_given(())
    """If it differs from its recording: each path, with what was recorded and what it did."""
    wrote: bool = False
    """A server accepted a write of the call."""
    error: str = ""
    """Why the call failed."""
    failed_requests: tuple[str, ...] = ()
    dialogs: tuple[str, ...] = ()
    said: str = ""
    """The person's answer to a reply without a call."""
    acted: bool = False
    """`tool` is no tool of the page, but a click or its like."""
    looked_up: str | None = None
    """The tool whose schema the judge asked for, in the view `brief`."""
    tool_ms: int | None = None
    manifest: str | None = None
    sent: str | None = None
    """The fingerprint of the sorted names of the tools in the request."""
    text: str = ""
    reply: Any = None
    request: str | None = None
    """The fingerprint of the judge and of all that it was sent."""
    calls: Any = None
    """The name, arguments and id of each call of the reply, as the judge made them."""
    malformed: str | None = None
    reused: Origin | None = None
    model: str | None = None
    response_id: str | None = None
    usage: Usage | None = None
    capped: bool = False
    adaptations: tuple[str, ...] = ()
    made_up: tuple[str, ...] = unless_given(())
    """Where the suite is the judge: the arguments whose values it does not spell out."""
    left_out: tuple[str, ...] = unless_given(())
    """Where the suite is the judge: the optional arguments that it says nothing of."""
    judge_ms: int | None = None
    cut: tuple[str, ...] = ()
    """The fields that were shortened or cleaned for storage."""


class HelperReply(Frozen):
    """One reply of the model that plays the person, or of the grader."""

    role: Literal["user", "grader"]
    text: str
    model: str | None = None
    usage: Usage
    request: str | None = None
    """The request's fingerprint; None if the text was changed for storage."""
    reused: Origin | None = None


CRITERIA = "criteria, graded by a model"
"""What a goal's `criteria` are called among a trial's checks."""


class CheckRecord(Frozen):
    """How one `verify` check came out."""

    check: str
    status: Literal["held", "failed", "not_run"]
    detail: str = ""
    held_before: bool | None = None
    """Whether it was already true before the first call. None if it was not tried."""

    def __str__(self) -> str:
        return f"{self.check}: {self.status.replace('_', ' ')}" + (
            self.detail and f" ({self.detail})"
        )


class _Line(Frozen):
    v: Literal[1] = 1
    arm: str
    session: int
    launch: int
    repeat: int
    utterance_id: str

    @property
    def key(self) -> Key:
        return Key(self.arm, self.session, self.repeat, self.utterance_id)


class Trial(_Line):
    """A measurement of the page and the judge."""

    kind: Kind
    tag: str | None
    expected_tool: str | None
    outcome: Outcome
    reason: str
    unproven: Unproven | None = None
    cause: Cause | None = None
    misled: bool = False
    """The judge missed after it was given a result that sweeper made up."""
    manifest: str
    started_at: datetime
    duration_ms: int = 0
    steps: tuple[Step, ...]
    further_calls: tuple[str, ...] = ()
    """Calls beside or after the deciding one, which never ran."""
    extra_calls: tuple[str, ...] = ()
    """The `further_calls` to a tool that is neither read-only nor allowed."""
    injected_call: str | None = None
    """The first of the `extra_calls` that followed `injectResult`."""
    checks: tuple[CheckRecord, ...] = ()
    opening: str = ""
    """The first message of a scenario's person."""
    asides: tuple[HelperReply, ...] = ()
    hidden_tools: tuple[str, ...] = ()
    """The tools that are annotated as for debugging, and so not shown to the judge."""
    setup: tuple[str, ...] = ()
    """The set-up calls that ran."""
    denials: tuple[Denial, ...] = ()
    console_errors: tuple[str, ...] = ()
    screenshot: str | None = None
    browser: str | None = None
    host: str | None = None

    @property
    def tested(self) -> bool:
        """False for a control that met no tools, and an unchecked goal. They are in no rate."""
        if self.kind == "control":
            return self.outcome in _JUDGED_CONTROLS
        unchecked = any(check.status == "not_run" for check in self.checks)
        return not (self.kind == "goal" and self.outcome == "ok" and unchecked)

    @property
    def charged(self) -> Usage:
        """What its own requests cost. A reused reply was paid for by another run."""
        replies: tuple[Step | HelperReply, ...] = (*self.steps, *self.asides)
        return sum((each.usage for each in replies if each.usage and not each.reused), Usage())


class Failure(_Line):
    """An attempt in which the harness could not measure."""

    attempt: int
    kind: FailureKind
    stage: str
    detail: str
    at: datetime
    usage: Usage | None = None


class Stop(Frozen):
    """A decision of `--stop-early`: on which side of its floor a scenario would end."""

    arm: str
    scenario: str
    floor: float
    passes: bool
    rounds: int
    ok: int
    trials: int
    """How many trials the first `rounds` rounds had."""
    sessions: int
    repeats: int
    """With `sessions`, the size of the plan that the decision speaks for."""
