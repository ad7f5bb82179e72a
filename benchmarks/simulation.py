"""Checks by seeded simulation that the intervals, the false alarms and the MDE are as stated.

python -m benchmarks.simulation [--draws 1000]
"""

import argparse
import itertools
import sys
import time
from typing import NamedTuple

import numpy as np

from sweeper.settings.declarations import MIN_EFFECT
from sweeper.stats.exact import ALPHA, lower_tail
from sweeper.stats.power import Power
from sweeper.stats.rates import rate_of
from sweeper.verdicts.compare.evidence import Counts, weigh
from sweeper.verdicts.compare.pairing import rate_counts

TOOLS = 7


class Observed(NamedTuple):
    session: int
    repeat: int
    utterance_id: str
    outcome: str


class Scenario(NamedTuple):
    utterances: int
    repeats: int
    rate: float
    correlation: float

    def rates(self, random: np.random.Generator) -> np.ndarray:
        """Each utterance's true rate, from a beta with this mean and correlation of repeats."""
        if not self.correlation:
            return np.full(self.utterances, self.rate)
        size = 1 / self.correlation - 1
        return random.beta(self.rate * size, (1 - self.rate) * size, self.utterances)

    def strata(self, before: np.ndarray, after: np.ndarray) -> list[tuple[int, int, int, int]]:
        pairs = zip(before.tolist(), after.tolist(), strict=True)
        return [(old, self.repeats, new, self.repeats) for old, new in pairs]

    def __str__(self) -> str:
        size = f"{self.utterances} x {self.repeats}"
        return f"{size:>8}, rate {self.rate:.2f}, correlation {self.correlation:.1f}"


def coverage(scenario: Scenario, draws: int, random: np.random.Generator) -> np.ndarray:
    """How often `general` and `wilson` hold the rate of the utterances' population."""
    rows = [
        [Observed(1, 1, str(number), outcome) for outcome in ("ok", "not_selected")]
        for number in range(scenario.utterances)
    ]
    covered = np.zeros(2)
    for _ in range(draws):
        passes = random.binomial(scenario.repeats, scenario.rates(random)).tolist()
        rate = rate_of(
            row
            for (ok, miss), count in zip(rows, passes, strict=True)
            for row in [ok] * count + [miss] * (scenario.repeats - count)
        )
        covered += [each.low <= scenario.rate <= each.high for each in (rate.general, rate.wilson)]
    return covered / draws


def false_alarms(scenario: Scenario, draws: int, random: np.random.Generator) -> np.ndarray:
    """How often identical arms give any tool a loss, a gain, and a drop over the bare threshold.

    Half of each utterance's misses call the next tool, so escapes are tested as well.
    """
    alarms = np.zeros(3)
    for _ in range(draws):
        subjects = []
        for _ in range(TOOLS):
            passes = random.binomial(
                scenario.repeats, scenario.rates(random), (2, scenario.utterances)
            )
            escaped = random.binomial(scenario.repeats - passes, 0.5)
            elsewhere = (TOOLS - 1) * scenario.utterances * scenario.repeats
            harm = (escaped[1].sum() - escaped[0].sum()) / elsewhere
            escapes = Counts(scenario.strata(*(scenario.repeats - escaped)), harm)
            subjects.append({"rate": rate_counts(scenario.strata(*passes)), "escapes": escapes})
        findings, _ = weigh(subjects, MIN_EFFECT)
        alarms += [
            any(finding.worse for finding in findings),
            any(finding.better for finding in findings),
            any(subject["rate"].harm > MIN_EFFECT for subject in subjects),
        ]
    return alarms / draws


def power(scenario: Scenario, draws: int, random: np.random.Generator) -> tuple[float, float]:
    """The mean MDE that one comparison prints, and how often the next catches a drop of that size.

    One of seven tools drops. The other six never miss, which gives Holm's steps nothing to add.
    """
    perfect = np.full(1, scenario.repeats)
    steady = {"rate": rate_counts(scenario.strata(perfect, perfect) * scenario.utterances)}
    printed, caught = [], 0
    for _ in range(draws):
        rates = scenario.rates(random)
        first, second, baseline = random.binomial(scenario.repeats, rates, (3, scenario.utterances))
        mde = Power(scenario.strata(first, second), ALPHA / TOOLS, MIN_EFFECT).detectable_drop()
        if mde is None:
            continue
        lowered = random.binomial(scenario.repeats, rates * max(0, 1 - mde / rates.mean()))
        dropped = {"rate": rate_counts(scenario.strata(baseline, lowered))}
        findings, level = weigh([dropped, *[steady] * (TOOLS - 1)], MIN_EFFECT)
        assert level == ALPHA / TOOLS
        printed.append(mde)
        caught += bool(findings[0].worse)
    return float(np.mean(printed)), caught / len(printed)


def seconds(scenario: Scenario, random: np.random.Generator) -> float:
    passes = random.binomial(scenario.repeats, scenario.rates(random), (2, scenario.utterances))
    started = time.process_time()
    lower_tail(scenario.strata(*passes))
    return time.process_time() - started


def main(draws: int) -> int:
    random = np.random.default_rng(2026)
    held = []
    print("Coverage of the true rate")
    for size, rate, correlation in itertools.product(
        ((5, 3), (20, 3), (20, 20)), (0.5, 0.8, 0.95), (0, 0.3, 0.9)
    ):
        general, wilson = coverage(each := Scenario(*size, rate, correlation), draws, random)
        print(f"  {each}: general {general:.1%}, wilson {wilson:.1%}")
        held.append(general >= 0.92)
    print(f"False alarms between identical arms of {TOOLS} tools")
    for each in map(
        Scenario._make, ((20, 3, 0.8, 0), (20, 3, 0.8, 0.5), (5, 6, 0.5, 0), (10, 20, 0.7, 0.3))
    ):
        loss, gain, bare = false_alarms(each, draws, random)
        print(f"  {each}: worse {loss:.1%}, improved {gain:.1%}, threshold alone {bare:.1%}")
        held.append(loss <= ALPHA)
    print("A true drop equal to the printed MDE")
    for each in map(
        Scenario._make,
        (
            (20, 3, 1, 0),
            (20, 3, 0.8, 0),
            (20, 3, 0.8, 0.5),
            (20, 3, 0.6, 0.9),
            (5, 6, 0.9, 0.3),
            (20, 20, 0.9, 0.3),
        ),
    ):
        mde, caught = power(each, draws // 2, random)
        print(f"  {each}: MDE {mde * 100:.1f} points, caught {caught:.1%}")
        held.append(0.72 <= caught <= 0.88)
    print("The exact test")
    for each in (Scenario(1000, 20, 0.5, 0), Scenario(20, 5000, 0.5, 0)):
        took = seconds(each, random)
        print(f"  {each}: {took:.3f} s of CPU")
        held.append(took < 1)
    print(f"{sum(held)} of {len(held)} figures are within their bounds")
    return 0 if all(held) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    sys.exit(main(parser.parse_args().draws))
