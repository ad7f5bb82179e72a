"""What the parts of a suite file share: forgiving spelling, and no key passed over in silence."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from sweeper.errors import did_you_mean
from sweeper.files.places import Mistake, shown
from sweeper.suite.operators import json_type

MAX_UTTERANCES = 100_000

T = TypeVar("T")

_EXPECTING = (
    *("args", "arguments", "params", "parameters", "input", "result", "functionName"),
    *("expectedArgs", "expectedArguments", "expectedResult", "expectedTool", "allowedBefore"),
    *("requiredArgKeys", "forbiddenArgKeys", "argConstraints", "verify", "setup"),
)
_ASSERTING = re.compile(
    r"\W*(un|not?_?)?(expect|assert|should|must|forbid|require|verif)", re.IGNORECASE
)
_SHAPES = {
    "list_type": "a list",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


class Part(BaseModel):
    """A mapping in a suite file. A key left empty counts as absent."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", defer_build=True)

    null_is_a_value: ClassVar[tuple[str, ...]] = ("result", "mockOutput")

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, given: Any, info: ValidationInfo) -> Any:
        given = cls.longhand(given)
        if not isinstance(given, dict):
            return given
        known = _known_keys(cls)
        spelled: dict[str, Any] = {}
        for key, value in given.items():
            name = known.get(key.strip().lower())
            if name is None:
                own_keys = info.context and info.context.own_keys
                if own_keys is not None and is_authors_own(key, known.values()):
                    own_keys[key.strip()] = None
                    continue
                cls.check_unknown(key, known.values())
                name = key
            if name in spelled:
                raise Mistake(f"the key {shown(name)} appears twice, in two spellings. Keep one.")
            spelled[name] = value
        return {k: v for k, v in spelled.items() if v is not None or k in cls.null_is_a_value}

    @classmethod
    def longhand(cls, given: Any) -> Any:
        """The mapping that a shorthand stands for."""
        return given

    @classmethod
    def check_unknown(cls, key: str, known: Iterable[str]) -> None:
        raise Mistake(f"unknown key {shown(key)}. {did_you_mean(key.strip()[:80], known)}")


class OpenPart(Part):
    """A mapping that also takes descriptive keys."""

    model_config = ConfigDict(extra="allow")

    misplaced: ClassVar[dict[str, str]] = {}
    """Keys that would have an effect somewhere else, and where that is."""

    @classmethod
    def check_unknown(cls, key: str, known: Iterable[str]) -> None:
        for name in known:
            if name != "$schema" and is_near(key, name, 1 if len(name) <= 5 else 2):
                raise Mistake(f'unknown key {shown(key)}. Did you mean "{name}"?')
        for name, home in cls.misplaced.items():
            if is_near(key, name, 0 if len(name) <= 5 else 1):
                raise Mistake(f'{shown(key)} has no effect here. Put "{name}" {home}.')


def is_authors_own(key: str, known: Iterable[str]) -> bool:
    """Whether a key may be ignored.

    Not if it resembles a key that could make a trial fail, since dropping it could pass one.
    """
    for name in known:
        if name != "note" and is_near(key, name, 1 if len(name) <= 5 else 2):
            return False
    return not (
        _ASSERTING.match(key) or any(is_near(key, name, len(name) > 8) for name in _EXPECTING)
    )


@cache
def _known_keys(part: type[Part]) -> dict[str, str]:
    aliases = [field.alias or name for name, field in part.model_fields.items()]
    return {alias.lower(): alias for alias in aliases}


def is_near(word: str, known: str, slips: int) -> bool:
    """Whether few enough wrong, missing, extra or swapped letters lie between two words."""
    return _within(re.sub(r"[\W_]", "", word.lower()), known.lower(), slips)


def _within(a: str, b: str, slips: int) -> bool:
    if abs(len(a) - len(b)) > slips:
        return False
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if a == b:
        return True
    rests = [(a[1:], b[1:]), (a[1:], b), (a, b[1:])]
    if a[:2] == b[:2][::-1]:
        rests.append((a[2:], b[2:]))
    return any(_within(*rest, slips - 1) for rest in rests)


def _text(value: Any) -> str:
    if json_type(value) not in ("string", "number"):
        raise Mistake(f"must be text, not {shown(value)}. Put it in quotes.")
    if not (text := str(value).strip()):
        raise Mistake("is blank. Fill it in.")
    return text


def none_if_blank(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value


Text = Annotated[str, BeforeValidator(_text, json_schema_input_type=str | float)]
OptionalText = Annotated[Text | None, BeforeValidator(none_if_blank)]
# A blank entry stays in the list as None, so that later positions are those of the file.
Entries = Annotated[
    list[Annotated[T | None, BeforeValidator(none_if_blank)]], Field(fail_fast=True)
]


def filled(entries: Iterable[T | None]) -> tuple[T, ...]:
    return tuple(entry for entry in entries if entry is not None)


def numbered(entries: Iterable[T | None]) -> Iterator[tuple[int, T]]:
    return ((at, entry) for at, entry in enumerate(entries) if entry is not None)


@dataclass
class Tally:
    """What the parts note while a file is read."""

    utterances: int = 0
    own_keys: dict[str, None] | None = None
    """The keys that were passed over as the author's own. None where there may be none."""

    def count(self, utterances: int) -> None:
        self.utterances += utterances
        if self.utterances > MAX_UTTERANCES:
            raise Mistake(
                f"the suite has over {MAX_UTTERANCES:,} utterances, which is the limit. Split it."
            )


def _count(entries: Any, info: ValidationInfo) -> Any:
    if isinstance(entries, list) and info.context:
        info.context.count(sum(none_if_blank(entry) is not None for entry in entries))
    return entries


Utterances = Annotated[Entries[T], BeforeValidator(_count)]


def validated(validate: Callable[..., T], document: Any, tally: Tally) -> T:
    """Runs a pydantic validator, and raises its first complaint as a Mistake."""
    try:
        return validate(document, context=tally)
    except ValidationError as failure:
        error = failure.errors(include_url=False)[0]
    steps = error["loc"]
    if isinstance(cause := error.get("ctx", {}).get("error"), Mistake):
        raise Mistake(str(cause), *steps, *cause.steps)
    if error["type"] == "missing":
        raise Mistake(f"the key {shown(steps[-1])} is missing. Add it.", *steps[:-1])
    shape = _SHAPES.get(error["type"]) or error["msg"].removeprefix("Input should be ")
    raise Mistake(f"must be {shape}, not {shown(error['input'])}.", *steps)
