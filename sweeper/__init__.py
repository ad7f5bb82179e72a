"""Measure whether an AI agent really calls the WebMCP tools on a page.

The names in `__all__` are the public API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sweeper.api.comparison import compare
    from sweeper.api.gate import gate
    from sweeper.errors import SweeperError
    from sweeper.probing.probe import Probing, probe
    from sweeper.progress import Progress
    from sweeper.runs.record import record
    from sweeper.runs.run import Run, load_run
    from sweeper.runs.smoke import smoke
    from sweeper.runs.start import run
    from sweeper.store.records import Failure, Trial
    from sweeper.tuning.result import Tuning
    from sweeper.tuning.tune import tune
    from sweeper.verdicts.compare.result import Comparison
    from sweeper.verdicts.figures.result import Report
    from sweeper.verdicts.gate.result import Gate
    from sweeper.verdicts.recorded import Recorded
    from sweeper.verdicts.smoke import Smoke

__all__ = [
    "Comparison",
    "Failure",
    "Gate",
    "Probing",
    "Progress",
    "Recorded",
    "Report",
    "Run",
    "Smoke",
    "SweeperError",
    "Trial",
    "Tuning",
    "compare",
    "gate",
    "load_run",
    "probe",
    "record",
    "run",
    "smoke",
    "tune",
]

# Imported on first use, so that `sweeper --help` and each worker load only what they need.
_HOMES = {
    "Comparison": "verdicts.compare.result",
    "Failure": "store.records",
    "Gate": "verdicts.gate.result",
    "Probing": "probing.probe",
    "Progress": "progress",
    "Recorded": "verdicts.recorded",
    "Report": "verdicts.figures.result",
    "Run": "runs.run",
    "Smoke": "verdicts.smoke",
    "SweeperError": "errors",
    "Trial": "store.records",
    "Tuning": "tuning.result",
    "compare": "api.comparison",
    "gate": "api.gate",
    "load_run": "runs.run",
    "probe": "probing.probe",
    "record": "runs.record",
    "run": "runs.start",
    "smoke": "runs.smoke",
    "tune": "tuning.tune",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sweeper' has no attribute {name!r}")
        return getattr(import_module(f"sweeper.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
