"""JavaScript regular expressions, which is what suites and pages' schemas are written in."""

import json
import re
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from functools import lru_cache

from regress import Regex, RegressError

from sweeper.files.places import shown
from sweeper.text.storable import SURROGATE

_LEADING_FLAGS = re.compile(r"\(\?([a-zA-Z]+)\)")
_FLAGS = "dgimsuvy"
_REPEATED_GROUP = re.compile(r"(?<!\\)\)[*+{]")
_REPETITION = re.compile(r"(?<!\\)(?:[*+]|\{\d*,)")
_MOST_STEPS = 10**8
_CPU_SECONDS = 0.5
# regress cannot be interrupted, so a match that may not end is made where it can be killed.
_MATCH_ELSEWHERE = f"""
import json, signal, sys, regress
source, flags, text = json.load(sys.stdin)
signal.setitimer(signal.ITIMER_PROF, {_CPU_SECONDS})
match = regress.Regex(source, flags).find(text)
print(match.range().start if match else -1)
"""


class PatternTooSlow(Exception):
    """Its message completes a sentence about the text."""


@dataclass(frozen=True)
class Pattern:
    source: str
    flags: str
    regex: Regex = field(compare=False)

    def found_in(self, text: str) -> bool:
        # regress takes UTF-8, which has no lone surrogates.
        text = SURROGATE.sub("\ufffd", text)
        if self._may_run_away(len(text)):
            start = _find_elsewhere(self.source, self.flags, text)
        else:
            start = match.range().start if (match := self.regex.find(text)) else -1
        if start is None:
            raise PatternTooSlow(
                f"on which the pattern {shown(self.source)} backtracks without end. "
                "Rewrite it without nested repetition"
            )
        return start == 0 if "y" in self.flags else start >= 0

    def _may_run_away(self, length: int) -> bool:
        repetitions = len(_REPETITION.findall(self.source))
        if _REPEATED_GROUP.search(self.source):
            return bool((repetitions + self.source.count("|") + 1) ** min(length, 64) > _MOST_STEPS)
        return bool(length ** (repetitions + 1) > _MOST_STEPS)


@lru_cache(maxsize=1024)
def _find_elsewhere(source: str, flags: str, text: str) -> int | None:
    """Where the match starts, -1 if there is none, and None if it took too long to tell."""
    command, question = [sys.executable, "-P", "-c", _MATCH_ELSEWHERE], [source, flags, text]
    done = subprocess.run(command, input=json.dumps(question), capture_output=True, text=True)
    return None if done.returncode == -signal.SIGPROF else int(done.stdout)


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
        return Pattern(source, flags, Regex(source, flags))
    except RegressError as error:
        raise ValueError(str(error)) from None
