"""What a page does beside its DOM: requests, dialogs, popups, downloads and console errors."""

import re
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatch
from urllib.parse import urlsplit

from playwright.async_api import ConsoleMessage, Dialog, Error, Page, Request, WebSocket

from sweeper_browser.address import origin_and_path
from sweeper_browser.protocol import BrowserConfig, Refusal
from sweeper_browser.webmcp import Signal

_MOST_KEPT = 50
_FROM_WATCH_JS = re.compile(r"sweeper:(permission|registration):(.{0,500})", re.DOTALL)
_POLICY_VIOLATION = re.compile(r"^Permissions policy violation: (\S+)")
_MAY_BRING_TOOLS = {"document", "script", "fetch", "xhr"}
# The page gave up on these itself, or the server answered and the page's own rules refused it.
_NOT_THE_NETWORK = ("ERR_ABORTED", "ERR_BLOCKED_BY_", "ERR_FAILED", "ERR_HTTP_RESPONSE_CODE")


class Activity:
    def __init__(
        self, page: Page, config: BrowserConfig, signal: Signal, on_lost: Callable[[str], None]
    ) -> None:
        self.pending: set[Request] = set()
        """Unfinished requests that may still bring tools."""
        self.events: set[str] = set()
        self.refusals: list[Refusal] = []
        self.console_errors: list[str] = []
        self.failed_registrations: list[str] = []
        self._allowed_hosts = config.allowed_hosts
        self._signal = signal
        self._on_lost = on_lost
        page.on("request", self._on_request)
        page.on("requestfinished", self._on_finished)
        page.on("requestfailed", self._on_failed)
        page.on("websocket", self._on_websocket)
        page.on("dialog", self._on_dialog)
        page.on("popup", lambda _: self.events.add("popup"))
        page.on("download", lambda _: self.events.add("download"))
        page.on("console", self._on_console)
        page.on("pageerror", lambda error: self._note_error(f"Uncaught {error.message}"))

    def _on_request(self, request: Request) -> None:
        if not request.url.endswith("/favicon.ico"):
            self.events.add(f"request {request.method} {origin_and_path(request.url)}")
        if request.resource_type in _MAY_BRING_TOOLS:
            self.pending.add(request)

    def _on_finished(self, request: Request) -> None:
        self.pending.discard(request)
        self._signal.fire()

    def _on_failed(self, request: Request) -> None:
        failure = request.failure or ""
        if failure.startswith("net::") and not any(name in failure for name in _NOT_THE_NETWORK):
            self._refuse_request(request.url)
            self._on_lost(request.url)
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
            elif len(self.failed_registrations) < _MOST_KEPT:
                self.failed_registrations.append(told[2])

    def _note_error(self, text: str) -> None:
        if len(self.console_errors) < _MOST_KEPT:
            self.console_errors.append(text)

    def _refuse_request(self, url: str) -> None:
        host = urlsplit(url).hostname or ""
        allowed = not self._allowed_hosts or any(fnmatch(host, p) for p in self._allowed_hosts)
        self._refuse(Refusal("network" if allowed else "blocked", origin_and_path(url)))

    def _refuse(self, refusal: Refusal) -> None:
        if refusal not in self.refusals and len(self.refusals) < _MOST_KEPT:
            self.refusals.append(refusal)
