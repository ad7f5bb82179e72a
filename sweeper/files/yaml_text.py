"""YAML 1.2 as JSON values.

Values are built from the parser's events, so that nesting and aliases are refused at their limits
before anything recurses or expands.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from sweeper.files.places import Mistake, line_at, shown

MAX_DEPTH = 64
TOO_DEEP = f"nested over {MAX_DEPTH} levels deep, which is the limit. Flatten it."

_MAX_ALIASED_BYTES = 10_000_000
_BYTES_PER_VALUE = 10
_MAX_ENTRIES = 100_000
_ENTRY = re.compile(r"^ *- ", re.MULTILINE)
_WORDS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
# Digits after a leading zero are a postcode or an id, and as a number would lose the zero.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]*)|0o[0-7]+|0x[0-9a-fA-F]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")


class WrittenFloat(float):
    """A number that keeps its spelling, for where it is used as text: `1.10` is not `1.1`."""

    _spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number._spelling = str(spelling)
        return number

    def __str__(self) -> str:
        return self._spelling


@dataclass
class YamlTally:
    """What counts toward the limits, over all the files of one suite."""

    entries: int = 0
    aliased: int = 0


def parse_yaml(text: str, tally: YamlTally) -> Any:
    # Counted first, since parsing that many would take the best part of a minute.
    tally.entries += len(_ENTRY.findall(text))
    if tally.entries > _MAX_ENTRIES:
        raise Mistake(
            f"has over {_MAX_ENTRIES:,} list entries, which is the limit for YAML. Split it."
        )
    try:
        # The C parser follows YAML 1.1, and refuses `{text: Is it open at 18:30?}`.
        return _Builder(YAML(typ="safe", pure=True).parse(text), tally).document()
    except MarkedYAMLError as error:
        mark = error.problem_mark
        context = error.context_mark
        opened = f" ({error.context} from line {context.line + 1})" if context else ""
        raise Mistake(
            f"line {mark.line + 1}, column {mark.column + 1}: not valid YAML: "
            f"{error.problem}{opened}, in {line_at(text, mark.index)}. "
            "Use plain spaces, and quote text that has punctuation."
        ) from None
    except (YAMLError, AssertionError) as error:  # ruamel asserts on an unknown %YAML version
        raise Mistake(f"not valid YAML: {' '.join(str(error).split())}.") from None


class _Builder:
    def __init__(self, stream: Iterator[Any], tally: YamlTally) -> None:
        self._stream = stream
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._tally = tally

    def document(self) -> Any:
        found = None
        for event in self._stream:
            if isinstance(event, events.NodeEvent) and (value := self._node(event, 1)) is not None:
                if found is not None:
                    raise _at(event, 'a second document starts here. Remove the "---" above it.')
                found = value
        return found

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, events.AliasEvent):
            return self._alias(event)
        is_scalar = isinstance(event, events.ScalarEvent)
        if event.tag is not None and not (is_scalar and event.tag in _TEXT_TAGS):
            raise _at(event, f"the tag {shown(event.tag)} is not supported. Remove or quote it.")
        if depth > MAX_DEPTH and not is_scalar:
            raise _at(event, TOO_DEEP)
        self._anchors.pop(event.anchor, None)
        size_before = self._size
        self._size += _BYTES_PER_VALUE
        if is_scalar:
            self._size += len(event.value)
            value = _scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self._node(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, events.ScalarEvent):
                raise _at(event, "a key must be text. Put it in quotes.")
            self._node(event, depth)
            key = _joined(event.value)
            if key in own:
                raise _at(event, f"the key {shown(key)} appears twice. Keep one.")
            value = self._node(next(self._stream), depth)
            if key == "<<" and not event.style:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _at(event, '"<<" merges mappings only. Give it an alias of one.')
                    merged = source | merged
            else:
                own[key] = value
        return merged | own

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _at(
                event,
                f"the alias {shown(event.anchor)} has no anchor above it, or is inside its own. "
                'Define it first, or quote text that starts with "*".',
            )
        value, size = self._anchors[event.anchor]
        self._size += size
        self._tally.aliased += size
        if self._tally.aliased > _MAX_ALIASED_BYTES:
            raise _at(event, "aliases expand to over 10 MB, which is the limit. Use fewer.")
        return value


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style or event.tag:
        return _joined(text)
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text):
        return WrittenFloat(text)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return text


def _joined(text: str) -> str:
    """An emoji escaped as in JSON comes from the parser as two surrogates."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _at(event: Any, message: str) -> Mistake:
    return Mistake(f"line {event.start_mark.line + 1}: {message}")
