"""Reads a static list of tools, for `--manifest` and `sweeper lint`."""

import json
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError
from sweeper.files.documents import by_key, read_document
from sweeper.suite.formats.parts import is_near
from sweeper.suite.manifest import MOST_TOOLS, Manifest, Tool

# WebMCP's spelling, a run folder's, and a function-calling API's.
_SCHEMA_KEYS = ("inputschema", "input_schema", "parameters")
_SPELLINGS = {
    "name": ("name",),
    "description": ("description", "desc"),
    "inputSchema": ("inputschema", "parameters", "schema", "input", "params", "arguments", "args"),
    "annotations": ("annotations",),
}
"""Each key that matters, and what a key that is meant for it may resemble."""
_SUITE_KEYS = (
    "utterance",
    "control",
    "journey",
    "message",
    "expectedcall",
    "goals",
    "userscenario",
    "usermessage",
)


def is_suite(document: Any) -> bool:
    """A suite and a tool list may both be a list, or have "tools". Only a suite has requests."""
    top = by_key(document) if isinstance(document, dict) else {"tools": document}
    entries = [entry for value in top.values() if isinstance(value, list) for entry in value]
    keys = {key for entry in (top, *entries) for key in by_key(entry)}
    return any(key.startswith(_SUITE_KEYS) for key in keys)


def load_tool_list(path: Path) -> Manifest:
    document = read_document(path)
    if isinstance(document, dict):
        document = by_key(document).get("tools")
    if not isinstance(document, list):
        raise SweeperError(f'{path}: write a list of tools, or an object with "tools".')
    if len(document) > MOST_TOOLS:
        raise SweeperError(f"{path} has {len(document):,} tools and the limit is {MOST_TOOLS:,}.")
    entries = [(f"{path}: tools[{n}]", entry) for n, entry in enumerate(document) if entry]
    if not entries:
        raise SweeperError(f"{path} lists no tools. Add one.")
    return Manifest(tools=tuple(_read_tool(place, entry) for place, entry in entries))


def _refuse_misspelt(place: str, fields: dict[str, Any]) -> None:
    """Any other key is the list's own, unless it looks like one that the tool lacks."""
    for meant, spellings in _SPELLINGS.items():
        if fields.keys().isdisjoint(_SCHEMA_KEYS if meant == "inputSchema" else [meant]):
            for key in (key for key in fields if key != "$schema"):
                if any(is_near(key, word, 2 if len(word) > 9 else 1) for word in spellings):
                    raise SweeperError(f'{place}: unknown key "{key}". Did you mean "{meant}"?')


def _read_tool(place: str, entry: Any) -> Tool:
    _refuse_misspelt(place, fields := by_key(entry))
    name, description = fields.get("name"), fields.get("description") or ""
    if not isinstance(name, str) or not name.strip() or not isinstance(description, str):
        raise SweeperError(f'{place}: a tool needs a "name" and a "description", both text.')
    schema = next((fields[key] for key in _SCHEMA_KEYS if fields.get(key) is not None), None)
    if isinstance(schema, str):
        # Some versions of Chrome list a schema as JSON text.
        try:
            schema = json.loads(schema)
        except (ValueError, RecursionError):
            raise SweeperError(f"{place}: inputSchema is text that is not JSON.") from None
    hints = fields.get("annotations")
    if isinstance(hints, dict):
        hints = [hint.removesuffix("Hint") for hint, on in hints.items() if on is True]
    return Tool(
        name=name.strip(),
        suite_name=name.strip(),
        description=description.strip(),
        input_schema=schema,
        annotations=tuple(sorted(map(str, hints))) if isinstance(hints, list) else (),
    )
