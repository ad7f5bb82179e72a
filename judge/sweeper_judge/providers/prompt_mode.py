"""Tool calling for models without it: the manifest in the prompt, and one JSON object back."""

import json
from dataclasses import replace
from typing import Any

from sweeper_judge import prompts
from sweeper_judge.protocol import CALL_IN_TEXT, Answered, Reply, Said, Turn
from sweeper_judge.providers import markup
from sweeper_judge.providers.answers import conclude, without_reasoning
from sweeper_judge.providers.provider import (
    NO_ARGUMENTS,
    ModelRequest,
    ModelResponse,
    Written,
    result_text,
)
from sweeper_judge.providers.shapes import as_text

_FIELDS = {"name", "arguments", "answer"}


def without_tools(request: ModelRequest) -> ModelRequest:
    """The same question as plain conversation."""
    manifest = ", ".join(
        _json(name=tool.name, description=tool.description, parameters=tool.schema or NO_ARGUMENTS)
        for tool in request.tools
    )
    system = f"{request.system}\n\n{prompts.TOOLS.replace('{tools}', manifest)}".lstrip()
    turns: list[Turn] = []
    for turn in map(_plain_turn, request.turns):
        # Many chat templates refuse two user messages in a row.
        if isinstance(turn, Said) and turns and isinstance(before := turns[-1], Said):
            turns[-1] = Said(f"{before.text}\n\n{turn.text}")
        else:
            turns.append(turn)
    return replace(request, system=system, turns=turns, tools=(), page_names=())


def _plain_turn(turn: Turn) -> Turn:
    if isinstance(turn, Answered):
        return Said(prompts.RESULT.format(tool=turn.call.name, result=result_text(turn.result)))
    if isinstance(turn, Reply):
        calls = "\n".join(_json(name=call.name, arguments=call.arguments) for call in turn.calls)
        return Reply(text=calls or _json(name=None, answer=turn.text), raw=turn.raw)
    return turn


def read_reply(request: ModelRequest, draft: ModelResponse) -> Reply:
    text = without_reasoning(draft.text)
    if draft.calls:
        draft = replace(draft, malformed="a native call was made in prompt mode")
    elif "{" in text and not draft.malformed:
        try:
            draft = _read_object(request, draft, text)
        except ValueError as error:
            if draft.stop != "cut":
                leaked = markup.has_tags(text)
                draft = replace(draft, malformed=CALL_IN_TEXT if leaked else str(error))
    return conclude(request, draft)


def _read_object(request: ModelRequest, draft: ModelResponse, text: str) -> ModelResponse:
    start = text.index("{")
    try:
        found, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        raise ValueError("the reply's JSON object is not valid") from None
    if "name" not in found or found.keys() - _FIELDS:
        raise ValueError('the JSON object is not "name" with "arguments" or "answer"')
    # A code fence or a remark around the object is harmless. Another call is not.
    around = text[:start] + text[end:]
    if draft.stop != "cut" and ("{" in around or markup.holds_call(request, around)):
        raise ValueError("the reply holds more than the one JSON object")
    if found["name"] is None:
        if found.get("arguments"):
            raise ValueError("the reply has arguments and names no tool")
        return replace(draft, text=as_text(found.get("answer")), may_be_empty=True)
    arguments = found.get("arguments")
    call = Written(as_text(found["name"]), "{}" if arguments is None else json.dumps(arguments), "")
    return replace(draft, text="", calls=[call])


def _json(**fields: Any) -> str:
    return json.dumps(fields, ensure_ascii=False)
