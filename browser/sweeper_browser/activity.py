"""What a page does beside its DOM: requests, dialogs, popups, downloads and console errors."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from urllib.parse import urlsplit

from playwright.async_api import ConsoleMessage, Dialog, Error, Page, Request, Response, WebSocket

from sweeper_browser.address import origin_and_path
from sweeper_browser.protocol import BrowserConfig, Exchange, Refusal, ShownDialog
from sweeper_browser.webmcp import Signal

_MOST_KEPT = 50
_FROM_WATCH_JS = re.compile(r"sweeper:(permission|registration|invalid):(.{0,500})", re.DOTALL)
_POLICY_VIOLATION = re.compile(r"^Permissions policy violation: (\S+)")
_MAY_BRING_TOOLS = {"document", "script", "fetch", "xhr"}
_EXCHANGES = {"document", "fetch", "xhr"}
# The page gave up on these itself, or the server answered and the page's own rules refused it.
_NOT_THE_NETWORK = ("ERR_ABORTED", "ERR_BLOCKED_BY_", "ERR_FAILED", "ERR_HTTP_RESPONSE_CODE")


class Activity:
    def __init__(
        self, page: Page, config: BrowserConfig, signal: Signal, on_lost: Callable[[str], None]
    ) -> None:
        self.pending: set[Request] = set()
        """Unfinished requests that may still bring tools."""
        self.events: set[str] = set()
        self.exchanges: dict[Request, Exchange] = {}
        self.unanswered: set[Request] = set()
        self.served: set[str] = set()
        """The documents that came with a good status, the last time that they were asked for."""
        self.ongoing: set[str] = set()
        """Where requests were already open at the mark, as a long poll's are."""
        self.dialogs: list[ShownDialog] = []
        self.mishaps: list[str] = []
        """Uncaught errors, and fields that a form refused."""
        self.refusals: list[Refusal] = []
        self.console_errors: list[str] = []
        self.failed_registrations: list[str] = []
        """Each `registerTool` that threw, caught by the page or not, with its cause."""
        self._allowed_hosts = config.allowed_hosts
        self._signal = signal
        self._on_lost = on_lost
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_finished)
        page.on("requestfailed", self._on_failed)
        page.on("websocket", self._on_websocket)
        page.on("dialog", self._on_dialog)
        page.on("popup", lambda _: self.events.add("popup"))
        page.on("download", lambda _: self.events.add("download"))
        page.on("console", self._on_console)
        page.on("pageerror", self._on_uncaught)

    def mark(self) -> None:
        """Forget what came before a call."""
        self.ongoing = {origin_and_path(request.url) for request in self.pending}
        for kept in (self.events, self.exchanges, self.unanswered, self.dialogs, self.mishaps):
            kept.clear()

    def is_allowed(self, url: str) -> bool:
        host = urlsplit(url).hostname or ""
        return not self._allowed_hosts or any(fnmatch(host, p) for p in self._allowed_hosts)

    def _on_request(self, request: Request) -> None:
        if not request.url.endswith("/favicon.ico"):
            self.events.add(f"request {request.method} {origin_and_path(request.url)}")
        self.served.discard(request.url)
        if request.resource_type in _MAY_BRING_TOOLS:
            self.pending.add(request)
        if request.resource_type in _EXCHANGES and len(self.exchanges) < _MOST_KEPT:
            self.exchanges[request] = Exchange(request.method, origin_and_path(request.url))
            self.unanswered.add(request)

    def _on_response(self, response: Response) -> None:
        if response.request.is_navigation_request() and response.ok:
            self.served.add(response.url)
        if response.status >= 400:
            self._note_failure(response.request, f"HTTP status {response.status}")
        self.unanswered.discard(response.request)
        self._signal.fire()

    def _note_failure(self, request: Request, cause: str) -> None:
        if request in self.unanswered:
            self.exchanges[request] = replace(self.exchanges[request], failure=cause)

    def _on_finished(self, request: Request) -> None:
        self.pending.discard(request)
        self.unanswered.discard(request)
        self._signal.fire()

    def _on_failed(self, request: Request) -> None:
        failure = request.failure or ""
        if failure.startswith("net::") and not any(name in failure for name in _NOT_THE_NETWORK):
            self._refuse_request(request.url)
            self._on_lost(request.url)
        if "ERR_ABORTED" not in failure and self.is_allowed(request.url):
            self._note_failure(request, failure)
        self._on_finished(request)

    def _on_websocket(self, socket: WebSocket) -> None:
        def on_error(error: str) -> None:
            if "net::" in error:
                self._refuse_request(socket.url)

        label = f"request WS {origin_and_path(socket.url)}"
        socket.on("framesent", lambda _: self.events.add(label))
        socket.on("socketerror", on_error)

    async def _on_dialog(self, dialog: Dialog) -> None:
        """Nobody is there to agree, so a question is declined. Leaving the page is let through."""
        self.events.add("dialog")
        if len(self.dialogs) < _MOST_KEPT:
            self.dialogs.append(ShownDialog(dialog.type, dialog.message))
        with suppress(Error):
            await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())

    def _on_console(self, message: ConsoleMessage) -> None:
        if policy := _POLICY_VIOLATION.search(message.text[:200]):
            self._refuse(Refusal("policy", policy[1]))
        if message.type == "error":
            self._note_error(message.text)
        elif told := _FROM_WATCH_JS.match(message.text):
            if told[1] == "permission":
                self._refuse(Refusal("permission", told[2]))
            elif told[1] == "invalid":
                self._note_mishap(f"the form refused its field {told[2]}")
            elif len(self.failed_registrations) < _MOST_KEPT:
                self.failed_registrations.append(told[2])

    def _on_uncaught(self, error: Error) -> None:
        self._note_error(f"Uncaught {error.message}")
        self._note_mishap(f"the page threw: {error.message}")

    def _note_mishap(self, text: str) -> None:
        if len(self.mishaps) < _MOST_KEPT:
            self.mishaps.append(text)

    def _note_error(self, text: str) -> None:
        if len(self.console_errors) < _MOST_KEPT:
            self.console_errors.append(text)

    def _refuse_request(self, url: str) -> None:
        self._refuse(
            Refusal("network" if self.is_allowed(url) else "blocked", origin_and_path(url))
        )

    def _refuse(self, refusal: Refusal) -> None:
        if refusal not in self.refusals and len(self.refusals) < _MOST_KEPT:
            self.refusals.append(refusal)
