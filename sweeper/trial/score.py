"""The one place where an outcome is decided. It reads a transcript, and does nothing."""

from dataclasses import dataclass
from typing import Any, TypeVar

from sweeper.store.records import Outcome
from sweeper.suite.arguments import violations
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.matching import mismatches
from sweeper.suite.types import ExpectedCall, Group
from sweeper.trial.expectation import Expectation
from sweeper.trial.results import PENDING_FORM, is_empty, reported_error
from sweeper.trial.scoring import (
    AskJudge,
    CallTool,
    ExplainAbsence,
    ListTools,
    Move,
    ObservePage,
    OpenPage,
    Rubric,
    Score,
    ScoredStep,
    Scoring,
)
from sweeper.trial.transcript import Absent, Entry, Listed, Observed, Replied, Returned, Transcript
from sweeper_judge.protocol import Call, Reply

_NOT_EXECUTED = "not executed"
_THE_JUDGES_DOING = ("malformed", "not_selected", "wrong_tool")

Wanted = TypeVar("Wanted", bound=Entry)


def score(transcript: Transcript, rubric: Rubric) -> Scoring:
    """The outcome of `transcript`, or the move whose result it still lacks."""
    reading = _Reading(transcript, rubric)
    found: Score | Move
    try:
        found = reading.calls() if rubric.expectation.calls else reading.control()
    except _Unfinished as unfinished:
        found = unfinished.move
    return Scoring(found, tuple(reading.steps), tuple(reading.queued))


@dataclass
class _Unfinished(Exception):
    move: Move


class _Reading:
    """One pass over a transcript, in the order in which a trial is played."""

    def __init__(self, transcript: Transcript, rubric: Rubric) -> None:
        self.steps: list[ScoredStep] = []
        self.queued: list[Call] = []
        self._entries = iter(transcript)
        self._rubric = rubric
        self._expectation = rubric.expectation
        self._remarks: dict[str, None] = {}

    def control(self) -> Score:
        shown = self._next(Listed, OpenPage([])).manifest
        if not shown.tools:
            return self._absent()
        reply = self._reply(shown)
        if not self.queued:
            return _no_call(reply)
        if self._rubric.open_ended and (tool := shown.named(self.queued[0].name)):
            chosen = ExpectedCall(tool=tool.suite_name, frame=tool.frame)
            self._expectation = Expectation.of(Group(items=(chosen,)))
            return self._call(shown) or self._ok()
        call, step = self._take_call(shown)
        return Score("wrong_tool", f"called {step.label or call.name} on a control")

    def calls(self) -> Score:
        """`offered` is what the page has now; `shown` is what the judge saw for its last reply."""
        offered = shown = self._next(Listed, OpenPage(self._may_come_next())).manifest
        reply = Reply()
        while _has_any(offered, self._may_come_next()):
            if not self.queued and not reply.malformed:
                reply, shown = self._reply(offered), offered
            if miss := self._call(shown) if self.queued else _no_call(reply):
                if miss.outcome in _THE_JUDGES_DOING and not _has_any(offered, self._required()):
                    break
                return miss
            if self._expectation.met:
                return self._ok()
            if len(self.steps) >= self._rubric.most_calls:
                return Score("wrong_tool", f"not done after {self._rubric.most_calls} calls")
            offered = self._next(Listed, ListTools(self._required())).manifest
        return self._absent()

    def _next(self, kind: type[Wanted], move: Move) -> Wanted:
        """The next entry of this kind, which `move` would bring. Others are passed over."""
        for entry in self._entries:
            if isinstance(entry, kind):
                return entry
        raise _Unfinished(move)

    def _may_come_next(self) -> list[ExpectedCall]:
        return [*self._expectation.next_calls(), *self._rubric.allowed]

    def _required(self) -> list[ExpectedCall]:
        return [call for call in self._expectation.next_calls() if not call.optional]

    def _ok(self) -> Score:
        return Score("ok", "; ".join(self._remarks))

    def _absent(self) -> Score:
        missing = self._required()
        absent = self._next(Absent, ExplainAbsence(missing))
        names = _either(missing) or "tools"
        found = {
            "withheld": Score("not_registered", f"this arm withholds {names}"),
            "unsupported": Score("not_supported", absent.detail),
            "undiscovered": Score(
                "not_discovered", f"the page lists {names} but the browser does not"
            ),
            "missing": Score("not_registered", f"the settled page has no {names}"),
        }[absent.cause]
        if _NOT_EXECUTED in self._remarks:
            return Score(found.outcome, f"{found.reason}; an earlier call was {_NOT_EXECUTED}")
        return found

    def _reply(self, shown: Manifest) -> Reply:
        replied = self._next(Replied, AskJudge(shown))
        self.steps.append(ScoredStep(shown, replied))
        self.queued = list(replied.reply.calls)
        return replied.reply

    def _take_call(self, shown: Manifest) -> tuple[Call, ScoredStep]:
        if self.steps[-1].call:
            self.steps.append(ScoredStep(shown))
        step = self.steps[-1]
        call = step.call = self.queued.pop(0)
        if tool := shown.named(call.name):
            wanted = self._expectation.next_calls()
            labels = (each.label for each in wanted if shown.find(each.tool, each.frame) is tool)
            step.label = next(labels, None) or shown.label(tool)
        return call, step

    def _call(self, shown: Manifest) -> Score | None:
        """The miss, if the next call is one."""
        call, step = self._take_call(shown)
        tool = shown.named(call.name)
        fits = score_choice(self._expectation.next_calls(), shown, call.name, call.arguments)
        if isinstance(fits, Score):
            allowed = (each.tool for each in self._rubric.allowed)
            if fits.outcome == "wrong_tool" and tool and tool.suite_name in allowed:
                self._answer_allowed(step, tool, call)
                return None
            step.violations = fits.violations
            return fits
        assert tool
        step.returned = self._next(Returned, CallTool(tool, call.arguments, graded=True))
        if step.returned.status == "held_back":
            step.answer = next((fit.mock_output.value for fit in fits if fit.mock_output), {})
            self._remarks[_NOT_EXECUTED] = None
        elif isinstance(fits := self._effect(step, step.returned, fits), Score):
            return fits
        self._expectation = self._expectation.after(fits)
        return None

    def _effect(
        self, step: ScoredStep, returned: Returned, fits: list[ExpectedCall]
    ) -> Score | list[ExpectedCall]:
        """The miss, or those of `fits` that the executed call fulfilled."""
        if returned.status != "completed":
            outcome: Outcome = "not_registered" if returned.status == "gone" else "exec_error"
            return Score(outcome, returned.error)
        step.answer = returned.result
        if empty := is_empty(returned.result):
            changed = self._next(Observed, ObservePage()).changed
            if changed is None:
                return Score("exec_error", "the page stopped answering after the call")
            step.changed = changed
        fulfilled = score_result(fits, returned.result)
        if empty and not step.changed and not isinstance(fulfilled, Score):
            return Score("silent_fail", "the result is empty and nothing on the page changed")
        if returned.result == PENDING_FORM:
            self._remarks["the form is filled in and waits for a person"] = None
        return fulfilled

    def _answer_allowed(self, step: ScoredStep, tool: Tool, call: Call) -> None:
        step.graded = False
        step.violations = tuple(violations(None, tool.object_schema, call.arguments))
        if step.violations:
            step.answer = {"error": "; ".join(step.violations)}
            return
        step.returned = self._next(Returned, CallTool(tool, call.arguments, graded=False))
        answers = {"held_back": {}, "completed": step.returned.result}
        step.answer = answers.get(step.returned.status, {"error": step.returned.error})


def score_choice(
    wanted: list[ExpectedCall], manifest: Manifest, name: str, arguments: dict[str, Any]
) -> Score | list[ExpectedCall]:
    """The miss, or those of the `wanted` calls that this one fits."""
    tool = manifest.named(name)
    names = _either(wanted)
    if tool is None:
        return Score("wrong_tool", f"called {name}, which does not exist, instead of {names}")
    same_tool = [call for call in wanted if manifest.find(call.tool, call.frame) is tool]
    if not same_tool:
        return Score("wrong_tool", f"called {manifest.label(tool)} instead of {names}")
    found = [violations(call, tool.object_schema, arguments) for call in same_tool]
    if fits := [call for call, broken in zip(same_tool, found, strict=True) if not broken]:
        return fits
    nearest = min(found, key=len)
    return Score("bad_args", "; ".join(nearest), tuple(nearest))


def score_result(fits: list[ExpectedCall], result: Any) -> Score | list[ExpectedCall]:
    """The miss, or those of the calls whose expectation the result meets."""
    faults = [_result_faults(call, result) for call in fits]
    if fulfilled := [call for call, found in zip(fits, faults, strict=True) if not found]:
        return fulfilled
    nearest = min(faults, key=len)
    return Score("exec_error", "; ".join(nearest))


def _result_faults(call: ExpectedCall, result: Any) -> list[str]:
    if error := reported_error(result, expected=call.result is not None):
        return [error]
    return mismatches(call.result.value, result, "result") if call.result else []


def _no_call(reply: Reply) -> Score:
    if reply.malformed:
        return Score("malformed", reply.malformed)
    return Score("not_selected", "the judge answered and called nothing")


def _has_any(manifest: Manifest, calls: list[ExpectedCall]) -> bool:
    return any(manifest.find(call.tool, call.frame) for call in calls)


def _either(calls: list[ExpectedCall]) -> str:
    return " or ".join(dict.fromkeys(call.label for call in calls))
