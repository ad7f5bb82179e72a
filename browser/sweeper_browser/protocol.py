"""What a browser is given, what it reports, and how it fails. Nothing here needs Playwright."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Changes = dict[str, str]
"""A label for each thing that has changed, with a digest of its new value if it has one."""


def in_frame(label: str, number: int) -> str:
    return f"{label} in frame {number}"


NO_TOKEN = "it has no origin-trial token for WebMCP"
"""Why a visitor gets no WebMCP, unless it is that Chromium refuses the page's token."""


class BrowserUnusable(Exception):
    """No session can start with this browser. The message says what to do."""


class BrowserLost(Exception):
    """The browser, a renderer or the Playwright driver died or froze."""


class BadSelector(Exception):
    """It is not valid CSS."""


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
class SavedLogin:
    state: Any = field(repr=False)
    """In Playwright's format."""
    session_storage: tuple[str, dict[str, str]] = field(repr=False)
    """An origin, and what its tab held there."""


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
    status: Literal["completed", "failed", "waiting"]
    """`waiting` is a filled-in form left for a person."""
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
    status: int | None = None
    body: str = field(default="", repr=False)
    """The start of what it sent."""
    query: str = field(default="", repr=False)
    answer: str = field(default="", repr=False)
    """What it got back with a good status, if that was read."""
    redirect: str = ""
    """The origin and path that the server sent it on to."""
    awaited: bool = False
    """It had ended when the tool answered."""

    @property
    def is_write(self) -> bool:
        return self.method not in ("GET", "HEAD", "OPTIONS")

    @property
    def label(self) -> str:
        """What it is called among the page's changes."""
        return f"request {self.method} {self.target}"


@dataclass(frozen=True)
class FrameState:
    number: int
    lines: list[tuple[str, str, bool]]
    """Each visible text's path, the text, and whether it is in a toast or an alert."""
    looks: list[tuple[str, str, str]]
    """The path, kind and value of each visible colour, picture and transform."""
    stored: list[tuple[str, str]]
    changes: list[tuple[str, str]]


@dataclass(frozen=True)
class FormField:
    selector: str
    name: str
    type: str
    hint: str
    choices: list[str]


@dataclass(frozen=True)
class Button:
    selector: str
    words: str
    hints: str
    """Its id, its classes and its form's address."""
    kind: str
    """What it shares with the like buttons of other rows."""
    fields: list[FormField]
    """The empty ones that go with it."""


@dataclass(frozen=True)
class ShownDialog:
    kind: str
    """`alert`, `confirm`, `prompt` or `beforeunload`."""
    text: str
    accepted: bool = False

    @property
    def declined(self) -> bool:
        return self.kind in ("confirm", "prompt") and not self.accepted


@dataclass(frozen=True)
class Signs:
    """What has appeared on the page since a call began."""

    busy: bool = False
    alerts: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """The notices that are styled as errors."""
    texts: tuple[str, ...] = ()
    """The first few short texts, wherever they stand."""
    reds: tuple[str, ...] = ()
    """Those of them that are sentences in red, which is an error in any language."""
    prompts: tuple[str, ...] = ()
    """The words of each dialog with a button, and of a button that was given the focus."""
    questions: tuple[str, ...] = ()
    """Those of the dialogs that put a question and offer a choice."""


@dataclass(frozen=True)
class Evaluated:
    """What a user's script or selector gave."""

    status: Literal["value", "threw", "invalid", "interrupted"]
    """`invalid` could not be parsed; `interrupted` lost its document, or ran out of time."""
    value: Any = None
    error: str = ""
