"""What a page or a model gives in a trial. These are facts, and no verdicts."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from sweeper.store.records import Cause, Origin
from sweeper_browser.protocol import Button, Exchange, ShownDialog, Signs
from sweeper_judge.protocol import Reply

_STACK_FRAME = re.compile(r"\n {4}at .*")
STOPPED_ANSWERING = "the page stopped answering after the call"


@dataclass(frozen=True)
class Absent:
    """What the page says of tools that the browser does not offer."""

    kind: Literal["missing", "withheld", "hidden", "unsupported", "undiscovered"] = "missing"
    detail: str = ""
    cause: Cause | None = None


@dataclass(frozen=True)
class Replied:
    reply: Reply
    milliseconds: int = 0
    request: str | None = None
    """Its fingerprint."""
    reused: Origin | None = None
    made_up: tuple[str, ...] = ()
    """Where the suite is the judge: the arguments whose values it does not spell out."""
    left_out: tuple[str, ...] = ()
    """Where the suite is the judge: the optional arguments that it says nothing of."""


@dataclass(frozen=True)
class Returned:
    """How a call ended. `gone` is a tool that the page removed first."""

    status: Literal["completed", "failed", "overran", "gone", "held_back", "not_approved"]
    result: Any = None
    error: str = ""
    """For a call that was held back or not approved: why, and the step that would settle it."""
    milliseconds: int | None = None

    @property
    def answer(self) -> Any:
        """What a model is told. A stack is for the site's owner, and names their files."""
        return {"error": _STACK_FRAME.sub("", self.error)} if self.error else self.result


@dataclass(frozen=True)
class Observed:
    """What the browser saw of the last call."""

    changed: tuple[str, ...] | None = ()
    """Known only from a close look. None if the page stopped answering."""
    exchanges: tuple[Exchange, ...] = ()
    dialogs: tuple[ShownDialog, ...] = ()
    signs: Signs = field(default_factory=Signs)
    mishaps: tuple[str, ...] = ()
    error_page: str | None = None
    origin: str = ""
    """The page's own, when the call began."""
    navigated: bool = False
    animated: bool = False
    """A canvas is drawn on all the time, so what the call drew there cannot be told."""


@dataclass(frozen=True)
class PageState:
    """How the page stands, before or after a call that is recorded."""

    url: str = ""
    lines: tuple[str, ...] = ()
    """The visible texts and the values of fields, in the page's order."""
    notices: tuple[str, ...] = ()
    """The texts of toasts and alerts, which may be gone a moment later."""
    looks: tuple[tuple[str, str], ...] = ()
    """The kind and value of each visible colour, picture and transform."""
    storage: dict[str, str] = field(default_factory=dict)
    tools: tuple[str, ...] = ()
    exchanges: tuple[Exchange, ...] = ()
    """Since the last call began."""
    is_redrawn: bool = False
    redrawn: tuple[tuple[str, str], ...] = ()
    """Each place that differs since the last call began, with a digest of what it now holds."""


@dataclass(frozen=True)
class Visited:
    """What a page knows of the back end."""

    data: dict[str, Any] = field(default_factory=dict)
    """What it fetched as it loaded, by address, and what each read-only call returned."""
    lines: tuple[str, ...] | None = None
    readers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Survey:
    """Where a visitor could go from a page, and what values it knows."""

    address: str = ""
    links: tuple[tuple[str, str], ...] = ()
    """The address and the words of each link to its own origin."""
    buttons: tuple[Button, ...] = ()
    values: tuple[tuple[str, Any], ...] = ()
    """Each with words that say what it is about."""


@dataclass(frozen=True)
class Reading:
    """What the page gave for one check."""

    status: Literal["read", "failed", "not_run"]
    value: Any = None
    error: str = ""


@dataclass(frozen=True)
class Checked:
    readings: tuple[Reading, ...]
    error_page: str | None = None


@dataclass(frozen=True)
class Viewed:
    """The page, as the view `page` shows it."""

    url: str = ""
    title: str = ""
    snapshot: str = ""


@dataclass(frozen=True)
class Spoke:
    """The next message of the model that plays the person. Empty if they have no more to say."""

    text: str
    replied: Replied


@dataclass(frozen=True)
class Graded:
    met: bool
    reason: str
    replied: Replied
