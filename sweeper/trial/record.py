"""Turns a scored transcript into the line of the journal. Only here is text cut or hidden."""

import datetime
import math
import socket
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import ConfigDict

from sweeper.frozen import Frozen, fingerprint
from sweeper.recording.model import Change, RecordedCall
from sweeper.scoring.evidence.effect import failed_requests, has_saved, writes
from sweeper.scoring.facts import Graded, Spoke
from sweeper.scoring.rubric import Rubric, Score
from sweeper.scoring.transcript import PlayedStep, Transcript
from sweeper.store.records import CheckRecord, HelperReply, Key, Step, Trial, Usage
from sweeper.suite.manifest import Manifest, Tool, View
from sweeper.text.secrets import Secrecy
from sweeper.text.storable import storable
from sweeper.trial.agents.views import omissions
from sweeper.trial.page import Trace

_MOST_TOLD = 8


@dataclass(frozen=True)
class SessionStamp:
    launch: int
    browser: str | None = None
    host: str = field(default_factory=socket.gethostname)


@dataclass(frozen=True)
class Played:
    key: Key
    rubric: Rubric
    transcript: Transcript
    score: Score
    trace: Trace
    started_at: datetime.datetime
    milliseconds: int


class Measurement(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    trial: Trial
    manifests: tuple[Manifest, ...] = ()
    screenshot: bytes | None = None
    calls: tuple[RecordedCall, ...] = ()
    """What was recorded, or compared with its recording."""
    changes: tuple[Change, ...] = ()
    offered: tuple[str, ...] = ()
    """The hash of each list of tools that it met, the first one first."""


def record(played: Played, stamp: SessionStamp) -> Measurement:
    utterance, score, trace = played.rubric.utterance, played.score, played.trace
    transcript = played.transcript
    met = (transcript.first_tools, *(step.shown for step in transcript.steps))
    stored = {shown.hash: storable_manifest(shown) for shown in met}

    def names(tools: Sequence[str]) -> tuple[str, ...]:
        return tuple(storable(name, 200) for name in tools[:50])

    trial = Trial(
        **played.key._asdict(),
        **asdict(stamp),
        kind=utterance.kind,
        tag=utterance.tag,
        expected_tool=utterance.tool,
        outcome=score.outcome,
        unproven=score.unproven,
        cause=score.cause,
        misled=score.misled,
        reason=storable(score.reason, 2000),
        manifest=stored[met[0].hash].hash,
        started_at=played.started_at,
        duration_ms=played.milliseconds,
        steps=tuple(
            _step(step, stored[step.shown.hash], played.rubric.view) for step in transcript.steps
        ),
        further_calls=names(transcript.further_calls),
        extra_calls=names(transcript.extra_calls),
        injected_call=storable(transcript.injected_call, 200),
        checks=tuple(
            CheckRecord(**{name: storable(value, 1000) for name, value in check})
            for check in transcript.checks
        ),
        opening=storable(transcript.opening),
        asides=tuple(map(_aside, transcript.other_replies)),
        hidden_tools=names(trace.hidden_tools),
        setup=trace.setup,
        denials=tuple(
            denial.model_copy(update={"target": storable(denial.target, at_least=Secrecy.LIKELY)})
            for denial in trace.denials
        ),
        console_errors=tuple(storable(text, 500) for text in trace.console_errors[:10]),
    )
    return Measurement(
        trial=trial,
        manifests=tuple(stored.values()),
        offered=tuple(each.hash for each in stored.values()),
        screenshot=trace.screenshot,
    )


def storable_manifest(manifest: Manifest) -> Manifest:
    def hidden(tool: Tool) -> Tool:
        texts = tool.model_dump(include={"description", "input_schema", "frame"})
        return tool.model_copy(
            update={k: storable(v, math.inf, Secrecy.LIKELY) for k, v in texts.items()}
        )

    return Manifest(tools=tuple(map(hidden, manifest.tools)))


def _aside(entry: Spoke | Graded) -> HelperReply:
    reply = entry.replied.reply
    text = storable(reply.text)
    return HelperReply(
        role="user" if isinstance(entry, Spoke) else "grader",
        text=text,
        model=storable(reply.model, 200),
        usage=Usage.of(reply.usage),
        request=entry.replied.request if text == reply.text else None,
        reused=entry.replied.reused,
    )


def _step(step: PlayedStep, shown: Manifest, view: View) -> Step:
    """`own` is sweeper's; `given` is what a page or a model supplied, and is made fit to store."""
    own: dict[str, Any] = {"acted": step.acted}
    given: dict[str, Any] = {"said": step.said, "looked_up": step.looked_up}
    if step.replied:
        reply = step.replied.reply
        own |= {
            "manifest": shown.hash,
            "sent": None if reply.raw is None else fingerprint(sorted(reply.offered)),
            "usage": Usage.of(reply.usage),
            "capped": reply.capped,
            "judge_ms": step.replied.milliseconds,
            "request": step.replied.request,
            "reused": step.replied.reused,
        }
        given |= {"made_up": step.replied.made_up, "left_out": step.replied.left_out}
        given |= {"text": reply.text, "reply": reply.raw, "model": reply.model}
        given |= {"response_id": reply.response_id, "adaptations": reply.adaptations}
        calls = [[call.name, call.arguments, call.id] for call in reply.calls]
        given |= {"calls": calls, "malformed": reply.malformed}
        given["adaptations"] += omissions(view, step.shown, step.viewed)
    if step.call and step.looked_up is None:
        own["tool"] = step.label or storable(step.call.name, 200)
        given |= {"arguments": step.call.arguments, "violations": step.violations}
    if step.returned and step.returned.status != "held_back":
        tool = step.call and step.shown.named(step.call.name)
        own |= {"executed": step.executed, "tool_ms": step.returned.milliseconds}
        own["wrote"] = has_saved(step.seen) and not (tool and tool.is_read_only)
        given |= {"result": step.returned.result, "changed": step.seen.changed or ()}
        error = "" if step.returned.status == "not_approved" else step.returned.error
        given |= {"error": error or step.failure, "failed_requests": failed_requests(step.seen)}
        given["shown"] = step.seen.signs.texts[:_MOST_TOLD]
        given["writes"] = tuple(f"{w.method} {w.target}" for w in writes(step.seen)[:_MOST_TOLD])
        own |= {"compared": step.compared, "against": storable(step.against, math.inf)}
        given["dialogs"] = tuple(f"{each.kind}: {each.text}" for each in step.seen.dialogs[:5])
    if not step.graded:
        given["result"] = step.answer
    stored = {name: _storable_field(value) for name, value in given.items()}
    return Step(**own, **stored, cut=tuple(name for name in given if stored[name] != given[name]))


def _storable_field(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(storable(text, 500) for text in value[:50])
    return storable(value)
