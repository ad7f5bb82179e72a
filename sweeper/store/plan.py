"""Which trials a run consists of, and in what order."""

import random
from collections.abc import Iterable, Iterator

from sweeper.errors import SweeperError, did_you_mean
from sweeper.settings.declarations import Scope
from sweeper.store.records import Key
from sweeper.suite.types import Suite, Utterance

MOST_TRIALS = 10_000_000
BIASED = (
    "A run of misses (--misses-of) is biased: chance alone lifts it above its source. It cannot "
    "be gated or be a baseline, so confirm a fix with a full run."
)


class Plan:
    def __init__(self, suite: Suite, settings: Scope) -> None:
        self.utterances = {u.id: u for u in _subset(suite, settings)}
        self.arms = tuple(settings.arms)
        self.sessions = range(1, settings.sessions + 1)
        self.repeats = range(1, settings.repeats + 1)
        self.runs_each = settings.sessions * settings.repeats
        self.size = len(self.utterances) * len(self.arms) * self.runs_each
        only_controls = all(u.kind == "control" for u in self.utterances.values())
        if not self.size or (settings.tools and only_controls):
            raise SweeperError(
                "There is nothing to measure: no utterance is in the subset. Widen it."
            )
        if self.size > MOST_TRIALS:
            raise SweeperError(
                f"The plan has {self.size:,} trials and the limit is {MOST_TRIALS:,}. "
                "Lower --sessions or --repeats."
            )

    def __contains__(self, key: Key) -> bool:
        return (
            key.arm in self.arms
            and key.session in self.sessions
            and key.repeat in self.repeats
            and key.utterance_id in self.utterances
        )

    def prefix(self, arm: str) -> str:
        """What a verdict puts before a name to tell the arms apart, if there are several."""
        return f"{arm}/" if len(self.arms) > 1 else ""

    def keys(self, session: int, repeats: Iterable[int] | None = None) -> Iterator[Key]:
        """The trials, shuffled in each repeat with arms side by side, so drift hits no one tool."""
        for repeat in repeats or self.repeats:
            shuffle = random.Random(f"{session}/{repeat}")
            for utterance_id in shuffle.sample(list(self.utterances), len(self.utterances)):
                for arm in shuffle.sample(self.arms, len(self.arms)):
                    yield Key(arm, session, repeat, utterance_id)


def _subset(suite: Suite, settings: Scope) -> Iterator[Utterance]:
    tools, ids, missed = set(settings.tools), set(settings.ids), set(settings.missed_ids)
    tags = {tag.lower() for tag in settings.tags}
    everything = suite.utterances
    _refuse_unknown("--tools", tools, (c.tool for u in everything for c in u.expected.calls()))
    _refuse_unknown("--tags", tags, (u.tag for u in everything if u.tag))
    _refuse_unknown("--ids", ids, (part for u in everything for part in _parts(u.id)))
    for utterance in everything:
        if utterance.kind == "control":
            wanted = not settings.no_controls
        else:
            wanted = not tools or any(call.tool in tools for call in utterance.expected.calls())
        if (
            wanted
            and (not ids or _parts(utterance.id) <= ids)
            and (not tags or utterance.tag in tags)
            and (not settings.misses_of or utterance.id in missed)
        ):
            yield utterance


def _parts(utterance_id: str) -> set[str]:
    """An id may hold commas, at which `--ids` is split."""
    return {part.strip() for part in utterance_id.split(",")} - {""}


def _refuse_unknown(flag: str, given: set[str], found: Iterable[str]) -> None:
    known = dict.fromkeys(found) if given else {}
    for name in sorted(given - known.keys()):
        hint = did_you_mean(name, known) if known else "It has none."
        raise SweeperError(f'{flag}: the suite has no "{name}". {hint}')
