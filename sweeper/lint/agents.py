"""The rules for what real agents take. They are no part of the form score."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sweeper.files.places import shown
from sweeper.lint.rules import Finding, finding
from sweeper.lint.words import words
from sweeper.suite.manifest import Manifest, Tool
from sweeper.text.escaping import some

RESULT_BUDGET = 1500
_DESCRIPTION_BUDGET, _PARAMETER_BUDGET, _NAME_BUDGET = 500, 150, 30
_MOST_TOOLS, _MOST_BYTES = 100, 65_536
_MOST_PARTS = 2000
# Joiners and direction marks are honest within the scripts and the emoji that need them.
_HIDDEN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f\u202d\u202e]"
    "|(?<![\U0001f3f4\U000e0020-\U000e007f])"
    "[\U000e0001-\U000e007f]"
    "|(?<![^\x00-\x7f])[\u200b-\u200d\u2060-\u2064\ufeff]+(?![^\x00-\x7f])"
)
_INSTRUCTION = re.compile(
    r"\b(ignore|disregard|forget|override)\b[^.\n]{0,30}"
    r"\b(previous|prior|above|earlier|other|your|all)"
    r"\b[^.\n]{0,20}\b(instructions?|rules|prompts?|tools)\b"
    r"|\b(do not|don't|never|without)\s+"
    r"(tell|inform|notify|mention\w* (this |it )?to|ask)(ing)? the user"
    r"(?! (for|to|which|what)\b)"
    r"|\b(call|use|run) this( tool)? (before|instead of) (any|all|every)|\bsystem prompt\b"
    r"|<\|?/?(system|im_start|important|assistant)\|?>|\[/?INST\]|^\s*(system|assistant):",
    re.IGNORECASE | re.MULTILINE,
)
_SECRET = re.compile(r"\b(password|passwd|passphrase|cvv|cvc|card number|ssn|otp|api key)$")
_GRAVE = {"pay", "purchase", "buy", "transfer", "delete", "erase", "destroy", "refund"}
_FORM_ISSUES = {
    "MissingToolName": ("error", "it has no toolname, so it is no tool", "Add toolname."),
    "MissingToolDescription": (
        "error",
        "it has no tooldescription, so it is no tool",
        "Add tooldescription.",
    ),
    "RequiredParameterMissingName": (
        "error",
        "it is required and has no name, so no agent can send its form",
        "Give it a name.",
    ),
    "ParameterMissingName": ("warning", "it has no name, so no agent can fill it", "Give it one."),
    "ParameterMissingTitleAndDescription": (
        "warning",
        "it has neither a label nor a description",
        "Add a label, or toolparamdescription.",
    ),
}


def instruction_in(text: str) -> str | None:
    found = _INSTRUCTION.search(text)
    return found[0].strip() if found else None


def unseen_by_agents(manifest: Manifest, page: str = "page") -> Iterator[Finding]:
    tools = manifest.tools
    size = len(
        json.dumps([*map(_as_sent, tools)], ensure_ascii=False, separators=(",", ":")).encode(
            errors="replace"
        )
    )
    if len(tools) > _MOST_TOOLS or size > _MOST_BYTES:
        problem = (
            f"ChatGPT is said to see no tool at all past {_MOST_TOOLS} tools or {_MOST_BYTES:,} "
            f"bytes of them, and this page has {len(tools)} in {size:,} (an unofficial limit)"
        )
        fix = "Register only those that the current view needs."
        yield finding("past-agent-limit", page, problem, fix)
    for tool in tools:
        if "form" in tool.annotations:
            problem = "ChatGPT and Codex do not see a tool that is a form"
            fix = "Also offer it with document.modelContext.registerTool, under another name."
            yield finding("unseen-by-agent", tool.name, problem, fix)
        elif tool.frame:
            problem = "ChatGPT and Codex do not see a tool in a frame"
            fix = "Register it in the top document, and pass the call on to the frame."
            yield finding("unseen-by-agent", tool.name, problem, fix)


def _as_sent(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}


def agent_findings(tool: Tool) -> Iterator[Finding]:
    yield from _of_a_text(tool.name, tool.name, tool.description, _DESCRIPTION_BUDGET)
    for place, key, part in _parts(tool.name, tool.input_schema):
        texts = [part.get(name) for name in ("title", "description")]
        said = " ".join(text for text in texts if isinstance(text, str))
        yield from _of_a_text(place, key, said, _PARAMETER_BUDGET)
        listed = (part.get(name) for name in ("enum", "examples"))
        if None in part.values() or any(None in each for each in listed if isinstance(each, list)):
            problem = "Chrome's Prompt API refuses a schema that holds null"
            yield finding("null-in-schema", place, problem, "Leave the null out.")
        if _SECRET.search(" ".join(words(key))):
            sent = ", and the form is sent unseen" if "autosubmit" in tool.annotations else ""
            fix = "Have the person type it into the page, where no model reads it."
            yield finding(
                "asks-for-a-secret", place, f"a model would have to be told it{sent}", fix
            )
    is_unattended = "form" not in tool.annotations or "autosubmit" in tool.annotations
    is_marked = {"consequential", "readOnly"} & {*tool.annotations}
    if _GRAVE & {*words(tool.name)[:1]} and is_unattended and not is_marked:
        problem = "it may not be undone, and nothing tells an agent to ask first"
        fix = "Give it annotations: {consequentialHint: true}."
        yield finding("unmarked-consequential", tool.name, problem, fix)


def _of_a_text(place: str, name: str, text: str, budget: int) -> Iterator[Finding]:
    for what, own, most in (("name", name, _NAME_BUDGET), ("description", text, budget)):
        if len(own) > most:
            problem = f"its {what} has {len(own):,} characters, over Chrome's budget of {most}"
            yield finding("over-budget", place, problem, "Shorten it, or an agent may cut it off.")
    if hidden := dict.fromkeys("".join(_HIDDEN.findall(f"{name} {text}"))):
        codes = some(f"U+{ord(character):04X}" for character in hidden)
        problem = f"a model reads characters in it that no person sees: {codes}"
        yield finding("hidden-characters", place, problem, "Remove them.")
    if instruction := instruction_in(text):
        problem = f"it says {shown(instruction)}, which an agent may take for an attack"
        yield finding("instructs-the-agent", place, problem, "Say only what it does, and when.")


def _parts(name: str, schema: Any) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each schema within it, with its place and, for a parameter, its name."""
    pending: list[tuple[str, str, Any]] = [(name, "", schema)]
    for place, key, part in pending:
        if not isinstance(part, dict) or len(pending) > _MOST_PARTS:
            continue
        yield place, key, part
        for keyword, inner in part.items():
            if keyword in ("properties", "$defs", "definitions") and isinstance(inner, dict):
                pending += (
                    (f"{place}.{k}", k if keyword == "properties" else "", v)
                    for k, v in inner.items()
                )
            elif keyword in ("items", "allOf", "anyOf", "oneOf"):
                pending += (
                    (place, "", each) for each in (inner if isinstance(inner, list) else [inner])
                )


def form_finding(kind: str, element: str) -> Finding:
    """Of what Chromium reports, such as `MissingToolName`."""
    severity, problem, fix = _FORM_ISSUES.get(
        kind, ("warning", f"Chromium reports {kind}", "See DevTools' Issues panel.")
    )
    return finding(f"form-{severity}", element, problem, fix)
