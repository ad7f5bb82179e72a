"""Whether a suite's `result`, which a failing call has met, really expects that failure."""

from collections.abc import Sequence
from typing import Any

from sweeper.scoring.evidence.claims import leaves
from sweeper.scoring.evidence.error_text import is_complaint
from sweeper.scoring.evidence.errors import DONE, SUCCESS_FLAGS, Sign, has_data, plain
from sweeper.scoring.evidence.language import says_success
from sweeper.scoring.evidence.results import parsed, unwrapped


def names_the_error(expected: Any, signs: Sequence[Sign]) -> bool:
    """By the error's own key, its whole text, or the words that make it one."""
    keys, texts = set(map(plain, _keys(parsed(expected)))), _texts(expected)
    for sign in signs:
        whole = {str(value).strip() for _, value in leaves(sign.value)}
        if plain(sign.key) in keys or whole & texts:
            return True
    return any(map(is_complaint, texts))


def expects_a_refusal(expected: Any, result: Any, *, refused: bool) -> bool:
    """For a failure that only the browser saw. `refused`: the server meant to say no."""
    for key, value in leaves(expected):
        is_status = isinstance(value, int) and 400 <= value < 600 and "status" in key.lower()
        # `done: false` may be a field of the very item that was not saved.
        is_flag = plain(key) in SUCCESS_FLAGS or (plain(key) in DONE and not has_data(result))
        if is_status or (value is False and (value is expected or is_flag)):
            return True
    texts = _texts(expected)
    is_a_message = any(
        isinstance(value, str) and plain(key) in ("", "message", "msg", "reason", "detail")
        for key, value in leaves(unwrapped(result))
    )
    own_words = refused and is_a_message and not (has_data(result) or says_success(str(result)))
    return any(map(is_complaint, texts)) or (bool(texts) and own_words)


def _keys(value: Any) -> list[str]:
    if isinstance(value, list):
        return [key for item in value for key in _keys(item)]
    if isinstance(value, dict):
        return [*value, *_keys(list(value.values()))]
    return []


def _texts(expected: Any) -> set[str]:
    found = (value for key, value in leaves(expected) if key != "$type")
    return {value.strip().strip("^$") for value in found if isinstance(value, str)}
