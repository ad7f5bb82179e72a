"""What a page does beside its DOM: requests, dialogs, popups, downloads and console errors."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import ConsoleMessage, Dialog, Error, Page, Request, Response, WebSocket

from sweeper_browser.address import origin_and_path
from sweeper_browser.protocol import BrowserConfig, Exchange, Refusal, ShownDialog
from sweeper_browser.webmcp import Signal

_MOST_KEPT = 50
_LONGEST_BODY = 20_000
_LONGEST_ANSWER = 100_000
_MOST_ANSWERS = 10
_FROM_WATCH_JS = re.compile(
    r"sweeper:(permission|registration|invalid|requests|webgl):(.{0,500})", re.DOTALL
)
_POLICY_VIOLATION = re.compile(r"^Permissions policy violation: (\S+)")
_MAY_BRING_TOOLS = {"document", "script", "fetch", "xhr"}
_EXCHANGES = {"document", "fetch", "xhr"}
# The page gave up on these itself, or the server answered and the page's own rules refused it.
_NOT_THE_NETWORK = ("ERR_ABORTED", "ERR_BLOCKED_BY_", "ERR_FAILED", "ERR_HTTP_RESPONSE_CODE")


def _may_hold_a_refusal(response: Response) -> bool:
    """Data of a modest size, or whatever text a script's write ends in."""
    kind, length = (response.headers.get(name, "") for name in ("content-type", "content-length"))
    if length.isdigit() and int(length) > _LONGEST_ANSWER:
        return False
    request = response.request
    of_a_write = request.redirected_from or request.method != "GET"
    return "json" in kind or bool(
        of_a_write and "text/" in kind and not request.is_navigation_request()
    )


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
        self.failing: set[str] = set()
        """The labels of the requests that failed before the first mark, with no tool called."""
        self.uses_webgl = False
        self.approves = False
        """Whether a `confirm()` is accepted."""
        self.dialogs: list[ShownDialog] = []
        self.mishaps: list[str] = []
        """Uncaught errors, and fields that a form refused."""
        self.refusals: list[Refusal] = []
        self.console_errors: list[str] = []
        self.failed_registrations: list[str] = []
        """Each `registerTool` that threw, caught by the page or not, with its cause."""
        self._is_marked = False
        self._had_ended: dict[tuple[str, str], list[bool]] = {}
        """By method and target, in order: whether each had ended when the tool answered."""
        self._unread: dict[Request, Response] = {}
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
        if not self._is_marked:
            self.failing = {each.label for each in self.exchanges.values() if each.failure}
        self._is_marked = True
        self._unread.clear()
        self._had_ended = {}
        for kept in (self.events, self.exchanges, self.unanswered, self.dialogs, self.mishaps):
            kept.clear()

    def note_return(self) -> None:
        """The tool has answered, so it did not wait for what is still open."""
        for request in self.exchanges.keys() - self.unanswered:
            self._amend(request, awaited=True)

    def since_mark(self) -> list[Exchange]:
        """The page's own account of what the tool waited for outranks `note_return`."""
        told = {key: iter(ended) for key, ended in self._had_ended.items()}
        found: dict[Request, Exchange] = {}
        for request, each in self.exchanges.items():
            awaited = each.awaited
            if request.redirected_from in found:
                awaited = found[request.redirected_from].awaited
            elif (each.method, each.target) in told:
                awaited = next(told[each.method, each.target], False)
            found[request] = replace(each, pending=request in self.unanswered, awaited=awaited)
        return list(found.values())

    async def read_answers(self, most: int = _MOST_ANSWERS) -> None:
        """A server may refuse a request in the body of a good status."""
        for request in [each for each in self._unread if each not in self.pending][-most:]:
            # A navigation takes the body away.
            with suppress(Error, KeyError):
                body = await self._unread.pop(request).body()
                if len(body) <= _LONGEST_ANSWER:
                    self._amend(request, answer=body.decode(errors="replace"))

    def _amend(self, request: Request, **changes: Any) -> None:
        if request in self.exchanges:
            self.exchanges[request] = replace(self.exchanges[request], **changes)

    def is_allowed(self, url: str) -> bool:
        host = urlsplit(url).hostname or ""
        return not self._allowed_hosts or any(fnmatch(host, p) for p in self._allowed_hosts)

    def _on_request(self, request: Request) -> None:
        if not request.url.endswith("/favicon.ico"):
            self.events.add(f"request {request.method} {origin_and_path(request.url)}")
        self.served.discard(request.url)
        if request.resource_type in _MAY_BRING_TOOLS:
            self.pending.add(request)
        if request.resource_type not in _EXCHANGES:
            return
        body = (request.post_data_buffer or b"")[:_LONGEST_BODY].decode(errors="replace")
        query = urlsplit(request.url).query
        exchange = Exchange(request.method, origin_and_path(request.url), body=body, query=query)
        if request.redirected_from:
            self._amend(request.redirected_from, redirect=exchange.target)
        # No number of reads may crowd a write out.
        if len(self.exchanges) < _MOST_KEPT * (10 if exchange.is_write else 1):
            self.exchanges[request] = exchange
            self.unanswered.add(request)

    def _on_response(self, response: Response) -> None:
        if response.request.is_navigation_request() and response.ok:
            self.served.add(response.url)
        if response.status >= 400:
            self._note_failure(response.request, f"HTTP status {response.status}")
        self._amend(response.request, status=response.status)
        if response.request in self.exchanges and response.ok and _may_hold_a_refusal(response):
            self._unread[response.request] = response
        self.unanswered.discard(response.request)
        self._signal.fire()

    def _note_failure(self, request: Request, cause: str) -> None:
        if request in self.unanswered:
            self._amend(request, failure=cause)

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
        """Leaving the page is let through. Nobody is there to type an answer to a `prompt()`."""
        accepted = dialog.type == "beforeunload" or (dialog.type == "confirm" and self.approves)
        self.events.add("dialog")
        if len(self.dialogs) < _MOST_KEPT:
            self.dialogs.append(ShownDialog(dialog.type, dialog.message, accepted))
        with suppress(Error):
            await (dialog.accept() if accepted else dialog.dismiss())

    def _on_console(self, message: ConsoleMessage) -> None:
        if policy := _POLICY_VIOLATION.search(message.text[:200]):
            self._refuse(Refusal("policy", policy[1]))
        if message.type == "error":
            self._note_error(message.text)
        elif told := _FROM_WATCH_JS.match(message.text):
            if told[1] == "permission":
                self._refuse(Refusal("permission", told[2]))
            elif told[1] == "requests":
                self._note_requests(message.text[told.start(2) :])
            elif told[1] == "webgl":
                self.uses_webgl = True
            elif told[1] == "invalid":
                self._note_mishap(f"the form refused its field {told[2]}")
            elif len(self.failed_registrations) < _MOST_KEPT:
                self.failed_registrations.append(told[2])

    def _note_requests(self, told: str) -> None:
        self._had_ended = {}
        with suppress(ValueError, TypeError, RecursionError):
            for method, target, had_ended in json.loads(told):
                key = (str(method), origin_and_path(str(target)))
                self._had_ended.setdefault(key, []).append(bool(had_ended))

    def _on_uncaught(self, error: Error) -> None:
        self._note_error(f"Uncaught {error.message}")
        # A permission that sweeper did not grant is not the page's mishap.
        if error.name != "NotAllowedError":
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
