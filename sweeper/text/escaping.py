"""Keeps text from a page, a model or a user from acting as anything but text."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

# Control characters, the marks that reorder text, and what XML and UTF-8 cannot carry.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MARKDOWN = re.compile(r"[\\`*\[\]|~$!#]|(?<![^\W_])_|_(?![^\W_])")
# GitHub turns these into mentions and links even where the rest is escaped.
_AUTOLINK = re.compile(r"(?<=@)(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
_MOST_NAMED = 5


def printable(text: object) -> str:
    """One line in which each control character is spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def markdown(text: object) -> str:
    escaped = html.escape(_MARKDOWN.sub(r"\\\g<0>", printable(text)), quote=False)
    return _AUTOLINK.sub("&#8203;", escaped)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def some(things: Iterable[object], separator: str = ", ") -> str:
    """The first few, and how many more there are."""
    rest = iter(things)
    named = separator.join(map(str, islice(rest, _MOST_NAMED)))
    return f"{named} and {more} more" if (more := sum(1 for _ in rest)) else named


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ×{count}" for name, count in Counter(counts).most_common())
