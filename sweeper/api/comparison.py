"""Compares two runs, or two arms."""

import os
from dataclasses import dataclass
from pathlib import Path

from sweeper.errors import SweeperError, did_you_mean, naming_file_errors
from sweeper.runs.run import Run, load_run
from sweeper.settings.declarations import Settings
from sweeper.settings.layers import from_environment, from_flags, merge
from sweeper.settings.request import StrPath
from sweeper.text.escaping import some
from sweeper.verdicts.compare.compare import compare_sides
from sweeper.verdicts.compare.result import Comparison
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.findings import note


@dataclass(frozen=True)
class _Given:
    run: Run
    arm: str | None = None

    @property
    def arms(self) -> tuple[str, ...]:
        """The arms that this side could mean."""
        return (self.arm,) if self.arm else self.run._data.plan.arms


def compare(
    baseline: Run | StrPath, candidate: Run | StrPath, *, min_effect: float | str | None = None
) -> Comparison:
    """Each side is a run, its path, `PATH:ARM`, or the name of an arm of the newest run.

    Raises SweeperError if a side cannot be found or read. Sides that cannot be compared are
    returned, with `exit_code` 2.
    """
    layers = (from_environment(os.environ), from_flags({"min_effect": min_effect}))
    least = merge(Settings, *(layer.only("min_effect") for layer in layers)).min_effect
    with naming_file_errors():
        before, after = _find(baseline), _find(candidate)
        if before.run.path.resolve() == after.run.path.resolve():
            # One reading serves both sides.
            after = _Given(before.run, after.arm)
    shared = [arm for arm in before.arms if arm in after.arms and before.run is not after.run]
    result = compare_sides(_side(before, shared), _side(after, shared), least)
    if others := shared[1:]:
        left_out = f"Both runs also have {some(others)}. Compare each with PATH:ARM."
        return result.with_findings([*result.findings, note("other_arms", left_out)])
    return result


def _find(given: Run | StrPath) -> _Given:
    if isinstance(given, Run):
        return _Given(given)
    if not (text := str(given)):
        raise SweeperError("A side of the comparison is empty. Give a run folder or an arm.")
    if Path(text).exists():
        return _Given(load_run(text))
    path, _, arm = text.rpartition(":")
    if path and Path(path).exists():
        return _with_arm(load_run(path), arm.strip(), f'{path} has no arm "{arm}"')
    try:
        newest = load_run()
    except SweeperError:
        raise SweeperError(
            f"{text}: no such run folder, and no newest run whose arm it could be. "
            "Give a path, or PATH:ARM."
        ) from None
    missing = f"{text}: no such run folder, and the newest run, {newest.path}, has no such arm"
    return _with_arm(newest, text.strip(), missing)


def _with_arm(run: Run, arm: str, missing: str) -> _Given:
    arms = run._data.plan.arms
    if arm not in arms:
        raise SweeperError(f"{missing}. {did_you_mean(arm, arms)}")
    return _Given(run, arm)


def _side(given: _Given, shared: list[str]) -> Side:
    run, arm = given.run, (shared or given.arms)[0]
    label = f"{run.path}:{arm}" if len(run._data.plan.arms) > 1 else str(run.path)
    return Side(label, run._data, arm, run._validity, run.path)
