"""Plays a goal: any route will do, and only the end counts."""

from sweeper.scoring.ending import goal_passed, leave_undone, unchecked, wrong_answer
from sweeper.scoring.evidence.proof import Doubt, declined
from sweeper.scoring.facts import STOPPED_ANSWERING
from sweeper.scoring.rubric import Score
from sweeper.store.records import CRITERIA, CheckRecord
from sweeper.suite.arguments import violations
from sweeper.suite.manifest import Manifest
from sweeper.trial.conversation import Conversation

_UNDONE = Score("ok", "")
"""A call was held back or not approved, which ends the conversation."""


async def play_goal(trial: Conversation) -> Score:
    rubric, transcript, goal = trial.rubric, trial.transcript, trial.rubric.utterance
    offered = await trial.open([])
    if not (offered.tools or rubric.view == "page" or rubric.outside):
        return await trial.absence_of([], offered)
    await trial.check_before()

    # A goal's own deadline is for its conversation, and not for loading or checking.
    if goal.max_seconds:
        trial.restart_deadline(goal.max_seconds)
    stop = await _Work(trial, offered).to_the_end()
    if goal.max_seconds:
        trial.restart_deadline(None)

    is_broken_off = stop and stop.outcome in ("bypassed", "exec_error")
    miss = stop if is_broken_off else await trial.wrong_state()
    if goal.criteria:
        is_undone = stop is _UNDONE or any(c.status == "not_run" for c in transcript.checks)
        miss = await _grade(trial, skip=bool(miss) or is_undone) or miss
    if miss and stop and miss.outcome == "wrong_state":
        return Score(stop.outcome, f"{stop.reason}; {miss.reason}")
    return (
        miss
        or unchecked(rubric, transcript)
        or wrong_answer(rubric, transcript)
        or goal_passed(rubric, transcript, stop.reason if stop else "")
    )


async def _grade(trial: Conversation, *, skip: bool) -> Score | None:
    if skip:
        trial.transcript.checks += (CheckRecord(check=CRITERIA, status="not_run"),)
        return None
    graded = await trial.helpers.grade(trial.rubric.utterance, trial.transcript)
    trial.transcript.other_replies.append(graded)
    trial.transcript.checks += (
        CheckRecord(
            check=CRITERIA, status="held" if graded.met else "failed", detail=graded.reason
        ),
    )
    return None if graded.met else Score("wrong_state", f"{CRITERIA}: {graded.reason}")


class _Work:
    """Each method gives why it ended early, as the outcome unless the goal was reached anyway."""

    def __init__(self, trial: Conversation, offered: Manifest) -> None:
        self._trial, self._rubric, self._offered = trial, trial.rubric, offered

    async def to_the_end(self) -> Score | None:
        trial, goal = self._trial, self._rubric.utterance
        if goal.scenario:
            trial.transcript.opening = await self._hear_the_person()
        for _ in range((goal.max_turns or len(goal.replies) + 1) - 1):
            if stop := await self._answer_a_message():
                return stop
            if not (said := await self._hear_the_person()):
                return None
            trial.transcript.steps[-1].said = said
        return await self._answer_a_message()

    async def _hear_the_person(self) -> str:
        trial, goal = self._trial, self._rubric.utterance
        if not goal.scenario:
            return next(trial.scripted_replies, "")
        spoke = await trial.helpers.hear(goal, trial.transcript)
        trial.transcript.other_replies.append(spoke)
        return spoke.text

    async def _answer_a_message(self) -> Score | None:
        trial, made, most = self._trial, 0, self._rubric.most_calls
        while True:
            await trial.ask(shown := self._offered)
            answered = not trial.queued
            while trial.queued:
                if made == most and not self._rubric.outside:
                    return Score("wrong_state", f"stopped at --max-steps, after {most} calls")
                made += 1
                if stop := await self._make_call(shown):
                    return stop
            if malformed := trial.transcript.last_reply.malformed:
                return Score("malformed", malformed)
            if answered:
                return None

    async def _make_call(self, shown: Manifest) -> Score | None:
        """A call that goes wrong is told to the judge, which may try again."""
        page = self._trial.page
        call, step = self._trial.take_call(shown, [])
        tool, step.graded = shown.named(call.name), False
        if step.acted and not self._rubric.may_act:
            return self._trial.bypassed(call, "without --allow-consequential")
        if step.acted:
            step.returned = await page.act(call)
        elif tool:
            step.violations = tuple(violations(None, tool.object_schema, call.arguments))
            step.returned = await page.call(tool, call.arguments, graded=True)
        else:
            step.violations = ("there is no such tool",)
            step.answer = {"error": step.violations[0]}
            return None
        if not step.executed:
            leave_undone(step, self._rubric)
            return _UNDONE
        step.answer = step.returned.answer
        if step.returned.status == "overran":
            return Score("exec_error", step.returned.error)
        step.seen = await page.observe(closely=False)
        if step.seen.changed is None:
            return Score("exec_error", STOPPED_ANSWERING)
        if step.seen.error_page:
            step.answer = {"error": step.seen.error_page}
        if question := declined(step.seen.dialogs):
            step.declined, step.doubt = True, Doubt("not_approved", question)
            return _UNDONE
        # A provider may refuse a conversation that has calls in it and no tools.
        offered = await page.list_tools([])
        if offered.tools or self._rubric.view == "page":
            self._offered = offered
        return None
