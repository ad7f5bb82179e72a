"""Gemini, over its Chat Completions endpoint."""

from typing import Any

from sweeper_judge.protocol import Answered, Reply
from sweeper_judge.providers import openai_chat
from sweeper_judge.providers.provider import ModelRequest

PATH = openai_chat.PATH
headers = openai_chat.headers
amend = openai_chat.amend
read = openai_chat.read

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def read_address(value: str) -> str:
    """Google's SDK takes the root of the API, below which Chat Completions has its place."""
    root = value.rstrip("/").removesuffix("/openai").removesuffix("/v1beta")
    return f"{root}/v1beta/openai"


def write(request: ModelRequest) -> dict[str, Any]:
    body = openai_chat.write(request)
    replies = (turn for turn in request.turns if isinstance(turn, Reply))
    messages = (message for message in body["messages"] if message["role"] == "assistant")
    for reply, message in zip(replies, messages, strict=False):
        # Gemini refuses a call with no thought signature, and a suite's history has none.
        if reply.raw is None and reply.calls:
            message["tool_calls"][0]["extra_content"] = _UNSIGNED
    answers = (turn for turn in request.turns if isinstance(turn, Answered))
    results = (message for message in body["messages"] if message["role"] == "tool")
    for answer, message in zip(answers, results, strict=False):
        # Gemini matches a result to its call by name.
        message["name"] = answer.call.name
    return body
