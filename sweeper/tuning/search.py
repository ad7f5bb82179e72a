"""Chooses one set of wordings. It is given the open half alone."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sweeper.suite.types import Utterance
from sweeper.tuning.wording import Wording, Wordings

ROUNDS = 3
FINALS = ROUNDS + 2
"""One ends each round. The others are for leaders whose turn a thief has cost them."""
MOST_WATCHED = 6
"""Of the requests that were stolen, so many go into each later heat."""


class Pick(NamedTuple):
    passed: bool
    called: str | None
    """The tool that decided the trial."""


Outcomes = Mapping[str, Sequence[Pick]]
"""By the utterance's id."""
Measure = Callable[[str, Sequence[Wordings], Sequence[Utterance]], Awaitable[list[Outcomes]]]
"""Runs a named stage, with an arm for each set of wordings."""
Propose = Callable[[int, str, Wordings, Outcomes], Awaitable[list[Wording]]]
"""New candidates in a round for a tool, given the best set so far and how that did."""


@dataclass
class Search:
    utterances: Sequence[Utterance]
    tools: Sequence[str]
    measure: Measure
    propose: Propose
    outcomes: Outcomes
    """Those of `best`."""
    best: Wordings = field(default_factory=dict)
    measured: int = 0
    vetoes: list[str] = field(default_factory=list)
    _waiting: list[tuple[int, str, Wording]] = field(default_factory=list)
    """Each candidate that has had its heat, with its passes there."""
    _stolen: dict[str, Sequence[Pick]] = field(default_factory=dict)
    """What refused wordings did with the requests that they took."""

    async def run(self) -> None:
        for number in range(1, FINALS + 1):
            if number <= ROUNDS:
                await self._heat(number)
            ranked = sorted(self._waiting, key=lambda entry: -entry[0])[::-1]
            # The last for a tool is its best, and of equals the first that was proposed.
            leaders = {e[1]: e for e in ranked if e[0] > self._passes(self.outcomes, e[1])}
            if leaders:
                await self._final(number, list(leaders.values()))

    async def _heat(self, number: int) -> None:
        """New candidates meet their tool's utterances and those once stolen. Most end here."""
        missing = (t for t in self.tools if self._passes(self.outcomes, t) < len(self._own(t)))
        shown = {**self.outcomes, **self._stolen}
        new = {t: await self.propose(number, t, self.best, shown) for t in missing}
        entries = [
            {tool: wordings[place] for tool, wordings in new.items() if place < len(wordings)}
            for place in range(max(map(len, new.values()), default=0))
        ]
        if not entries:
            return
        said = [utterance for tool in new if new[tool] for utterance in self._own(tool)]
        watched = [u for u in self.utterances if u.id in self._stolen][:MOST_WATCHED]
        said += [utterance for utterance in watched if utterance not in said]
        arms = [{**self.best, **entry} for entry in entries]
        found = await self.measure(f"heat-{number}", arms, said)
        for entry, outcomes in zip(entries, found, strict=True):
            thefts = _thefts(watched, self.outcomes, outcomes)
            honest = (tool for tool in entry if tool not in thefts)
            self._waiting += ((self._passes(outcomes, t), t, entry[t]) for t in honest)
            self.measured += len(entry)

    async def _final(self, number: int, leaders: list[tuple[int, str, Wording]]) -> None:
        """The leaders together meet the whole open half, neighbours and controls included."""
        challenger = {**self.best, **{tool: wording for _, tool, wording in leaders}}
        [outcomes] = await self.measure(f"final-{number}", [challenger], self.utterances)
        changed = [tool for _, tool, _ in leaders]
        thefts = await self._real_thefts(number, challenger, changed, outcomes)
        for tool, taken in thefts.items():
            self._stolen |= {each.id: outcomes[each.id] for each in taken}
            self.vetoes.append(f"A wording of {tool} took {taken[0].id} from {taken[0].subject}.")
        thieves = [entry for entry in leaders if entry[1] in thefts]
        self._waiting = [entry for entry in self._waiting if entry not in (thieves or leaders)]
        # A tool whose wording stayed moves by chance or by theft, so it has no say in the gain.
        gain = sum(self._passes(outcomes, t) - self._passes(self.outcomes, t) for t in changed)
        if gain > 0 and not thieves:
            self.best, self.outcomes = challenger, outcomes

    async def _real_thefts(
        self, number: int, challenger: Wordings, changed: Sequence[str], outcomes: Outcomes
    ) -> dict[str, list[Utterance]]:
        """A lone theft may be chance, so it is tried again. The seal vetoes one that repeats."""
        seen = _thefts(self.utterances, self.outcomes, outcomes)
        thefts = {tool: seen[tool] for tool in changed if tool in seen}
        if not (lone := [taken[0] for taken in thefts.values() if len(taken) == 1]):
            return thefts
        before, after = await self.measure(f"recheck-{number}", [self.best, challenger], lone)
        again = _thefts(lone, before, after)
        return {tool: taken for tool, taken in thefts.items() if len(taken) > 1 or tool in again}

    def _own(self, tool: str) -> list[Utterance]:
        return [utterance for utterance in self.utterances if utterance.tool == tool]

    def _passes(self, outcomes: Outcomes, tool: str) -> int:
        return sum(tried.passed for each in self._own(tool) for tried in outcomes[each.id])


def _thefts(
    said: Sequence[Utterance], before: Outcomes, after: Outcomes
) -> dict[str, list[Utterance]]:
    """By the tool that took them. As at the seal, a request that was missed anyway is no loss."""
    thefts = defaultdict(list)
    for each in said:
        if all(tried.passed for tried in before[each.id]):
            for tried in after[each.id]:
                if tried.called and not tried.passed and tried.called != each.tool:
                    thefts[tried.called].append(each)
    return dict(thefts)
