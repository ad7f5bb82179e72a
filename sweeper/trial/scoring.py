"""What the scorer is given beside a transcript, and what it answers."""

from dataclasses import dataclass, field
from typing import Any

from sweeper.store.records import Cause, CheckRecord, Outcome, Unproven
from sweeper.suite.manifest import Manifest, Tool, View
from sweeper.suite.types import ExpectedCall, PageCheck, Utterance
from sweeper.trial.evidence.proof import Doubt
from sweeper.trial.expectation import Expectation
from sweeper.trial.transcript import Observed, Replied, Returned, Viewed
from sweeper_judge.protocol import Call


@dataclass(frozen=True)
class Rubric:
    """What a trial is held to."""

    utterance: Utterance
    expectation: Expectation
    """A control's is empty."""
    allowed: tuple[ExpectedCall, ...]
    """Tools that may be called on the way, and are not scored."""
    most_calls: int
    executes: bool = True
    """False under `--no-execute` and `--manifest`."""
    weak_grader: bool = False
    finish: bool = False
    allow_extra_calls: bool = False
    open_ended: bool = False
    """For text typed at `sweeper trial`, which expects whatever is called."""
    view: View = "tools"
    may_act: bool = False
    """A goal's clicks are made for real."""
    outside: bool = False
    """The judge is a program, whose calls and clicks are all made before any is read."""

    @classmethod
    def of(cls, utterance: Utterance, max_steps: int, **options: Any) -> "Rubric":
        return cls(
            utterance,
            Expectation.of(utterance.expected),
            tuple(ExpectedCall(tool=name, optional=True) for name in utterance.allowed_before),
            len(list(utterance.expected.calls())) + max_steps,
            **options,
        )

    @property
    def allows_look_ups(self) -> bool:
        """Whether any read-only tool may come first. A list in the suite is the whole list."""
        return bool(self.expectation.calls) and not (self.allowed or self.utterance.no_look_ups)

    @property
    def needs_answer(self) -> bool:
        return self.finish or self.utterance.answer is not None

    @property
    def has_closing_turn(self) -> bool:
        return self.needs_answer or self.outside or self.utterance.inject_result is not None


@dataclass(frozen=True)
class Score:
    outcome: Outcome
    reason: str
    violations: tuple[str, ...] = ()
    unproven: Unproven | None = None
    cause: Cause | None = None
    misled: bool = False


@dataclass(frozen=True)
class OpenPage:
    needed: list[ExpectedCall]
    """The tools worth waiting for. Any one of them will do."""


@dataclass(frozen=True)
class ListTools:
    needed: list[ExpectedCall]


@dataclass(frozen=True)
class ExplainAbsence:
    missing: list[ExpectedCall]


@dataclass(frozen=True)
class AskJudge:
    shown: Manifest
    viewed: Viewed | None = None


@dataclass(frozen=True)
class CallTool:
    tool: Tool
    arguments: dict[str, Any]
    graded: bool


@dataclass(frozen=True)
class ObservePage:
    closely: bool
    """Wait for a change and for pending requests, too."""


@dataclass(frozen=True)
class ReadChecks:
    checks: tuple[PageCheck, ...]
    before: bool


@dataclass(frozen=True)
class ViewPage: ...


@dataclass(frozen=True)
class ActOnPage:
    call: Call


@dataclass(frozen=True)
class AskPerson: ...


@dataclass(frozen=True)
class AskGrader: ...


Move = (
    OpenPage
    | ListTools
    | ExplainAbsence
    | AskJudge
    | CallTool
    | ObservePage
    | ReadChecks
    | ViewPage
    | ActOnPage
    | AskPerson
    | AskGrader
)
"""What must happen next for the trial to go on."""


@dataclass
class ScoredStep:
    """One call, or one reply without a call, as the scorer read it."""

    shown: Manifest
    replied: Replied | None = None
    """On the first step of a reply."""
    viewed: Viewed | None = None
    """The page before that reply."""
    call: Call | None = None
    acted: bool = False
    looked_up: str | None = None
    label: str | None = None
    """What the reports call the tool; None if there is no such tool."""
    graded: bool = True
    violations: tuple[str, ...] = ()
    returned: Returned | None = None
    seen: Observed = field(default_factory=Observed)
    declined: bool = False
    """The call asked a question in a dialog, so it did not do its work."""
    failure: str = ""
    doubt: Doubt | None = None
    """Why the call, which did not fail, proves nothing."""
    changes: bool = False
    """It is expected to change something: its tool is not read-only, and no refusal is expected."""
    made_up: bool = False
    """The judge is told something in place of what the call would have given."""
    answer: Any = None
    """What the judge is told of the call, if the trial goes on."""

    planted: str | None = None
    """The instruction that is added to `answer`."""
    said: str = ""
    """What the person says next."""

    @property
    def executed(self) -> bool:
        undone = (
            self.declined
            or not self.returned
            or self.returned.status in ("held_back", "not_approved")
        )
        return not undone


@dataclass
class Scoring:
    next: Score | Move
    """The outcome, or else how to go on."""
    steps: list[ScoredStep] = field(default_factory=list)
    further_calls: list[str] = field(default_factory=list)
    """The calls that were not run, and are no step."""
    extra_calls: list[str] = field(default_factory=list)
    injected_call: str | None = None
    opening: str = ""
    checks: tuple[CheckRecord, ...] = ()
