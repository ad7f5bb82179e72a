"""One invocation: measures whatever the plan has and the checkpoint lacks."""

import os
import socket
from contextlib import AsyncExitStack, nullcontext, suppress

import anyio

from sweeper.model.errors import SweeperError
from sweeper.model.log import log
from sweeper.model.progress import OnProgress
from sweeper.model.records import now
from sweeper.model.run import Invocation, RunData, RunInfo, State
from sweeper.store.folder import RunFolder
from sweeper.supervisor.backlog import Backlog
from sweeper.supervisor.judges import embedded_judge
from sweeper.supervisor.launcher import SessionLauncher, first_cause
from sweeper.supervisor.ledger import Ledger
from sweeper.supervisor.local import remove_stale_profiles
from sweeper.supervisor.session import Session
from sweeper.supervisor.shared import Shared


async def sweep(
    folder: RunFolder, run: RunData, launcher: SessionLauncher, on_progress: OnProgress
) -> None:
    """Run with the folder's lock held. Raises SweeperError if the preflight fails."""
    info = run.info
    _prepare(folder, info)
    async with AsyncExitStack() as stack:
        trials = await stack.enter_async_context(folder.trials.appender())
        failures = await stack.enter_async_context(folder.failures.appender())
        ledger = Ledger(folder, run, trials, failures)
        shared = Shared(info, run.plan, folder, ledger, launcher, on_progress)
        earlier, missing = run.state.invocations, run.missing
        this = Invocation(
            pid=os.getpid(),
            host=socket.gethostname(),
            started_at=now(),
            measured_before=len(ledger.done),
        )
        folder.write("state.json", State(invocations=(*earlier, this)))
        log.info("run started", run=info.id, folder=str(folder.path), missing=missing)
        shared.note_progress()
        stopped: str | None = "The run was interrupted."
        try:
            if missing and not shared.over_budget:
                await _measure(shared)
            stopped = (
                shared.stopped or shared.abandoned or (shared.over_budget if missing else None)
            )
        except (SweeperError, OSError) as error:
            stopped = str(error)
            raise
        finally:
            finished = len(ledger.done) == shared.plan.size
            ended = {
                "ended_at": now(),
                "stopped": None if finished else stopped,
                "usage": ledger.spent_on_probes,
            }
            state = State(invocations=(*earlier, this.model_copy(update=ended)), finished=finished)
            # On a full disk the cause that matters is already on its way up.
            with suppress(OSError):
                folder.write("state.json", state)
    if stopped and not shared.preflight_passed.is_set():
        raise SweeperError(stopped)


def _prepare(folder: RunFolder, info: RunInfo) -> None:
    # If this invocation is killed, an earlier one's green report must not speak for it.
    folder.remove_reports()
    folder.trials.repair()
    folder.failures.repair()
    folder.write("run.json", info.model_copy(update={"settings": info.settings.as_saved()}))
    remove_stale_profiles(info.id)


async def _measure(shared: Shared) -> None:
    settings = shared.info.settings
    with first_cause(), shared.scope, anyio.move_on_after(settings.max_duration) as duration:
        # Another host cannot reach a model on this one's loopback, and loads its own.
        model = (
            nullcontext() if settings.scheduler else embedded_judge(settings, shared.on_progress)
        )
        async with model as shared.embedded:
            await _run_sessions(shared)
    if duration.cancelled_caught:
        shared.stop(f"The run reached --max-duration ({settings.max_duration:g} s).")


async def _run_sessions(shared: Shared) -> None:
    settings, ledger = shared.info.settings, shared.ledger
    lanes = anyio.Semaphore(settings.parallel_sessions or shared.launcher.hosts)

    async def run_session(number: int, backlog: Backlog) -> None:
        try:
            await Session(number, backlog, shared).run()
        finally:
            lanes.release()

    async with anyio.create_task_group() as sessions:
        for number in shared.plan.sessions:
            missing = [key for key in shared.plan.keys(number) if key not in ledger.done]
            if not missing:
                continue
            await lanes.acquire()
            if shared.preflight_passed.is_set():
                await anyio.sleep(settings.gap)
            missing.sort(key=lambda key: key in ledger.attempts)
            sessions.start_soon(run_session, number, Backlog(missing, settings.max_attempts))
            await shared.preflight_passed.wait()
