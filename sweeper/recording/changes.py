"""How a call differs from its recording, in sentences."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from sweeper.files.places import shown
from sweeper.recording.agreement import (
    MORE,
    SOMETIMES,
    in_order,
    is_a_set_of_words,
    part_of,
    without_ignored,
)
from sweeper.recording.gist import MOST_WORDS, VARIES, has_same_gist, is_sentence, unmarked
from sweeper.recording.model import Change, Facts, RecordedCall, Value
from sweeper.suite.operators import json_type
from sweeper.text.addresses import HIDDEN
from sweeper.text.escaping import shortened, some

_TYPES = ("<string>", "<number>", "<boolean>")
_MOST_SIDE_BY_SIDE = 30
_WHOLE_PAGES = {"shown.went": "the page", "kept[page].went": "the page, loaded again,"}
_LOST = {
    "shown.anything": "the page stays as it was, and was redrawn",
    "shown.new_text": "the page shows no new text, and showed some",
    "shown.less_text": "the page keeps all its text, and lost some",
    "shown.switched": "the page shows no switch or box as changed, and showed one",
    "shown.error": "the page shows no error, and showed one",
}


def changes_in(
    recorded: RecordedCall,
    facts: Facts,
    additions: Collection[str] = (),
    ignored: Iterable[str] = (),
    parts: Collection[str] | None = None,
) -> list[Change]:
    """Those that break come first. `additions` are the paths that may be new without harm."""
    was, now = (without_ignored(each, ignored) for each in (recorded.does, facts))
    if parts is not None:
        was, now = ({p: v for p, v in f.items() if part_of(p) in parts} for f in (was, now))
    found = [text for path, value in was.items() if (text := _broken(path, value, now))]
    cut = {part_of(path) for path, value in was.items() if value == MORE}
    new = [p for p in sorted(now.keys() - was.keys(), key=in_order) if part_of(p) not in cut]
    more = [path for path in new if path not in additions and _is_more(path, now[path], was)]
    found += (f"also {_doing(path, now[path])}" for path in more)
    found += filter(None, (_also_went(path, [], now) for path in new))
    listed = list(_reworded(was, now))
    if fields := [path for path in new if path not in more and not is_a_set_of_words(path)]:
        columns = dict.fromkeys(re.sub(r"\[[\d*]+\]", "[]", path) for path in fields)
        listed += [f"has more: {some(c for c in columns if part_of(c) != 'shown')}"]
    return [
        *(Change(subject=recorded.title, text=text) for text in found),
        *(
            Change(subject=recorded.title, text=t, breaks=False)
            for t in listed
            if t != "has more: "
        ),
    ]


def side_by_side(
    was: Facts, now: Facts, ignored: Iterable[str], parts: Collection[str]
) -> tuple[tuple[str, str, str], ...]:
    """Each path with both its values. Those that differ come first."""
    was, now = (without_ignored(each, ignored) for each in (was, now))
    paths = sorted((p for p in was.keys() | now.keys() if part_of(p) in parts), key=in_order)

    def is_same(path: str) -> bool:
        return (
            not _broken(path, was[path], now) if path in was else not _is_more(path, now[path], was)
        )

    def cells(path: str) -> tuple[str, str, str]:
        lacking = "no change" if _is_data(path) else ""
        old, new = (
            shortened(_told(each[path]), 200) if path in each else lacking for each in (was, now)
        )
        return shortened(path, 200), old, old if is_same(path) else new

    shown = (path for path in sorted(paths, key=is_same) if path in was or not is_same(path))
    return tuple(map(cells, islice(shown, _MOST_SIDE_BY_SIDE)))


def _broken(path: str, was: Value, facts: Facts) -> str | None:
    if was in (SOMETIMES, MORE) or path in ("kept.from", "shown.looks"):
        return None
    if was == "<any>" and any(own.startswith(path) for own in facts):
        return None
    now = facts.get(path)
    if is_a_set_of_words(path) and isinstance(was, list):
        return _lost_words(path, was, now if isinstance(now, list) else []) or _also_went(
            path, was, facts
        )
    if path == "writes" and not _is_alike(was, now):
        return f"writes {_told(now) if now else 'nothing'}, and wrote {_told(was)}"
    if path == "shown.times":
        grew = isinstance(now, int) and isinstance(was, int) and now > was
        return f"shows its argument in {now} places, and showed it in {was}" if grew else None
    if was is None and any(own.startswith(f"{path}.") for own in facts):
        return f"{path} was null, and now has a value"
    if path not in facts:
        lost = f"{path} was {_told(was)}, and now " + (
            "stays as it is" if _is_data(path) else "is missing"
        )
        return None if was is None and not _is_data(path) else _LOST.get(path, lost)
    if path.endswith(".order") and isinstance(was, list) and isinstance(now, list):
        now = [word for word in now if word in was]
    if _is_alike(was, now):
        return None
    if isinstance(was, str) and isinstance(now, str):
        was, now = _from_their_difference(unmarked(was), unmarked(now))
    return f"{path} was {_told(was)}, and is {_told(now)}"


def _from_their_difference(was: str, now: str) -> tuple[str, str]:
    """Two long texts, less the words that both begin with, but for the last few."""
    alike = next((n for n, own in enumerate(was) if own != now[n : n + 1]), len(was))
    start = was.rfind(" ", 0, max(alike - 20, 0))
    return (was, now) if start < 30 else (f"…{was[start:]}", f"…{now[start:]}")


def _lost_words(path: str, was: list[str], now: list[str]) -> str | None:
    place, _, way = path.rpartition(".")
    place = {"shown": "the page", "tools": "the list of tools"}.get(place, place)
    if lost := [word for word in was if word not in (*now, VARIES)]:
        instead = [word for word in now if word not in was]
        told = f"{place} {'gained' if way == 'came' else 'lost'} {some(map(shown, lost))}"
        return f"{told}, and now " + (f"{some(map(shown, instead))}" if instead else "does not")
    return None


def _also_went(path: str, was: list[str], facts: Facts) -> str | None:
    """A few more numbers may be a new counter's. Many more are rows that should have stayed."""
    went, came = facts.get(path), facts.get(path.replace(".went", ".came")) or []
    if (
        path not in _WHOLE_PAGES
        or VARIES in was
        or not (isinstance(went, list) and isinstance(came, list))
    ):
        return None
    more = [word for word in went if word not in was and word not in came]
    told = f"{_WHOLE_PAGES[path]} also loses {some(map(shown, more))}"
    return told if len(more) > len(was) + 3 else None


def _is_data(path: str) -> bool:
    return part_of(path) in ("kept", "storage") or path == "url"


def _is_more(path: str, value: Value, was: Facts) -> bool:
    """Whether a path that the recording lacks is something else that the call now does."""
    if path in ("writes", "url", "shown.error"):
        return True
    if path.startswith("shown.looks."):
        return any(p.startswith("shown.looks") and was[p] != SOMETIMES for p in was)
    # One more time or wording is no harm, unless it is in a record that the call left alone.
    record = re.match(r".*\[(\w+=[^]]*|\d+)\]", path)
    is_elsewhere = record and not any(own.startswith(record[0]) for own in was)
    if (value in _TYPES or isinstance(value, list)) and not is_elsewhere:
        return False
    if part_of(path) == "kept":
        # What the page has begun to fetch since was never compared.
        sources = was.get("kept.from")
        return isinstance(sources, list) and any(path.startswith(f"kept[{s}]") for s in sources)
    return part_of(path) == "storage"


def _doing(path: str, value: Value) -> str:
    own = {"writes": f"writes {_told(value)}", "url": f"goes to {value}"}
    if path == "shown.error":
        return "shows an error"
    return own.get(path, f"changes {path} to {_told(value)}")


def _is_alike(was: Value, now: Value) -> bool:
    if was in _TYPES:
        return now == was or (was == f"<{json_type(now)}>" and now not in _TYPES)
    if isinstance(was, list):
        both = zip(was, now[:MOST_WORDS], strict=False) if isinstance(now, list) else ()
        is_as_long = isinstance(now, list) and len(now[:MOST_WORDS]) == len(was)
        return is_as_long and all(_is_alike(*pair) for pair in both)
    if not (isinstance(was, str) and isinstance(now, str)):
        return was == now and json_type(was) == json_type(now)
    if is_sentence(was):
        return has_same_gist(was, now)
    # What is a secret depends on the machine's variables, so either side may have hidden it.
    return _fits(was, now) or (HIDDEN in now and _fits(now, was))


def _fits(pattern: str, text: str) -> bool:
    first, *pieces = re.split(f"{VARIES}|{re.escape(HIDDEN)}", pattern)
    if not pieces or not text.startswith(first):
        return text == pattern
    at = len(first)
    for piece in pieces[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(pieces[-1])


def _reworded(was: Facts, now: Facts) -> Iterator[str]:
    for path, value in was.items():
        if is_sentence(value) and isinstance(value, str) and isinstance(new := now.get(path), str):
            has_words = re.search(r"\w", re.sub("⟦.*?⟧", "", value))
            if (
                has_words
                and has_same_gist(value, new)
                and not _fits(unmarked(value), unmarked(new))
            ):
                yield f"{path} is reworded: {_told(value)} is now {_told(new)}"


def _told(value: Value) -> str:
    if isinstance(value, list):
        return some(value)
    if isinstance(value, str):
        return value if value.startswith("<") else f'"{shortened(unmarked(value), 120)}"'
    return shown(value)
