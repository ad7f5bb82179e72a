"""Splits names and sentences into words, in any script."""

import re
import unicodedata
from functools import cache

_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
# Over the letters that `_kind` gives: an acronym, a word, a number, or an unspaced run.
_WORD = re.compile("U+(?!l)|U?l+|d+|c+")


@cache
def _kind(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] == "N":
        return "d"
    if category[0] not in "LM":
        return " "
    if unicodedata.name(character, "").startswith(_UNSPACED):
        return "c"
    return "U" if category == "Lu" else "l"


def words(text: str) -> list[str]:
    """A text's words, without case. A script with no spaces gives each pair of neighbours."""
    text = unicodedata.normalize("NFKC", text)
    found: list[str] = []
    for match in _WORD.finditer("".join(map(_kind, text))):
        word = text[match.start() : match.end()].casefold()
        if match[0].startswith("cc"):
            found += (word[at : at + 2] for at in range(len(word) - 1))
        else:
            found.append(word)
    return found


def plain(text: str) -> str:
    """One form for all texts that differ only in case, spacing or a closing mark."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(" .!?。")


def names_tool(text: str, name: str) -> bool:
    return bool(words(name)) and f" {' '.join(words(name))} " in f" {' '.join(words(text))} "
