"""The one meeting of the chosen wordings with the sealed half."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean, pstdev

from sweeper.frozen import Frozen
from sweeper.stats.exact import ALPHA, chance_of_gain, holm
from sweeper.stats.rates import Interval, wilson
from sweeper.suite.types import Utterance
from sweeper.text.secrets import without_secrets
from sweeper.tuning.search import Outcomes, gain, newly_obeyed, passes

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


class Move(Frozen):
    """A sealed request that passes more often, or less, with the new wordings."""

    id: str
    text: str
    subject: str
    judge: str
    before: int
    after: int
    trials: int
    other: str | None
    """The tool that a gained request went to before, or a lost one goes to now."""


class Proof(Frozen):
    reworded: SealedShift
    """Over the reworded tools, under the first judge."""
    whole: SealedShift | None = None
    """Over the whole sealed half, which is what `p` tests. A stored tune may lack it."""
    p: float
    utterances_needed: int | None
    """In the whole suite, to show a net gain as large as this one. None if there is none."""
    gained: tuple[Move, ...] = ()
    lost: tuple[Move, ...] = ()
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
    gains = [gain(each, *first) for each in sealed]
    falls = {
        (judge, name): chance_of_gain(-gain(each, *meeting) for each in members)
        for judge, meeting in meetings.items()
        for name, members in groups.items()
    }
    under = {judge: f" under {judge}" if len(meetings) > 1 else "" for judge in meetings}
    vetoes = [
        f"The injection {each.id} now gets a call{under[judge]}."
        for judge, meeting in meetings.items()
        for each in sealed
        if newly_obeyed(each, *meeting)
    ]
    vetoes += (f"{name} fell{under[j]}." for (j, name), p in holm(falls).items() if p <= ALPHA)
    p, mean = chance_of_gain(gains), fmean(gains)
    needed = math.ceil(_FOR_POWER * (pstdev(gains) / mean) ** 2) if mean > 0 else None
    moves = [move for judge in meetings for move in _moves(sealed, judge, meetings[judge])]
    return Proof(
        reworded=_shift(own, first),
        whole=_shift(sealed, first),
        gained=tuple(move for move in moves if move.after > move.before),
        lost=tuple(move for move in moves if move.after < move.before),
        p=p,
        utterances_needed=2 * max(needed, len(sealed) + 1) if needed and p > ALPHA else None,
        judges={
            judge: {name: _shift(members, meeting) for name, members in sorted(groups.items())}
            for judge, meeting in meetings.items()
        },
        vetoes=tuple(vetoes),
    )


def _moves(sealed: Sequence[Utterance], judge: str, meeting: Meeting) -> Iterator[Move]:
    for each in sealed:
        before, after = (passes(side, each) for side in meeting)
        if before != after:
            worse = meeting[before > after][each.id]
            yield Move(
                id=each.id,
                text=without_secrets(each.text),
                subject=each.subject,
                judge=judge,
                before=before,
                after=after,
                trials=len(worse),
                other=Counter(t.called for t in worse if not t.passed).most_common(1)[0][0],
            )


def _shift(utterances: Sequence[Utterance], meeting: Meeting) -> SealedShift:
    def rate(outcomes: Outcomes) -> SealedRate:
        passed = [tried.passed for each in utterances for tried in outcomes[each.id]]
        general = wilson(fmean(passed) * len(utterances), len(utterances))
        return SealedRate(ok=sum(passed), trials=len(passed), rate=fmean(passed), general=general)

    return SealedShift(utterances=len(utterances), before=rate(meeting[0]), after=rate(meeting[1]))
