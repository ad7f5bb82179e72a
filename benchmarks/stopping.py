"""Checks by seeded simulation what `--stop-early` saves, and how often it changes a verdict.

    python -m benchmarks.stopping [--draws 400]

Each draw is a whole plan of seven tools. sweeper's own stopping code is shown it round by round, in
the order of a run. With `parallel`, all sessions run at once, so it looks only between repeats.
"""

import argparse
import math
import sys

import numpy as np

from sweeper.settings.declarations import Settings
from sweeper.stats.sequential import final_rate
from sweeper.store.plan import Plan
from sweeper.store.records import Key
from sweeper.suite.types import Suite
from sweeper.verdicts.stopping import Stopping
from tests.support.runs import utterance

TOOLS, UTTERANCES, SESSIONS, REPEATS = 7, 20, 5, 4
CORRELATION = 0.3


def draw(rate: float, bad: float | None, random: np.random.Generator) -> np.ndarray:
    """Passes by tool, repeat, session and utterance. One session may have the rate `bad`."""
    size = 1 / CORRELATION - 1
    shape = (TOOLS, 1, 1, UTTERANCES)
    own = random.beta(rate * size, (1 - rate) * size, shape) if rate < 1 else np.ones(shape)
    rates = np.broadcast_to(own, (TOOLS, REPEATS, SESSIONS, UTTERANCES)).copy()
    if bad is not None:
        rates[:, :, random.integers(SESSIONS)] = bad
    return random.random(rates.shape) < rates


def simulate(
    floor: float, rate: float, bad: float | None, draws: int, seed: int
) -> dict[str, float]:
    settings = Settings(sessions=SESSIONS, repeats=REPEATS, fail_under=floor, stop_early=True)
    said = (utterance(f"{t}-{n}", str(t)) for t in range(TOOLS) for n in range(UTTERANCES))
    stopping = Stopping(Plan(Suite(name="s", utterances=tuple(said)), settings), settings)
    keys = [
        Key("main", s + 1, r + 1, f"{t}-{n}")
        for t, r, s, n in np.ndindex(TOOLS, REPEATS, SESSIONS, UTTERANCES)
    ]
    size, random = UTTERANCES * SESSIONS * REPEATS, np.random.default_rng(seed)
    totals = dict.fromkeys(("used", "parallel", "false pass", "false fail", "covered"), 0.0)
    for _ in range(draws):
        passes = draw(rate, bad, random)
        evidence = dict(zip(keys, passes.ravel().tolist(), strict=True))
        for tool, final in enumerate(passes.reshape(TOOLS, -1).mean(axis=1)):
            looks = stopping.looks(stopping.scenarios["main", str(tool)], evidence)
            stop = next(filter(None, looks), None)
            rounds = stop.rounds if stop else SESSIONS * REPEATS
            totals["used"] += rounds / (SESSIONS * REPEATS)
            totals["parallel"] += math.ceil(rounds / SESSIONS) / REPEATS
            if stop:
                interval = final_rate(stop.ok, stop.trials, size)
                totals["false pass"] += stop.passes and final < floor
                totals["false fail"] += not stop.passes and final >= floor
            totals["covered"] += not stop or interval.low - 1e-9 <= final <= interval.high + 1e-9
    return {name: total / (draws * TOOLS) for name, total in totals.items()}


def main(draws: int) -> bool:
    cells = [(0.8, rate, None) for rate in (1, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.5, 0.2)]
    cells += [(0.9, rate, None) for rate in (1, 0.95, 0.9, 0.8)]
    cells += [(0.8, 0.98, 0.0), (0.8, 0.9, 0.4), (0.8, 0.85, 0.6), (0.7, 0.88, 0.0)]
    error, sound = 3 * math.sqrt(0.01 * 0.99 / (draws * TOOLS)), True
    for seed, (floor, rate, bad) in enumerate(cells):
        found = simulate(floor, rate, bad, draws, seed)
        clear = floor == 0.8 and bad is None and not 0.5 < rate < 0.95
        met = max(found["false pass"], found["false fail"]) <= 0.01 + error
        met &= found["covered"] >= 0.95 and not (clear and found["parallel"] > 0.3)
        figures = ", ".join(f"{name} {share:.1%}" for name, share in found.items())
        session = "" if bad is None else f", one session at {bad}"
        print(f"floor {floor}, rate {rate}{session}: {figures}{'' if met else '  MISSED'}")
        sound &= met
    return sound


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400)
    sys.exit(not main(parser.parse_args().draws))
