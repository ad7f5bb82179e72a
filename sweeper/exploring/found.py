"""What a search has found."""

from dataclasses import dataclass, field
from typing import Any

from sweeper.exploring.known import Known
from sweeper.exploring.links import Links
from sweeper.scoring.evidence.claims import seems_to_read
from sweeper.scoring.facts import Survey
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import SetupStep
from sweeper.text.escaping import shortened
from sweeper.trial.attempt import Attempt, Attempted, Effect

NO_CALL = "init has no working call of {}."
"""It begins the note of an `execute: false` that no person wrote, and that `probe` looks past."""
_FINAL = ("not_approved", "overran", "unsteady")


@dataclass(frozen=True)
class Place:
    """How a state of the page is reached afresh."""

    url: str | None = None
    setup: tuple[SetupStep, ...] = ()

    def then(self, *steps: SetupStep) -> "Place":
        return Place(self.url, (*self.setup, *steps))

    def attempt(self, **what: Any) -> Attempt:
        return Attempt(url=self.url, setup=self.setup, **what)


@dataclass(frozen=True)
class State:
    place: Place
    tools: Manifest
    survey: Survey
    is_given_work: bool = False
    """Its last step is a call that has changed something."""
    effect: Effect = field(default_factory=Effect)
    """Of that call."""


@dataclass(frozen=True)
class Case:
    place: Place
    arguments: dict[str, Any]
    attempted: Attempted
    is_telling: bool = False
    """It worked, and had something to show or to do."""

    @property
    def works(self) -> bool:
        return not self.attempted.failure


@dataclass
class FoundTool:
    tool: Tool
    state: State
    """The nearest that offers it."""
    cases: list[Case] = field(default_factory=list)
    """Its best call first."""
    other_routes: list[Case] = field(default_factory=list)
    not_tried: str = "The search ended before it was tried."
    """Why it has no case."""
    tries: int = 0
    failures: int = 0

    @property
    def label(self) -> str:
        return self.page.label(self.tool)

    @property
    def page(self) -> Manifest:
        return self.state.tools

    @property
    def frame(self) -> str | None:
        """Where its name alone would pick another tool."""
        return self.tool.frame if self.label != self.tool.suite_name else None

    @property
    def only_reads(self) -> bool:
        return self.tool.is_read_only or seems_to_read(self.tool.suite_name)

    @property
    def works(self) -> bool:
        return any(case.works for case in self.cases)

    @property
    def has_a_telling_case(self) -> bool:
        return any(case.is_telling for case in self.cases)

    @property
    def is_worth_a_retry(self) -> bool:
        """Not once it has asked for a person: a set-up that dodges the question tests little."""
        is_final = not self.cases or self.cases[0].attempted.status in _FINAL
        return not (is_final or self.has_a_telling_case)

    def take(self, case: Case) -> None:
        """Of those that tell nothing only the best is kept, and only until one does."""
        if all(case.arguments != own.arguments for own in self.cases if own.is_telling):
            says_most = case.attempted.status in ("unsteady", "not_approved")
            known = [case, *self.cases] if says_most else [*self.cases, case]
            ranked = sorted(known, key=lambda c: (not c.is_telling, not c.works))
            self.cases = [each for each in ranked if each.is_telling] or ranked[:1]
            # That it finds nothing before a set-up is worth keeping, and shows what others write.
            self.other_routes += (
                each
                for each in ranked[len(self.cases) :]
                if self.only_reads and each.works and not each.place.setup and case.place.setup
                if case.is_telling
            )


def why_not(found: FoundTool) -> str:
    if not found.cases:
        return found.not_tried
    attempted = found.cases[0].attempted
    subject = (
        "It"
        if attempted.is_only_unproven or attempted.status == "not_approved"
        else "No call worked:"
    )
    cause = attempted.failure.partition("\n")[0]
    return shortened(f"{subject} {cause}".rstrip(".") + ".", 300)


@dataclass
class Findings:
    """It is whole at every moment, so that a search which is stopped loses nothing."""

    tools: dict[str, FoundTool] = field(default_factory=dict)
    """By label."""
    links: Links = field(default_factory=Links)
    known: Known = field(default_factory=Known)
    approve: dict[str, str] = field(default_factory=dict)
    """By tool, the button that answers its question."""
    held_buttons: dict[str, str] = field(default_factory=dict)
    """By its words, the flag that a button needs."""
    limit: str = ""
    """The one that ended the search, if one did."""
    left: int = 0
    """The calls and buttons that were then still to be tried."""
    tries: int = 0
    has_written: bool = False
