"""The gist of a text: its numbers and its known words, which survive a rewording."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from sweeper.scoring.evidence.error_text import is_complaint
from sweeper.text.secrets import without_secrets

VARIES = "…"
"""Stands for a part of a text that is not the same each time."""
_MONTH = (
    r"(?:jan(?:uar[iy]?|vier|eiro)?|enero|feb(?:ruar[iy]?|rero|braio)?|février|m[aä]r(?:ch|s|zo?)?"
    r"|a[pbv]r(?:ile?)?|ma[iy]o?|jun(?:e|io?|ho)?|juin|jul(?:y|io?|ho)?|juillet|aug(?:ust(?:us|i)?)?"
    r"|août|agosto|o[ck]t(?:ober|[ou]bre)?|(?:sept?|nov|d[eéi][cz])(?:i?emb(?:er|r[eo]))?)\b\.?"
)
_MOMENT = re.compile(
    rf"""\d{{4}}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?
    | \b\d{{1,4}}([/.])\d{{1,2}}\1\d{{2,4}}\b | \d{{4}}年\d+月\d+日
    | \b\d{{1,2}}:\d\d(?::\d\d)?(?:\s?[ap]m)?\b
    | \b{_MONTH}\s\d{{1,2}}(?:st|nd|rd|th)?\b(?:,?\s\d{{4}})?
    | \b\d{{1,2}}\.?\s{_MONTH}(?:\s\d{{4}}\b)?
    | \b\d+\s?(?:s|sec|m|min|h|hr|d|second|minute|hour|day|week|month|year)s?\sago\b
    | \b1\d{{9}}(?:\d{{3}})?\b""",
    re.IGNORECASE | re.VERBOSE,
)
_TOKEN = re.compile(
    r"eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b"
    r"|(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16,}",
    re.IGNORECASE,
)
_LOOPBACK = re.compile(r"https?://(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?")
_NUMBER = r"(?:(?<![\w-])-)?(?:(?<![\w.])\d{1,3}(?:,\d{3})+(?!\d)|(?<![\d.])\d+)(?:\.\d+)?"
_MINUS = re.compile(r"(?<![\w-])[-\u2212]([$€£¥]?)(?=\d)")
_QUOTED = re.compile(r"""(?<!\w)["“']([^"”'\n]{2,60})["”'](?!\w)""")
_QUERY_KEY = re.compile(r"(?<=[?&#])[a-z_]\w*=", re.IGNORECASE)
_NOTHING_FOUND = re.compile(
    r"^\W*(no|nothing|none|sorry)\b|\b(not found|is empty)\b", re.IGNORECASE
)
_MARKED = re.compile("⟦(.*?)⟧")
_LONGEST_SENTENCE = 300
MOST_WORDS = 30


class Vocabulary:
    """The words that count in a call's texts: its arguments' values, and the app's own data."""

    def __init__(self, given: Iterable[str], data: Iterable[str] = (), origin: str = "") -> None:
        self.given = {word for word in map(str.strip, given) if word}
        self._origin = origin
        known = (self.steady(word).strip() for word in (*map(_start_of, self.given), *data))
        self._words = {
            _lowered(word)
            for word in known
            if 0 < len(word) <= 80
            and VARIES not in word
            and not re.fullmatch(r"[ -~]|-?[\d.,]+", word)
        }

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        words = map(_as_a_whole_word, sorted(self._words, key=lambda w: (-len(w), w))[:2000])
        return re.compile("|".join([*words, _NUMBER]), re.IGNORECASE)

    def steady(self, text: str) -> str:
        """With no secret or host, and no date, time or token but those of the arguments."""
        # First, since a secret that has been marked or cut would not be known again.
        text = _MINUS.sub(r"\1-", without_secrets(text))
        text = _LOOPBACK.sub("", text.replace(self._origin, "") if self._origin else text)
        for pattern in (_TOKEN, _MOMENT):
            text = pattern.sub(lambda found: found[0] if self._is_given(found[0]) else VARIES, text)
        return text

    def _is_given(self, part: str) -> bool:
        """A date counts in any spelling that has its day, as `1 March` has that of 2027-03-01."""
        if any(part in word for word in self.given):
            return True
        # A time with seconds is a clock's.
        if not _MOMENT.fullmatch(part) or re.search(r":\d\d:(?!00(?!\.0*[1-9]))", part):
            return False
        numbers, is_named = [*map(int, re.findall(r"\d+", part))], re.search(f"(?i){_MONTH}", part)
        dates = re.findall(r"(\d{4})-(\d\d)-(\d\d)", " ".join(self.given))
        return any(
            int(day) in numbers if is_named else sorted(numbers[:3]) == sorted(map(int, own))
            for own in dates
            for day in own[2:]
        )

    def words_in(self, lines: Iterable[str]) -> Counter[str]:
        found = (word for line in lines for word in self._pattern.findall(self.steady(line)))
        return Counter(map(_spelt_one_way, found))

    def sentence(self, text: str) -> str:
        """Such as `“Added ⟦2⟧ ⟦Tea⟧”`. Of a long text only the marked parts are kept."""
        text = " ".join(re.sub("[⟦⟧]", "|", self.steady(text[:20_000])).split())
        quoting = Vocabulary(
            self.given, (*self._words, *_QUOTED.findall(text), *_QUERY_KEY.findall(text))
        )
        marked = quoting._pattern.sub(lambda found: f"⟦{found[0]}⟧", text)
        if len(text) > _LONGEST_SENTENCE:
            marked = " ".join(f"⟦{word}⟧" for word in dict.fromkeys(_MARKED.findall(marked)))
        return f"“{marked}”"


def _start_of(word: str) -> str:
    return word if len(word) <= 80 else word[:60].rsplit(" ", 1)[0]


def _lowered(text: str) -> str:
    """Letter for letter, which `casefold` is not for ß, nor `lower` for İ."""
    return text.replace("İ", "i").lower()


def numbers_in(text: str) -> set[str]:
    return set(map(_spelt_one_way, re.findall(_NUMBER, text)))


def _as_a_whole_word(word: str) -> str:
    return rf"(?<![a-z\d]){re.escape(word)}" + ("" if word.endswith("=") else r"(?![a-z\d])")


def _spelt_one_way(word: str) -> str:
    if not re.fullmatch(_NUMBER, word):
        return _lowered(word)
    number = word.replace(",", "")
    return number.rstrip("0").rstrip(".") if "." in number else number


def is_sentence(value: object) -> bool:
    return isinstance(value, str) and value.startswith("“") and value.endswith("”")


def marked_in(sentence: str) -> list[str]:
    return list(dict.fromkeys(map(_spelt_one_way, _MARKED.findall(sentence))))


def unmarked(text: str) -> str:
    return _MARKED.sub(r"\1", text[1:-1]) if is_sentence(text) else text


def only_marking(sentence: str, words: Iterable[str]) -> str:
    """Any other marked part becomes one that varies."""
    kept = set(words)
    thinned = _MARKED.sub(lambda m: m[0] if _spelt_one_way(m[1]) in kept else VARIES, sentence)
    return re.sub(f"{VARIES}(?: {VARIES})+", VARIES, thinned)


def has_same_gist(sentence: str, now: str) -> bool:
    words, text = marked_in(sentence), unmarked(now)
    numbers = numbers_in(text)
    for word in words:
        is_a_number = re.fullmatch(_NUMBER, word)
        if not (
            word in numbers if is_a_number else re.search(_as_a_whole_word(word), _lowered(text))
        ):
            return False
    # A list that has lost its filter still has everything that it had.
    had = len(re.findall(_NUMBER, sentence)) + sentence.count(VARIES)
    is_much_longer = len(words) < MOST_WORDS and len(numbers) > 2 * had + 2
    return not is_much_longer and is_bad_news(unmarked(sentence)) == is_bad_news(text)


def is_bad_news(text: str) -> bool:
    return is_complaint(text) or bool(_NOTHING_FOUND.search(text))
