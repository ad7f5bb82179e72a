"""The values that a site has shown, and which of them might fit a parameter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from sweeper.lint.words import words
from sweeper.recording.requests import is_a_secret_key
from sweeper.scoring.evidence.results import unwrapped
from sweeper.scoring.facts import Survey
from sweeper.text.addresses import HIDDEN, address_without_secrets

_NAMING = ("name", "title", "id", "slug", "sku", "key", "code", "label")
_IDS = ("identifier", "ref", "reference")
_SEARCHING = {"query", "q", "search", "keyword", "term", "text", "destination", "location"}
_FILLERS = {"or", "of", "to", "the", "by", "max", "min", "new", "target", "get", "api"}
_IN_PROSE = {
    "id": re.compile(
        r"(?<![\w/])(?:#|(?i:id)[ :=#]+)(\d+)\b|\b([A-Za-z]{1,8}[-_]\w*\d\w*(?:-\w+)*)\b"
    ),
    "name": re.compile(
        r"""(?<!\w)["“']([^"”'\n]{2,60})["”'](?!\w)|(?m:^(?:[-*•]|\d+\.) ([^:(,\n]{2,60}))"""
    ),
}
_OFFERED = re.compile(
    r"(?i)\b(?:one of|available|valid|allowed|supported|choose from)[\w ]{0,20}:\s*([^\n]+)"
)
_MOST_VALUES = 5000
_FIRST_ITEMS = 10
_DEEPEST = 6


def nouns(text: str) -> list[str]:
    """Its words, in the singular."""
    found = ("id" if word in _IDS else word for word in words(text) if word not in _FILLERS)
    return [
        re.sub(r"ies$", "y", word) if word.endswith("ies") else re.sub(r"(?<=[^sui])s$", "", word)
        for word in found
    ]


class _Entry(NamedTuple):
    context: frozenset[str]
    key: tuple[str, ...]
    value: str | float


@dataclass
class Known:
    _entries: dict[_Entry, None] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self._entries)

    def note(self, source: str, data: Any) -> None:
        """`source` says what it is about, as a tool's name or an address does."""
        for value in unwrapped(data):
            for entry in _entries(frozenset(nouns(source)), "", value, _DEEPEST):
                if len(self._entries) < _MOST_VALUES:
                    self._entries[entry] = None

    def note_page(self, survey: Survey) -> None:
        for source, data in survey.values:
            self.note(source, data)
        for address in (survey.address, *(link for link, _ in survey.links[:100])):
            parts = urlsplit(address_without_secrets(address))
            route = f"{parts.path}/{parts.fragment.partition('?')[0]}"
            *above, last = re.findall(r"[^/!]+", route) or [""]
            named = {"id": unquote(last)} if above and "." not in last else {}
            self.note(" ".join(above[-1:]), named | dict(parse_qsl(parts.query)))

    def like(self, parameter: str, tool: str, *, same_name: bool = False) -> list[Any]:
        """The best fit first."""
        own, about = nouns(parameter), set(nouns(tool))
        scored = ((_fit(entry, own, about), entry.value) for entry in self._entries)
        ranked = sorted(
            (each for each in scored if each[0] >= (4 if same_name else 1)),
            key=lambda each: -each[0],
        )
        return list(dict.fromkeys(value for _, value in ranked))


def offered_in(message: str) -> list[str]:
    """The values that an error says would do."""
    listed = (each for found in _OFFERED.findall(message) for each in re.split(r",|\bor\b", found))
    return [value for each in listed if (value := each.strip(" .\"'`[]()\\}"))][:5]


def _fit(entry: _Entry, own: list[str], about: set[str]) -> int:
    if not (own and entry.key):
        return 0
    things, last = set(own) - set(_NAMING), entry.key[-1]
    is_its_thing = bool(things & entry.context)
    bonus = 2 * is_its_thing + bool(about & entry.context)
    if list(entry.key) == own:
        return 4 + bonus
    if last in own or own[-1] in entry.key:
        names_another = last in _NAMING and not set(entry.key) <= {*own, *about, *_NAMING}
        return 0 if names_another else 2 + bonus + bool({*entry.key[:-1]} & about)
    if last in _NAMING and is_its_thing:
        return 3
    is_a_name = last in ("name", "title", "city", "category") or (
        last == "id" and own[-1] in _NAMING
    )
    return 1 + bonus if is_a_name and (_SEARCHING & set(own) or {*own} & {*about, *_NAMING}) else 0


def _entries(context: frozenset[str], key: str, value: Any, depth: int) -> Iterator[_Entry]:
    if is_a_secret_key(key) or not depth:
        return
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _entries(context | set(nouns(key)), name, item, depth - 1)
    elif isinstance(value, list):
        for item in value[:_FIRST_ITEMS]:
            yield from _entries(context, key or "name", item, depth - 1)
    elif isinstance(value, str) and (not key or len(value) > 80):
        for name, pattern in _IN_PROSE.items():
            for groups in pattern.findall(value[:5000])[:_FIRST_ITEMS]:
                yield from _entries(context, name, "".join(groups).strip(), depth)
    elif type(value) in (str, int, float) and value != "" and HIDDEN not in str(value):
        # An id such as `RMA-7` says what it is of.
        prefix = re.findall(r"^([a-z]{2,8})[-_]\w*\d", str(value).lower())
        yield _Entry(context | set(prefix), tuple(nouns(key)), value)
