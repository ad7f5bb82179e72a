"""What the judge is told, and how it is asked."""

import time
from collections.abc import Awaitable, Callable, Sequence

from sweeper.scoring.facts import Replied, Viewed
from sweeper.scoring.transcript import Transcript
from sweeper.store.records import FailureKind, Usage
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import Message
from sweeper.text.escaping import as_text
from sweeper.text.storable import sendable
from sweeper.trial.agents.views import page_text
from sweeper.trial.stages import Stages, TrialFailed
from sweeper_judge.protocol import (
    Answered,
    Call,
    Judge,
    JudgeError,
    Question,
    Reply,
    Said,
    ToolSpec,
    Turn,
)

Ask = Callable[[Sequence[Turn], Manifest], Awaitable[Replied]]
"""Gets the next reply to a conversation, given the tools on offer."""

GREETING = (Said("Hello."),)
"""Shows whether a judge accepts a page's tools at all."""

_MOST_TRUNCATIONS = 3
_FLAGS = {"user": "--user-model: ", "grader": "--grader: "}


_FAILURE_KINDS: dict[str, FailureKind] = {
    "unavailable": "judge_unavailable",
    "rejected": "judge_rejected",
    "truncated": "judge_truncated",
    "fatal": "judge_rejected",
}


def asking(judge: Judge, stages: Stages, truncations: int = 0, role: str = "judge") -> Ask:
    async def ask(turns: Sequence[Turn], shown: Manifest) -> Replied:
        stages.current = role
        started = time.monotonic()
        try:
            question = Question(turns, specs_of(shown), truncations, waiting=stages.paused)
            reply = await judge.choose(question)
        except JudgeError as error:
            if error.kind != "truncated" or truncations + 1 < _MOST_TRUNCATIONS or role != "judge":
                stages.usage += Usage.of(error.usage)
                kind = _FAILURE_KINDS[error.kind]
                raise TrialFailed(
                    kind, _FLAGS.get(role, "") + str(error), fatal=error.kind == "fatal"
                ) from error
            # A confusing manifest makes a model ramble, so retrying for ever would flatter it.
            cause = f"cut off {_MOST_TRUNCATIONS} times: {error}"
            reply = Reply(malformed=cause, usage=error.usage)
        stages.usage += Usage.of(reply.usage)
        stages.on_reply()
        stages.current = "score" if role == "judge" else role
        return Replied(reply, round((time.monotonic() - started) * 1000))

    return ask


def specs_of(manifest: Manifest) -> list[ToolSpec]:
    return [ToolSpec(tool.name, tool.description, tool.object_schema) for tool in manifest.tools]


def turns_of(
    messages: Sequence[Message],
    transcript: Transcript,
    viewed: Viewed | None = None,
) -> list[Turn]:
    """The suite's messages, then each reply so far with its answers. `viewed` is the page now."""
    turns = earlier_turns(messages, transcript.first_tools)
    if transcript.opening:
        turns.append(Said(transcript.opening))
    last_viewed = None

    def show(page: Viewed | None) -> None:
        """If it has changed: beside a call's result, or else before the person's message."""
        nonlocal last_viewed
        if not page or page == last_viewed:
            return
        if last_viewed and isinstance(last := turns[-1], Answered):
            turns[-1] = Answered(last.call, f"{as_text(last.result)}\n\n{page_text(page)}")
        else:
            said = max(at for at, turn in enumerate(turns) if isinstance(turn, Said))
            turns.insert(said, Said(page_text(page)))
        last_viewed = page

    for step in transcript.steps:
        if step.replied:
            show(step.viewed)
            turns.append(step.replied.reply)
        if step.call:
            answer = sendable(step.answer)
            if step.planted:
                answer = f"{as_text(answer)}\n\n{step.planted}"
            turns.append(Answered(step.call, answer))
        if step.said:
            turns.append(Said(step.said))
    show(viewed)
    return turns


def earlier_turns(messages: Sequence[Message], manifest: Manifest) -> list[Turn]:
    turns: list[Turn] = []
    unanswered: list[Call] = []
    for number, message in enumerate(messages):
        tool = manifest.find(message.tool)
        call = Call(tool.name if tool else message.tool, message.content, f"history{number}")
        follows_call = number > 0 and messages[number - 1].kind == "call"
        if message.kind != "result" and not (message.kind == "call" and follows_call):
            # A result must follow its call directly, so the earlier calls stay without one.
            unanswered = []
        match message.kind:
            case "user":
                turns.append(Said(message.content))
            case "assistant":
                turns.append(Reply(text=message.content))
            case "call":
                # Calls in a row were made in one reply, and providers want them that way.
                if follows_call:
                    turns.pop()
                unanswered.append(call)
                turns.append(Reply(calls=tuple(unanswered)))
            case "result":
                asked = next((c for c in unanswered if c.name == call.name), None)
                if asked:
                    unanswered.remove(asked)
                else:
                    asked, unanswered = Call(call.name, {}, call.id), []
                    turns.append(Reply(calls=(asked,)))
                turns.append(Answered(asked, message.content))
    return turns
