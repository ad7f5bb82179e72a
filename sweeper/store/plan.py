"""Which trials a run consists of, and in what order."""

import random
from collections.abc import Iterator

from sweeper.errors import SweeperError, did_you_mean
from sweeper.settings.declarations import Scope
from sweeper.store.records import Key
from sweeper.suite.types import Suite, Utterance

MOST_TRIALS = 10_000_000


class Plan:
    def __init__(self, suite: Suite, settings: Scope) -> None:
        self.utterances = {u.id: u for u in _subset(suite, settings)}
        self.arms = tuple(settings.arms)
        self.sessions = range(1, settings.sessions + 1)
        self.repeats = range(1, settings.repeats + 1)
        self.runs_each = settings.sessions * settings.repeats
        self.size = len(self.utterances) * len(self.arms) * self.runs_each
        if not self.size:
            raise SweeperError("There is nothing to measure. Check --no-controls and the arms.")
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

    def keys(self, session: int) -> Iterator[Key]:
        """Shuffled within each repeat, arms side by side, so that drift falls on no one tool."""
        for repeat in self.repeats:
            shuffle = random.Random(f"{session}/{repeat}")
            for utterance_id in shuffle.sample(list(self.utterances), len(self.utterances)):
                for arm in shuffle.sample(self.arms, len(self.arms)):
                    yield Key(arm, session, repeat, utterance_id)


def _subset(suite: Suite, settings: Scope) -> Iterator[Utterance]:
    known = dict.fromkeys(call.tool for u in suite.utterances for call in u.expected.calls())
    for name in settings.tools:
        if name not in known:
            raise SweeperError(f'--tools: the suite has no "{name}". {did_you_mean(name, known)}')
    for utterance in suite.utterances:
        if utterance.kind == "control":
            if not settings.no_controls:
                yield utterance
        elif not settings.tools or any(
            c.tool in settings.tools for c in utterance.expected.calls()
        ):
            yield utterance
