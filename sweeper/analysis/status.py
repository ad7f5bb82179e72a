"""Where a running or stopped run stands."""

import datetime
from collections import Counter
from typing import Literal

from sweeper.analysis.statistics import Rate, rate_of
from sweeper.analysis.summary import Coverage
from sweeper.model.base import Frozen
from sweeper.model.run import Invocation, RunData


class SessionStatus(Frozen):
    session: int
    planned: int
    measured: int
    failures: int
    launches: int


class Status(Frozen):
    state: Literal["running", "finished", "stopped"]
    alive: bool | None
    """Whether a supervisor holds the run's lock; None if this user may not look."""
    supervisor: Invocation | None
    coverage: Coverage
    sessions: tuple[SessionStatus, ...]
    rates: dict[str, Rate]
    """For each arm, over the trials so far that are not controls."""
    failures: dict[str, int]
    """Failed attempts by kind, recovered or not."""
    eta_seconds: float | None


def status_of(run: RunData, alive: bool | None, now: datetime.datetime) -> Status:
    measured = Counter(key.session for key in run.measured)
    failures = Counter(failure.session for failure in run.failures)
    launches = run.launches()
    supervisor = run.state.invocations[-1] if run.state.invocations else None
    eta = None
    if alive and supervisor and (done := len(run.measured) - supervisor.measured_before) > 0:
        eta = (now - supervisor.started_at).total_seconds() / done * run.missing
    return Status(
        state="running" if alive else "stopped" if run.missing else "finished",
        alive=alive,
        supervisor=supervisor,
        coverage=Coverage.of(run),
        sessions=tuple(
            SessionStatus(
                session=session,
                planned=run.plan.size // len(run.plan.sessions),
                measured=measured[session],
                failures=failures[session],
                launches=launches[session],
            )
            for session in run.plan.sessions
        ),
        rates={
            arm: rate_of(row for row in run.of_arm(arm) if row.kind != "control")
            for arm in run.plan.arms
        },
        failures=dict(Counter(failure.kind for failure in run.failures)),
        eta_seconds=eta,
    )
