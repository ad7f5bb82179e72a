"""Answers from an earlier run's replies where the whole request is the same."""

import datetime
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sweeper.frozen import Frozen, fingerprint
from sweeper.scoring.facts import Replied
from sweeper.store.records import Origin, Step, Trial, Usage
from sweeper.suite.manifest import Manifest
from sweeper.trial.agents.asking import Ask, specs_of
from sweeper.trial.agents.views import is_omission
from sweeper_judge.protocol import Answered, Call, Reply, Said, Tokens, Turn

NOT_WHOLE = "the reply was cut or had a secret hidden when it was stored"
_OF_THE_REPLY = {"text", "reply", "calls", "malformed", "model"}


class StoredReply(Frozen):
    request: str
    reply: Reply
    origin: Origin


def identity_of(stamp: dict[str, Any], date: datetime.date) -> str:
    return fingerprint([stamp, date.isoformat()])


def request_of(identity: str, turns: Sequence[Turn], offered: Manifest) -> str:
    """The order of keys counts, as it does for a model."""

    def sent(turn: Turn) -> object:
        if isinstance(turn, Said):
            return turn.text
        if isinstance(turn, Answered):
            return {"answers": turn.call.name, "result": turn.result}
        return [turn.text, turn.raw, [(call.name, call.arguments) for call in turn.calls]]

    tools = [(tool.name, tool.description, tool.schema) for tool in specs_of(offered)]
    return fingerprint(json.dumps([identity, list(map(sent, turns)), tools]))


def replaying(live: Ask, identity: str, stored: Sequence[StoredReply]) -> Ask:
    """Each reply, stored or live, comes with its request's fingerprint."""
    left = {each.request: each for each in stored}

    async def ask(turns: Sequence[Turn], offered: Manifest) -> Replied:
        request = request_of(identity, turns, offered)
        if not (found := left.pop(request, None)):
            return replace(await live(turns, offered), request=request)
        names = tuple(tool.name for tool in offered.tools)
        return Replied(replace(found.reply, offered=names), 0, request, found.origin)

    return ask


def is_whole(step: Step) -> bool:
    """Whether its reply was stored as it was given."""
    return _OF_THE_REPLY.isdisjoint(step.cut)


def stored_in(trial: Trial, run: str) -> Iterator[StoredReply]:
    here = Origin(run=run, at=trial.started_at)
    for step in trial.steps:
        if step.request and is_whole(step):
            reply = reply_of(step, [Call(*call) for call in step.calls or ()], step.malformed)
            yield StoredReply(request=step.request, reply=reply, origin=step.reused or here)
    for aside in trial.asides:
        if aside.request:
            reply = Reply(aside.text, model=aside.model, usage=_tokens(aside.usage))
            yield StoredReply(request=aside.request, reply=reply, origin=aside.reused or here)


def reply_of(step: Step, calls: Sequence[Call], malformed: str | None) -> Reply:
    return Reply(
        text=step.text,
        calls=tuple(calls),
        malformed=malformed,
        raw=step.reply,
        model=step.model,
        response_id=step.response_id,
        capped=step.capped,
        usage=_tokens(step.usage or Usage()),
        adaptations=tuple(note for note in step.adaptations if not is_omission(note)),
    )


def _tokens(usage: Usage) -> Tokens:
    return Tokens(usage.input, usage.cached, usage.output, usage.cache_writes)
