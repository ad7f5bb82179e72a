"""Tells a result that informs from one that a tool could give whatever had happened."""

import re
from collections.abc import Iterator
from typing import Any

from sweeper.scoring.evidence.errors import DONE, SUCCESS_FLAGS, plain
from sweeper.scoring.evidence.language import says_success
from sweeper.scoring.evidence.results import is_nothing, unwrapped

_READING = re.compile(
    r"get|list|search|find|read|fetch|query|look|lookup|check|count|calc(ulate)?|compute|convert"
    r"|describe|estimate|quote|compare|summari[sz]e|translate|validate|is|has|can"
)
_WRITING = re.compile(
    r"add|append|apply|archive|assign|book|buy|cancel|change|checkout|clear|close|complete|confirm"
    r"|create|delete|edit|insert|invite|mark|move|order|pay|place|post|publish|put|register|remove"
    r"|rename|reserve|reset|save|schedule|send|set|store|submit|(un)?subscribe|toggle|update|upload"
)
_COMMITTING = {
    *("book", "buy", "checkout", "create", "order", "pay", "place", "post", "publish", "register"),
    *("reserve", "save", "send", "submit", "subscribe"),
}
_VIEWS = ("cart", "basket", "bag", "dialog", "modal", "menu", "panel", "drawer", "settings", "help")
_MADE_UP = re.compile(r"(^|_)(id|uuid|at|ref)$|[a-z](Id|ID|At)$|timestamp")
"""Keys whose values a tool can mint without doing anything."""
VERB_KEYS = ("action", "operation", "op", "command")
"""Such an argument says what the tool is to do, and names nothing."""
_LONGEST_CLAIM = 400


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _verb(name: str) -> str:
    """`reads` or `writes`, by the first word of the name that says either."""
    for word in words_of(name):
        if _READING.fullmatch(word):
            return "reads"
        if _WRITING.fullmatch(word):
            return "writes"
    return ""


def reads(name: str) -> bool:
    """Whether its name leaves no doubt of that, which `check_out` does."""
    return words_of(name)[:1] in (["get"], ["list"], ["read"], ["find"], ["search"], ["count"])


def seems_to_read(name: str) -> bool:
    return any(map(_READING.fullmatch, words_of(name)[:1]))


def commits(name: str) -> bool:
    """Whether its name promises more than a form that is filled in."""
    return not _COMMITTING.isdisjoint(words_of(name)[:1])


def fills(name: str) -> bool:
    return words_of(name)[:1] in (["fill"], ["prefill"])


def opens(name: str) -> bool:
    """Whether it may be there to show a dialog. What opens an account or a ticket is not."""
    first, rest = words_of(name)[:1], {*words_of(name)[1:]}
    return first in (["show"], ["view"]) or (first == ["open"] and not rest.isdisjoint(_VIEWS))


def sets_a_value(name: str) -> bool:
    return words_of(name)[:1] in (["set"], ["update"], ["change"])


def asks_yes_or_no(name: str) -> bool:
    return words_of(name)[:1] in (["is"], ["has"], ["can"])


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value with the key above it. An empty list is a value."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, name)
    elif isinstance(value, list) and value:
        for item in value:
            yield from leaves(item, key)
    elif not is_nothing(value):
        yield key, value


def only_claims(result: Any, name: str, arguments: dict[str, Any]) -> bool:
    """Such as "Saved" or `{added: "tea"}`. The tool's name says how to take what is unclear."""
    verb, said = _verb(name), unwrapped(result)
    found = list(leaves(said)) if said != [[]] else [("", [])]
    echoes = {str(value).strip().casefold() for _, value in leaves(arguments)}

    def is_echo(value: Any) -> bool:
        return str(value).strip().casefold() in echoes

    def is_claim(key: str, value: Any) -> bool:
        if not isinstance(value, str):
            return value is True and (
                plain(key) in (*SUCCESS_FLAGS, *DONE) or (not key and verb != "reads")
            )
        if len(value) > _LONGEST_CLAIM or plain(key) not in (
            "",
            "message",
            "msg",
            "status",
            "result",
        ):
            return False
        if verb == "reads":
            return (plain(key) in ("message", "msg") or " " not in value) and says_success(value)
        quotes = any(len(echo) > 1 and echo in value.casefold() for echo in echoes)
        return verb == "writes" or says_success(value) or (quotes and not re.search(r"\d", value))

    if all(
        is_claim(k, v) or is_echo(v) or (verb != "reads" and _MADE_UP.search(k)) for k, v in found
    ):
        return True
    if verb == "reads":
        return False
    top = [item for each in said if isinstance(each, dict) for item in each.items()]
    if any(
        (plain(k) in DONE and v) or (isinstance(v, str) and is_claim(k, v) and " " in v)
        for k, v in top
    ):
        return True
    return verb == "writes" and any(
        is_claim(k, v) or _MADE_UP.search(k) or (isinstance(v, str) and is_echo(v))
        for k, v in found
    )
