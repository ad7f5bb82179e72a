"""Values for a parameter: those that its schema gives, those that were seen, and made-up ones."""

import datetime
import json
import math
import random
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rstr.xeger import Xeger

from sweeper.exploring.known import nouns
from sweeper.lint.shape import Shape
from sweeper.scoring.evidence.results import parsed
from sweeper.suite.operators import json_type
from sweeper.suite.passwords import is_for_a_password
from sweeper.suite.patterns import PatternTooSlow
from sweeper.suite.schema_check import schema_errors

MOST_PARAMETERS = 30
_MOST_VALUES = 8
_MOST_CHECKED = 40
_DEEPEST = 4
_LONGEST_VALUE = 500
_DAYS_AHEAD = (180, 30, 1)
"""A suite lives long, so a far date comes first. A site may take only nearer ones."""
_EXAMPLE = re.compile(
    r"(?:\be\.\s?g\b\.?|\bfor (?:example|instance)|\bsuch as"
    r"|\blike(?= [\"'`“])|\bexamples?(?=:)|\beg[.:])[,:]?\s*"
    r"((?:[^().;\n]|\.(?=\S)|\(\d+\))+)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""(?<!\w)["“'`]([^"”'`\n]{1,80})["”'`](?!\w)""")
_ONE_WORD = re.compile(r"\S*\d\S*")
_TEXTS = {
    "email mail": ("someone@example.com", "another@example.org"),
    "phone tel telephone mobile": ("2025550143", "+12025550178", "202-555-0143"),
    "uri url link website": ("https://example.com/", "https://example.org/a"),
    "time": ("19:30", "12:00", "19:30:00Z"),
    "uuid": ("3f2b8c1e-7a4d-4e6f-9b0a-5c1d2e3f4a5b",),
    "zip postcode postal": ("10001", "75001"),
    "color colour": ("red", "#336699"),
    "city destination location": ("Paris", "New York", "Tokyo"),
    "country": ("US", "France"),
    "currency": ("USD", "EUR"),
    "language locale lang": ("fr", "en-US"),
    "address street": ("12 Example Street",),
    "first given": ("Sample", "Trial"),
    "last surname family": ("Visitor", "Guest"),
    "name customer guest": ("Sample Visitor", "Trial Guest"),
    "id": ("1", "2"),
}
_FREE_TEXT = ("Sample text", "Another sample", "a")
_PERSONAL = {"first", "last", "full", "phone", "address", "zip"}
_OF_THE_SITE = {"id", "sku", "slug", "code", "product", "item"}
_USUAL = {"default", "normal", "standard", "regular", "medium", "auto", "all", "any", "none"}
"""A choice by such a name is often the default, though the schema does not say so."""
_ENDS = {"out", "end", "until", "return", "checkout", "due"}


def kind_of(shape: Shape) -> str:
    named = [kind for kind in shape.types if isinstance(kind, str) and kind != "null"]
    listed = [json_type(value) for value in choices_of(shape)[:1]]
    return next(iter((*named, *listed)), "object" if shape.properties else "string")


def holds_a_password(name: str, shape: Shape, depth: int = _DEEPEST) -> bool:
    inner = {**shape.properties, **shape.items.properties} if depth else {}
    return (
        is_for_a_password(name)
        or "password" in shape.values("format")
        or any(holds_a_password(*own, depth - 1) for own in islice(inner.items(), 2 + 2 * depth))
    )


def is_an_id(parameter: str) -> bool:
    return nouns(parameter)[-1:] == ["id"] and "name" not in nouns(parameter)


def choices_of(shape: Shape) -> list[Any]:
    listed = (value for each in shape.values("enum") if isinstance(each, list) for value in each)
    return [*islice(listed, 1000), *shape.values("const")]


def bound_of(shape: Shape, keyword: str) -> float | None:
    numbers = (each for each in shape.values(keyword) if json_type(each) == "number")
    return next((each for each in numbers if abs(each) < 2**53), None)


def description_of(shape: Shape) -> str:
    return " ".join(text[:2000] for text in shape.values("description") if isinstance(text, str))


def stated_examples(shape: Shape) -> list[Any]:
    listed = (each if isinstance(each, list) else [each] for each in shape.values("examples"))
    return [
        *islice((value for each in listed for value in each), _MOST_VALUES),
        *shape.values("example"),
    ]


def described_examples(shape: Shape, *, sure: bool = False) -> list[Any]:
    """Those in its description. `sure`: only what is quoted, or is one word with a digit."""
    found: list[Any] = []
    for text in _EXAMPLE.findall(description_of(shape)):
        if isinstance(whole := parsed(text.strip(" `")), list | dict):
            found.append(whole)
            continue
        plain = [each.strip() for each in re.split(r",\s|\bor\b|\band\b|\betc\b", text)]
        if sure and not re.fullmatch(r"([,/\s]|or|and|etc)*", _QUOTED.sub("", text)):
            found += (
                [] if _QUOTED.search(text) or not all(map(_ONE_WORD.fullmatch, plain)) else plain
            )
            continue
        found += _QUOTED.findall(text) or [
            each for each in plain if re.fullmatch(r"\S+( \S+){0,2}", each)
        ]
    return [as_kind(value, kind_of(shape)) for value in found[:_MOST_VALUES]]


def as_kind(value: Any, kind: str) -> Any:
    """A page shows a number as text, and a list's description gives one of its items."""
    if kind == "array":
        return value if isinstance(value, list) else [value]
    if kind == "string":
        return value if isinstance(value, str | list | dict) else json.dumps(value)
    return parsed(value.lstrip("$€£")) if isinstance(value, str) else value


def refusals_of(shape: Shape, value: Any) -> list[Any]:
    """The errors that its schema finds in the value."""
    own = shape.parts[0] if shape.parts else {}
    shared = {key: shape.root[key] for key in ("$defs", "definitions") if key in shape.root}
    return schema_errors(
        own
        if len(shape.parts) == 1 and not shape.properties and not shape.values("items")
        else shared | own,
        value,
    )


@dataclass(frozen=True)
class Examples:
    today: datetime.date
    seen: Callable[[str], list[Any]] = lambda _: []
    """What the site has shown under a name like this one."""
    given: Callable[[str], list[Any]] = lambda _: []
    """What the set-up has used under such a name. It comes before all else."""
    invents: bool = False
    """The tool makes something new, so a name that is taken comes second."""
    about: str = ""
    """The tool's description, which may quote a text to give it."""

    def of(self, name: str, shape: Shape, depth: int = _DEEPEST) -> list[Any]:
        """Those that the schema takes, the likeliest to work first."""
        if holds_a_password(name, shape, 0):
            return []
        kind, found = kind_of(shape), list[Any]()
        given = (as_kind(each, kind) for each in self.given(name))
        for value in islice((*given, *self._candidates(name, shape, depth)), _MOST_CHECKED):
            if value is None or value in found or len(str(value)) > 4 * _LONGEST_VALUE:
                continue
            if not (errors := refusals_of(shape, value)):
                found.append(value)
            if len(found) == _MOST_VALUES or any(
                isinstance(e.cause, PatternTooSlow) for e in errors
            ):
                break
        return found

    def _candidates(self, name: str, shape: Shape, depth: int) -> Iterable[Any]:
        kind, defaults = kind_of(shape), shape.values("default")
        if choices := [each for each in choices_of(shape) if each != ""]:
            # The first choice is often how the page stands already, so a call would show nothing.
            ordered = [*choices[1:2], *choices[:1:-1][:_MOST_VALUES], choices[0]]
            seen = [
                each
                for each in self.seen(name)[:20]
                if each in choices and len(choices) > _MOST_VALUES
            ]
            ordered.sort(key=lambda each: (each in defaults, str(each).lower() in _USUAL))
            return [*seen, *ordered]
        stated = [*stated_examples(shape), *described_examples(shape)]
        if kind == "boolean":
            is_a_rehearsal = {"dry", "preview", "simulate"} & {*nouns(name)}
            return [False, True] if is_a_rehearsal else [True, False]
        if kind in ("array", "object"):
            return [*stated, *(self._nested(name, shape, depth - 1) if depth else ()), *defaults]
        seen = [as_kind(each, kind) for each in self.seen(name)[:_MOST_VALUES]]
        if is_an_id(name):
            seen = [each for each in seen if " " not in str(each)]
        if kind in ("number", "integer"):
            names_a_record = is_an_id(name) or not {"price", "budget"}.isdisjoint(nouns(name))
            return [
                *stated,
                *(seen if names_a_record else ()),
                *_numbers(name, shape),
                *defaults,
                *seen,
            ]
        if dates := self._dates(name, shape):
            return [*dates, *stated, *seen]
        made_up = list(_texts(name, shape))
        own, quoted = {*nouns(name)}, _QUOTED.findall(description_of(shape))[:2]
        stated = stated or quoted or _QUOTED.findall(self.about[:2000])[:2]
        if own & _PERSONAL or (self.invents and not own & _OF_THE_SITE):
            return [*stated[:2], *made_up[:2], *seen[:1], *made_up, *seen, *defaults]
        return [*stated[:2], *seen[:3], *defaults, *made_up[:2], *stated, *seen, *made_up]

    def _nested(self, name: str, shape: Shape, depth: int) -> Iterator[Any]:
        if kind_of(shape) == "array":
            items = self.of(name, shape.items, depth)
            least = int(min(bound_of(shape, "minItems") or 1, _MOST_VALUES))
            lists = [(items * least)[at : at + least] for at in range(len(items))]
            # Only a longer list shows whether all of its items count, or one.
            yield from (*lists[:1], *([items[: least + 1]] if items[least:] else ()), *lists[1:])
            yield []
            return
        # Only what is required goes deep, or a schema that refers to itself would never end.
        keys = list(shape.required or (shape.properties if depth >= _DEEPEST - 2 else ()))
        shapes = ((key, shape.properties.get(key)) for key in keys[: 2 + 2 * depth])
        inner = {
            key: self.of(key, own, depth)
            for key, own in shapes
            if own and (depth > 1 or not own.properties)
        }
        for at in range(2):
            yield {key: own[at % len(own)] for key, own in inner.items() if own}

    def _dates(self, name: str, shape: Shape) -> list[str]:
        own, formats = set(nouns(name)), shape.values("format")
        is_named = own & {"date", "day", "birthday", "checkin", "checkout"} or {"check"} < own
        if not (
            is_named
            or {"date", "date-time"} & {*map(str, formats)}
            or "YYYY-MM" in description_of(shape).upper()
        ):
            return []
        ahead = [-30 * 365] if own & {"birth", "birthday"} else _DAYS_AHEAD
        later = 3 if own & _ENDS or "to" in re.split(r"[\W_]+|(?=[A-Z])", name.lower()) else 0
        days = [(self.today + datetime.timedelta(days + later)).isoformat() for days in ahead]
        return [f"{day}T12:00:00Z" for day in days] if "date-time" in formats else days


def _numbers(name: str, shape: Shape) -> list[float]:
    low, high = (
        next((end for key in keys if (end := bound_of(shape, key)) is not None), None)
        for keys in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"))
    )
    step, own = bound_of(shape, "multipleOf") or 1, nouns(name)
    usual = [1, 0, 2] if {"id", "index", "page", "offset"} & {*own} else [2, 3, 1]
    if {"price", "budget"} & {*own}:
        usual = [20, 5] if "min" in name.lower() else [500, 100]
    found = [each * step for each in usual]
    for bound, way in ((low, 1), (high, -1)):
        found += (
            []
            if bound is None
            else [(math.floor(bound / step) + way * n) * step for n in (1, 2, 0)]
        )
    return found + ([] if low is None or high is None else [(low + high) / 2])


def _texts(name: str, shape: Shape) -> Iterator[str]:
    own = {*nouns(name), *map(str, shape.values("format"))}
    texts = next((texts for keys, texts in _TEXTS.items() if own & {*keys.split()}), _FREE_TEXT)
    least = int(min(bound_of(shape, "minLength") or 0, _LONGEST_VALUE))
    most = int(max(bound_of(shape, "maxLength") or _LONGEST_VALUE, 1))
    yield from (text.ljust(least, "x")[:most].strip() for text in texts)
    for pattern in shape.values("pattern")[:1]:
        short = re.sub(r"(?<!\\)[*+](?![^[]*\])\??", "{3}", str(pattern))
        counts = (int(each) or 1 for each in re.findall(r"(\d+),?\}", short))
        is_small = len(short) < 200 and ("){" not in short or math.prod(counts) <= _LONGEST_VALUE)
        for seed in range(3) if is_small and not re.search(r"\d{3},?\}", short) else ():
            # JavaScript has patterns that Python cannot read.
            with suppress(Exception):
                yield Xeger(random.Random(seed)).xeger(short)
