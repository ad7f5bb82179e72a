"""A small agent for `--judge 'command:python examples/agent.py'`.

It works the trial's tab through Playwright's MCP server, and thinks with any Chat Completions
server: set AGENT_BASE_URL, AGENT_MODEL and, if needed, AGENT_API_KEY.
"""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from itertools import count
from typing import Any

MOST_STEPS = 10
OWN_TOOLS = ("browser_snapshot", "browser_click", "browser_type", "browser_select_option")


class McpClient:
    def __init__(self, server: "subprocess.Popen[str]") -> None:
        self._server, self._ids = server, count(1)
        me = {"name": "example-agent", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        self._send(method="notifications/initialized")

    def _send(self, **message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._server.stdin, flush=True)

    def ask(self, method: str, **params: Any) -> Any:
        self._send(id=(number := next(self._ids)), method=method, params=params)
        for answer in map(json.loads, self._server.stdout or ()):
            if answer.get("id") == number and "method" not in answer:
                return answer.get("result") or {"content": [{"text": str(answer["error"])}]}
        sys.exit("The MCP server ended.")

    def call(self, name: str, arguments: Any) -> str:
        content = self.ask("tools/call", name=name, arguments=arguments)["content"]
        return "\n".join(part.get("text", "") for part in content)

    def tools(self) -> list[dict[str, Any]]:
        """The page's appear as webmcp_NAME, once there has been a snapshot."""
        return [
            {
                "name": each["name"],
                "description": each["description"],
                "parameters": each["inputSchema"],
            }
            for each in self.ask("tools/list")["tools"]
            if each["name"] in OWN_TOOLS or each["name"].startswith("webmcp_")
        ]


def think(messages: list[Any], tools: list[dict[str, Any]]) -> Any:
    offered = [{"type": "function", "function": tool} for tool in tools]
    body = {"model": os.environ["AGENT_MODEL"], "messages": messages, "tools": offered}
    key = os.environ.get("AGENT_API_KEY", "none")
    request = urllib.request.Request(
        os.environ["AGENT_BASE_URL"].rstrip("/") + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "Authorization": f"Bearer {key}"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def work(browser: McpClient) -> str:
    page = browser.call("browser_snapshot", {})
    messages: list[Any] = [
        {"role": "system", "content": "You are an assistant in the user's web browser."},
        {"role": "user", "content": f"The open page:\n{page}"},
        {"role": "user", "content": os.environ["TRIAL_UTTERANCE"]},
    ]
    for _ in range(MOST_STEPS):
        messages.append(reply := think(messages, browser.tools()))
        if not reply.get("tool_calls"):
            return str(reply["content"] or "")
        for call in reply["tool_calls"]:
            function = call["function"]
            result = browser.call(function["name"], json.loads(function["arguments"] or "{}"))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return "I could not finish that."


def main() -> None:
    command = [
        sys.executable,
        "-m",
        "playwright",
        "mcp",
        "--cdp-endpoint",
        os.environ["TRIAL_CDP_URL"],
    ]
    pipe = subprocess.PIPE
    # The server leaves files in the folder where it runs.
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as server,
    ):
        print(work(McpClient(server)))


if __name__ == "__main__":
    main()
