"""What a tool's wording tells a model, with the dressing taken off."""

import html
import re
from collections import Counter
from typing import Any

from sweeper.model.manifest import Manifest, Tool

# An attribute needs its `=`, or "a <b and c> d" would lose its operators.
_TAG = re.compile(
    r"""</?[a-z][\w:-]*(?:\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*/?>|<!--|-->"""
)
_LINE_MARK = re.compile(r"^[ \t]*(?:#{1,6}[ \t]|[-+*][ \t]+(?=[^\d\s]))", re.MULTILINE)
_ARITHMETIC = re.compile(r"(?<=\d)\*(?=\d)|(?<=\w )\*(?= \w)")
_EMPHASIS = re.compile(r"[*`]|~~|(?<!\w)_+|(?<!_)_+(?!\w)")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[。！？]|\n[ \t\r]*\n")
_PROSE_KEYS = ("description", "title")


def boilerplate(manifest: Manifest) -> set[str]:
    """The sentences that more than one tool's description has."""
    counts = Counter(s for tool in manifest.tools for s in _sentences(tool.description))
    return {sentence for sentence, count in counts.items() if count > 1}


def content(tool: Tool, shared: set[str]) -> object:
    """Equal for two tools that differ only in markup, case, spacing and `shared` sentences."""
    description = _plain(tool.description, shared)
    return tool.name, description, _plain_schema(tool.input_schema, shared), tool.annotations


def _plain_schema(schema: Any, shared: set[str]) -> object:
    if isinstance(schema, list):
        return [_plain_schema(item, shared) for item in schema]
    if not isinstance(schema, dict):
        return schema
    prose = {k: _plain(v, shared) for k in _PROSE_KEYS if isinstance(v := schema.get(k), str)}
    rest = {key: _plain_schema(value, shared) for key, value in schema.items() if key not in prose}
    return rest | {key: text for key, text in prose.items() if text}


def _plain(text: str, shared: set[str]) -> str:
    return "".join(sentence for sentence in _sentences(text) if sentence not in shared)


def _sentences(text: str) -> list[str]:
    """Each once, since saying it again adds nothing."""
    text = _LINE_MARK.sub("", html.unescape(_TAG.sub(" ", text.casefold())))
    text = _EMPHASIS.sub("", _ARITHMETIC.sub("×", text))
    squeezed = ("".join(part.split()).rstrip(".!?") for part in _SENTENCE_END.split(text))
    return list(dict.fromkeys(filter(None, squeezed)))
