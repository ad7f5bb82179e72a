"""Weighs the counts of all tools together, so that their false alarms share one budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sweeper.stats.exact import ALPHA, Stratum, holm, lower_tail, upper_tail

FEWEST_TRIALS = 5

Measure = Literal["rate", "escapes", "steps"]


@dataclass(frozen=True)
class Counts:
    """One measure of one tool. A pass is the good result: no unasked call, or few steps."""

    strata: Sequence[Stratum]
    harm: float
    """How much worse the candidate is, to set against `min_effect`."""
    replayed: bool = False
    """Some strata are pairs with the same reply, which need no more trials if they agree."""
    broken: int = 0
    """The passes lost under the same replies, if that is all of an utterance's and none was won.
    The judge's chance has no part in those, so they need no test."""


@dataclass(frozen=True)
class Evidence:
    p: dict[Measure, float]
    p_holm: dict[Measure, float]
    p_gain_holm: float
    worse: tuple[Measure, ...]
    better: bool
    enough: bool


def weigh(
    subjects: Sequence[dict[Measure, Counts]], min_effect: float
) -> tuple[list[Evidence], float]:
    """A finding for each subject, and the level that a single regression must reach."""
    p = {
        (index, measure): lower_tail(counts.strata)
        for index, subject in enumerate(subjects)
        for measure, counts in subject.items()
    }
    losses = holm({key: p[key] for key in p if _can_tell(key[1], subjects[key[0]][key[1]])})
    gains = holm({i: upper_tail(subjects[i][m].strata) for i, m in losses if m == "rate"})
    level = ALPHA / max(len(losses), 1)
    findings = []
    for index, subject in enumerate(subjects):
        adjusted = {measure: losses.get((index, measure), 1.0) for measure in subject}
        worse: tuple[Measure, ...] = tuple(
            measure
            for measure, counts in subject.items()
            if adjusted[measure] <= ALPHA and round(counts.harm, 12) > min_effect
        )
        rate, gain = subject["rate"], gains.get(index, 1.0)
        better = gain <= ALPHA and round(-rate.harm, 12) > min_effect
        # A collapse that the correction would hide must not read as no change.
        enough = index in gains and (bool(worse) or better or _best_p(rate.strata) <= level)
        if rate.replayed and not (worse or better):
            # A tool that has lost passes, and has none left, is no lack of change either.
            enough = rate.harm <= 0 or any(after for _, _, after, _ in rate.strata)
        if rate.broken:
            worse, better, enough = tuple(dict.fromkeys(("rate", *worse))), False, True
        findings.append(
            Evidence({m: p[index, m] for m in subject}, adjusted, gain, worse, better, enough)
        )
    return findings, level


def _can_tell(measure: Measure, counts: Counts) -> bool:
    """A test that cannot reach ALPHA cannot raise a false alarm, so the others need not pay for it.

    This looks only at what the test itself holds fixed, never at which side did better.
    """
    strata = counts.strata
    if measure == "rate" and not counts.replayed:
        trials = min(sum(stratum[side] for stratum in strata) for side in (1, 3))
        return trials >= FEWEST_TRIALS and _best_p(strata) <= ALPHA
    most_lopsided = (
        (min(before + after, baseline), baseline, max(before + after - baseline, 0), candidate)
        for before, baseline, after, candidate in strata
    )
    return lower_tail(most_lopsided) <= ALPHA


def _best_p(strata: Sequence[Stratum]) -> float:
    """The p-value of all passes against all misses."""
    logs = (
        math.lgamma(a + 1) + math.lgamma(b + 1) - math.lgamma(a + b + 1) for _, a, _, b in strata
    )
    return float(f"{math.exp(math.fsum(logs)):.12g}")
