"""Why a miss may be no evidence against the page."""

from typing import Literal

from sweeper.scoring.choice import UNREADABLE
from sweeper.store.records import THE_JUDGES_DOING, Trial
from sweeper.suite.types import Utterance
from sweeper_judge.protocol import LEAKS

Excuse = Literal[
    "default_judge", "garbled", "misled", "unprepared", "weak_grader", "denied", "shared_back_end"
]

WAYS_OUT: dict[Excuse, str] = {
    "default_judge": "the default judge is a small model, and these were its choices. Name a "
    "stronger one with --judge, or try the tools alone with `sweeper smoke`",
    "garbled": "the judge or its server garbled the call. Check its tool-call parser, or name "
    "another --judge",
    "misled": "the judge missed after a call that was not run, whose result sweeper made up. "
    "Let it run, with --allow-consequential and without --no-execute, or give it a mockOutput",
    "unprepared": "a tool was lacking after a set-up or earlier call that was not executed. Run "
    "without --no-execute, or with --allow-consequential",
    "weak_grader": "only an embedded grader says that it failed. Use verify, or name another "
    "--grader",
    "denied": "the call asked for a permission, which sweeper never grants. Say execute: false, or "
    "state the refusal as its result",
    "shared_back_end": "the same call passed at first, and failed after an earlier trial's write. "
    "Put the back end back before each trial, with --reset",
}


def _is_garbled(trial: Trial) -> bool:
    """It ended on a call that the model or its server garbled, whatever the page says."""
    unreadable = trial.outcome == "extra_call" and trial.extra_calls == (UNREADABLE,)
    return unreadable or trial.reason.endswith(LEAKS)


def excuse_for(
    miss: Trial, utterance: Utterance, *, default_judge: bool, weak_grader: bool, has_page: bool
) -> Excuse | None:
    """As far as the trial alone shows one."""
    if miss.outcome == "not_registered" and has_page:
        # A wrong call was never meant to run.
        own = {*utterance.allowed_before, *(call.label for call in utterance.expected.calls())}
        undone = any(
            step.tool in own and not (step.executed or step.violations) for step in miss.steps
        )
        return "unprepared" if undone or len(miss.setup) < len(utterance.setup) else None
    # How a goal ends is up to the judge's route, too.
    chose = miss.outcome in THE_JUDGES_DOING or (miss.kind, miss.outcome) == ("goal", "wrong_state")
    if default_judge and chose:
        return "default_judge"
    if _is_garbled(miss):
        return "garbled"
    if weak_grader and utterance.criteria and miss.checks and miss.checks[-1].status == "failed":
        return "weak_grader"
    asked = any(denial.kind == "permission" and denial.after_call for denial in miss.denials)
    if asked and miss.outcome in ("exec_error", "silent_fail", "wrong_state"):
        return "denied"
    return "misled" if miss.misled else None
