"""What a trial needs from a browser."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from anyio import CancelScope


class BrowserUnusable(Exception):
    """No session can start with this browser. The message says what to do."""


class BrowserLost(Exception):
    """The browser, a renderer or the Playwright driver died or froze."""


class Unreachable(Exception):
    """The page gave no connection, or an error status."""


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
    frozen_after: float = 15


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


@dataclass(frozen=True)
class Invocation:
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


class Tab(Protocol):
    @property
    def navigations(self) -> int:
        """How many documents the top frame has shown."""
        ...

    @property
    def refusals(self) -> Sequence[Refusal]: ...

    @property
    def console_errors(self) -> Sequence[str]: ...

    @property
    def failed_registrations(self) -> Sequence[str]:
        """Each `registerTool` that threw, caught by the page or not, with its cause."""
        ...

    def patience(self, seconds: float) -> AbstractContextManager[CancelScope]:
        """A time limit that stands still while the browser is frozen or the page has no CPU."""
        ...

    async def load(self, url: str) -> None:
        """Go to `url` and wait until it has loaded."""
        ...

    async def settle(self, quiet: float, ready: Callable[[], bool] | None = None) -> None:
        """Wait until `ready()`, or until the tools have been unchanged for `quiet` seconds."""
        ...

    async def confirm_served(self, *, scripts: bool = False) -> None:
        """Raise Unreachable if the document, or with `scripts` one of its own, was not served."""
        ...

    def tools(self) -> list[PageTool]:
        """What the browser offers now: the top frame's tools first, then by name."""
        ...

    async def unsupported(self) -> str | None:
        """Why this page may not use WebMCP, if it may not."""
        ...

    async def listed(self) -> set[str]:
        """The names of the tools that the page itself believes it has."""
        ...

    async def invoke(self, tool: PageTool, arguments: dict[str, Any]) -> Invocation: ...

    async def mark(self) -> None:
        """Remember the page's state, for `changes`."""
        ...

    async def changes(self) -> set[str]:
        """A label for each thing that differs since `mark`."""
        ...

    async def met_outage(self) -> bool:
        """Whether, since `mark`, a request was lost while the page itself could not be had."""
        ...

    def has_requested(self, origin: str) -> bool:
        """Whether the page has sent a request to `origin` since `mark`."""
        ...

    async def screenshot(self) -> bytes | None: ...


class Browser(Protocol):
    def fresh_tab(self) -> AbstractAsyncContextManager[Tab]: ...

    async def confirm_webmcp(self) -> None:
        """Raise BrowserUnusable if the browser has no WebMCP at all."""
        ...

    async def confirm_alive(self) -> None:
        """Return once the browser has answered. If it never does, its session ends first."""
        ...
