"""Reading what a model wrote, whichever provider carried it."""

import json
import re
from dataclasses import replace
from typing import Any

from sweeper_judge.protocol import CALL_IN_TEXT, TOKENS_IN_NAME, Call, JudgeError, Reply
from sweeper_judge.providers import markup
from sweeper_judge.providers.provider import ModelRequest, ModelResponse

_MAX_DEPTH = 64
_OPEN = r"(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])"
_CLOSE = r"(?:</(?:think|thinking|thought|reasoning)>|\[/THINK\])"
_REASONING = re.compile(rf"{_OPEN}.*?(?:{_CLOSE}|\Z)", re.DOTALL | re.IGNORECASE)


def conclude(request: ModelRequest, draft: ModelResponse) -> Reply:
    """The reply to score, or a JudgeError if the model neither called nor answered."""
    text = without_reasoning(draft.text) or draft.refusal
    calls, malformed = ((), draft.malformed) if draft.malformed else _read_calls(request, draft)
    model, response_id = draft.model or None, draft.response_id or None
    reply = Reply(text, calls, malformed, draft.raw, model, response_id, usage=draft.usage)
    if draft.stop == "cut":
        if calls or malformed:
            return replace(reply, capped=bool(calls))
        raise JudgeError(
            "truncated",
            "The judge was cut off before a complete call or answer. Raise --max-output-tokens.",
            draft.usage,
        )
    if not malformed and markup.holds_call(request, text):
        malformed = None if calls and markup.is_residue(request, text) else CALL_IN_TEXT
    if not (calls or malformed) and draft.stop == "called":
        malformed = "the reply announces a call and holds none"
    # A model may have nothing to add to a tool's result.
    silent = request.follows_result and draft.ended_turn
    if not (calls or malformed or text.strip() or draft.may_be_empty or silent):
        raise JudgeError("unavailable", "The judge's reply has no call and no answer.", draft.usage)
    return replace(reply, malformed=malformed)


def _read_calls(request: ModelRequest, draft: ModelResponse) -> tuple[tuple[Call, ...], str | None]:
    calls: list[Call] = []
    taken = {call.id for turn in request.turns if isinstance(turn, Reply) for call in turn.calls}
    for number, written in enumerate(draft.calls, 1):
        # Only the last call can be the cap's doing, and its arguments may not have begun.
        unfinished = draft.stop == "cut" and number == len(draft.calls)
        if unfinished and is_blank(written.arguments):
            break
        if markup.has_template_tokens(request, written.name):
            return tuple(calls), f"call {number}: {TOKENS_IN_NAME}"
        try:
            if not written.name:
                raise ValueError("it names no tool")
            arguments = read_arguments(written.arguments)
        except ValueError as error:
            return tuple(calls), None if unfinished else f"call {number}: {error}"
        call_id = written.id
        if not call_id or call_id in taken:
            call_id = f"call_{len(request.turns)}_{number}"
        taken.add(call_id)
        calls.append(Call(written.name, arguments, call_id))
    return tuple(calls), None


def without_reasoning(text: str) -> str:
    answer = _REASONING.sub("", text)
    # Some chat templates open the block in the prompt, so the reply holds only its end.
    return re.split(_CLOSE, answer, flags=re.IGNORECASE)[-1].strip()


def read_arguments(given: Any) -> dict[str, Any]:
    """A call's arguments, from JSON text or an object. Raises ValueError if they are unreadable."""
    if is_blank(given):
        return {}
    try:
        arguments = read_json(given) if isinstance(given, str) else given
        # Python reads NaN, Infinity and 1e999, none of which a page can be sent.
        json.dumps(arguments, allow_nan=False)
    except ValueError as error:
        raise ValueError(f"the arguments are not valid JSON ({error})") from None
    if not isinstance(arguments, dict):
        raise ValueError("the arguments are not a JSON object")
    return arguments


def read_json(text: str) -> Any:
    """Parse JSON, with a ValueError also for nesting that would overflow a later reader's stack."""
    too_deep = ValueError(f"nested more than {_MAX_DEPTH} deep")
    try:
        value = json.loads(text)
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(_MAX_DEPTH):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    if level:
        raise too_deep
    return value


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
