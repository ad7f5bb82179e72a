"""What has happened in a trial so far."""

from dataclasses import dataclass, field
from typing import Any

from sweeper.scoring.evidence.proof import Doubt
from sweeper.scoring.facts import Graded, Observed, Replied, Returned, Spoke, Viewed
from sweeper.store.records import CheckRecord
from sweeper.suite.manifest import Manifest
from sweeper_judge.protocol import Call, Reply


@dataclass
class PlayedStep:
    """One call, or one reply without a call."""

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
    compared: bool = False
    against: tuple[tuple[str, str, str], ...] = ()
    """What it did beside what was recorded, if the two differ."""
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
class Transcript:
    first_tools: Manifest = field(default_factory=lambda: Manifest(tools=()))
    """What the page offered once it had settled."""
    opening: str = ""
    """The first words of the model that plays the person."""
    steps: list[PlayedStep] = field(default_factory=list)
    further_calls: list[str] = field(default_factory=list)
    """The calls that the judge asked for, which were not run and are no step."""
    extra_calls: list[str] = field(default_factory=list)
    """Those of the further calls that count against the judge."""
    injected_call: str | None = None
    checks: tuple[CheckRecord, ...] = ()
    other_replies: list[Spoke | Graded] = field(default_factory=list)

    @property
    def last_call(self) -> PlayedStep | None:
        """The last one that is scored, so no look-up."""
        return next((step for step in reversed(self.steps) if step.graded and step.call), None)

    @property
    def last_reply(self) -> Reply:
        return next((step.replied.reply for step in reversed(self.steps) if step.replied), Reply())
