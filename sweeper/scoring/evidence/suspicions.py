"""Signs of a failure that are too weak to blame the page for, and too strong to pass it beside."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sweeper.files.places import shown
from sweeper.scoring.evidence.claims import leaves, only_claims, sets_a_value, words_of
from sweeper.scoring.evidence.effect import (
    has_only_failed,
    has_saved,
    has_trace,
    is_side_request,
    writes,
)
from sweeper.scoring.evidence.error_text import is_complaint, reads_as_error
from sweeper.scoring.evidence.errors import has_data, plain
from sweeper.scoring.evidence.results import is_nothing, parsed, unwrapped
from sweeper.scoring.facts import Observed
from sweeper.suite.manifest import Tool

_SIGN_IN_PAGE = re.compile(
    r"""<input[^>]{0,300}type=["']?password"""
    r"|<(title|h1)[^>]{0,100}>[^<]{0,40}\b(log|sign)[ -]?(in|on)\b",
    re.IGNORECASE,
)
_SIGN_IN_PATH = re.compile(r"/(log|sign)[-_]?(in|on)\b|/sessions?/new\b", re.IGNORECASE)
_WHOLE_PAGE = re.compile(r"\s*<(!doctype html|html)\b", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"(loading|lädt|chargement|cargando|carregando|загрузка|中|중)\s?(…|\.\.\.)$", re.IGNORECASE
)
# What JavaScript makes of a value that is not there, unless it goes on as "undefined behaviour".
_NO_VALUE = re.compile(
    r"(?<![\w.])(undefined(?! [a-z]{6})|NaN|\[object Object\]|Invalid Date)(?!\w)"
)
_UNDONE = re.compile(
    r"\b(was not|were not|is not|not been) (saved|sent|added|applied|stored|submitted)\b"
    r"|^there (is|was) a problem|できませんでした|失敗しました"
    r"|\bpage\b.{0,40}\b(no longer exists|not be found|has moved)",
    re.IGNORECASE,
)
# What a `catch` passes on, wherever in a sentence it lands.
_CAUGHT = re.compile(
    r"is not valid JSON|Unexpected end of JSON|Cannot (read|set) properties of|Failed to fetch"
    r"|\w is not (a function|iterable)\b|\b(gave up|timed out) waiting\b",
    re.IGNORECASE,
)
_BOT_CHECK = re.compile(
    r"just a moment\.\.\.|checking your browser|verify (that )?you are (a )?human", re.IGNORECASE
)
_KEPT_COPY = re.compile(r"cache|offline|stale|fallback|local|snapshot", re.IGNORECASE)
_SIGN_IN_PROMPT = re.compile(
    r"inici[ae] sesión|identifícate|melden Sie sich an|nicht angemeldet|connectez-vous|faça login"
    r"|ログインして|请先登录|로그인이 필요|войдите",
    re.IGNORECASE,
)
_ROW_COUNT = re.compile(r"(matched|deleted|upserted|row)count|affectedrows|rowsaffected")
_REJECTS = ("rejected", "failed", "errors", "invalid")
_LONGEST_SENTENCE = 400
_MOST_TEXTS = 8
"""Among more new texts than this, one that speaks of a failure is content, and no message."""


def meets_a_sign_in(result: Any, seen: Observed) -> bool:
    landings = {write.redirect for write in writes(seen)} - {""}
    pages = [each.answer for each in seen.exchanges if each.target in landings]
    if not has_saved(seen):
        pages += (value for _, value in leaves(unwrapped(result)) if isinstance(value, str))
    return any(map(_SIGN_IN_PATH.search, landings)) or any(map(_SIGN_IN_PAGE.search, pages))


def suspicions(result: Any, tool: Tool, arguments: dict[str, Any], seen: Observed) -> Iterator[str]:
    given = [value for _, value in leaves(arguments) if isinstance(value, str)]
    # What the person asked to have written or found may say anything.
    alarming = [text for text in given if is_complaint(text) or _NO_VALUE.search(text)]
    said = [v for v in unwrapped(result) if isinstance(v, str) and not is_nothing(v)]
    if any(map(_WHOLE_PAGE.match, said)):
        yield "its result is a whole HTML page"
    for text in said:
        if len(text) > _LONGEST_SENTENCE or "\n" in text.strip():
            continue
        if _NO_VALUE.search(text) and not alarming:
            yield f"its result, {shown(text)}, holds a value that is missing"
        if _CAUGHT.search(text) and not alarming:
            yield f"its result, {shown(text)}, passes an error on"
        if _SIGN_IN_PROMPT.search(text) and not seen.changed:
            yield f"its result, {shown(text)}, asks for a login"
    values = [value for _, value in leaves(unwrapped(result))]
    if len(values) <= _MOST_TEXTS and (tool.is_read_only or not seen.changed):
        for text in (v for v in values if isinstance(v, str) and _PLACEHOLDER.search(v[-40:])):
            yield f"its result, {shown(text)}, reads as if the page were still loading"
    if any(isinstance(v, str) and _BOT_CHECK.match(v) for v in values[:_MOST_TEXTS]):
        yield "its result is a check for bots"
    if values and has_only_failed(seen) and not _has_another_source(result, seen):
        yield "it gave an answer though each of its requests failed"
    if tool.is_read_only:
        return
    if not alarming and (seen.navigated or only_claims(result, tool.suite_name, arguments)):
        yield from (f"the page showed {shown(text)} in red" for text in seen.signs.reds)
        for text in seen.signs.texts if len(seen.signs.texts) <= _MOST_TEXTS else ():
            if (
                (" " in text and reads_as_error(text))
                or _UNDONE.search(text)
                or _NO_VALUE.search(text)
            ):
                yield f"the page showed {shown(text)}"
    sides = (each for each in seen.exchanges if each.is_write and is_side_request(each))
    for failed in (each for each in sides if each.failure and not has_saved(seen)):
        # To `log_workout`, a write to /logs is no side request.
        last_word = failed.target.rstrip("/").rpartition("/")[2].lower()
        if any(len(word) > 2 and last_word.startswith(word) for word in words_of(tool.suite_name)):
            yield f"its write to {failed.target} failed with {failed.failure}"
    for write in writes(seen):
        answer = parsed(write.answer)
        if _is_a_no_with_a_reason(answer) or _touched_nothing(answer):
            yield f"its write was answered with {shown(answer)}"
        if _WHOLE_PAGE.match(write.answer) and not has_trace(replace(seen, exchanges=())):
            yield "its write was answered with a whole HTML page, and nothing else changed"
        if re.search(r"/(undefined|null|NaN)(/|$)", write.target):
            yield f"it wrote to {write.target}"
    if sets_a_value(tool.suite_name):
        yield from _values_not_taken(result, arguments)


def _has_another_source(result: Any, seen: Observed) -> bool:
    """It did not wait for what failed, or it has rows to show, or says that they are a copy."""
    said = unwrapped(result)
    parts = [*said, *(part for each in said if isinstance(each, dict) for part in each.values())]
    return has_data(result) and (
        not any(each.awaited for each in seen.exchanges)
        or any(isinstance(part, list) and part for part in parts)
        or bool(_KEPT_COPY.search(str(said)))
    )


def _is_a_no_with_a_reason(answer: Any) -> bool:
    """Such as `{applied: false, reason: "…"}`, in whatever language."""
    values = list(answer.values()) if isinstance(answer, dict) else []
    has_sentence = any(isinstance(value, str) and value.count(" ") > 1 for value in values)
    return len(values) == 2 and any(value is False for value in values) and has_sentence


def _touched_nothing(answer: Any) -> bool:
    counts = [value for key, value in leaves(answer) if _ROW_COUNT.fullmatch(plain(key))]
    lists = {k: v for k, v in answer.items() if isinstance(v, list)} if type(answer) is dict else {}
    only_rejects = len(lists) > 1 and all(bool(v) == (k in _REJECTS) for k, v in lists.items())
    return (bool(counts) and not any(counts)) or (only_rejects and any(lists.values()))


def _values_not_taken(result: Any, arguments: dict[str, Any]) -> Iterator[str]:
    for key, value in (
        item for v in unwrapped(result) if isinstance(v, dict) for item in v.items()
    ):
        if isinstance(value, str) and isinstance(asked := arguments.get(key), str):
            shorter, longer = sorted((value.casefold(), asked.casefold()), key=len)
            if shorter not in longer and key not in ("status", "message"):
                yield f"it was given the {key} {shown(asked)}, and returned {shown(value)}"
