"""Watches what another program does in a tab: the tools that it calls, and its clicks and keys."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import ConsoleMessage

from sweeper_browser.protocol import PageTool, ToolResponse
from sweeper_browser.webmcp import CdpEvent, Signal, Target, read_response

# An option that is chosen by script comes with no trusted event.
LISTENER = """((tell) => {
  const actions = {pointerdown: "click", keydown: "type", beforeinput: "type", change: "select"};
  for (const [type, action] of Object.entries(actions)) {
    addEventListener(type, (event) => {
      const chosen = event.composedPath()[0].localName === "select";
      if (type === "change" ? chosen : event.isTrusted) tell(`sweeper:input:browser_${action}`);
    }, true);
  }
})(console.debug.bind(console));"""
_INPUTS = {f"sweeper:input:browser_{action}" for action in ("click", "type", "select")}
_MOST_KEPT = 200


@dataclass
class LoggedCall:
    name: str
    arguments: dict[str, Any]
    tools: list[PageTool]
    """Those on offer at that moment."""
    tool: PageTool | None = None
    """None for a click or a key."""
    response: ToolResponse | None = None


class CallLog:
    def __init__(self, target: Target, signal: Signal, tools: Callable[[], list[PageTool]]) -> None:
        self.calls: list[LoggedCall] = []
        self.other_tabs = 0
        self.overflowed = False
        self._signal = signal
        self._target = target
        self._tools = tools
        self._open: dict[str, LoggedCall] = {}
        target.listen("WebMCP.toolInvoked", self._on_invoked)
        target.listen("WebMCP.toolResponded", self._on_responded)

    def on_console(self, message: ConsoleMessage) -> None:
        action = message.text.rpartition(":")[2]
        goes_on = action == "browser_type" and self.calls and self.calls[-1].name == action
        if message.text in _INPUTS and not goes_on:
            self._keep(LoggedCall(action, {}, self._tools(), response=ToolResponse("completed")))

    async def await_responses(self) -> None:
        await self._target.run_queued_tasks()
        await self._signal.until(lambda: all(seen.response for seen in self.calls))

    def _on_invoked(self, event: CdpEvent) -> None:
        tools, arguments = self._tools(), None
        place = (event.get("frameId"), event.get("toolName"))
        tool = next((tool for tool in tools if (tool.frame_id, tool.name) == place), None)
        with suppress(ValueError, TypeError, RecursionError):
            arguments = json.loads(event.get("input", ""), parse_constant=str)
        seen = LoggedCall(
            str(place[1]), arguments if isinstance(arguments, dict) else {}, tools, tool
        )
        if tool and tool.waits_for_a_person:
            seen.response = ToolResponse("waiting")
        self._open[event["invocationId"]] = seen
        self._keep(seen)

    def _on_responded(self, event: CdpEvent) -> None:
        seen = self._open.pop(event["invocationId"], None)
        # A form that still waits is cancelled when the program lets go of it.
        if seen and not (seen.response and event["status"] == "Canceled"):
            seen.response = read_response(event)

    def _keep(self, seen: LoggedCall) -> None:
        self.overflowed |= len(self.calls) >= _MOST_KEPT
        if not self.overflowed:
            self.calls.append(seen)
