"""The part of the scorer that reads a goal: any route will do, and only the end counts."""

from sweeper.store.records import CheckRecord
from sweeper.suite.arguments import violations
from sweeper.suite.manifest import Manifest
from sweeper.trial.evidence.proof import Doubt, declined
from sweeper.trial.reading import Reader, unproven
from sweeper.trial.scoring import (
    ActOnPage,
    AskGrader,
    AskPerson,
    CallTool,
    ListTools,
    OpenPage,
    Score,
)
from sweeper.trial.transcript import STOPPED_ANSWERING, Graded, Listed, Returned, Spoke

CRITERIA = "criteria, graded by a model"
"""Its name among a trial's checks."""

_UNDONE = Score("ok", "")
"""A call was held back or not approved, which ends the conversation."""
_ALREADY_TRUE = Doubt(
    "already_true", "was reached before the first turn. Add a check that it must make true"
)
_WEAK_GRADER = Doubt(
    "weak_grader",
    "was reached on an embedded grader's word alone. Add verify, or name another --grader",
)


class GoalReader(Reader):
    _shown: Manifest

    def read(self) -> Score:
        rubric, goal = self._rubric, self._rubric.utterance
        self._shown = self._next(Listed, OpenPage([])).manifest
        if not (self._shown.tools or rubric.view == "page" or rubric.outside):
            return self._absent(self._shown)
        self._check_before()
        stop = self._converse_to_the_end()
        miss = stop if stop and stop.outcome in ("bypassed", "exec_error") else self._wrong_state()
        unchecked = stop is _UNDONE or any(c.status == "not_run" for c in self.found.checks)
        if goal.criteria:
            graded = None if miss or unchecked else self._next(Graded, AskGrader())
            if graded and not graded.met:
                miss = Score("wrong_state", f"{CRITERIA}: {graded.reason}")
            self.found.checks += (_criteria_record(graded),)
        if not miss and (undone := self._unchecked()):
            return undone
        if miss and stop and miss.outcome == "wrong_state":
            return Score(stop.outcome, f"{stop.reason}; {miss.reason}")
        return miss or self._wrong_answer() or self._reached(stop)

    def _reached(self, stop: Score | None) -> Score:
        goal, weak = self._rubric.utterance, self._rubric.weak_grader
        if self._checks_prove() or goal.answer or (goal.criteria and not weak):
            return Score("ok", stop.reason if stop else "")
        return unproven(_WEAK_GRADER if goal.criteria else _ALREADY_TRUE, "the goal")

    def _converse_to_the_end(self) -> Score | None:
        """Why it ended early, as the outcome that it has unless the goal was reached anyway."""
        goal = self._rubric.utterance
        if goal.scenario:
            self.found.opening = self._next(Spoke, AskPerson()).text
        for _ in range((goal.max_turns or len(goal.replies) + 1) - 1):
            if stop := self._work():
                return stop
            said = self._next(Spoke, AskPerson()).text if goal.scenario else next(self._replies, "")
            if not said:
                return None
            self._steps[-1].said = said
        return self._work()

    def _work(self) -> Score | None:
        """What the judge does about one message of the person."""
        made, most = 0, self._rubric.most_calls
        while True:
            self._reply(shown := self._shown)
            answered = not self.queued
            while self.queued:
                if made == most and not self._rubric.outside:
                    return Score("wrong_state", f"stopped at --max-steps, after {most} calls")
                made += 1
                if stop := self._make_call(shown):
                    return stop
            if self._last.malformed:
                return Score("malformed", self._last.malformed)
            if answered:
                return None

    def _make_call(self, shown: Manifest) -> Score | None:
        """A call that goes wrong is told to the judge, which may try again."""
        call, step = self._take_call(shown)
        tool, step.graded = shown.named(call.name), False
        if step.acted and not self._rubric.may_act:
            return self._bypassed(call, "without --allow-consequential")
        if step.acted:
            step.returned = self._next(Returned, ActOnPage(call))
        elif tool:
            step.violations = tuple(violations(None, tool.object_schema, call.arguments))
            step.returned = self._next(Returned, CallTool(tool, call.arguments, graded=True))
        else:
            step.violations = ("there is no such tool",)
            step.answer = {"error": step.violations[0]}
            return None
        if not step.executed:
            self._leave_undone(step)
            return _UNDONE
        step.answer = step.returned.answer
        if step.returned.status == "overran":
            return Score("exec_error", step.returned.error)
        step.seen = self._observe(False)
        if step.seen.changed is None:
            return Score("exec_error", STOPPED_ANSWERING)
        if step.seen.error_page:
            step.answer = {"error": step.seen.error_page}
        if question := declined(step.seen.dialogs):
            step.declined, step.doubt = True, Doubt("not_approved", question)
            return _UNDONE
        # A provider may refuse a conversation that has calls in it and no tools.
        offered = self._next(Listed, ListTools([])).manifest
        self._shown = offered if offered.tools or self._rubric.view == "page" else self._shown
        return None


def _criteria_record(graded: Graded | None) -> CheckRecord:
    if not graded:
        return CheckRecord(check=CRITERIA, status="not_run")
    return CheckRecord(
        check=CRITERIA, status="held" if graded.met else "failed", detail=graded.reason
    )
