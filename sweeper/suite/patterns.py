"""JavaScript regular expressions, which is what suites and pages' schemas are written in."""

import re
from dataclasses import dataclass
from functools import lru_cache

from regress import Regex, RegressError

from sweeper.text.storable import SURROGATE

_LEADING_FLAGS = re.compile(r"\(\?([a-zA-Z]+)\)")
_FLAGS = "dgimsuvy"


@dataclass(frozen=True)
class Pattern:
    regex: Regex
    sticky: bool

    def found_in(self, text: str) -> bool:
        # regress takes UTF-8, which has no lone surrogates.
        match = self.regex.find(SURROGATE.sub("\ufffd", text))
        return match is not None and not (self.sticky and match.range().start)


@lru_cache(maxsize=1024)
def suite_pattern(source: str) -> Pattern:
    """A `$pattern`, which may start with `(?flags)`. Raises ValueError if it is not valid."""
    if not (leading := _LEADING_FLAGS.match(source)):
        return _compile(source, "")
    if unknown := sorted(set(leading[1]) - set(_FLAGS)):
        raise ValueError(f'the flag "{unknown[0]}" is not one of {_FLAGS}')
    return _compile(source[leading.end() :], leading[1])


@lru_cache(maxsize=1024)
def schema_pattern(source: str) -> Pattern:
    """A JSON Schema `pattern`. Raises ValueError if it is not valid."""
    try:
        return _compile(source, "u")
    except ValueError:
        # JSON Schema asks for Unicode mode, which refuses escapes that pages use, such as `\_`.
        return _compile(source, "")


def _compile(source: str, flags: str) -> Pattern:
    try:
        return Pattern(Regex(source, flags), sticky="y" in flags)
    except RegressError as error:
        raise ValueError(str(error)) from None
