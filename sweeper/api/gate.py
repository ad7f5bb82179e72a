"""Gates a run folder or a promptfoo results file, and validates a run."""

import os
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError, did_you_mean, naming_file_errors
from sweeper.runs.run import Run
from sweeper.settings.declarations import Thresholds
from sweeper.settings.layers import from_environment, from_flags, merge
from sweeper.settings.request import StrPath, refuse_empty
from sweeper.verdicts.gate.assess import assess
from sweeper.verdicts.gate.promptfoo import gate_results, load_results
from sweeper.verdicts.gate.result import Gate
from sweeper.verdicts.validity.result import Validity
from sweeper.verdicts.validity.validate import validate


def gate(source: Run | StrPath, **thresholds: Any) -> Gate:
    """Each flag of `sweeper gate` is a keyword, such as `fail_under=0.9`.

    A keyword comes first, then a `SWEEPER_*` variable, then what the run saved.
    Raises SweeperError if there is no threshold, or the source cannot be read.
    """
    if isinstance(source, Run):
        return _gate_folder(source, thresholds)
    refuse_empty(source)
    path = Path(source)
    with naming_file_errors():
        if path.is_dir():
            return _gate_folder(Run(path), thresholds)
        if not path.exists():
            raise SweeperError(f"There is no {path}. Give a run folder or promptfoo's results.")
        limits = _gated(_given(thresholds))
        return gate_results(load_results(path), limits)


def validity(run: Run, **thresholds: Any) -> Validity:
    return validate(run._data, _over_saved(_given(thresholds), run).max_missing)


def _gate_folder(run: Run, thresholds: dict[str, Any]) -> Gate:
    given = _given(thresholds)
    limits = _gated(_over_saved(given, run))
    return assess(run._data, limits, run._baseline(instead=given.baseline)).gate


def _given(thresholds: dict[str, Any]) -> Thresholds:
    """What the keywords and the variables say."""
    flags = from_flags(thresholds)
    for name in flags.values.keys() - Thresholds.model_fields.keys():
        hint = did_you_mean(name, Thresholds.model_fields)
        raise SweeperError(f'"{name}" is not a threshold. {hint}')
    return merge(Thresholds, from_environment(os.environ), flags)


def _over_saved(given: Thresholds, run: Run) -> Thresholds:
    saved = run._data.info.settings
    floors = {"tool_floor": saved.tool_floor | given.tool_floor}
    return saved.model_copy(update=given.model_dump(exclude_unset=True) | floors)


def _gated(limits: Thresholds) -> Thresholds:
    if not limits.has_threshold:
        raise SweeperError(
            "A gate with no threshold would pass anything. Give --fail-under 90%, or --baseline."
        )
    return limits
