"""Keeps, of what a model drafts for a suite, only what would be a fair test."""

import re
from typing import Any

from sweeper.analysis.arguments import violations
from sweeper.analysis.lint.words import names_tool
from sweeper.model.base import Frozen
from sweeper.model.manifest import Tool

_LONGEST_UTTERANCE = 300
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class Draft(Frozen):
    text: str
    tag: str
    arguments: dict[str, Any] = {}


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
    # What the schema requires and the words leave open is the judge's to choose.
    unavoidable = set(violations(None, tool.object_schema, {}))
    kept = {
        name: value
        for name, value in (arguments.items() if isinstance(arguments, dict) else ())
        if _is_said(value, text)
        and set(violations(None, tool.object_schema, {name: value})) <= unavoidable
    }
    return Draft(text=text, tag=tag, arguments=kept)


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
