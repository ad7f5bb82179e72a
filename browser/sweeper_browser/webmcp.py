"""Follows a tab's tools and their invocations through Chromium's WebMCP domain."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from playwright.async_api import CDPSession, Error

from sweeper_browser.protocol import PageTool, ToolResponse

CdpEvent = dict[str, Any]


_SCHEMAS = """document.modelContext.getTools().then(tools => JSON.stringify(Object.fromEntries(tools
  .filter(tool => (tool.window ?? window) === window && tool.inputSchema)
  .map(({name, inputSchema: given}) => [name, typeof given === "string" ? JSON.parse(given) : given]))))"""  # noqa: E501
_SCHEMAS_SECONDS = 5


class Signal:
    """Wakes whoever waits for the state of a tab to change."""

    def __init__(self) -> None:
        self._event = anyio.Event()

    def fire(self) -> None:
        self._event.set()
        self._event = anyio.Event()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._event.wait()


class Target:
    """A page and all its frames, as its CDP session reports them."""

    def __init__(self, cdp: CDPSession, signal: Signal) -> None:
        self.cdp = cdp
        self.root = ""
        self.navigations = 0
        self.loading = False
        self.about_to_leave = False
        """The page has asked for a navigation, which has not begun."""
        self.leaving = False
        """One has begun, and its document has not arrived."""
        self.failed_url: str | None = None
        self.closed = False
        self._signal = signal
        self._urls: dict[str, str] = {}
        self._parents: dict[str, str] = {}
        self._tools: dict[tuple[str, str], CdpEvent] = {}
        self._ever_offered: set[str] = set()
        self._started: set[str] = set()
        self._responses: dict[str, CdpEvent] = {}

    async def enable(self) -> None:
        for name, handler in {
            "WebMCP.toolsAdded": self._on_added,
            "WebMCP.toolsRemoved": self._on_removed,
            "WebMCP.toolInvoked": lambda event: self._started.add(event["invocationId"]),
            # A tool that returns and then navigates responds twice; the first is its result.
            "WebMCP.toolResponded": lambda e: self._responses.setdefault(e["invocationId"], e),
            "Page.frameRequestedNavigation": self._on_requested,
            "Page.frameNavigated": self._on_navigated,
            "Page.frameDetached": lambda event: self._forget(event["frameId"]),
            "Page.frameStartedLoading": lambda event: self._on_loading(event, True),
            "Page.frameStoppedLoading": lambda event: self._on_loading(event, False),
        }.items():
            self.listen(name, handler)
        # Enabling replays only the top frame's tools, so it comes before any navigation.
        _, tree, _ = await asyncio.gather(
            *map(self.cdp.send, ("Page.enable", "Page.getFrameTree", "WebMCP.enable"))
        )
        self.root = tree["frameTree"]["frame"]["id"]

    @property
    def revision(self) -> tuple[int, int, bool]:
        """Moves with each new document and tool, but not when a page registers one again."""
        return self.navigations, len(self._ever_offered), self.closed

    def tools(self) -> list[PageTool]:
        return [
            PageTool(
                name=name,
                description=tool.get("description", ""),
                schema=tool.get("inputSchema"),
                annotations=frozenset(
                    [hint for hint, on in tool.get("annotations", {}).items() if on]
                    + (["form"] if "backendNodeId" in tool else [])
                ),
                frame_id=frame,
                frame_url=self._address(frame),
                top=frame == self.root,
            )
            for (frame, name), tool in self._tools.items()
        ]

    @property
    def root_url(self) -> str:
        return self._address(self.root)

    async def recover_schemas(self) -> None:
        """The protocol leaves out a schema with a letter such as é in it, so the page is asked."""
        lacking = {key: tool for key, tool in self._tools.items() if "inputSchema" not in tool}
        for frame in {frame for frame, _ in lacking}:
            schemas = {}
            with suppress(Error), anyio.move_on_after(_SCHEMAS_SECONDS):
                world = await self.cdp.send("Page.createIsolatedWorld", {"frameId": frame})
                question = {"expression": _SCHEMAS, "contextId": world["executionContextId"]}
                question |= {"awaitPromise": True, "returnByValue": True}
                answer = (await self.cdp.send("Runtime.evaluate", question))["result"]
                schemas = json.loads(answer.get("value", "{}"))
            for (own, name), tool in lacking.items():
                if own == frame:
                    tool["inputSchema"] = schemas.get(name)

    def offered(self) -> set[tuple[str, str]]:
        """The frame and name of each tool."""
        return set(self._tools)

    def _named(self, tool: PageTool) -> dict[str, str] | None:
        """What invokes the tool's present registration. Older builds of Chromium give no id."""
        if (offered := self._tools.get((tool.frame_id, tool.name))) is None:
            return None
        return {"toolId": offered["toolId"]} if "toolId" in offered else {"toolName": tool.name}

    async def start(self, tool: PageTool, arguments: dict[str, Any]) -> str | None:
        """The id of the invocation, or None if the tool is gone."""
        while named := self._named(tool):
            call = {"frameId": tool.frame_id, **named, "input": arguments}
            try:
                return str((await self.cdp.send("WebMCP.invokeTool", call))["invocationId"])
            except Error:
                # A page that has just registered the tool again has given it another id.
                if self._named(tool) == named:
                    raise
        return None

    async def await_filling(self, invocation: str) -> None:
        """A form that waits for a person responds only if filling it in fails, and then at once."""
        await self._signal.until(lambda: invocation in self._started or self.has_ended(invocation))
        await self.run_queued_tasks()

    def has_ended(self, invocation: str) -> bool:
        return invocation in self._responses or self.closed

    async def response(self, invocation: str) -> ToolResponse:
        await self._signal.until(lambda: self.has_ended(invocation))
        if invocation not in self._responses:
            return ToolResponse("failed", error="the tab closed before the tool answered")
        return read_response(self._responses[invocation])

    async def on_form(self, tool: PageTool, function: str) -> Any:
        """What `function` gives for the tool's form, as a person's gesture. None if it left."""
        with suppress(Error, KeyError):
            node = {"backendNodeId": self._tools[tool.frame_id, tool.name]["backendNodeId"]}
            form = (await self.cdp.send("DOM.resolveNode", node))["object"]["objectId"]
            call = {"objectId": form, "functionDeclaration": function, "userGesture": True}
            return (await self.cdp.send("Runtime.callFunctionOn", call))["result"].get("value")
        return None

    async def evaluate(self, expression: str) -> Any:
        """The value of `expression` in the root frame, or None if that navigated or threw."""
        request = {"expression": expression, "awaitPromise": True, "returnByValue": True}
        try:
            answer = await self.cdp.send("Runtime.evaluate", request)
        except Error:
            return None
        return None if "exceptionDetails" in answer else answer["result"].get("value")

    async def run_queued_tasks(self, within: float = 0) -> None:
        """Return once the page has worked off what is due `within` seconds, by its own clock."""
        await self.evaluate(f"window[Symbol.for('sweeper.wait')]({1000 * within})")

    def close(self) -> None:
        self.closed = True
        self.loading = self.leaving = False
        self._tools.clear()
        self._signal.fire()

    def listen(self, name: str, handler: Callable[[CdpEvent], object]) -> None:
        def handle(event: CdpEvent) -> None:
            handler(event)
            self._signal.fire()

        self.cdp.on(name, handle)

    def _on_added(self, event: CdpEvent) -> None:
        self._tools.update({(tool["frameId"], tool["name"]): tool for tool in event["tools"]})
        for tool in event["tools"]:
            # By name alone: a description may be rendered afresh each time, with a count in it.
            self._ever_offered.add(f"{self.navigations} {tool['frameId']} {tool['name']}")

    def _on_removed(self, event: CdpEvent) -> None:
        for tool in event["tools"]:
            self._tools.pop((tool["frameId"], tool["name"]), None)

    def _on_loading(self, event: CdpEvent, loading: bool) -> None:
        if event["frameId"] == self.root:
            self.loading = self.leaving = loading
            self.about_to_leave = False

    def _on_requested(self, event: CdpEvent) -> None:
        if event["frameId"] == self.root and not self.leaving:
            self.about_to_leave = event["disposition"] == "currentTab"

    def _on_navigated(self, event: CdpEvent) -> None:
        frame = event["frame"]
        self._forget(frame["id"])
        self._urls[frame["id"]] = frame["url"]
        if "parentId" in frame:
            self._parents[frame["id"]] = frame["parentId"]
        if frame["id"] == self.root:
            self._tools.clear()
            self.navigations += 1
            self.leaving = False
            self.failed_url = frame.get("unreachableUrl")

    def _forget(self, frame: str) -> None:
        """Chromium sends no toolsRemoved when a document goes, so its tools are dropped here."""
        for child in [child for child, parent in self._parents.items() if parent == frame]:
            del self._parents[child]
            self._forget(child)
        for key in [key for key in self._tools if key[0] == frame]:
            del self._tools[key]

    def _address(self, frame: str) -> str:
        """A frame's URL. A blank or srcdoc frame has its parent's origin, so it takes its URL."""
        url = self._urls.get(frame, "about:blank")
        if url.startswith("about:") and frame != self.root:
            return self._address(self._parents.get(frame, self.root))
        return url


def read_response(response: CdpEvent) -> ToolResponse:
    if response["status"] == "Completed":
        return ToolResponse("completed", response.get("output"))
    thrown = response.get("exception", {})
    cause = response.get("errorText") or thrown.get("description") or thrown.get("value")
    return ToolResponse("failed", error=str(cause or response["status"].lower()))
