"""Says whether a run's numbers may be used, not whether they are good."""

from sweeper.verdicts.rows import RunData
from sweeper.verdicts.validity import arm_checks, trial_checks
from sweeper.verdicts.validity.result import Check, Validity


def validate(run: RunData, max_missing: int = 0) -> Validity:
    findings = {
        "complete": trial_checks.complete(run, max_missing),
        "failures": trial_checks.failures(run, max_missing),
        "started": trial_checks.started(run),
        "set-up": trial_checks.set_up(run),
        "verify": trial_checks.verify(run),
        "manifest": arm_checks.manifest(run),
        "withheld": arm_checks.withheld(run),
        "stamps": trial_checks.stamps(run),
        "replies": trial_checks.replies(run),
        "independence": trial_checks.independence(run),
        "caps": trial_checks.caps(run),
        "misses": trial_checks.misses(run),
        "ceiling": arm_checks.ceiling(run),
        "denials": trial_checks.denials(run),
    }
    checks = tuple(Check(name=name, **finding._asdict()) for name, finding in findings.items())
    invalid = any(check.invalidates for check in checks)
    return Validity(verdict="INVALID" if invalid else "VALID", checks=checks)
