"""What must be true of any stored trial. It catches an accident or a careless edit.

A stored value may be cut or have a secret hidden, so nothing is matched or scored again.
"""

from sweeper.scoring.evidence.errors import reported_error
from sweeper.scoring.evidence.results import is_empty
from sweeper.store.records import RULES, Step, Trial
from sweeper.store.run_info import RunInfo
from sweeper.suite.types import Utterance

_NEEDS_NO_JUDGE = ("not_supported", "not_registered", "not_discovered")


def is_borne_out(trial: Trial, utterance: Utterance, info: RunInfo) -> bool:
    labels = (trial.kind, trial.expected_tool, trial.tag)
    if labels != (utterance.kind, utterance.tool, utterance.tag):
        return False
    if trial.unproven and trial.outcome != "ok":
        return False
    asked = any(step.judge_ms is not None for step in trial.steps)
    if trial.outcome in _NEEDS_NO_JUDGE:
        return trial.kind != "control" or not asked
    if not asked:
        return False
    calls = [step for step in trial.steps if step.tool is not None]
    match trial.outcome:
        case "ok":
            return _is_a_pass(trial, calls, utterance, info)
        case "not_selected" | "wrong_answer" if trial.kind == "control":
            return not calls
        case "wrong_tool" | "bad_args":
            return bool(calls)
        case "exec_error" | "silent_fail" | "wrong_state" | "changed":
            return bool(trial.reason)
    return True


def _is_a_pass(trial: Trial, calls: list[Step], utterance: Utterance, info: RunInfo) -> bool:
    statuses = [check.status for check in trial.checks]
    if len(statuses) != len(utterance.verify) + bool(utterance.criteria) or "failed" in statuses:
        return False
    if "not_run" in statuses and not trial.unproven:
        return False
    if trial.kind != "goal" and trial.extra_calls and info.settings.extra_calls == "fail":
        return False
    excused = trial.unproven or not (info.settings.executes and utterance.execute)
    if info.settings.finish and trial.kind != "goal" and not (trial.steps[-1].text or excused):
        return False
    # Only today's rules can say what a result means, and only if the suite does not.
    readable = info.rules == RULES and not any(c.result for c in utterance.expected.calls())
    made = {
        str(step.tool)
        for step in calls
        if not step.violations and (_worked(step, readable) if step.executed else excused)
    }
    if trial.kind == "goal":
        return bool(excused) or all(step.executed or step.violations for step in calls)
    return trial.kind != "control" and utterance.expected.is_met_by(made)


def _worked(step: Step, readable: bool) -> bool:
    if step.error:
        return False
    if not readable or "result" in step.cut:
        return True
    if is_empty(step.result):
        return bool(step.changed)
    return not reported_error(step.result, read_only=True)
