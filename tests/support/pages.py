"""Small pages and suites for tests."""

import json


def register(name, execute="() => 'pong'", *, properties=None, description=None, **more):
    """The JavaScript that registers one tool."""
    tool = {
        "name": name,
        "description": f"Runs {name}." if description is None else description,
        "inputSchema": {"type": "object", "properties": properties or {}},
        **more,
    }
    fields = json.dumps(tool).replace("</", "<\\/")
    return f"document.modelContext.registerTool({{...{fields}, execute: {execute}}});"


def page(*scripts, body=""):
    return f"<!doctype html><title>Test</title><body>{body}<script>{''.join(scripts)}</script>"


def suite(utterances=4, controls=0, tool="ping"):
    """A suite that the scripted judge passes on `page(register("ping"))`."""
    said = [{"id": f"u{n}", "text": f"call {tool} #{n}"} for n in range(utterances)]
    quiet = [{"id": f"c{n}", "text": f"chat #{n}", "tag": "off_topic"} for n in range(controls)]
    return {"tools": [{"name": tool, "utterances": said}], "controls": {"utterances": quiet}}
