"""Ollama, over its Chat Completions endpoint."""

import json
import re
from typing import Any

from sweeper_judge.protocol import JudgeError
from sweeper_judge.providers import openai_chat
from sweeper_judge.providers.provider import ModelRequest, ModelResponse
from sweeper_judge.providers.shapes import as_object, as_objects

PATH = openai_chat.PATH
headers = openai_chat.headers
amend = openai_chat.amend

_KEPT_AT_ROOT = {"type", "$defs", "items", "required", "properties"}
_KEPT_BELOW = {"type", "anyOf", "items", "required", "properties", "description", "enum"}
_CONTEXTS = [2**power for power in range(11, 19)]
_CONTEXT_SLACK = 3
_CHARACTERS_PER_TOKEN = 4
_PORT = ":11434"
# OLLAMA_HOST also tells the server where to listen.
_CONNECTABLE = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


def read_address(value: str) -> str:
    """OLLAMA_HOST may lack its scheme, host or port. With a scheme, the port is that scheme's."""
    value = value.strip("\"' ")
    scheme, _, rest = ("https://ollama.com" if value == "ollama.com" else value).rpartition("://")
    place, _, path = rest.partition("/")
    if place.count(":") > 1 and not place.startswith("[") and "@" not in place:
        place = f"[{place}]"
    host = re.sub(r":\d*$", "", place)
    port = place.removeprefix(host).rstrip(":") or ("" if scheme else _PORT)
    root = f"{scheme or 'http'}://{_CONNECTABLE.get(host, host)}{port}/{path}".rstrip("/")
    return f"{root.removesuffix('/v1')}/v1"


def write(request: ModelRequest) -> dict[str, Any]:
    body = openai_chat.write(request)
    if "max_completion_tokens" in body:
        body["max_tokens"] = body.pop("max_completion_tokens")
    return body


def read(request: ModelRequest, status: int, body: Any) -> ModelResponse:
    draft = openai_chat.read(request, status, body)
    # Ollama cuts a long prompt without a word. The sign is a count that just fills a context.
    tokens = draft.usage.input + draft.usage.cached + draft.usage.cache_writes
    full = any(abs(tokens - context) <= _CONTEXT_SLACK for context in _CONTEXTS)
    if full and len(json.dumps(write(request))) > tokens * _CHARACTERS_PER_TOKEN:
        raise JudgeError(
            "rejected",
            f"Ollama read only {tokens} tokens of the prompt, so the model may not have seen "
            "every tool. Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH.",
            draft.usage,
        )
    return draft


def dropped_keywords(schema: dict[str, Any] | None) -> list[str]:
    """The keywords that Ollama's tool types have no field for."""
    dropped: set[str] = set()
    pending = [(schema or {}, _KEPT_AT_ROOT)]
    while pending:
        node, kept = pending.pop()
        dropped |= node.keys() - kept
        below = [*as_object(node.get("properties")).values(), *as_objects(node.get("anyOf"))]
        pending += [(as_object(child), _KEPT_BELOW) for child in below]
    return sorted(dropped)
