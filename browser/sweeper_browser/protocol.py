"""What a browser is given, what it reports, and how it fails. Nothing here needs Playwright."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Changes = dict[str, str]
"""A label for each thing that has changed, with a digest of its new value if it has one."""


class BrowserUnusable(Exception):
    """No session can start with this browser. The message says what to do."""


class BrowserLost(Exception):
    """The browser, a renderer or the Playwright driver died or froze."""


class Unreachable(Exception):
    """The page gave no connection, or an error status."""


class Blocked(Unreachable):
    """The page went to a host that is not among the allowed ones."""


@dataclass(frozen=True)
class BrowserConfig:
    executable: str | None = None
    sandbox: bool = True
    headed: bool = False
    shared_profile: bool = False
    allowed_hosts: Sequence[str] = ()
    """Glob patterns. With none, every host is allowed."""
    headers: Mapping[str, str] = field(default_factory=dict)
    storage_state: Any = None
    """In Playwright's format."""
    locale: str | None = None
    timezone: str | None = None
    viewport: tuple[int, int] = (1280, 720)
    today: datetime.date | None = None
    """The day on which each tab's clock starts."""
    certificates: Sequence[bytes] = ()
    """To trust, as DER."""
    frozen_after: float = 15
    lendable: bool = False
    """It also listens on a loopback port, for another program."""
    force_webmcp: bool = True
    """Without it, a page has WebMCP only if a visitor's browser would give it that."""


@dataclass(frozen=True)
class PageTool:
    name: str
    description: str
    schema: Any = None
    annotations: frozenset[str] = frozenset()
    """The hints that are set, such as `consequential`, and `form` for a declarative tool."""
    frame_id: str = ""
    frame_url: str = ""
    top: bool = True

    @property
    def waits_for_a_person(self) -> bool:
        return "form" in self.annotations and "autosubmit" not in self.annotations


@dataclass(frozen=True)
class ToolResponse:
    status: Literal["completed", "failed", "waiting", "gone"]
    """`waiting` is a filled-in form left for a person; `gone` is a tool no longer registered."""
    output: Any = None
    error: str = ""


@dataclass(frozen=True)
class Refusal:
    """Something that the environment did not let the page do."""

    kind: Literal["blocked", "network", "permission", "policy"]
    target: str
    """A request's origin and path, or the name of a feature."""


@dataclass(frozen=True)
class Exchange:
    """A request of the page's scripts or forms, and how it ended."""

    method: str
    target: str
    """Its origin and path."""
    failure: str | None = None
    """Such as `HTTP status 500`."""
    pending: bool = False

    @property
    def label(self) -> str:
        """What it is called among the page's changes."""
        return f"request {self.method} {self.target}"


@dataclass(frozen=True)
class ShownDialog:
    kind: str
    """`alert`, `confirm`, `prompt` or `beforeunload`."""
    text: str

    @property
    def declined(self) -> bool:
        return self.kind in ("confirm", "prompt")


@dataclass(frozen=True)
class Evaluated:
    """What a user's script or selector gave."""

    status: Literal["value", "threw", "invalid", "interrupted"]
    """`invalid` could not be parsed; `interrupted` lost its document, or ran out of time."""
    value: Any = None
    error: str = ""
