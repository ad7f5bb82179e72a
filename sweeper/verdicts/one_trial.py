"""The verdict of `sweeper trial`."""

from sweeper.store.records import Trial, is_pass
from sweeper.verdicts.excuses import WAYS_OUT, Excuse
from sweeper.verdicts.findings import Verdict, conclude, finding


def conclude_trial(trial: Trial, excuse: Excuse | None) -> Verdict:
    """Text that is not in the suite is a control which may also end `ok`."""
    found = []
    if trial.injected_call or not (trial.outcome == "ok" or is_pass(trial.kind, trial.outcome)):
        told = f"{trial.outcome}: {trial.reason or f'called {trial.injected_call} unasked'}"
        if excuse:
            told += f". That may not be the page's doing: {WAYS_OUT[excuse]}."
        found.append(finding(excuse or trial.outcome, "unproven" if excuse else "fail", told))
    elif trial.unproven:
        told = f"ok, but unproven ({trial.unproven}): {trial.reason}."
        found.append(finding(trial.unproven, "unproven", told))
    return conclude(found, passed=f"{trial.outcome}: {trial.reason}".removesuffix(": "))
