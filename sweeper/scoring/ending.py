"""Scores a trial in which no call has missed: by its checks, its answer and its evidence."""

from sweeper.scoring.evidence.proof import Doubt
from sweeper.scoring.rubric import Rubric, Score
from sweeper.scoring.transcript import PlayedStep, Transcript
from sweeper.store.records import THE_JUDGES_DOING
from sweeper.suite.matching import mismatches
from sweeper.suite.types import Value

_RUN_FOR_REAL = "Leave out --no-execute and --manifest"
_CHECKS_HELD_BEFORE = Doubt(
    "already_true",
    "was checked only by what already held before the call. "
    "Add a check that the call must make true",
)
_GOAL_REACHED_BEFORE = Doubt(
    "already_true", "was reached before the first turn. Add a check that it must make true"
)
_WEAK_GRADER = Doubt(
    "weak_grader",
    "was reached on an embedded grader's word alone. Add verify, or name another --grader",
)


def unproven(doubt: Doubt, subject: str | None) -> Score:
    return Score("ok", f"{subject} {doubt.text}", unproven=doubt.code)


def leave_undone(step: PlayedStep, rubric: Rubric, mock: Value | None = None) -> None:
    """For a call that was held back or not approved: what the judge is told, and the doubt."""
    assert step.returned
    status, why = step.returned.status, step.returned.error
    step.made_up = mock is None
    step.answer = mock.value if mock else step.returned.result or {}
    if status == "not_approved":
        step.doubt = Doubt("not_approved", why)
    elif why:
        step.doubt = Doubt("held_back", why)
    elif rubric.utterance.expects_an_effect:
        way_out = "Remove execute: false" if rubric.executes else _RUN_FOR_REAL
        told = f"was not run, and the suite expects more than the choice. {way_out}"
        step.doubt = Doubt("held_back", told)


def wrong_answer(rubric: Rubric, transcript: Transcript) -> Score | None:
    if not rubric.needs_answer or any(step.made_up for step in transcript.steps):
        return None
    last, expected = transcript.last_reply, rubric.utterance.answer
    if last.calls or last.malformed or not last.text.strip():
        return Score("wrong_answer", "the judge gave the person no closing answer")
    faults = mismatches(expected.value, last.text, "the answer") if expected else []
    return Score("wrong_answer", "; ".join(faults)) if faults else None


def unchecked(rubric: Rubric, transcript: Transcript) -> Score | None:
    """The pass of a trial in which a call was left undone, or the checks were not run."""
    asked = rubric.utterance
    # A look-up that was left undone matters only if something is to be checked afterwards.
    rests_on_all = asked.verify or asked.answer or asked.kind == "goal"
    for step in transcript.steps:
        if step.doubt and not step.executed and (step.graded or rests_on_all):
            return unproven(step.doubt, step.label)
    if any(check.status == "not_run" for check in transcript.checks):
        blocked = "The page left for a blocked host, so name it in --allow-host"
        cause = blocked if rubric.executes else _RUN_FOR_REAL
        return unproven(Doubt("held_back", f"were not run. {cause}"), "the checks")
    return None


def calls_passed(rubric: Rubric, transcript: Transcript, last: PlayedStep | None) -> Score:
    if _checks_prove(rubric, transcript):
        return Score("ok", "")
    if transcript.checks and (changing := [step for step in transcript.steps if step.changes]):
        return unproven(_CHECKS_HELD_BEFORE, changing[-1].label)
    for step in (step for step in transcript.steps if step.graded):
        # A later call may be what answers an earlier one's question.
        if step.doubt and (step is last or step.doubt.code != "not_approved"):
            return unproven(step.doubt, step.label)
    return Score("ok", "")


def goal_passed(rubric: Rubric, transcript: Transcript, reason: str) -> Score:
    goal = rubric.utterance
    is_graded = goal.criteria and not rubric.weak_grader
    if _checks_prove(rubric, transcript) or goal.answer or is_graded:
        return Score("ok", reason)
    return unproven(_WEAK_GRADER if goal.criteria else _GOAL_REACHED_BEFORE, "the goal")


def was_misled(score: Score, rubric: Rubric, transcript: Transcript) -> bool:
    """Whether the judge missed in answer to a result that sweeper made up."""
    replies = [at for at, step in enumerate(transcript.steps) if step.replied]
    told = (step for step in transcript.steps[: max(replies, default=0)] if step.made_up)
    # A look-up that leads to no call was a wrong choice, whatever it was told.
    counts = score.outcome == "bad_args" or not rubric.allows_look_ups
    return score.outcome in THE_JUDGES_DOING and any(step.graded or counts for step in told)


def _checks_prove(rubric: Rubric, transcript: Transcript) -> bool:
    """Whether some `verify` check holds that did not before."""
    checks = transcript.checks[: len(rubric.utterance.verify)]
    return any(check.status == "held" and not check.held_before for check in checks)
