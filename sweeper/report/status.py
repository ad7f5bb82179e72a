"""Where a running or stopped run stands."""

import datetime
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from sweeper.frozen import Frozen
from sweeper.stats.rates import Rate, percent, span
from sweeper.store.run_info import Invocation
from sweeper.text.blocks import Block, Heading, Line, Table
from sweeper.text.escaping import counted
from sweeper.verdicts.figures.result import Coverage
from sweeper.verdicts.rows import RunData, rate_with_doubts

_ALIVE = {True: "is alive", False: "is not running", None: "cannot be checked by this user"}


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
            arm: rate_with_doubts(
                [r for r in run.evenly(run.of_arm(arm)) if r.kind != "control" and r.tested]
            )
            for arm in run.plan.arms
        },
        failures=dict(Counter(failure.kind for failure in run.failures)),
        eta_seconds=eta,
    )


def status_blocks(name: str, status: Status) -> Iterator[Block]:
    yield Heading(f"{name}: {status.state}")
    if last := status.supervisor:
        yield Line(f"The supervisor (process {last.pid} on {last.host}) {_ALIVE[status.alive]}.")
        if status.state == "stopped":
            yield Line(last.stopped or "It was killed, or some trials kept failing.", "warn")
    yield Line(f"Measured {status.coverage.measured} of {status.coverage.planned} trials.")
    if status.eta_seconds is not None:
        yield Line(f"ETA: {datetime.timedelta(seconds=round(status.eta_seconds))}")
    rows: list[tuple[str, ...]] = [
        (str(s.session), f"{s.measured}/{s.planned}", str(s.failures), str(s.launches))
        for s in status.sessions
    ]
    yield Table(("Session", "Measured", "Failures", "Launches"), rows, (0, 1, 2, 3))
    for arm, rate in status.rates.items():
        so_far = f"{rate.ok}/{rate.trials}, {percent(rate.rate)} ({span(rate.wilson)})"
        so_far += f", {rate.unproven} unproven" if rate.unproven else ""
        yield Line(f"Rate so far in {arm}: {so_far if rate.trials else 'no trial of a tool yet'}")
    yield Line(f"Failures: {counted(status.failures) or 'none'}")
