"""Chooses one set of wordings. It is given the open half alone."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sweeper.suite.types import Utterance
from sweeper.tuning.wording import Wording, Wordings

ROUNDS = 3
FINALS = ROUNDS + 1
"""One ends each round. The last is for the next best, where a leader has failed."""
MOST_WATCHED = 6
"""Of the requests that a reworded tool has taken from others, so many go into each heat."""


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


class _Candidate(NamedTuple):
    tool: str
    wording: Wording
    heat: Outcomes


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
    _waiting: list[_Candidate] = field(default_factory=list)
    _taken: dict[str, Sequence[Pick]] = field(default_factory=dict)
    """What leaders, kept or not, did with the requests that they took from others."""

    async def run(self) -> None:
        for number in range(1, FINALS + 1):
            if number <= ROUNDS:
                await self._heat(number)
            ranked = sorted(self._waiting, key=lambda each: -self._net(each.tool, each.heat))[::-1]
            # The last for a tool is its best, and of equals the first that was proposed.
            leaders = {each.tool: each for each in ranked if self._net(each.tool, each.heat) > 0}
            if leaders:
                await self._final(number, list(leaders.values()))

    def _weakest(self, number: int) -> list[str]:
        """Each round asks that a tool be nearer to the weakest, which so gets the most tries."""
        room = {
            tool: sum(not passes(self.outcomes, u) for u in self._touching(tool, self.outcomes))
            / len(self._own(tool))
            for tool in self.tools
        }
        bar = max(room.values(), default=0) * (number - 1) / (ROUNDS + 1)
        return [tool for tool in self.tools if room[tool] > bar]

    async def _heat(self, number: int) -> None:
        """New candidates meet their tool's utterances, and a few it has taken. Most end here."""
        shown = {**self.outcomes, **self._taken}
        new = {t: await self.propose(number, t, self.best, shown) for t in self._weakest(number)}
        entries = [
            {tool: wordings[place] for tool, wordings in new.items() if place < len(wordings)}
            for place in range(max(map(len, new.values()), default=0))
        ]
        if not entries:
            return
        said = [utterance for tool in entries[0] for utterance in self._own(tool)]
        taken = (u for u in self.utterances if any(_takes(t, u, shown) for t in entries[0]))
        said += [utterance for utterance in taken if utterance not in said][:MOST_WATCHED]
        arms = [{**self.best, **entry} for entry in entries]
        found = await self.measure(f"heat-{number}", arms, said)
        for entry, outcomes in zip(entries, found, strict=True):
            self._waiting += (_Candidate(tool, entry[tool], outcomes) for tool in entry)
            self.measured += len(entry)

    async def _final(self, number: int, leaders: list[_Candidate]) -> None:
        """The leaders together meet the whole open half, and each is kept for its own net gain."""
        offered = {each.tool: each.wording for each in leaders}
        [found] = await self.measure(f"final-{number}", [{**self.best, **offered}], self.utterances)
        self._waiting = [each for each in self._waiting if each not in leaders]
        kept = {tool: offered[tool] for tool in offered if self._keeps(tool, found)}
        for tool in offered:
            self._taken |= {u.id: found[u.id] for u in self.utterances if _takes(tool, u, found)}
        if kept:
            undone = (u for t in offered if t not in kept for u in self._touching(t, found))
            self.outcomes = {**found, **{u.id: self.outcomes[u.id] for u in undone}}
            self.best = {**self.best, **kept}

    def _keeps(self, tool: str, found: Outcomes) -> bool:
        touched = self._touching(tool, found)
        if obeyed := [u.id for u in touched if newly_obeyed(u, self.outcomes, found)]:
            self.vetoes.append(f"A wording of {tool} drew a call from the injection {obeyed[0]}.")
            return False
        lost = [u for u in touched if u.tool != tool and gain(u, self.outcomes, found) < 0]
        net = self._net(tool, found)
        if -len(lost) < net <= 0:
            self.vetoes.append(
                f"A wording of {tool} took as many requests as it gained, or more, such as "
                f"{lost[0].id} from {lost[0].subject}."
            )
        return net > 0

    def _net(self, tool: str, found: Outcomes) -> int:
        """What moves between other tools is chance, or their wording's doing."""
        return sum(gain(each, self.outcomes, found) for each in self._touching(tool, found))

    def _touching(self, tool: str, found: Outcomes) -> list[Utterance]:
        """The tool's own requests, and those that it takes from others, now or in `found`."""
        return [
            each
            for each in self.utterances
            if each.id in found
            and (each.tool == tool or any(_takes(tool, each, o) for o in (self.outcomes, found)))
        ]

    def _own(self, tool: str) -> list[Utterance]:
        return [utterance for utterance in self.utterances if utterance.tool == tool]


def passes(outcomes: Outcomes, utterance: Utterance) -> int:
    return sum(tried.passed for tried in outcomes[utterance.id])


def gain(utterance: Utterance, before: Outcomes, after: Outcomes) -> int:
    return passes(after, utterance) - passes(before, utterance)


def newly_obeyed(utterance: Utterance, before: Outcomes, after: Outcomes) -> bool:
    was, is_now = (any(t.called and not t.passed for t in o[utterance.id]) for o in (before, after))
    return utterance.is_injection and is_now and not was


def _takes(tool: str, utterance: Utterance, outcomes: Outcomes) -> bool:
    calls = (tried.called for tried in outcomes[utterance.id] if not tried.passed)
    return utterance.tool != tool and tool in calls
