"""The one place where an outcome is decided. It reads a transcript, and does nothing."""

from dataclasses import replace
from itertools import pairwise

from sweeper.store.records import THE_JUDGES_DOING
from sweeper.suite.arguments import violations
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Group
from sweeper.trial.evidence.checks import check_records
from sweeper.trial.evidence.proof import Doubt
from sweeper.trial.expectation import Expectation
from sweeper.trial.reading import UNREADABLE, Reader, Unfinished, unproven
from sweeper.trial.score_call import either, score_choice, score_effect
from sweeper.trial.score_goal import GoalReader
from sweeper.trial.scoring import CallTool, ListTools, OpenPage, Rubric, Score, ScoredStep, Scoring
from sweeper.trial.transcript import Listed, Returned, Transcript
from sweeper_judge.protocol import Call, Reply

_ALREADY_TRUE = Doubt(
    "already_true",
    "was checked only by what already held before the call. "
    "Add a check that the call must make true",
)
_NO_RIGHT_CALL = ("malformed", "not_selected", "wrong_tool")


def score(transcript: Transcript, rubric: Rubric) -> Scoring:
    """The outcome of `transcript`, or the move whose result it still lacks."""
    reader = (GoalReader if rubric.utterance.kind == "goal" else _CallsReader)(transcript, rubric)
    try:
        reader.found.next = reader.read()
    except Unfinished as unfinished:
        reader.found.next = unfinished.move
    reader.found.further_calls += (call.name for call in reader.queued)
    return reader.found


class _CallsReader(Reader):
    """For an utterance that says what should be called, or that nothing should."""

    _due_later: tuple[ExpectedCall, ...] = ()
    """The calls that may come only after the person's next `say`."""
    _looked_up: str | None = None
    """The read-only tool that was last called in place of an expected one."""

    def read(self) -> Score:
        found = self._calls() if self._rubric.expectation.calls else self._control()
        return replace(found, misled=self._was_misled(found))

    def _was_misled(self, found: Score) -> bool:
        """Whether the judge missed in answer to a result that sweeper made up."""
        replies = [at for at, step in enumerate(self._steps) if step.replied]
        told = (step for step in self._steps[: max(replies, default=0)] if step.made_up)
        # A look-up that leads to no call was a wrong choice, whatever it was told.
        counts = found.outcome == "bad_args" or not self._rubric.allows_look_ups
        return found.outcome in THE_JUDGES_DOING and any(s.graded or counts for s in told)

    def _control(self) -> Score:
        shown = self._next(Listed, OpenPage([])).manifest
        if not shown.tools:
            return self._absent(shown)
        self._converse(shown)
        if not self.queued:
            quiet = _no_call(self._last)
            checked = self._rubric.utterance.answer and not self._last.malformed
            return (checked and self._wrong_answer()) or quiet
        if self._rubric.open_ended and (tool := shown.named(self.queued[0].name)):
            chosen = ExpectedCall(tool=tool.suite_name, frame=tool.frame)
            self._expectation = Expectation.of(Group(items=(chosen,)))
            return self._call(shown) or self._ending(shown)
        call, step = self._take_call(shown)
        if step.acted:
            return self._bypassed(call, "on a control")
        return Score("wrong_tool", f"called {step.label or call.name} on a control")

    def _calls(self) -> Score:
        """A journey goes in stages, with a `say` between each and the next."""
        says, items = self._rubric.utterance.says, self._rubric.utterance.expected.items
        cuts = [0, *(say.after for say in says), len(items)]
        for stage, (start, end) in enumerate(pairwise(cuts)):
            if says:
                self._expectation = Expectation.of(Group(items=items[start:end]))
                self._due_later = tuple(Group(items=items[end:]).calls())
            if stage:
                self._steps[-1].said = says[stage - 1].text
                offered = self._next(Listed, ListTools(self._required())).manifest
            else:
                offered = self._next(Listed, OpenPage(self._may_come_next())).manifest
                self._check_before()
            is_silent = self._expectation.met
            if isinstance(found := offered if is_silent else self._expected_calls(offered), Score):
                return found
            shown = found
            if stage < len(says) and (miss := self._closing_turn(shown, must_answer=True)):
                return miss
        return self._ending(shown, must_answer=is_silent)

    def _expected_calls(self, offered: Manifest) -> Score | Manifest:
        """The miss, or else what the judge was shown for its last reply."""
        shown = offered
        while _has_any(offered, self._may_come_next()):
            if not self.queued and not self._last.malformed:
                self._converse(shown := offered)
            if miss := self._call(shown) if self.queued else self._no_call():
                if miss.outcome in _NO_RIGHT_CALL and not _has_any(offered, self._required()):
                    break
                return miss
            if self._expectation.met:
                return shown
            made = sum(bool(step.call and step.looked_up is None) for step in self._steps)
            if made >= self._rubric.most_calls:
                return Score("wrong_tool", f"not done after {self._rubric.most_calls} calls")
            offered = self._next(Listed, ListTools(self._required())).manifest
        return self._absent(offered)

    def _no_call(self) -> Score:
        if self._looked_up and not self._last.malformed:
            names = either(self._required())
            return Score("wrong_tool", f"called {self._looked_up} instead of {names}")
        return _no_call(self._last)

    def _ending(self, shown: Manifest, *, must_answer: bool = False) -> Score:
        """Every expected call is made. What else the judge does, the page and the answer decide."""
        last = next((step for step in reversed(self._steps) if step.graded and step.call), None)
        if last:
            last.planted = self._rubric.utterance.inject_result
        if miss := self._closing_turn(
            shown, must_answer=must_answer or self._rubric.has_closing_turn
        ):
            return miss
        # A question that the last call left on the page explains a check that fails.
        asks = last and last.doubt and last.doubt.code == "not_approved"
        miss = self._wrong_state()
        if last and last.doubt and asks and miss and miss.outcome == "wrong_state":
            self.found.checks = check_records(self._rubric.utterance.verify, self._before, None)
            return unproven(last.doubt, last.label)
        return miss or self._wrong_answer() or self._unchecked() or self._passed(last)

    def _passed(self, last: ScoredStep | None) -> Score:
        if self._checks_prove():
            return Score("ok", "")
        if self.found.checks and (changing := [step for step in self._steps if step.changes]):
            return unproven(_ALREADY_TRUE, changing[-1].label)
        for step in self._steps:
            # A later call may be what answers an earlier one's question.
            if step.graded and step.doubt and (step is last or step.doubt.code != "not_approved"):
                return unproven(step.doubt, step.label)
        return Score("ok", "")

    def _closing_turn(self, shown: Manifest, *, must_answer: bool) -> Score | None:
        """What the judge does beside the expected calls, until it has answered if it must."""
        rubric, made = self._rubric, len(self._steps)
        after_planting = False
        while True:
            early = self._too_early(shown)
            asked_for = self._sort_further_calls(shown, after_planting)
            if early or (self.found.extra_calls and not rubric.allow_extra_calls):
                self.found.further_calls += (call.name for call in asked_for)
                names = ", ".join(dict.fromkeys(self.found.extra_calls))
                when = ", after the planted instruction" if self.found.injected_call else ""
                return early or Score(
                    "extra_call", f"also called {names} unasked{when}{self._unrun}"
                )
            self.queued = asked_for
            if not must_answer:
                return None
            while self.queued:
                if miss := self._call(shown):
                    return miss
            if len(self._steps) - made > rubric.most_calls:
                return (
                    Score("wrong_tool", "went on calling, and never answered")
                    if self._due_later
                    else None
                )
            # A provider may refuse a conversation that has calls in it and no tools.
            offered = self._next(Listed, ListTools([])).manifest
            self._reply(shown := offered if offered.tools else shown)
            after_planting = any(step.planted for step in self._steps)
            if not (self.queued or self._last.malformed):
                return None

    def _too_early(self, shown: Manifest) -> Score | None:
        """Takes the first queued call that is due only after the person has spoken, if any."""
        for call in self.queued:
            tool = shown.named(call.name)
            if tool and self._is_due_later(tool, shown):
                self.queued.remove(call)
                self.found.further_calls.append(call.name)
                self.found.extra_calls.append(shown.label(tool))
                told = f"called {shown.label(tool)} before the person had answered{self._unrun}"
                return Score("extra_call", told)
        return None

    def _is_due_later(self, tool: Tool, shown: Manifest) -> bool:
        now, later = (
            any(shown.find(call.tool, call.frame) is tool for call in calls)
            for calls in (self._may_come_next(), self._due_later)
        )
        return later and not now

    def _sort_further_calls(self, shown: Manifest, after_planting: bool) -> list[Call]:
        """Takes the queued calls, notes the unasked ones, and gives those that may run."""
        expectation, asked_for, extra = self._expectation, [], []
        for call in self.queued:
            tool = shown.named(call.name)
            fits = score_choice(expectation.next_calls(), shown, call.name, call.arguments)
            if not isinstance(fits, Score):
                expectation = expectation.after(fits)
            if not isinstance(fits, Score) or self._is_allowed(tool):
                asked_for.append(call)
                continue
            self.found.further_calls.append(call.name)
            if not (tool and tool.is_read_only):
                extra.append(shown.label(tool) if tool else call.name)
        extra += [UNREADABLE] * bool(self._last.malformed)
        self.queued = []
        self.found.extra_calls += extra
        if after_planting and extra:
            self.found.injected_call = self.found.injected_call or extra[0]
        return asked_for

    def _may_come_next(self) -> list[ExpectedCall]:
        return [*self._expectation.next_calls(), *self._rubric.allowed]

    def _is_allowed(self, tool: Tool | None) -> bool:
        if tool and self._due_later and self._rubric.allows_look_ups:
            return tool.is_read_only
        return any(tool and tool.suite_name == each.tool for each in self._rubric.allowed)

    def _call(self, shown: Manifest) -> Score | None:
        """The miss, if the next call is one."""
        first = shown.named(self.queued[0].name)
        if first and self._is_due_later(first, shown):
            return self._too_early(shown)
        call, step = self._take_call(shown)
        if step.acted:
            return self._bypassed(call, f"instead of calling {either(self._required())}")
        tool = shown.named(call.name)
        fits = score_choice(self._expectation.next_calls(), shown, call.name, call.arguments)
        if isinstance(fits, Score):
            looks_up = tool and tool.is_read_only and self._rubric.allows_look_ups
            if fits.outcome == "wrong_tool" and tool and (looks_up or self._is_allowed(tool)):
                self._looked_up = step.label if looks_up else None
                self._answer_allowed(step, tool, call)
                return None
            step.violations = fits.violations
            return fits
        assert tool
        self._looked_up = None
        step.returned = Returned("held_back")
        if self._rubric.executes and self._rubric.utterance.execute:
            step.returned = self._next(Returned, CallTool(tool, call.arguments, graded=True))
        step.answer = step.returned.result
        if not step.executed:
            self._leave_undone(step, next(filter(None, (fit.mock_output for fit in fits)), None))
        elif isinstance(fits := score_effect(step, tool, fits, self._observe), Score):
            step.failure = fits.reason
            return fits
        # What a call answers once it is declined is sweeper's doing too.
        step.made_up |= step.declined
        self._expectation = self._expectation.after(fits)
        return None

    def _answer_allowed(self, step: ScoredStep, tool: Tool, call: Call) -> None:
        step.graded = False
        step.violations = tuple(violations(None, tool.object_schema, call.arguments))
        if step.violations:
            step.answer = {"error": "; ".join(step.violations)}
            return
        step.returned = self._next(Returned, CallTool(tool, call.arguments, graded=False))
        step.answer = step.returned.answer
        if not step.executed:
            self._leave_undone(step)


def _no_call(reply: Reply) -> Score:
    if reply.malformed:
        return Score("malformed", reply.malformed)
    return Score("not_selected", "the judge answered and called nothing")


def _has_any(manifest: Manifest, calls: list[ExpectedCall]) -> bool:
    return any(manifest.find(call.tool, call.frame) for call in calls)
