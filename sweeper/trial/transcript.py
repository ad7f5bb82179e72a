"""What was said, called, returned and observed in a trial. It holds facts, and no verdict."""

from dataclasses import dataclass
from typing import Any, Literal

from sweeper.suite.manifest import Manifest
from sweeper_judge.protocol import Reply


@dataclass(frozen=True)
class Listed:
    """The tools on offer: once the page has settled, and again after each call."""

    manifest: Manifest


@dataclass(frozen=True)
class Absent:
    """What the page says of tools that the browser does not offer."""

    cause: Literal["missing", "withheld", "unsupported", "undiscovered"] = "missing"
    detail: str = ""


@dataclass(frozen=True)
class Replied:
    reply: Reply
    milliseconds: int = 0


@dataclass(frozen=True)
class Returned:
    """How a call ended. `gone` is a tool that the page removed first."""

    status: Literal["completed", "failed", "gone", "held_back"]
    result: Any = None
    error: str = ""
    milliseconds: int | None = None


@dataclass(frozen=True)
class Observed:
    """What the last call changed. None if the page stopped answering."""

    changed: tuple[str, ...] | None


Entry = Listed | Absent | Replied | Returned | Observed
Transcript = tuple[Entry, ...]


def opening_manifest(transcript: Transcript) -> Manifest:
    return next(entry.manifest for entry in transcript if isinstance(entry, Listed))
