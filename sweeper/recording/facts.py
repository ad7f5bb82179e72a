"""Turns what a call returned and what the browser saw into facts, each with a path."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sweeper.frozen import fingerprint
from sweeper.recording.gist import VARIES, Vocabulary, is_sentence, numbers_in, unmarked
from sweeper.recording.model import Facts, Value
from sweeper.recording.requests import fields_of, is_a_secret_key, is_own_write, sent_by
from sweeper.scoring.evidence.error_text import is_complaint
from sweeper.scoring.evidence.language import says_success
from sweeper.scoring.evidence.results import is_nothing, parsed, unwrapped
from sweeper.scoring.facts import PageState, Visited
from sweeper_browser.protocol import Exchange

GONE = "<gone>"
FIRST_ITEMS = 3
_DEEPEST = 8
_MOST_KEYS = 40
_MOST_FACTS = 2000
_LONGEST_VALUE = 120
_PART_OF_A_SECRET = re.compile(r"value|key|id|hash|data|raw|code|access|refresh", re.IGNORECASE)
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
"""A letter of a script that has no spaces between its words."""
_SENTENCE_KEY = re.compile(
    r"message|msg|hint|note|notice|summary|info|instructions?|part\d+", re.IGNORECASE
)


@dataclass
class Behaviour:
    """The facts of one call, as they are gathered."""

    words: Vocabulary
    is_recording: bool
    recorded_writes: Value = None
    facts: Facts = field(default_factory=dict)
    additions: set[str] = field(default_factory=set)
    """The paths of what is a field of its own, and no change to data that was there."""

    def note_call(self, result: Any, before: PageState, after: PageState) -> None:
        self._flatten("result", self._steady(said_by(result), top=True))
        self._note_writes(after)
        if after.url != before.url:
            address = urlsplit(after.url)
            route, _, own_query = address.fragment.partition("?")
            self.facts["url"] = self.words.steady(address.path + (route and f"#{route}"))
            self._flatten("url", self._steady(fields_of(parse_qsl(f"{address.query}&{own_query}"))))
        stored = ({k: parsed(v) for k, v in each.storage.items()} for each in (before, after))
        self._difference("storage", *map(self._steady, stored))
        self._note_shown(before, after)
        if came := sorted(set(after.tools) - set(before.tools)):
            self.facts["tools.came"] = came

    def note_kept(self, before: Visited, after: Visited) -> None:
        if sources := sorted(before.data.keys() & after.data.keys()):
            self.facts["kept.from"] = list(map(self.words.steady, sources))
        for source in sources:
            pair = (self._steady(each.data[source], top=True) for each in (before, after))
            self._difference(f"kept[{self.words.steady(source)}]", *pair)
        if after.lines is not None and before.lines is not None:
            self._note_texts("kept[page]", before.lines, after.lines)

    def _note_writes(self, after: PageState) -> None:
        sent = [each for each in after.exchanges if is_own_write(each, after.url)]
        if not sent and (self.is_recording or self.recorded_writes):
            # A tool waits for `/projects/4/logs`, or for a booking that names its `event`.
            doubtful = (e for e in after.exchanges if is_own_write(e, after.url, in_doubt=True))
            sent = [e for e in doubtful if e.awaited or self._told(e) in str(self.recorded_writes)]
        told = [(self._told(each), self._steady(sent_by(each))) for each in sent]
        told.sort(key=lambda each: (each[0], json.dumps(each[1], sort_keys=True)))
        if told:
            self.facts["writes"] = [request for request, _ in told]
        for at, (_, body) in enumerate(told[:10]):
            if body != {}:
                self._flatten(f"writes[{at}]", body)

    def _told(self, write: Exchange) -> str:
        status = f"{write.status // 100}xx" if write.status else "no answer"
        return f"{write.method} {self.words.steady(urlsplit(write.target).path)}: {status}"

    def _note_shown(self, before: PageState, after: PageState) -> None:
        self._note_texts("shown", before.lines, after.lines)
        came = Counter((*after.lines, *after.notices)) - Counter((*before.lines, *before.notices))
        own = [line for line in came if not any(word in line for word in self.words.given)]
        if after.is_redrawn:
            self.facts["shown.anything"] = True
        if sum(came.values()) <= 20 and any(map(self._is_an_error, came)):
            self.facts["shown.error"] = True
        rows = (n for line, n in came.items() if line not in own and line in after.lines)
        if (times := max(rows, default=0)) and not all(map(str.isdigit, self.words.given)):
            self.facts["shown.times"] = times
        was, now = (sum(t.endswith("(chosen)") for t in each.lines) for each in (before, after))
        if was != now:
            self.facts["shown.switched"] = "on" if now > was else "off"
        says_more = any(path.startswith(("writes", "url", "storage")) for path in self.facts)
        new_lines = map(self.words.steady, Counter(after.lines) - Counter(before.lines))
        if has_words := any(c.isalnum() for line in new_lines for c in line):
            self.facts["shown.new_text"] = True
        # A page may be restyled, so its looks are recorded only of a call that has no other trace.
        if not (self.is_recording and (says_more or has_words)):
            self._note_looks(*map(_looks_of, (before, after)))
            went = map(self.words.steady, Counter(before.lines) - Counter(after.lines))
            if any(c.isalnum() for line in went for c in line):
                self.facts["shown.less_text"] = True

    def _is_an_error(self, line: str) -> bool:
        """What the person asked to have written may say anything."""
        for word in self.words.given:
            line = line.replace(word, "") if is_complaint(word) else line
        return len(line) < 200 and is_complaint(line)

    def _note_looks(
        self, before: Counter[tuple[str, str]], after: Counter[tuple[str, str]]
    ) -> None:
        found: dict[str, list[str]] = {}
        for sign, moved in (("+", after - before), ("-", before - after)):
            for (kind, value), times in sorted(moved.items()):
                count = f" ×{times}" if kind == "symbols" else ""
                found.setdefault(kind, []).append(f"{sign}{self.words.steady(value)}{count}")
        if self.facts.get("shown.anything") and not found:
            self.facts["shown.looks"] = "the same"
        self.facts |= {f"shown.looks.{kind}": values for kind, values in found.items()}

    def _note_texts(self, path: str, before: Sequence[str], after: Sequence[str]) -> None:
        """What is recorded is the least that any markup would show, and a later call has more."""
        lines_before, lines_after = Counter(before), Counter(after)
        came = self.words.words_in((lines_after - lines_before).elements())
        went = self.words.words_in((lines_before - lines_after).elements())
        if self.is_recording:
            came, went = came - went, went - came
        self.facts |= {
            f"{path}.{name}": sorted(words)
            for name, words in (("came", came), ("went", went))
            if words
        }
        if lines_before == lines_after and before != after:
            moved = (now for was, now in zip(before, after, strict=True) if was != now)
            if order := list(self.words.words_in(moved)):
                self.facts[f"{path}.order"] = order

    def _steady(
        self, value: Any, key: str = "", depth: int = _DEEPEST, *, top: bool = False
    ) -> Any:
        """With each sentence marked, and with nothing that a clock or a login has made."""
        if isinstance(value, dict | list) and not depth:
            return "<any>"
        if isinstance(value, dict):
            return dict(self._steady_items(value, key, depth - 1))
        if isinstance(value, list):
            return [self._steady(item, key, depth - 1) for item in value]
        if isinstance(value, str):
            if is_a_secret_key(key) or (text := self.words.steady(value)) == VARIES:
                return "<string>"
            is_exact = value.strip() in self.words.given or not _is_prose(value, key, top)
            return _cut(text) if is_exact else self.words.sentence(value)
        if type(value) not in (int, float):
            return value
        # A number of tokens is no secret.
        is_secret = is_a_secret_key(key) and "tokens" not in key.lower()
        return "<number>" if is_secret or self.words.steady(f"{value:.0f}") == VARIES else value

    def _steady_items(
        self, value: dict[str, Any], key: str, depth: int
    ) -> Iterator[tuple[str, Any]]:
        """Keys that are dates or tokens become alike, so they are numbered by their values."""
        alike = defaultdict[str, list[Any]](list)
        for name, item in value.items():
            own = key if is_a_secret_key(key) and _PART_OF_A_SECRET.fullmatch(name) else name
            alike[self.words.steady(name)].append(self._steady(item, own, depth))
        for name, items in alike.items():
            for at, item in enumerate(sorted(items, key=repr) if len(items) > 1 else items):
                yield f"{name}{at + 1}" if at else name, item

    def _flatten(self, path: str, value: Any, *, added: bool = False) -> None:
        for own, leaf in _leaves(path, value):
            if len(self.facts) < _MOST_FACTS:
                self.facts[own] = leaf
                if added:
                    self.additions.add(own)

    def _difference(self, path: str, before: Any, after: Any) -> None:
        if before == after:
            return
        if isinstance(after, dict) and isinstance(before, dict):
            for key in sorted(before.keys() | after.keys()):
                if key in before:
                    self._difference(f"{path}.{key}", before[key], after.get(key, GONE))
                    continue
                known, new = set(self.facts), after[key]
                empty = type(new)() if isinstance(new, dict | list) else GONE
                self._difference(f"{path}.{key}", empty, new)
                # A key with a digit in it is the id of one more record, unless that is a version.
                if not re.search(r"(?<![vV\d])\d", key):
                    self.additions |= self.facts.keys() - known
        elif isinstance(after, list) and isinstance(before, list):
            self._list_difference(path, before, after)
        elif is_sentence(before) and is_sentence(after):
            self._note_texts(path, [unmarked(before)], [unmarked(after)])
        else:
            self._flatten(path, after)

    def _list_difference(self, path: str, before: list[Any], after: list[Any]) -> None:
        if key := _id_key(before, after):
            old, new = ({item[key]: item for item in items} for items in (before, after))
            for name, item in old.items():
                self._difference(f"{path}[{key}={name}]", item, new.get(name, GONE))
            came = [item for name, item in new.items() if name not in old]
            if (order := [n for n in new if n in old]) != [n for n in old if n in new]:
                self.facts[f"{path}.order"] = list(map(str, order))
        elif len(before) == len(after):
            for at, pair in enumerate(zip(before, after, strict=True)):
                self._difference(f"{path}[{at}]", *pair)
            return
        else:
            came, went = _lacking(after, before), _lacking(before, after)
            if went:
                self._note_items(f"{path}.removed", went)
        if came:
            self._note_items(f"{path}.added", came)

    def _note_items(self, path: str, items: list[Any]) -> None:
        self._flatten(path, items, added=True)
        self.additions.discard(f"{path}.length")


def _looks_of(state: PageState) -> Counter[tuple[str, str]]:
    symbols = (("symbols", line) for line in state.lines if not any(map(str.isalnum, line)))
    return Counter((*state.looks, *symbols))


def said_by(result: Any) -> Any:
    """Without MCP's envelope. Text that repeats the structured content says nothing more."""
    said = [value for value in unwrapped(result) if not (is_nothing(value) or value == {})]
    if len(said) == 2 and said[0] == said[1]:
        return said[0]
    return said[0] if len(said) == 1 else {f"part{at + 1}": v for at, v in enumerate(said)} or None


def _is_prose(text: str, key: str, is_the_whole_result: bool) -> bool:
    words = len(text.split()) + len(_UNSPACED.findall(text)) // 6
    if is_the_whole_result or _SENTENCE_KEY.fullmatch(key):
        return words > 1 or says_success(text)
    return words > 5 or (words > 1 and key in ("status", "result", "text") and says_success(text))


def _cut(text: str) -> str:
    if len(text) <= _LONGEST_VALUE:
        return text
    return f"{text[: _LONGEST_VALUE // 2]} <digest {fingerprint(text)[:8]}>"


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Value]]:
    """A long list is its length, its first items, and a digest of each field over all of them."""
    if isinstance(value, dict) and value:
        for key in sorted(value)[:_MOST_FACTS]:
            yield from _leaves(f"{path}.{key}", value[key])
    elif isinstance(value, list):
        yield f"{path}.length", len(value)
        for at, item in enumerate(value[:FIRST_ITEMS]):
            yield from _leaves(f"{path}[{at}]", item)
        columns: dict[str, list[Value]] = {}
        for item in value if len(value) > FIRST_ITEMS else ():
            for own, leaf in _leaves("", item):
                gist = sorted(numbers_in(str(leaf))) if is_sentence(leaf) else leaf
                if gist != []:
                    columns.setdefault(re.sub(r"\[[\d*]+\]", "[*]", own), []).append(gist)
        for own in sorted(columns)[:_MOST_KEYS]:
            yield f"{path}[*]{own}", f"<digest {fingerprint(columns[own])[:8]}>"
    elif not isinstance(value, dict):
        yield path, value


def _id_key(*lists: list[Any]) -> str | None:
    """The key by which each list's items differ from one another, if they are records."""
    for key in ("id", "_id", "uuid", "key", "slug", "sku", "name"):
        ids = [
            [item.get(key) if isinstance(item, dict) else None for item in each] for each in lists
        ]
        if all(isinstance(name, str | int) and name != "<string>" for own in ids for name in own):
            return key if all(len(set(own)) == len(own) for own in ids) else None
    return None


def _lacking(items: list[Any], others: list[Any]) -> list[Any]:
    left = Counter(map(fingerprint, others))
    found = []
    for item in items:
        left[mark := fingerprint(item)] -= 1
        if left[mark] < 0:
            found.append(item)
    return found
