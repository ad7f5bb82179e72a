"""One tab of Chromium: loading, settling, invoking and observing."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from importlib.resources import files
from typing import Any

import anyio
from playwright.async_api import Error, Page

from sweeper_browser.actions import PageActions
from sweeper_browser.activity import Activity
from sweeper_browser.address import origin_and_path, origin_of
from sweeper_browser.call_log import LISTENER, CallLog
from sweeper_browser.clock import PageClock
from sweeper_browser.inspector import Inspector
from sweeper_browser.invocation import Invocation, visible_match
from sweeper_browser.protocol import (
    Blocked,
    BrowserConfig,
    Changes,
    Exchange,
    FrameState,
    PageTool,
    SavedLogin,
    Signs,
    Unreachable,
    in_frame,
)
from sweeper_browser.webmcp import CdpEvent, Signal, Target

_OBSERVE, _WATCH, _CLOCK = (
    (files("sweeper_browser") / f"scripts/{name}.js").read_text(encoding="utf-8")
    for name in ("observe", "watch", "clock")
)
_STATUSES = """[...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")]
  .filter(e => e.responseStatus >= 400 && e.name.startsWith(origin))
  .map(e => [e.initiatorType, e.responseStatus, e.name])"""  # noqa: E501
_RESTORE = """(own, items) => {
  if (origin === own && !sessionStorage.length) Object.assign(sessionStorage, items);
}"""

_QUIET_WINDOWS = 5
"""A page whose tools or requests never rest is taken as it is after this many quiet windows."""
_METRICS_SECONDS = 1
_SHORT_WAIT = 5
_RERENDER = 0.3
DEBOUNCE = 1.9
"""A call may leave its write to a timer this long. Longer ones mostly hide toasts."""
_SCREENSHOT_TIMEOUT_MS = 3000


class Tab:
    _target: Target
    inspector: Inspector

    def __init__(self, page: Page, config: BrowserConfig, clock: PageClock) -> None:
        self._page = page
        self._config = config
        self._clock = clock
        self._signal = Signal()
        self.activity = Activity(page, config, self._signal, self._on_request_lost)
        self._marked: list[PageTool] = []
        self.actions = PageActions(page)
        self._url = ""
        self.has_password_field = False
        """At the last `mark`."""
        self._outage_check: asyncio.Task[bool] | None = None

    async def attach(self, login: SavedLogin | None = None) -> None:
        self._target = Target(await self._page.context.new_cdp_session(self._page), self._signal)
        self.inspector = Inspector(self._page, self._target)
        self._page.on("close", lambda _: self._target.close())
        source = _WATCH + LISTENER * self._config.lendable
        if today := self._config.today:
            source += (
                f"({_CLOCK})({[today.year, today.month, today.day]}, {time.time_ns() // 10**6})"
            )
        watch = self._target.cdp.send("Page.addScriptToEvaluateOnNewDocument", {"source": source})
        timing = self._target.cdp.send("Performance.enable")
        await asyncio.gather(self._target.enable(), watch, timing)
        if login and login.session_storage[1]:
            restore = {"source": f"({_RESTORE})(...{json.dumps(login.session_storage)})"}
            await self._target.cdp.send("Page.addScriptToEvaluateOnNewDocument", restore)

    async def saved_login(self) -> SavedLogin:
        held = await self._target.evaluate("({...sessionStorage})")
        state = await self._page.context.storage_state(indexed_db=True)
        return SavedLogin(state, (origin_of(self._page.url), held or {}))

    async def forget_cookies(self) -> None:
        if self._config.shared_profile:
            await self._page.context.clear_cookies()

    @property
    def navigations(self) -> int:
        """How many documents the top frame has shown."""
        return self._target.navigations

    @property
    def id(self) -> str:
        return self._target.root

    @property
    def closed(self) -> bool:
        return self._target.closed

    def call_log(self) -> CallLog:
        """From now on."""
        call_log = CallLog(self._target, self._signal, self.tools)
        self._page.on("console", call_log.on_console)
        return call_log

    @property
    def exchanges(self) -> list[Exchange]:
        """Since `mark`."""
        return self.activity.since_mark()

    @property
    def awaits_an_answer(self) -> bool:
        """Whether a request since `mark` is open, a long poll aside."""
        return any(e.pending and e.target not in self.activity.ongoing for e in self.exchanges)

    @property
    def is_blocked(self) -> bool:
        """Whether it has gone to a host that is not allowed, and so shows no page."""
        url = self._target.failed_url
        return bool(url and not self.activity.is_allowed(url))

    def time_limit(self, seconds: float) -> AbstractContextManager[anyio.CancelScope]:
        """A time limit that stands still while the browser is frozen or the page has no CPU."""
        began = self._clock.now()

        async def starved() -> float | None:
            # With no GPU, a page that animates waits for its frames all the time. That looks like
            # a lack of CPU, and would stretch each wait twentyfold. A long one may about double.
            is_spent = seconds <= _SHORT_WAIT or self._clock.now() - began > 1.5 * seconds
            return None if self.activity.uses_webgl and is_spent else await self._starved()

        return self._clock.move_on_after(seconds, starved)

    async def _starved(self) -> float | None:
        """Seconds in which the page was in a task and had no CPU. A spinning page answers this."""
        # A dialog also holds a task up with no CPU, and that is the page's own doing.
        if "dialog" not in self.activity.events:
            with suppress(Exception), anyio.move_on_after(_METRICS_SECONDS):
                answer = await self._target.cdp.send("Performance.getMetrics")
                metrics = {metric["name"]: metric["value"] for metric in answer["metrics"]}
                return float(metrics["TaskDuration"] - metrics["ThreadTime"])
        return None

    async def load(self, url: str) -> None:
        """Go to `url` and wait until it has loaded."""
        self._url = url
        if self._config.headers and not self.navigations:
            await self._add_headers(origin_of(url))
        before = self.navigations
        answer = await self._target.cdp.send("Page.navigate", {"url": url})
        if error := answer.get("errorText"):
            cause = "an error status" if "HTTP_RESPONSE_CODE" in error else error
            if "CERT_AUTHORITY" in error:
                cause += " (to trust its certificate, pass --ca-file)"
            raise Unreachable(f"{origin_and_path(url)} gave {cause}")
        if "loaderId" in answer:
            await self._signal.until(lambda: self.navigations > before and not self._target.loading)

    async def settle(self, quiet: float, ready: Callable[[], bool] | None = None) -> None:
        """Wait until `ready()`, or until the tools have been unchanged for `quiet` seconds."""
        give_up = self._clock.now() + _QUIET_WINDOWS * quiet
        while True:
            await self._signal.until(lambda: not self._target.loading)
            if (ready and ready()) or self._clock.now() > give_up:
                return
            if await self._stays_quiet(quiet, give_up, ready or (lambda: False)):
                return

    async def _stays_quiet(self, quiet: float, give_up: float, ready: Callable[[], bool]) -> bool:
        before, offered = self._target.revision, self._target.offered()

        def stirred() -> bool:
            return self._target.revision != before or self._target.loading or ready()

        with self.time_limit(quiet):
            await self._signal.until(stirred)
            return False
        await self._target.run_queued_tasks()
        if not await self._soon(lambda: offered <= self._target.offered()):
            return False
        if awaited := set(self.activity.pending):
            with self.time_limit(give_up - self._clock.now()):
                await self._signal.until(lambda: stirred() or not awaited & self.activity.pending)
            return False
        return not stirred()

    async def _soon(self, condition: Callable[[], bool]) -> bool:
        """A page that renders again takes its tools down, and puts them back a moment later."""
        if not condition():
            with self.time_limit(_RERENDER):
                await self._signal.until(condition)
        return condition()

    async def confirm_served(self, *, scripts: bool = False) -> None:
        """Raise Unreachable if the document, or with `scripts` one of its own, was not served."""
        if not scripts and self._target.root_url in self.activity.served:
            return
        for initiator, status, url in await self._target.evaluate(_STATUSES) or ():
            # A gateway's answer to a script is an outage; any other status is the page's own bug.
            if initiator == "navigation" or (scripts and status in (429, 502, 503, 504)):
                raise Unreachable(f"{origin_and_path(url)} gave HTTP status {status}")
        if url := self._target.failed_url:
            cause = Blocked if self.is_blocked else Unreachable
            raise cause(f"{origin_and_path(url)} could not be loaded")

    def tools(self) -> list[PageTool]:
        """What the browser offers now: the top frame's tools first, then by name."""
        found = self._target.tools()
        return sorted(found, key=lambda tool: (not tool.top, tool.name, tool.frame_url))

    async def whole_tools(self) -> list[PageTool]:
        """The same, with the schemas that the browser leaves out of its own account."""
        await self._target.recover_schemas()
        return self.tools()

    async def invoke(self, tool: PageTool, arguments: dict[str, Any]) -> Invocation | None:
        """None if the page has removed the tool."""
        started = await self._target.start(tool, arguments)
        return None if started is None else Invocation(self._target, tool, started)

    async def shows(self, selector: str) -> bool:
        return await visible_match(self._page, selector) is not None

    async def click(self, selector: str) -> None:
        """Wait until a person could click the first visible match, and do so."""
        with suppress(Error):
            if match := await visible_match(self._page, selector):
                await match.click(timeout=0, no_wait_after=True)

    async def await_timers(self, longest: float = DEBOUNCE) -> bool:
        """Let the timers of up to this many seconds run that the page has set since `mark`.

        False if there are none.
        """
        timers = "window[Symbol.for('sweeper.timers')]"
        return bool(await self._target.evaluate(f"{timers}.run({1000 * longest})"))

    async def linger(self, seconds: float) -> None:
        """Let the page's timers run for this long, and any navigation that they start arrive."""
        await self._target.run_queued_tasks(seconds)
        await self._soon(lambda: not self._target.about_to_leave)
        await self._signal.until(lambda: not self._target.leaving)

    async def await_loading(self) -> None:
        await self._signal.until(lambda: not self._target.loading)

    async def await_bodies(self) -> None:
        """Give the answers that have begun a moment to arrive whole."""
        with self.time_limit(1):
            await self._signal.until(lambda: not self.activity.pending)

    async def await_answers(self, matters: Callable[[Exchange], bool]) -> bool:
        """Wait until such requests since `mark` are answered. False if there were none."""

        def waiting() -> bool:
            unanswered = map(self.activity.exchanges.__getitem__, self.activity.unanswered)
            return any(matters(e) and e.target not in self.activity.ongoing for e in unanswered)

        if not waiting():
            return False
        await self._signal.until(lambda: not waiting())
        return True

    async def signs(self) -> Signs:
        """Since `mark`."""
        frames = [f for f in await self.inspector.in_every_frame(f"({_OBSERVE})('signs')") if f]
        found = {
            kind: tuple(str(text) for frame in frames for text in frame[kind])
            for kind in ("alerts", "errors", "texts", "reds", "prompts", "questions")
        }
        return Signs(any(frame["busy"] for frame in frames), **found)

    async def mark(self) -> None:
        """Remember the page's state, for `changes`."""
        self.has_password_field = any(await self.inspector.in_every_frame(f"({_OBSERVE})('mark')"))
        self.activity.mark()
        self._outage_check = None
        self._marked = self.tools()

    async def changes(self) -> Changes:
        """What differs since `mark`."""
        found = await self._labels("changes")
        if not await self._soon(lambda: self.tools() == self._marked):
            found["tools"] = ""
        return found | dict.fromkeys(self.activity.events, "")

    async def frames(self) -> list[FrameState]:
        """What each shows and has stored, and what differs in it since `mark`."""
        found = await self.inspector.in_every_frame(f"({_OBSERVE})('state')")
        return [FrameState(n, **frame) for n, frame in enumerate(found) if frame]

    async def moves(self) -> Changes:
        """What differs on the page since the last time of asking."""
        return await self._labels("moves")

    async def _labels(self, action: str) -> Changes:
        frames = enumerate(await self.inspector.in_every_frame(f"({_OBSERVE})('{action}')"))
        return {in_frame(label, n): digest for n, pairs in frames for label, digest in pairs or ()}

    async def met_outage(self) -> bool:
        """Whether, since `mark`, a request was lost while the page itself could not be had."""
        return self._outage_check is not None and await self._outage_check

    def _on_request_lost(self, url: str) -> None:
        """Looks at once, since a short outage may be over by the time the trial is scored."""
        if origin_of(url) == origin_of(self._url) and self._outage_check is None:
            self._outage_check = asyncio.create_task(self._site_is_down())

    async def _site_is_down(self) -> bool:
        options = {"disableCache": True, "includeCredentials": True}
        request = {"frameId": self._target.root, "url": self._url, "options": options}
        with suppress(Exception):
            found = (await self._target.cdp.send("Network.loadNetworkResource", request))[
                "resource"
            ]
            return not (found["success"] or found.get("httpStatusCode"))
        return False

    def has_requested(self, origin: str) -> bool:
        """Whether the page has sent a request to `origin` since `mark`."""
        return any(f" {origin}/" in event for event in self.activity.events)

    async def screenshot(self) -> bytes | None:
        with suppress(Error):
            return await self._page.screenshot(
                type="jpeg", quality=60, timeout=_SCREENSHOT_TIMEOUT_MS
            )
        return None

    async def _add_headers(self, origin: str) -> None:
        """Unlike Playwright's routing, the Fetch domain does not carry headers over a redirect."""
        cdp = self._target.cdp

        async def on_request(event: CdpEvent) -> None:
            given = (*event["request"]["headers"].items(), *self._config.headers.items())
            headers = {name.lower(): {"name": name, "value": value} for name, value in given}
            resume = {"requestId": event["requestId"], "headers": list(headers.values())}
            with suppress(Error):
                await cdp.send("Fetch.continueRequest", resume)

        cdp.on("Fetch.requestPaused", on_request)
        await cdp.send("Fetch.enable", {"patterns": [{"urlPattern": f"{origin}/*"}]})
