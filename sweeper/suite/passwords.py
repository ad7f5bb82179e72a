"""Finds the passwords among a call's arguments, and keeps secrets out of a stored suite."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import PageStep, Suite, Utterance
from sweeper.text.addresses import address_secrets, hidden_address
from sweeper.text.secrets import Secrecy, remember, remember_passwords, without_secrets

_NAME = re.compile(r"(pass(word|wd|phrase|code)|pwd)[_-]?(\d|confirm(ation)?|again)?$", re.I)
_FIELD = re.compile(r"pass(word|wd|phrase|code)|pwd", re.I)
_SAID_OR_GIVEN = (
    *("messages", "expected", "setup", "says", "url", "replies"),
    *("verify", "answer", "scenario", "criteria"),
)


def remember_arguments(
    tool: Tool | None, arguments: Any, shown: Manifest | None = None, fields: Collection[str] = ()
) -> None:
    """`fields` names the page's password fields. What the tools' own wording holds is public."""
    for value in _passwords_in(arguments, tool and tool.input_schema, "", fields):
        is_public = shown and value in shown.model_dump_json()
        remember_passwords([(value, Secrecy.POSSIBLE if is_public else Secrecy.SAID)])


def is_for_a_password(name: str) -> bool:
    """Of a field's selector, a parameter or a variable."""
    return bool(_FIELD.search(name))


def remember_utterance(utterance: Utterance, shown: Manifest | None = None) -> None:
    for url in utterance.addresses():
        remember(address_secrets(url or ""), Secrecy.CERTAIN)
    for step in utterance.setup:
        if isinstance(step, PageStep) and is_for_a_password(step.target):
            remember_passwords([(step.text, Secrecy.CERTAIN)])
    calls = [(call.tool, call.arguments) for call in utterance.expected.calls()]
    calls += ((call.tool, call.args) for call in utterance.setup)
    calls += ((each.tool, each.content) for each in utterance.messages if each.kind == "call")
    for name, arguments in calls:
        remember_arguments(shown.find(name) if shown else None, arguments, shown)


def _passwords_in(value: Any, schema: Any, name: str, fields: Collection[str]) -> Iterator[str]:
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        properties = schema.get("properties")
        for key, item in value.items():
            if key in ("$optional", "$oneOf"):
                yield from _passwords_in(item, schema, name, fields)
            else:
                inner = properties.get(key) if isinstance(properties, dict) else None
                yield from _passwords_in(item, inner, key, fields)
    elif isinstance(value, list):
        for item in value:
            yield from _passwords_in(item, schema.get("items", schema), name, fields)
    elif isinstance(value, str) and value:
        choices = schema.get("anyOf") or schema.get("oneOf")
        own = [schema, *(choices if isinstance(choices, list) else ())]
        marked = any(isinstance(each, dict) and each.get("format") == "password" for each in own)
        if marked or name in fields or _NAME.search(name):
            yield value


def storable_suite(suite: Suite) -> Suite:
    """`suite` without its secrets. Fingerprints of what was hidden keep it comparable."""
    remember(address_secrets(suite.url or ""), Secrecy.CERTAIN)
    for utterance in suite.utterances:
        remember_utterance(utterance)
    url = suite.url and hidden_address(suite.url)
    utterances = tuple(map(_storable_utterance, suite.utterances))
    stored = suite.model_copy(update={"url": url, "notes": _hidden(suite.notes)})
    if not any(utterance.hidden_from for utterance in utterances):
        return stored
    return stored.model_copy(update={"utterances": utterances, "hidden_from": suite.fingerprint()})


def _storable_utterance(utterance: Utterance) -> Utterance:
    given = utterance.model_dump(mode="json", include=set(_SAID_OR_GIVEN), exclude_defaults=True)
    hidden = _hidden(given) | ({"url": hidden_address(utterance.url)} if utterance.url else {})
    if hidden == given:
        return utterance
    return Utterance.model_validate(
        utterance.model_dump() | hidden | {"hidden_from": utterance.asks}
    )


def _hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_hidden, value))
    return without_secrets(value, Secrecy.SAID) if isinstance(value, str) else value
