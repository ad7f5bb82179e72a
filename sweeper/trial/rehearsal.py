"""Plays the judge's part from the suite, for `sweeper smoke`."""

from sweeper.analysis.examples import example_arguments
from sweeper.model.messages import GUESSED
from sweeper.model.suite import Utterance
from sweeper.trial.bench import Bench
from sweeper.trial.conversation import Conversation
from sweeper.trial.offer import Offer
from sweeper.trial.stages import Stages
from sweeper_judge.protocol import Call, Reply


class Rehearsal(Conversation):
    """Makes each required call in the order written, as far as the page offers it."""

    def __init__(self, bench: Bench, stages: Stages, utterance: Utterance) -> None:
        super().__init__(bench, stages)
        self._to_call = utterance.expected.required()

    async def _choose(self, offer: Offer) -> Reply:
        for expected in self._to_call:
            if tool := offer.manifest.find(expected.tool, expected.frame):
                self._to_call.remove(expected)
                today = self._bench.start.date
                arguments, guessed = example_arguments(expected, tool.input_schema, today)
                return Reply(
                    calls=(Call(tool.name, arguments, "rehearsed"),),
                    adaptations=tuple(GUESSED + name for name in guessed),
                )
        return Reply()
