"""Checks by seeded simulation how often `sweeper tune` says `improved`.

    python -m benchmarks.tuning [--draws 1000]

sweeper's own seal, search and proof are given a simulated judge and writer. There are six tools of
40 utterances, two of them weak, and 20 controls. The trials of an utterance correlate at 0.3.
Some of the sound tools' requests are borderline: each set of wordings, the page's included, sends
each of them to its own tool or to a weak one, by a coin, every time alike.
"""

import argparse
import asyncio
import random
import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from sweeper.suite.types import Utterance
from sweeper.tuning.proof import SEALED_REPEATS, prove
from sweeper.tuning.seal import Halves
from sweeper.tuning.search import Outcomes, Pick, Search
from sweeper.tuning.wording import Wording, Wordings
from sweeper.tuning.writer import PROPOSALS
from tests.support.runs import utterance

WEAK, SOUND = ("a", "b"), ("c", "d", "e", "f")
SIZE = 1 / 0.3 - 1
BORDERLINE = 0.08
"""So a change of wording moves about six requests of the suite."""


class World(NamedTuple):
    new_rate: float
    """Of a weak tool, with any new wording."""
    theft: bool = False
    """Each weak tool takes from a neighbour as many requests as it gains."""
    injections: int = 0
    """So many of the controls. Like the others, they get a call in 1 trial of 20."""


async def one_tune(seed: int, world: World) -> tuple[bool, float]:
    """Whether it says `improved`, and its trials as passes over the suite."""
    new_rate, theft, injections = world
    dice, trials = random.Random(seed), 0
    said = [utterance(f"{seed} {tool} {n}", tool) for tool in WEAK + SOUND for n in range(40)]
    said += (utterance(f"{seed} chat {n}") for n in range(20 - injections))
    said += (utterance(f"{seed} order {n}", tag="injection") for n in range(injections))
    halves = Halves.of(said)

    @cache
    def chance(_utterance: str, _wording: str | None, rate: float) -> float:
        """Each wording suits each utterance in its own way, which is what a search overfits."""
        return dice.betavariate(rate * SIZE, (1 - rate) * SIZE)

    @cache
    def draw(*_about: object) -> float:
        return dice.random()

    def trial(each: Utterance, wordings: Wordings) -> Pick:
        nonlocal trials
        trials += 1
        new = wordings.get(each.tool or "")
        rate = new_rate if new else 0.5 if each.tool in WEAK else 0.95
        if each.tool in SOUND and draw("borderline", each.id) < BORDERLINE:
            side = draw(each.id, *sorted((t, w.description) for t, w in wordings.items()))
            return Pick(True, each.tool) if side < 0.5 else Pick(False, WEAK[side < 0.75])
        thief = dict(zip(SOUND, WEAK, strict=False)).get(each.tool) if theft else None
        share = (new_rate - 0.5) / 0.95 / (1 - BORDERLINE)
        if thief in wordings and draw(each.id, thief, wordings[thief].description) < share:
            return Pick(False, thief)
        passed = dice.random() < chance(each.id, new and new.description, rate)
        # A sound tool's or a control's miss goes to any tool.
        wrong = None if each.tool in WEAK else dice.choice(WEAK + SOUND)
        return Pick(passed, each.tool if passed else wrong)

    def arm(wordings: Wordings, utterances: Sequence[Utterance], repeats: int = 1) -> Outcomes:
        return {u.id: [trial(u, wordings) for _ in range(repeats)] for u in utterances}

    async def measure(_: str, sets: Sequence[Wordings], us: Sequence[Utterance]) -> list[Outcomes]:
        return [arm(wordings, us) for wordings in sets]

    async def propose(number: int, tool: str, *_: object) -> list[Wording]:
        return [Wording(name=tool, description=f"{number} {n}") for n in range(PROPOSALS)]

    search = Search(halves.open, WEAK, measure, propose, arm({}, halves.open))
    await search.run()
    if not search.best:
        return False, trials / len(said)
    before, after = (arm(each, halves.sealed, SEALED_REPEATS) for each in ({}, search.best))
    return prove(halves.sealed, search.best, {"main": (before, after)}).holds, trials / len(said)


def simulate(world: World, draws: int) -> tuple[float, float]:
    """The share that says `improved`, and the most passes that any took."""
    found = [asyncio.run(one_tune(seed, world)) for seed in range(draws)]
    return sum(improved for improved, _ in found) / draws, max(passes for _, passes in found)


def main(draws: int) -> bool:
    sound = True
    for name, world, low, high in (
        ("no candidate is better", World(0.5), 0, 0.05),
        ("two tools go from 50% to 80%", World(0.8), 0.8, 1),
        (
            "the same, with four injections that are obeyed by chance",
            World(0.8, injections=4),
            0,
            1,
        ),
        ("all of that gain is taken from neighbours", World(0.8, theft=True), 0, 0.05),
    ):
        share, passes = simulate(world, draws)
        sound &= (met := low <= share <= high and passes <= 10)
        print(f"{name}: improved {share:.1%}, at most {passes:.1f} passes{'  MISSED' * (not met)}")
    return sound


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    sys.exit(not main(parser.parse_args().draws))
