"""What was said, called, returned and observed in a trial. It holds facts, and no verdict."""

from dataclasses import dataclass
from typing import Any, Literal

from sweeper.store.records import Origin
from sweeper.suite.manifest import Manifest
from sweeper_browser.protocol import Exchange, ShownDialog
from sweeper_judge.protocol import Reply

STOPPED_ANSWERING = "the page stopped answering after the call"


@dataclass(frozen=True)
class Listed:
    """The tools on offer: once the page has settled, and again after each call."""

    manifest: Manifest


@dataclass(frozen=True)
class Absent:
    """What the page says of tools that the browser does not offer."""

    cause: Literal[
        "missing", "withheld", "hidden", "removed_api", "unsupported", "undiscovered"
    ] = "missing"
    detail: str = ""


@dataclass(frozen=True)
class Replied:
    reply: Reply
    milliseconds: int = 0
    request: str | None = None
    """Its fingerprint."""
    reused: Origin | None = None


@dataclass(frozen=True)
class Returned:
    """How a call ended. `gone` is a tool that the page removed first."""

    status: Literal["completed", "failed", "overran", "gone", "held_back"]
    result: Any = None
    error: str = ""
    milliseconds: int | None = None


@dataclass(frozen=True)
class Observed:
    """What the browser saw of the last call."""

    changed: tuple[str, ...] | None = ()
    """Known only from a close look. None if the page stopped answering."""
    exchanges: tuple[Exchange, ...] = ()
    dialogs: tuple[ShownDialog, ...] = ()
    alerts: tuple[str, ...] = ()
    """The notices that appeared on the page."""
    mishaps: tuple[str, ...] = ()
    error_page: str | None = None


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


Entry = Listed | Absent | Replied | Returned | Observed | Checked | Viewed | Spoke | Graded
Transcript = tuple[Entry, ...]


def opening_manifest(transcript: Transcript) -> Manifest:
    return next(entry.manifest for entry in transcript if isinstance(entry, Listed))
