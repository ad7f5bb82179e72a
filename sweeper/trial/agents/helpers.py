"""The two models beside a goal's judge: the person and the grader. Their trouble is no outcome."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sweeper.scoring.facts import Graded, Spoke
from sweeper.scoring.transcript import Transcript
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import Utterance
from sweeper.text.escaping import shortened
from sweeper.text.secrets import Secrecy
from sweeper.text.storable import sendable, storable
from sweeper.trial.agents.asking import Ask
from sweeper.trial.agents.views import MOST_SNAPSHOT
from sweeper.trial.stages import TrialFailed
from sweeper_judge import prompts
from sweeper_judge.protocol import Reply, Said, Turn

_NO_TOOLS = Manifest(tools=())
_DONE = re.compile(r"\[DONE\]|^\W*DONE\W*$", re.IGNORECASE)
_LONGEST_RESULT = 4000


@dataclass(frozen=True)
class Helpers:
    user: Ask | None = None
    grader: Ask | None = None

    async def hear(self, goal: Utterance, transcript: Transcript) -> Spoke:
        """The person knows their scenario and the judge's words, and nothing of calls or checks."""
        assert self.user
        turns: list[Turn] = [Said(prompts.SITUATION.format(scenario=goal.scenario))]
        said = transcript.opening
        for step in transcript.steps:
            if step.replied and not step.replied.reply.calls:
                answer = step.replied.reply.text or "(nothing)"
                turns += (Reply(text=said), Said(prompts.HEARD.format(answer=answer)))
                said = step.said
        reply = (replied := await self.user(turns, _NO_TOOLS)).reply
        text = _DONE.sub("", reply.text).strip()
        if transcript.steps and _DONE.search(reply.text):
            return Spoke("", replied)
        if not text or reply.malformed:
            raise TrialFailed("judge_rejected", "--user-model gave the person nothing to say")
        return Spoke(text, replied)

    async def grade(self, goal: Utterance, transcript: Transcript) -> Graded:
        assert self.grader
        record = json.dumps(list(_record(goal, transcript)), ensure_ascii=False)
        question = prompts.GRADE.format(record=record, criteria=goal.criteria)
        reply = (replied := await self.grader([Said(question)], _NO_TOOLS)).reply
        verdicts = list(_verdicts(reply.text))
        # A verdict that the grader only quotes from the record is not its own.
        if len({verdict["met"] for verdict in verdicts}) != 1:
            said = shortened(reply.text, 200)
            raise TrialFailed("judge_rejected", f"--grader gave no single verdict, but: {said}")
        return Graded(verdicts[-1]["met"], str(verdicts[-1].get("reason", "")), replied)


def _record(goal: Utterance, transcript: Transcript) -> Iterator[dict[str, Any]]:
    """As JSON, in which no text of the page or the judge can pass for another entry."""
    yield from (
        {"before_the_conversation": c.tool, "arguments": storable(c.args, math.inf, Secrecy.SAID)}
        for c in goal.setup
    )
    speakers = {"user": "person", "assistant": "assistant"}
    for message in goal.messages:
        yield {speakers.get(message.kind, f"earlier_{message.kind}"): message.content}
    if transcript.opening:
        yield {"person": transcript.opening}
    for step in transcript.steps:
        if step.replied and step.replied.reply.text:
            yield {"assistant": step.replied.reply.text}
        if step.call and step.looked_up is None:
            result = sendable(step.answer, _LONGEST_RESULT)
            yield {"call": step.call.name, "arguments": step.call.arguments, "result": result}
        if step.said:
            yield {"person": step.said}
    if viewed := next((step.viewed for step in reversed(transcript.steps) if step.viewed), None):
        yield {"page_at_the_end": viewed.snapshot[:MOST_SNAPSHOT]}


def _verdicts(text: str) -> Iterator[dict[str, Any]]:
    """Each outermost JSON object with a true or false `met`, in a code fence or not."""
    end = 0
    for brace in re.finditer(r"\{", text[:20_000]):
        if brace.start() >= end:
            try:
                found, end = json.JSONDecoder().raw_decode(text, brace.start())
            except (ValueError, RecursionError):
                continue
            if isinstance(found.get("met"), bool):
                yield found
