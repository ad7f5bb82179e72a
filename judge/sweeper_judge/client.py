"""The HTTP client that all providers share: deadline, retries, aliases, usage and redaction."""

import json
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
import httpx

from sweeper_judge import openai_chat
from sweeper_judge.aliases import Aliases
from sweeper_judge.answers import read_json
from sweeper_judge.config import (
    Endpoint,
    JudgeConfig,
    Resolved,
    find_key,
    is_loopback,
    resolve,
    system_prompt,
)
from sweeper_judge.protocol import Call, Judge, JudgeError, Question, Reply, Usage
from sweeper_judge.provider import Provider, Request
from sweeper_judge.retry import read_asked_wait, retrying

_PROVIDERS: dict[str, Provider] = {"embedded": openai_chat, "openai-chat": openai_chat}

_MAX_RESPONSE_BYTES = 4 * 2**20
_MAX_MESSAGE_CHARACTERS = 600
_CAP_AFTER_TRUNCATION = 8192
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# Local servers take placeholder keys such as "x" or "none", which also occur in honest text.
_SHORTEST_KEY_IN_ERRORS = 4
_SHORTEST_KEY_IN_REPLIES = 12


@asynccontextmanager
async def open_judge(
    config: JudgeConfig,
    environ: Mapping[str, str],
    endpoint: Endpoint | None = None,
    permit: Callable[[], Awaitable[None]] | None = None,
) -> AsyncIterator[Judge]:
    """Connect to the judge. The embedded one needs the `endpoint` from `serve_embedded`."""
    resolved = resolve(config)
    if endpoint is None:
        if resolved.base_url is None:
            raise ValueError("The embedded judge needs the endpoint that serve_embedded yields.")
        endpoint = Endpoint(resolved.base_url, find_key(resolved, environ))
    provider = _PROVIDERS[resolved.provider]
    try:
        http = httpx.AsyncClient(
            base_url=endpoint.base_url,
            headers={"Content-Type": "application/json", **provider.headers(endpoint.key)},
            timeout=None,
            limits=httpx.Limits(max_connections=None),
            trust_env=not is_loopback(endpoint.base_url),
        )
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        # The error's own text may repeat a proxy's password.
        raise JudgeError(
            "fatal",
            f"Cannot set up the connection to the judge ({type(error).__name__}). "
            "Check --base-url, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.",
        ) from None
    async with http:
        yield _HttpJudge(http, provider, config, resolved, endpoint, permit)


@dataclass
class _Attempts:
    """What the failed attempts at one question leave behind."""

    usage: Usage = field(default_factory=Usage)
    last_error: JudgeError | None = None
    asked_wait: float | None = None


class _HttpJudge:
    def __init__(
        self,
        http: httpx.AsyncClient,
        provider: Provider,
        config: JudgeConfig,
        resolved: Resolved,
        endpoint: Endpoint,
        permit: Callable[[], Awaitable[None]] | None,
    ) -> None:
        self._permit = permit
        self._http = http
        self._provider = provider
        self._resolved = resolved
        self._timeout = config.timeout
        self._system = system_prompt(resolved, config.date)
        self._address = endpoint.base_url
        self._key = endpoint.key or ""

    async def choose(self, question: Question) -> Reply:
        aliases = Aliases(question)
        request = Request(
            model=self._resolved.model,
            system=self._system,
            turns=[aliases.turn(turn) for turn in question.turns],
            tools=[aliases.tool(tool) for tool in question.tools],
            temperature=self._resolved.temperature,
            max_output_tokens=_output_cap(self._resolved.max_output_tokens, question.truncations),
        )
        attempts = _Attempts()
        try:
            reply = await self._ask(request, attempts, question)
        except JudgeError as error:
            raise JudgeError(error.kind, self._safe_message(str(error)), attempts.usage) from None
        calls = [[aliases.page_name(call.name), call.arguments, call.id] for call in reply.calls]
        return replace(
            reply,
            text=self._safe(reply.text),
            calls=tuple(Call(*call) for call in self._safe(calls)),
            raw=self._safe(reply.raw),
            model=self._safe(reply.model),
            response_id=self._safe(reply.response_id),
            usage=attempts.usage + reply.usage,
            adaptations=tuple(self._safe([*aliases.adaptations, *_repairs(question)])),
            offered=tuple(tool.name for tool in question.tools),
        )

    async def _ask(self, request: Request, attempts: _Attempts, question: Question) -> Reply:
        content = _well_formed_json(self._provider.write(request)).encode()
        # httpx's timeouts measure silence, so they never end a reply that drips.
        with anyio.move_on_after(self._timeout) as clock:
            async for attempt in retrying(lambda: attempts.asked_wait):
                if self._permit:
                    left, clock.deadline = clock.deadline - anyio.current_time(), math.inf
                    with question.waiting():
                        await self._permit()
                    clock.deadline = anyio.current_time() + left
                with attempt:
                    return await self._attempt(request, content, attempts)
        before = f" Before that: {attempts.last_error}" if attempts.last_error else ""
        raise JudgeError(
            "unavailable",
            f"The judge gave no answer within {self._timeout:g} s (--judge-timeout).{before}",
        )

    async def _attempt(self, request: Request, content: bytes, attempts: _Attempts) -> Reply:
        attempts.asked_wait = None
        try:
            response, body = await self._post(content)
            attempts.asked_wait = read_asked_wait(response.headers)
            return self._provider.read(request, response.status_code, body)
        except JudgeError as error:
            attempts.usage += error.usage
            attempts.last_error = error
            raise

    async def _post(self, content: bytes) -> tuple[httpx.Response, Any]:
        received = bytearray()
        try:
            async with self._http.stream("POST", self._provider.PATH, content=content) as response:
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > _MAX_RESPONSE_BYTES:
                        raise JudgeError(
                            "rejected",
                            f"The judge's response is over {_MAX_RESPONSE_BYTES >> 20} MiB. "
                            "Check --base-url, or set --max-output-tokens.",
                        )
        except (httpx.HTTPError, OSError) as error:
            raise JudgeError(
                "unavailable",
                f"The connection to the judge at {self._address} failed. "
                f"Check that it is up. {type(error).__name__}: {error}",
            ) from None
        text = received.decode("utf-8-sig", errors="replace")
        try:
            return response, read_json(text)
        except ValueError:
            return response, text

    def _safe(self, value: Any) -> Any:
        """A copy that can be saved as JSON: no key, no lone surrogate, no NaN."""
        if isinstance(value, str):
            if len(self._key) >= _SHORTEST_KEY_IN_REPLIES:
                value = value.replace(self._key, "[key]")
            return _LONE_SURROGATE.sub("\ufffd", value)
        if isinstance(value, list):
            return [self._safe(item) for item in value]
        if isinstance(value, dict):
            return {self._safe(name): self._safe(item) for name, item in value.items()}
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    def _safe_message(self, message: str) -> str:
        # Redaction comes first: shortening could leave half a key behind.
        if len(self._key) >= _SHORTEST_KEY_IN_ERRORS:
            message = message.replace(self._key, "[key]")
        shown = "".join(c if c.isprintable() else " " for c in message[:_MAX_MESSAGE_CHARACTERS])
        return " ".join(shown.split())


def _output_cap(configured: int | None, truncations: int) -> int | None:
    if configured is not None:
        return configured << truncations
    return _CAP_AFTER_TRUNCATION << (truncations - 1) if truncations else None


def _well_formed_json(value: Any) -> str:
    """UTF-8 cannot carry a lone surrogate, and servers refuse its JSON escape."""
    return _LONE_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))


def _repairs(question: Question) -> list[str]:
    return [
        f'tool "{tool.name}" is sent with U+FFFD in place of each lone surrogate'
        for tool in question.tools
        if _LONE_SURROGATE.search(json.dumps([tool.description, tool.schema], ensure_ascii=False))
    ]
