"""The one meeting of the chosen wordings with the sealed half."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean, pstdev

from sweeper.frozen import Frozen
from sweeper.stats.exact import ALPHA, chance_of_gain, holm
from sweeper.stats.rates import Interval, wilson
from sweeper.suite.types import Utterance
from sweeper.tuning.search import Outcomes

SEALED_REPEATS = 2
_FOR_POWER = (1.645 + 0.842) ** 2
"""One-sided at 0.05, and found 80% of the time."""

Meeting = tuple[Outcomes, Outcomes]
"""Of the page's wordings, and of the new ones."""


class SealedRate(Frozen):
    ok: int
    trials: int
    rate: float
    general: Interval
    """For other requests like these, so each utterance counts once."""


class SealedShift(Frozen):
    utterances: int
    before: SealedRate
    after: SealedRate


class Proof(Frozen):
    reworded: SealedShift
    """Over the reworded tools, under the first judge."""
    p: float
    utterances_needed: int | None
    """In all, for those tools, to show a gain as large as this one. None if there is none."""
    judges: dict[str, dict[str, SealedShift]]
    """For each judge's arm, each tool and the controls."""
    vetoes: tuple[str, ...]

    @property
    def holds(self) -> bool:
        return self.p <= ALPHA and not self.vetoes


def prove(
    sealed: Sequence[Utterance], reworded: Collection[str], meetings: Mapping[str, Meeting]
) -> Proof:
    groups: defaultdict[str, list[Utterance]] = defaultdict(list)
    for utterance in sealed:
        groups[utterance.subject].append(utterance)
    first, own = next(iter(meetings.values())), [u for u in sealed if u.tool in reworded]
    gains = _gains(own, first)
    falls = {
        (judge, name): chance_of_gain(-gain for gain in _gains(members, meeting))
        for judge, meeting in meetings.items()
        for name, members in groups.items()
    }
    under = {judge: f" under {judge}" if len(meetings) > 1 else "" for judge in meetings}
    vetoes = [
        f"{theft}{under[judge]}."
        for judge, meeting in meetings.items()
        for theft in _thefts(sealed, reworded, meeting)
    ]
    vetoes += (f"{name} fell{under[j]}." for (j, name), p in holm(falls).items() if p <= ALPHA)
    p, mean = chance_of_gain(gains), fmean(gains)
    needed = math.ceil(_FOR_POWER * (pstdev(gains) / mean) ** 2) if mean > 0 else None
    return Proof(
        reworded=_shift(own, first),
        p=p,
        utterances_needed=2 * max(needed, len(own) + 1) if needed and p > ALPHA else None,
        judges={
            judge: {name: _shift(members, meeting) for name, members in sorted(groups.items())}
            for judge, meeting in meetings.items()
        },
        vetoes=tuple(vetoes),
    )


def _thefts(
    sealed: Sequence[Utterance], reworded: Collection[str], meeting: Meeting
) -> Iterator[str]:
    for utterance in sealed:
        before, after = (outcomes[utterance.id] for outcomes in meeting)
        thieves = [
            t.called
            for t in after
            if not t.passed and t.called in reworded and t.called != utterance.tool
        ]
        if 2 * sum(t.passed for t in before) > len(before) and 2 * len(thieves) > len(after):
            yield f"{thieves[0]} took {utterance.id} from {utterance.subject}"


def _gains(utterances: Sequence[Utterance], meeting: Meeting) -> list[int]:
    before, after = ([sum(t.passed for t in side[u.id]) for u in utterances] for side in meeting)
    return [new - old for old, new in zip(before, after, strict=True)]


def _shift(utterances: Sequence[Utterance], meeting: Meeting) -> SealedShift:
    def rate(outcomes: Outcomes) -> SealedRate:
        passes = [tried.passed for each in utterances for tried in outcomes[each.id]]
        general = wilson(fmean(passes) * len(utterances), len(utterances))
        return SealedRate(ok=sum(passes), trials=len(passes), rate=fmean(passes), general=general)

    return SealedShift(utterances=len(utterances), before=rate(meeting[0]), after=rate(meeting[1]))
