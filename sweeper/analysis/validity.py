"""Says whether a run's numbers may be used, not whether they are good."""

from collections import Counter
from typing import Literal

from sweeper.model.base import Frozen
from sweeper.model.run import RunData


class Check(Frozen):
    name: str
    status: Literal["PASS", "WARN", "FAIL", "N/A", "UNCHECKED"]
    detail: str

    @property
    def invalidates(self) -> bool:
        return self.status in ("FAIL", "UNCHECKED")


class Validity(Frozen):
    verdict: Literal["VALID", "INVALID"]
    checks: tuple[Check, ...]


def validate(run: RunData, max_missing: int = 0) -> Validity:
    checks = (_complete(run, max_missing), _failures(run, max_missing))
    invalid = any(check.invalidates for check in checks)
    return Validity(verdict="INVALID" if invalid else "VALID", checks=checks)


def _complete(run: RunData, max_missing: int) -> Check:
    if extra := len(run.rows) - len(run.measured):
        detail = f"{extra} records are duplicates or not in the plan"
        return Check(name="complete", status="FAIL", detail=detail)
    if not run.missing:
        return Check(name="complete", status="PASS", detail=f"all {run.plan.size} trials measured")
    allowed = run.missing <= max_missing and bool(run.measured)
    detail = f"{run.missing} of {run.plan.size} trials are missing"
    return Check(name="complete", status="WARN" if allowed else "FAIL", detail=detail)


def _failures(run: RunData, max_missing: int) -> Check:
    if run.outstanding:
        kinds = Counter(failure.kind for failure in run.outstanding.values())
        detail = "outstanding: " + ", ".join(f"{n} {kind}" for kind, n in kinds.most_common())
        allowed = len(run.outstanding) <= max_missing
        return Check(name="failures", status="WARN" if allowed else "FAIL", detail=detail)
    if run.failures:
        detail = f"{len(run.failures)} failed attempts were recovered"
        return Check(name="failures", status="WARN", detail=detail)
    return Check(name="failures", status="PASS", detail="none")
