"""Gives what an earlier release stored today's shape, as it is read. No outcome changes."""

from collections.abc import Iterable, Iterator
from typing import Any

from sweeper.settings.declarations import Settings, is_embedded
from sweeper.store.records import Trial, Unproven
from sweeper.suite.types import Suite, Utterance


def migrated_info(document: dict[str, Any]) -> dict[str, Any]:
    """The content of `run.json`, less any setting that this release lacks."""
    if not isinstance(settings := document.get("settings"), dict):
        return document
    known = {name: value for name, value in settings.items() if name in Settings.model_fields}
    found = {"rules": 1, **document, "settings": known}
    if document.get("format") in (1, 2):
        found["configured"] = document.get("configured") or {}
        found["default_judge"] = settings.get("judge") == "embedded"
    return found


def migrated_trials(
    trials: Iterable[Trial], format: int, suite: Suite, settings: Settings
) -> Iterator[Trial]:
    if format > 2:
        yield from trials
        return
    utterances = {utterance.id: utterance for utterance in suite.utterances}
    for trial in trials:
        utterance = utterances.get(trial.utterance_id)
        if "its scripts use navigator.modelContext" in trial.reason:
            trial = trial.model_copy(update={"cause": "removed_api"})
        if utterance and (unproven := _unproven(trial, utterance, settings)):
            step = "Measure afresh, with --allow-consequential and without --no-execute"
            reason = f"{trial.reason or 'not executed'}. {step}"
            trial = trial.model_copy(update={"unproven": unproven, "reason": reason})
        elif utterance and trial.outcome == "ok" and _rests_on_a_weak_grader(utterance, settings):
            reason = "only an embedded grader says that it was reached. Add a verify check"
            trial = trial.model_copy(update={"unproven": "weak_grader", "reason": reason})
        yield trial


def _rests_on_a_weak_grader(goal: Utterance, settings: Settings) -> bool:
    return bool(goal.criteria) and not goal.verify and is_embedded(settings.grader)


def _unproven(trial: Trial, utterance: Utterance, settings: Settings) -> Unproven | None:
    if trial.outcome != "ok" or not (settings.executes or utterance.expects_an_effect):
        return None
    for step in trial.steps:
        unrun = step.tool is not None and not (step.executed or step.violations)
        if step.result == "pending form submission" or (unrun and step.dialogs):
            return "not_approved"
        if unrun:
            return "held_back"
    return "held_back" if any(check.status == "not_run" for check in trial.checks) else None
