"""Prompt caching: which judges need the end of the tools marked, and what a write costs."""

import re
from collections.abc import Mapping
from typing import Any

from sweeper_judge.protocol import Tokens
from sweeper_judge.providers import azure
from sweeper_judge.providers.provider import Amendment, ModelRequest
from sweeper_judge.providers.shapes import as_count, as_object

LEAST_TOKENS = 1024
"""A shorter prefix is not cached."""
WITHOUT_BREAKPOINT = Amendment("the end of the tools is not marked for caching", lasting=True)

_BREAKPOINT = "prompt_cache_breakpoint"
# One digit, since Azure writes GPT-3.5 as gpt-35.
_GPT = re.compile(r"\bgpt-(\d)(?!\d)(?:\.(\d{1,3}))?", re.IGNORECASE)
_FIRST_WITH_BREAKPOINTS = (5, 6)


def needs_mark(provider: str, model: str, address: str) -> bool:
    """Whether the tools are cached only if their end is marked. Older GPTs refuse the mark."""
    if provider not in ("openai-chat", "openai-responses"):
        return provider == "anthropic"
    if version := _GPT.search(model):
        return (int(version[1]), int(version[2] or 0)) >= _FIRST_WITH_BREAKPOINTS
    # A deployment may have any name, so only a refusal tells.
    return provider == "openai-responses" and azure.is_host(address)


def marked_system(request: ModelRequest, kind: str) -> list[dict[str, Any]] | None:
    """The system prompt as content with a breakpoint. OpenAI puts the tools before it."""
    if not (request.mark_cache and request.system) or WITHOUT_BREAKPOINT in request.amendments:
        return None
    return [{"type": kind, "text": request.system, _BREAKPOINT: {"mode": "explicit"}}]


def refuses_breakpoint(status: int, body: Any) -> bool:
    return status in (400, 422) and _BREAKPOINT in str(body)


def split_prompt(prompt: int, details: Any, output: int) -> Tokens:
    """OpenAI's count of the prompt includes what was read from the cache and written to it."""
    cached = min(prompt, as_count(as_object(details).get("cached_tokens")))
    writes = min(prompt - cached, as_count(as_object(details).get("cache_write_tokens")))
    return Tokens(prompt - cached - writes, cached, output, writes)


def write_multiple(extra_body: Mapping[str, Any]) -> float:
    """A write's price over that of input. At the default lifetime, OpenAI and Anthropic agree."""
    lifetime = as_object(extra_body.get("prompt_cache_options")).get("ttl")
    return 2.5 if lifetime == "12h" else 1.25
