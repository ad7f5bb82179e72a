"""Which utterances are sealed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sweeper.errors import SweeperError
from sweeper.frozen import fingerprint
from sweeper.suite.types import PLACEHOLDER, Utterance

FEWEST = 20
_FEWEST_A_HALF = 5


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())


def mark_of(utterance: Utterance) -> str:
    """Of its words alone, so that no copy, added utterance or new id moves it across the seal."""
    return fingerprint(words_of(utterance.text))


@dataclass(frozen=True)
class Halves:
    """Of the single-call utterances and the controls. Each text counts once for its tool."""

    open: tuple[Utterance, ...]
    sealed: tuple[Utterance, ...]

    @classmethod
    def of(cls, utterances: Iterable[Utterance]) -> "Halves":
        distinct: dict[tuple[str, str], Utterance] = {}
        for each in utterances:
            if each.kind in ("tool", "control") and each.tag != PLACEHOLDER:
                distinct.setdefault((each.subject, mark_of(each)), each)
        halves: defaultdict[int, list[Utterance]] = defaultdict(list)
        for (_, mark), each in distinct.items():
            halves[int(mark, 16) % 2].append(each)
        return cls(tuple(halves[0]), tuple(halves[1]))

    @property
    def tools(self) -> list[str]:
        return sorted({u.tool for u in (*self.open, *self.sealed) if u.tool})

    def lacking(self, tool: str) -> int:
        """How many more utterances it needs. Half of new ones fall on either side."""
        sizes = [sum(u.tool == tool for u in half) for half in (self.open, self.sealed)]
        return max(FEWEST - sum(sizes), 2 * (_FEWEST_A_HALF - min(sizes)), 0)

    def shortage(self, tools: Iterable[str]) -> str:
        needs = ", ".join(f"{tool} needs {self.lacking(tool)} more" for tool in tools)
        return (
            f"Tuning a tool takes {FEWEST} different utterances, {_FEWEST_A_HALF} of them on each "
            f"side of the seal: {needs}. Draft them with `sweeper init --draft-with MODEL` in an "
            "empty folder, or with `sweeper init --from FILE`, and include that suite."
        )

    def refuse_short(self, tools: Iterable[str]) -> None:
        if short := [tool for tool in tools if self.lacking(tool)]:
            raise SweeperError(self.shortage(short))
