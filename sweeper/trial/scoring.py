"""What the scorer is given beside a transcript, and what it answers."""

from dataclasses import dataclass
from typing import Any

from sweeper.store.records import Outcome
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Utterance
from sweeper.trial.expectation import Expectation
from sweeper.trial.transcript import Replied, Returned
from sweeper_judge.protocol import Call


@dataclass(frozen=True)
class Rubric:
    """What a trial is held to."""

    expectation: Expectation
    """A control's is empty."""
    allowed: tuple[ExpectedCall, ...]
    """Tools that may be called on the way, and are not scored."""
    most_calls: int
    open_ended: bool = False
    """For text typed at `sweeper trial`, which expects whatever is called."""

    @classmethod
    def of(cls, utterance: Utterance, max_steps: int, *, open_ended: bool = False) -> "Rubric":
        return cls(
            Expectation.of(utterance.expected),
            tuple(ExpectedCall(tool=name) for name in utterance.allowed_before),
            len(list(utterance.expected.calls())) + max_steps,
            open_ended,
        )


@dataclass(frozen=True)
class Score:
    outcome: Outcome
    reason: str
    violations: tuple[str, ...] = ()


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


@dataclass(frozen=True)
class CallTool:
    tool: Tool
    arguments: dict[str, Any]
    graded: bool


@dataclass(frozen=True)
class ObservePage: ...


Move = OpenPage | ListTools | ExplainAbsence | AskJudge | CallTool | ObservePage
"""What must happen next for the trial to go on."""


@dataclass
class ScoredStep:
    """One call, or one reply without a call, as the scorer read it."""

    shown: Manifest
    replied: Replied | None = None
    """On the first step of a reply."""
    call: Call | None = None
    label: str | None = None
    """What the reports call the tool; None if there is no such tool."""
    graded: bool = True
    violations: tuple[str, ...] = ()
    returned: Returned | None = None
    changed: tuple[str, ...] = ()
    answer: Any = None
    """What the judge is told of the call, if the trial goes on."""


@dataclass(frozen=True)
class Scoring:
    next: Score | Move
    """The outcome, or else how to go on."""
    steps: tuple[ScoredStep, ...]
    further_calls: tuple[Call, ...]
    """The calls of the last reply that were not looked at."""
