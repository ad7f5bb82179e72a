"""Works out what the first release sent, whose steps hold no fingerprint of their request."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import takewhile
from typing import Any

from sweeper.store.records import Origin, Step, Trial
from sweeper.store.run_info import RunInfo
from sweeper.suite.manifest import Manifest
from sweeper.trial.agents.conversation import earlier_turns, specs_of
from sweeper.trial.agents.replay import (
    NOT_WHOLE,
    StoredReply,
    identity_of,
    is_whole,
    reply_of,
    request_of,
)
from sweeper_judge.protocol import CALL_IN_TEXT, Answered, Call
from sweeper_judge.providers.answers import read_arguments
from sweeper_judge.providers.markup import has_tags
from sweeper_judge.schemas import completed


class FirstRelease:
    def __init__(self, info: RunInfo, manifests: Mapping[str, Manifest]) -> None:
        self._info = info
        self._manifests = {name: kept for name, kept in manifests.items() if kept.hash == name}
        self._utterances = {utterance.id: utterance for utterance in info.suite.utterances}
        self._is_sent_alike = cache(self._compare_schemas)

    def why_not(self, trial: Trial, step: Step) -> str | None:
        utterance = self._utterances.get(trial.utterance_id)
        if not utterance or step.manifest not in self._manifests:
            return "that run lacks the manifest which would prove the request"
        if not self._is_sent_alike(step.manifest):
            return "the first release sent a tool's schema otherwise"
        if any(message.kind in ("call", "result") for message in utterance.messages):
            return "the first release sent earlier calls otherwise"
        if not is_whole(step) or "[key]" in repr(step.reply):
            return NOT_WHOLE
        return None

    def stored_in(self, trial: Trial) -> Iterator[StoredReply]:
        if trial.utterance_id not in self._utterances or trial.manifest not in self._manifests:
            return
        identity = identity_of(self._info.judge, self._info.date)
        origin = Origin(run=self._info.id, at=trial.started_at)
        turns = earlier_turns(
            self._utterances[trial.utterance_id].messages, self._manifests[trial.manifest]
        )
        for place, step in enumerate(trial.steps):
            if step.judge_ms is None:
                continue
            if step.request or self.why_not(trial, step):
                return
            own = (step, *takewhile(lambda later: later.judge_ms is None, trial.steps[place + 1 :]))
            shown, is_last = self._manifests[step.manifest or ""], own[-1] is trial.steps[-1]
            if (calls := _calls(own, trial.further_calls if is_last else (), shown)) is None:
                return
            malformed = trial.reason if is_last and trial.outcome == "malformed" else None
            leaked = CALL_IN_TEXT if not calls and has_tags(step.text) else None
            reply = reply_of(step, calls, malformed or leaked)
            yield StoredReply(
                request=request_of(identity, turns, shown), reply=reply, origin=origin
            )
            # Gemini is now sent more with a result, and a mocked result is not on record.
            if self._info.judge["provider"] == "gemini" or any(
                s.cut or not s.executed for s in own
            ):
                return
            turns += (reply, *map(Answered, calls, (each.result for each in own)))

    def _compare_schemas(self, manifest: str | None) -> bool:
        tools = specs_of(self._manifests[manifest or ""])
        return all(completed(tool, 1) == completed(tool, 2) for tool in tools)


def _calls(steps: tuple[Step, ...], further: tuple[str, ...], shown: Manifest) -> list[Call] | None:
    """Ids, and the arguments of calls that never ran, are only in the provider's own message."""
    made = [step for step in steps if step.tool is not None]
    labels = {shown.label(tool): tool.name for tool in shown.tools}
    names = [*(labels.get(step.tool or "", step.tool or "") for step in made), *further]
    written = list(_written(steps[0].reply)) or [("", step.arguments) for step in made]
    if len(written) < len(names) or any("arguments" in step.cut for step in made):
        return None
    pairs = zip(names, written, strict=False)
    return [
        Call(name, read_arguments(given), str(key or f"stored{n}"))
        for n, (name, (key, given)) in enumerate(pairs)
    ]


def _written(raw: Any) -> Iterator[tuple[Any, Any]]:
    entries = raw.get("tool_calls") if isinstance(raw, dict) else raw
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"function": dict(function)}:
                yield entry.get("id"), function.get("arguments")
            case {"type": "function_call"}:
                yield entry.get("call_id"), entry.get("arguments")
            case {"type": "tool_use"}:
                yield entry.get("id"), entry.get("input")
