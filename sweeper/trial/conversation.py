"""A trial's dealings with the judge, and the steps that it leaves on record."""

import time
from dataclasses import asdict
from typing import Any

from sweeper.analysis.scoring import Score
from sweeper.model.base import fingerprint
from sweeper.model.manifest import Manifest
from sweeper.model.records import FailureKind, Step, Usage
from sweeper.model.storable import storable
from sweeper.model.suite import Message
from sweeper.trial.bench import Bench
from sweeper.trial.offer import Offer, specs_of
from sweeper.trial.stages import Stages, TrialFailed
from sweeper_judge.protocol import Answered, Call, JudgeError, Question, Reply, Said, Turn

_MOST_TRUNCATIONS = 3
_FAILURE_KINDS: dict[str, FailureKind] = {
    "unavailable": "judge_unavailable",
    "rejected": "judge_rejected",
    "truncated": "judge_truncated",
    "fatal": "judge_rejected",
}


class Conversation:
    def __init__(self, bench: Bench, stages: Stages, truncations: int = 0) -> None:
        self.manifests: dict[str, Manifest] = {}
        self._bench = bench
        self._stages = stages
        self._truncations = truncations
        self._turns: list[Turn] = []
        self._steps: list[dict[str, Any]] = []

    def begin(self, messages: tuple[Message, ...], offer: Offer) -> None:
        self.manifests[offer.stored.hash] = offer.stored
        unanswered: list[Call] = []
        for number, message in enumerate(messages):
            tool = offer.manifest.find(message.tool)
            call = Call(tool.name if tool else message.tool, message.content, f"history{number}")
            match message.kind:
                case "user":
                    self._turns.append(Said(message.content))
                case "assistant":
                    self._turns.append(Reply(text=message.content))
                case "call":
                    # Calls in a row were made in one reply, and providers want them that way.
                    if number and messages[number - 1].kind == "call":
                        self._turns.pop()
                    unanswered.append(call)
                    self._turns.append(Reply(calls=tuple(unanswered)))
                case "result":
                    asked = next((c for c in unanswered if c.name == call.name), None)
                    if asked:
                        unanswered.remove(asked)
                    else:
                        asked = Call(call.name, {}, call.id)
                        self._turns.append(Reply(calls=(asked,)))
                    self._turns.append(Answered(asked, message.content))

    async def ask(self, offer: Offer) -> Reply:
        """The judge's next reply, which opens a step."""
        self._stages.current = "judge"
        started = time.monotonic()
        try:
            reply = await self._choose(offer)
        except JudgeError as error:
            if error.kind != "truncated" or self._truncations + 1 < _MOST_TRUNCATIONS:
                self._stages.usage += Usage(**asdict(error.usage))
                kind = _FAILURE_KINDS[error.kind]
                raise TrialFailed(kind, str(error), fatal=error.kind == "fatal") from error
            # A confusing manifest makes a model ramble, so retrying for ever would flatter it.
            reply = Reply(
                malformed=f"cut off {_MOST_TRUNCATIONS} times: {error}", usage=error.usage
            )
        usage = Usage(**asdict(reply.usage))
        self._stages.usage += usage
        self._stages.current = "score"
        self._turns.append(reply)
        self.manifests[offer.stored.hash] = offer.stored
        self._steps.append({})
        self.note(
            manifest=offer.stored.hash,
            sent=fingerprint(sorted(reply.offered)) if reply.raw is not None else None,
            usage=usage,
            capped=reply.capped,
            judge_ms=round((time.monotonic() - started) * 1000),
        )
        self.note_text(
            text=reply.text, reply=reply.raw, model=reply.model, response_id=reply.response_id
        )
        self.note_texts(adaptations=reply.adaptations)
        return reply

    async def _choose(self, offer: Offer) -> Reply:
        assert self._bench.judge
        turns, paused = tuple(self._turns), self._stages.paused
        return await self._bench.judge.choose(
            Question(turns, specs_of(offer.manifest), self._truncations, waiting=paused)
        )

    def note_call(self, tool: str, arguments: dict[str, Any]) -> None:
        if not self._steps or "tool" in self._steps[-1]:
            self._steps.append({})
        self.note(tool=tool)
        self.note_text(arguments=arguments)

    def storable_name(self, invented: str) -> str:
        return str(self._bench.storable(invented, 200))

    def answer(self, call: Call, result: Any) -> None:
        self._turns.append(Answered(call, storable(result)))

    def note(self, **fields: Any) -> None:
        self._steps[-1].update(fields)

    def note_text(self, **fields: Any) -> None:
        """Note what a page or a model supplied, made fit for the journal."""
        for name, value in fields.items():
            self._note_stored(name, value, self._bench.storable(value))

    def note_texts(self, **fields: tuple[str, ...]) -> None:
        for name, texts in fields.items():
            self._note_stored(name, texts, tuple(self._bench.storable(t, 500) for t in texts[:50]))

    def note_miss(self, miss: Score) -> Score:
        self.note_texts(violations=miss.violations)
        return miss

    def _note_stored(self, name: str, given: Any, stored: Any) -> None:
        step = self._steps[-1]
        step[name] = stored
        if stored != given:
            step["cut"] = (*step.get("cut", ()), name)

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(Step(**fields) for fields in self._steps)

    @property
    def calls(self) -> int:
        return sum("tool" in step for step in self._steps)
