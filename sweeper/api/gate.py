"""Gates a run folder or a promptfoo results file."""

import os
from pathlib import Path
from typing import Any

from sweeper.analysis.baseline import gate_on_baseline
from sweeper.analysis.gate import Gate, gate_run
from sweeper.analysis.promptfoo import gate_results
from sweeper.analysis.validity import validate
from sweeper.api.runs import Run, load_baseline
from sweeper.model.config import Layer, from_environment, from_flags, merge
from sweeper.model.errors import SweeperError, did_you_mean, naming_file_errors
from sweeper.model.promptfoo import load_results
from sweeper.model.settings import Thresholds
from sweeper.supervisor.experiment import StrPath


def gate(source: Run | StrPath, **thresholds: Any) -> Gate:
    """Each flag of `sweeper gate` is a keyword, such as `floor=0.9`.

    A keyword comes first, then a `SWEEPER_*` variable, then what the run saved.
    Raises SweeperError if there is no threshold, or the source or its baseline cannot be read.
    """
    if isinstance(source, Run):
        return _gate_folder(source, thresholds)
    path = Path(source)
    with naming_file_errors():
        if path.is_dir():
            return _gate_folder(Run(path), thresholds)
        if not path.exists():
            raise SweeperError(f"There is no {path}. Give a run folder or promptfoo's results.")
        limits = _limits(Layer(), thresholds)
        return gate_results(load_results(path), limits)


def _gate_folder(run: Run, thresholds: dict[str, Any]) -> Gate:
    data = run._data
    limits = _limits(Layer(dict(data.info.settings)), thresholds)
    validity = validate(data, limits.max_missing)
    result = gate_run(data, limits, validity)
    if path := data.info.settings.baseline:
        result, _ = gate_on_baseline(result, data, validity, load_baseline(path))
    doubts = [f"{c.name}: {c.detail}" for c in validity.checks if c.status == "WARN"]
    if data.info.settings.demo:
        doubts.append("This is the bundled demo, not your page.")
    if unexecuted := sum(row.unexecuted for row in data.measured.values()):
        doubts.append(f"Not executed: {unexecuted} passing trials were scored on the call alone.")
    return result.model_copy(update={"warnings": (*doubts, *result.warnings)})


def _limits(saved: Layer, thresholds: dict[str, Any]) -> Thresholds:
    flags = from_flags(thresholds)
    for name in flags.values.keys() - Thresholds.model_fields.keys():
        hint = did_you_mean(name, Thresholds.model_fields)
        raise SweeperError(f'"{name}" is not a threshold. {hint}')
    limits = merge(Thresholds, saved, from_environment(os.environ), flags)
    if not limits.gated:
        raise SweeperError("A gate with no floor would pass anything. Give one, like --floor 90%.")
    return limits
