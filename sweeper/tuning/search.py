"""Chooses one set of wordings. It is given the open half alone."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sweeper.suite.types import Utterance
from sweeper.tuning.wording import Wording, Wordings

ROUNDS = 3
_FEWEST_THEFTS = 2
"""Each utterance is tried once here, so one theft may be chance. The seal has the last word."""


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

    async def run(self) -> None:
        for number in range(1, ROUNDS + 1):
            await self._heat(number)
            ranked = sorted(self._waiting, key=lambda entry: -entry[0])[::-1]
            # The last for a tool is its best, and of equals the first that was proposed.
            leaders = {e[1]: e for e in ranked if e[0] > self._passes(self.outcomes, e[1])}
            if leaders:
                await self._final(number, list(leaders.values()))

    async def _heat(self, number: int) -> None:
        """New candidates meet only their own tool's utterances, where most are dropped."""
        missing = (t for t in self.tools if self._passes(self.outcomes, t) < len(self._own(t)))
        new = {t: await self.propose(number, t, self.best, self.outcomes) for t in missing}
        entries = [
            {tool: wordings[place] for tool, wordings in new.items() if place < len(wordings)}
            for place in range(max(map(len, new.values()), default=0))
        ]
        if not entries:
            return
        said = [utterance for tool in new if new[tool] for utterance in self._own(tool)]
        arms = [{**self.best, **entry} for entry in entries]
        found = await self.measure(f"heat-{number}", arms, said)
        for entry, outcomes in zip(entries, found, strict=True):
            self._waiting += ((self._passes(outcomes, t), t, w) for t, w in entry.items())
            self.measured += len(entry)

    async def _final(self, number: int, leaders: list[tuple[int, str, Wording]]) -> None:
        """The leaders together meet the whole open half, neighbours and controls included."""
        challenger = {**self.best, **{tool: wording for _, tool, wording in leaders}}
        [outcomes] = await self.measure(f"final-{number}", [challenger], self.utterances)
        thefts = self._thefts(outcomes)
        thieves = [entry for entry in leaders if thefts[entry[1]] >= _FEWEST_THEFTS]
        self.vetoes += (
            f"A wording of {tool} took {thefts[tool]} open requests that are not its own."
            for _, tool, _ in thieves
        )
        self._waiting = [entry for entry in self._waiting if entry not in (thieves or leaders)]
        # A tool whose wording stayed moves by chance or by theft, so it has no say in the gain.
        changed = [tool for _, tool, _ in leaders]
        gain = sum(self._passes(outcomes, t) - self._passes(self.outcomes, t) for t in changed)
        if gain > 0 and not thieves:
            self.best, self.outcomes = challenger, outcomes

    def _own(self, tool: str) -> list[Utterance]:
        return [utterance for utterance in self.utterances if utterance.tool == tool]

    def _passes(self, outcomes: Outcomes, tool: str) -> int:
        return sum(tried.passed for each in self._own(tool) for tried in outcomes[each.id])

    def _thefts(self, outcomes: Outcomes) -> Counter[str | None]:
        """As at the seal, a request that was missed anyway is nobody's loss."""
        held = (u for u in self.utterances if all(t.passed for t in self.outcomes[u.id]))
        trials = ((u.tool, tried) for u in held for tried in outcomes[u.id])
        return Counter(t.called for tool, t in trials if not t.passed and t.called != tool)
