"""The one set of secrets that this process has met, and how each is kept out of a text."""

import html
import json
import re
from collections.abc import Iterable
from enum import IntEnum
from urllib.parse import quote, quote_plus, unquote

from sweeper.text.addresses import HIDDEN

SHORTEST_SECRET = 8
"""A shorter value, such as a theme's name, would be hidden in unrelated words."""
_CUT = re.compile(r"…|\.\.\.")


class Secrecy(IntEnum):
    """How sure it is that a value is a secret. The surer, the more places it is kept from."""

    POSSIBLE = 1
    """Kept out of results, replies, errors and logs."""
    LIKELY = 2
    """Kept out like `POSSIBLE`, and out of the stored tools and addresses that verdicts read."""
    SAID = 3
    """A password that the judge must know. Kept out like `LIKELY`, and out of the stored suite."""
    CERTAIN = 4
    """Kept out like `SAID`, and out of whatever a page would have a model read."""


Password = tuple[str, Secrecy]

_known: dict[str, Secrecy] = {}
"""Each spelling of each secret, longest first."""
_passwords: dict[str, Secrecy] = {}


def remember(values: Iterable[str], secrecy: Secrecy, shortest: int = SHORTEST_SECRET) -> None:
    spellings = {s for value in values if len(value) >= shortest for s in _spellings(value)}
    if new := {s: secrecy for s in spellings if len(s) >= shortest and _known.get(s, 0) < secrecy}:
        ordered = sorted((_known | new).items(), key=lambda item: (-len(item[0]), item[0]))
        _known.clear()
        _known.update(ordered)


def remember_passwords(found: Iterable[Password]) -> None:
    for value, secrecy in found:
        if value and value not in _passwords and value.lower() not in ("password", HIDDEN):
            # One such as `admin` or `1234` is also an honest word, in a suite or for a model.
            is_plain = len(value) < (8 if value.isalpha() or value.isdigit() else 6)
            _passwords[value] = Secrecy.POSSIBLE if is_plain else secrecy
            remember([value], _passwords[value], shortest=4)


def passwords() -> tuple[Password, ...]:
    """The passwords met so far, in order. Unlike other secrets, these turn up during a run."""
    return tuple(_passwords.items())


def without_secrets(text: str, at_least: Secrecy = Secrecy.POSSIBLE) -> str:
    for secret, secrecy in tuple(_known.items()):
        if secrecy >= at_least and secret[:SHORTEST_SECRET] in text:
            text = _without(text, secret)
    return text


def _spellings(value: str) -> set[str]:
    """Each way that a page or a server may echo `value`: in JSON, an address, a form or HTML."""
    value = value.encode(errors="replace").decode()
    escaped = json.dumps(value)[1:-1]
    return {
        *(value, escaped, escaped.replace("/", "\\/"), json.dumps(value, ensure_ascii=False)[1:-1]),
        *(quote(value, safe=""), quote(value, safe="!*'()"), quote_plus(value), unquote(value)),
        html.escape(value),
    }


def _without(text: str, secret: str) -> str:
    if len(secret) < SHORTEST_SECRET:
        return re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
    text = text.replace(secret, HIDDEN)
    # A reason quotes a value shortened, which may have cut a secret in two.
    start = text.find(secret[:SHORTEST_SECRET])
    while start >= 0:
        cut = _CUT.search(text, start, start + len(secret) + 3)
        if cut and secret.startswith(text[start : cut.start()]):
            text = text[:start] + HIDDEN + text[cut.start() :]
        start = text.find(secret[:SHORTEST_SECRET], start + 1)
    return text
