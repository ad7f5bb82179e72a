"""Asks a model to write utterances for a page's tools, and keeps those that are a fair test."""

import json
import re
from collections.abc import Mapping
from typing import Any

from sweeper.errors import SweeperError
from sweeper.frozen import Frozen
from sweeper.lint.words import names_tool
from sweeper.suite.arguments import violations
from sweeper.suite.manifest import Manifest, Tool
from sweeper.text.escaping import some
from sweeper.text.storable import sendable, storable
from sweeper_judge.protocol import Judge, JudgeError, Question, Said, ToolSpec

AUTHOR_PROMPT = "You write test messages for a web page's assistant. Always call save_messages."
STYLES = {
    "plain": "asks for it directly, in everyday words",
    "paraphrase": "asks for it while avoiding the main words of its description",
    "oblique": "only states a goal or a complaint that it would solve",
}
_ROUNDS = 3
_NEIGHBOURS_SHOWN = 20
_LONGEST_UTTERANCE = 300
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class Draft(Frozen):
    id: str = ""
    text: str
    tag: str
    arguments: dict[str, Any] = {}
    terms: dict[str, Any] = {}
    """Its other keys in the suite, such as `url` and `setup`."""


class NoDraft(Exception):
    """The model wrote nothing usable for a tool. The message is the cause."""


async def draft_utterances(
    author: Judge, tool: Tool, manifest: Manifest, each: int, real: dict[str, Any] | None = None
) -> list[Draft]:
    """As many of each style as the author manages for all three, up to `each`. Raises NoDraft.

    `real` has arguments with which the tool is known to work.
    """
    kept: dict[str, Draft] = {}

    def of(style: str) -> list[Draft]:
        return [draft for draft in kept.values() if draft.tag == style]

    for style in STYLES:
        causes = []
        for _ in range(_ROUNDS):
            if len(of(style)) >= each:
                break
            try:
                for proposal in await _propose(author, tool, manifest, style, each, real):
                    if (draft := vet(tool, style, proposal)) and real:
                        draft = _for_a_real_call(draft, tool, real)
                    if draft:
                        kept.setdefault(draft.text.casefold(), draft)
                causes.append(f"each {style} draft named the tool, was too long or was a repeat")
            except NoDraft as cause:
                causes.append(str(cause))
        if not of(style):
            raise NoDraft(max(causes, key=causes.count))
    even = min(each, *(len(of(style)) for style in STYLES))
    return [draft for style in STYLES for draft in of(style)[:even]]


def undrafted_text(causes: Mapping[str, str]) -> str:
    """Why tools got no draft, as one clause for each cause. `causes` is by tool."""
    return "; ".join(
        f"for {some([tool for tool in causes if causes[tool] == cause])}, {cause}"
        for cause in dict.fromkeys(causes.values())
    )


def _for_a_real_call(draft: Draft, tool: Tool, real: dict[str, Any]) -> Draft | None:
    """What the words leave open is the judge's to choose, and `smoke` takes the real value."""
    stated = stated_arguments(tool, draft.text, real)
    if any(name not in stated for name in draft.arguments):
        return None
    left_open = {name: {"$optional": {"$oneOf": [real[name], {"$any": True}]}} for name in real}
    return draft.model_copy(update={"arguments": left_open | stated})


async def _propose(
    author: Judge,
    tool: Tool,
    manifest: Manifest,
    style: str,
    count: int,
    real: dict[str, Any] | None,
) -> list[object]:
    others = [other.description[:200] for other in manifest.tools if other is not tool]
    neighbours = json.dumps(others[:_NEIGHBOURS_SHOWN], ensure_ascii=False)
    task = (
        f"A web page has this feature: {tool.description}\n"
        f"Its options, as JSON Schema: {json.dumps(tool.input_schema, ensure_ascii=False)}\n"
        f"Its other features, which must not fit: {neighbours}\n"
        f"Write {count} different messages from a visitor who wants the first feature. Each "
        f"{STYLES[style]}, stands alone, and gives a concrete value for each required option."
    )
    if real:
        values = json.dumps(sendable(real), ensure_ascii=False)
        task += f" Only these values exist, so state each of them, and no other: {values}"
    message = {
        "type": "object",
        "properties": {
            "text": {"type": "string", "description": "What the visitor says."},
            "arguments": {"type": "object", "description": "The options that the text states."},
        },
        "required": ["text"],
    }
    schema = {
        "type": "object",
        "properties": {"messages": {"type": "array", "items": message}},
        "required": ["messages"],
    }
    save = ToolSpec("save_messages", "Save the messages that you wrote.", schema)
    try:
        reply = await author.choose(Question([Said(task)], [save]))
    except JudgeError as error:
        if error.kind == "truncated":
            raise NoDraft("the model's answers were cut off at its output limit") from None
        raise SweeperError(f"--draft-with: {error}") from None
    if not (reply.calls or reply.malformed):
        raise NoDraft("the model answered in prose, and did not call the tool that saves drafts")
    lists = (storable(call.arguments.get("messages")) for call in reply.calls)
    if not (proposals := [each for found in lists if isinstance(found, list) for each in found]):
        raise NoDraft("the model's calls held no readable list of messages")
    return proposals


def vet(tool: Tool, tag: str, proposal: Any) -> Draft | None:
    fields = proposal if isinstance(proposal, dict) else {"text": proposal}
    text, arguments = fields.get("text"), fields.get("arguments")
    if (
        not isinstance(text, str)
        or not 0 < len(text := " ".join(text.split())) <= _LONGEST_UTTERANCE
    ):
        return None
    if names_tool(text, tool.suite_name):
        return None
    return Draft(text=text, tag=tag, arguments=stated_arguments(tool, text, arguments))


def stated_arguments(tool: Tool, text: str, arguments: Any) -> dict[str, Any]:
    """The arguments that the words contain and the schema accepts."""
    # What the schema requires and the words leave open is the judge's to choose.
    unavoidable = set(violations(None, tool.object_schema, {}))
    return {
        name: value
        for name, value in (arguments.items() if isinstance(arguments, dict) else ())
        if _is_said(value, text)
        and not name.lstrip().startswith("$")
        and set(violations(None, tool.object_schema, {name: value})) <= unavoidable
    }


def _is_said(value: Any, text: str) -> bool:
    if isinstance(value, list):
        # The order of several items is not in the words, and lists match by position.
        return len(value) == 1 and _is_said(value[0], text)
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value == "":
        return False
    spellings = [value if isinstance(value, str) else f"{value:g}"]
    if isinstance(value, int) and 0 <= value < len(_NUMBER_WORDS):
        spellings.append(_NUMBER_WORDS[value])
    return any(
        re.search(rf"(?<![\w.]){re.escape(s)}(?!\w|\.\d)", text, re.IGNORECASE) for s in spellings
    )
