"""What a trial is held to, and the score that it gets."""

from dataclasses import dataclass
from typing import Any

from sweeper.scoring.expectation import Expectation
from sweeper.store.records import Cause, Outcome, Unproven
from sweeper.suite.manifest import View
from sweeper.suite.types import ExpectedCall, Utterance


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
