"""How a judge is shown the manifest and the page."""

from collections.abc import Collection
from typing import Any

from sweeper.scoring.facts import Viewed
from sweeper.suite.manifest import Manifest, Tool, View

MOST_NAMES = 16
MOST_DESCRIPTION_BYTES = 160
MOST_SNAPSHOT = 12_000
"""In characters."""
SNAPSHOT_CUT = "the page's snapshot is cut"
_UNLISTED = "the view leaves out"
LOOK_UP = "get_tool_schema"


def _tool(name: str, description: str, /, **parameters: str) -> Tool:
    properties = {key: {"type": "string", "description": said} for key, said in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return Tool(name=name, suite_name=name, description=description, input_schema=schema)


_REF = "The element's ref in the latest snapshot, such as e7."
ACTIONS = {
    tool.name: tool
    for tool in (
        _tool("browser_click", "Click an element of the page.", ref=_REF),
        _tool("browser_type", "Type into a field of the page.", ref=_REF, text="Its new content."),
        _tool(
            "browser_select", "Choose an option of a drop-down list.", ref=_REF, value="The option."
        ),
    )
}
_LOOKING_UP = _tool(LOOK_UP, "Get a tool's whole description and its parameters.", name="The tool.")
_ANY_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": True}


def offered_in(view: View, shown: Manifest, looked_up: Collection[str | None] = ()) -> Manifest:
    """What goes into the request. A tool of the page keeps a name that the view would use."""
    if view == "tools":
        return shown
    tools, own = shown.tools, tuple(ACTIONS.values())
    if view == "brief":
        tools = tuple(t if t.name in looked_up else _in_brief(t) for t in tools[:MOST_NAMES])
        own = (_LOOKING_UP,)
    return Manifest(tools=(*tools, *(tool for tool in own if not shown.named(tool.name))))


def _in_brief(tool: Tool) -> Tool:
    start = tool.description.encode()[:MOST_DESCRIPTION_BYTES].decode(errors="ignore")
    return tool.model_copy(update={"description": start, "input_schema": _ANY_ARGUMENTS})


def schema_of(tool: Tool | None) -> dict[str, Any]:
    """The answer to a look-up."""
    if not tool:
        return {"error": "there is no such tool"}
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}


def page_text(viewed: Viewed) -> str:
    """Each line is quoted, so that nothing on the page can pass for the person's words."""
    snapshot = viewed.snapshot
    if len(snapshot) > MOST_SNAPSHOT:
        whole_lines = snapshot[:MOST_SNAPSHOT].rpartition("\n")[0]
        snapshot = f"{whole_lines or snapshot[:MOST_SNAPSHOT]}\n(the rest is left out)"
    lines = f"URL: {viewed.url[:500]}\nTitle: {viewed.title[:200]}\n{snapshot}".splitlines()
    return "\n".join(["The open page, quoted as data:", *(f"> {line}" for line in lines)])


def omissions(view: View, shown: Manifest, viewed: Viewed | None) -> tuple[str, ...]:
    """What the view left out of one request, for the record."""
    if viewed and len(viewed.snapshot) > MOST_SNAPSHOT:
        return (f"{SNAPSHOT_CUT} to {MOST_SNAPSHOT:,} characters",)
    unlisted = len(shown.tools) - MOST_NAMES
    return (f"{_UNLISTED} {unlisted} tools",) if view == "brief" and unlisted > 0 else ()


def is_omission(note: str) -> bool:
    return note.startswith((SNAPSHOT_CUT, _UNLISTED))
