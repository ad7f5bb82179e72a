"""How a tool is named to builds of Chromium that differ, through a scripted CDP session."""

import pytest
from playwright.async_api import Error

from sweeper_browser.webmcp import Signal, Target


class Session:
    """Its tool is registered once for each of `ids`, and only the last of them can be invoked."""

    def __init__(self, ids):
        self.ids, self.handlers, self.invoked = list(ids), {}, []

    def on(self, name, handler):
        self.handlers[name] = handler

    def register(self):
        self.handlers["WebMCP.toolsAdded"](
            {"tools": [{"frameId": "f", "name": "ping"} | self.ids.pop(0)]}
        )

    async def send(self, method, params=None):
        if method != "WebMCP.invokeTool":
            return {"frameTree": {"frame": {"id": "f"}}}
        self.invoked.append({key: params[key] for key in params.keys() - {"frameId", "input"}})
        if self.ids:
            self.register()
            raise Error("Tool not found")
        self.handlers["WebMCP.toolResponded"](
            {"invocationId": "i", "status": "Completed", "output": "pong"}
        )
        return {"invocationId": "i"}


@pytest.mark.parametrize(
    ("ids", "invoked"),
    [
        ([{}], [{"toolName": "ping"}]),
        ([{"toolId": "1"}], [{"toolId": "1"}]),
        ([{"toolId": "1"}, {"toolId": "2"}], [{"toolId": "1"}, {"toolId": "2"}]),
    ],
)
async def test_a_tool_is_invoked_by_its_present_id_where_it_has_one(ids, invoked):
    session = Session(ids)
    target = Target(session, Signal())
    await target.enable()
    session.register()
    response = await target.response(await target.start(target.tools()[0], {}))
    assert (response.status, session.invoked) == ("completed", invoked)
