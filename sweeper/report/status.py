"""Lays out a run's status for people."""

import datetime
from collections.abc import Iterator

from sweeper.analysis.statistics import percent, span
from sweeper.analysis.status import Status
from sweeper.report.document import Block, Heading, Line, Table
from sweeper.report.rates import counted

_ALIVE = {True: "is alive", False: "is not running", None: "cannot be checked by this user"}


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
        yield Line(f"Rate so far in {arm}: {so_far if rate.trials else 'no trial of a tool yet'}")
    yield Line(f"Failures: {counted(status.failures) or 'none'}")
