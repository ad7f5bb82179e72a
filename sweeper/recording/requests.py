"""Which of a page's requests write, what they send, and what those that read are called."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sweeper.scoring.evidence.effect import is_a_tracker, is_side_request
from sweeper.scoring.evidence.results import parsed
from sweeper_browser.address import is_loopback
from sweeper_browser.protocol import Exchange

_SECRET_KEY = re.compile(
    r"(token|csrf|xsrf|secret|passw|nonce|session_?id|api_?key|signature|authoriz)"
    r"(?!.*(status|state|type)$)",
    re.IGNORECASE,
)
_FORM_PART = re.compile(r'name="([^"]*)"[^\r]*\r\n(?:[^\r]+\r\n)*\r\n(.*?)\r\n--', re.DOTALL)
_GRAPHQL = re.compile(r"\s*(?:(query|mutation)\b\s*(\w*)|\{)")


def is_a_secret_key(key: str) -> bool:
    return bool(_SECRET_KEY.search(key))


def fields_of(pairs: Iterable[tuple[str, str]]) -> dict[str, str | list[str]]:
    """A key that comes again has a list."""
    found = defaultdict[str, list[str]](list)
    for key, value in pairs:
        found[key].append(value)
    return {key: own if len(own) > 1 else own[0] for key, own in found.items()}


def is_own_write(exchange: Exchange, page: str, *, in_doubt: bool = False) -> bool:
    """To the page's own site, which takes in a neighbouring host or port. A query is no write."""
    hosts = [(urlsplit(url).hostname or "").split(".")[-2:] for url in (exchange.target, page)]
    is_own = hosts[0] == hosts[1] or (is_loopback(exchange.target) and is_loopback(page))
    is_work = not (is_a_tracker if in_doubt else is_side_request)(exchange)
    return exchange.is_write and is_own and is_work and not is_a_query(exchange)


def is_a_query(exchange: Exchange) -> bool:
    operation = _operation(parsed(exchange.body))
    return operation is not None and operation[1] != "mutation"


def source_of(exchange: Exchange) -> str:
    """What a request that only reads is called among the facts."""
    if operation := _operation(body := parsed(exchange.body)):
        fields = re.findall(r"\{\s*(\w+)", body["query"])[:1]
        return f"query {body.get('operationName') or operation[2] or ''.join(fields)}"
    named = (pair for pair in exchange.query.split("&") if not re.match(r"$|_=|t=|ts=", pair))
    query = "&".join(pair for pair in named if not _SECRET_KEY.search(pair.partition("=")[0]))
    return urlsplit(exchange.target).path + (query and f"?{query}")


def _operation(body: Any) -> re.Match[str] | None:
    text = body.get("query") if isinstance(body, dict) else None
    return _GRAPHQL.match(text) if isinstance(text, str) and "{" in text else None


def sent_by(write: Exchange) -> Any:
    body, in_address = parsed(write.body), fields_of(parse_qsl(write.query))
    if _operation(body):
        # The fields that it asks to have back are no part of what it writes.
        called = re.search(r"\{\s*(\w+\s*(\([^)]*\))?)", body["query"])
        body = body | {"query": "".join(called[1].split()) if called else ""}
    elif isinstance(body, str):
        body = fields_of(_FORM_PART.findall(body) or parse_qsl(body)) or body or {}
    if in_address:
        return {"?": in_address} | (body if isinstance(body, dict) else {"body": body})
    return body
