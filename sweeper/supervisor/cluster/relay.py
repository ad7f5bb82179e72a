"""On a host: runs one session's worker as a local run does, and relays what it says."""

import os
import shutil
import traceback
from contextlib import suppress

import anyio

from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.settings.declarations import PageSettings
from sweeper.supervisor.cluster.mailbox import Mailbox
from sweeper.supervisor.cluster.parcel import unpacked
from sweeper.supervisor.cluster.wire import SIZE_BYTES
from sweeper.supervisor.judges import with_embedded
from sweeper.supervisor.launcher import Worker, WorkerGone, first_cause
from sweeper.supervisor.local import LocalLauncher
from sweeper.trial.stages import Fault
from sweeper.worker.messages import LONGEST_MESSAGE, ORDERS, Lost, Start, encode


def for_this_host(settings: PageSettings) -> PageSettings:
    """The supervisor's `--browser` holds only where it exists."""
    usable = settings.browser and shutil.which(settings.browser)
    browser = settings.browser if usable else os.environ.get("SWEEPER_BROWSER", "").strip() or None
    return settings.model_copy(update={"browser": browser})


async def relay(mailbox: Mailbox) -> None:
    """Raises nothing, since Dask would log the error and keep it on the scheduler."""
    try:
        with suppress(WorkerGone), first_cause():
            await _run_session(mailbox)
    except (SweeperError, OSError) as error:
        fault = Fault(kind="session_died", stage="launch", detail=str(error), fatal=True)
        mailbox.post(events=encode(Lost(fault=fault)))
    except Exception as error:
        # The error's own text may quote an order, and the first order holds secrets.
        trace = "".join([*traceback.format_tb(error.__traceback__), type(error).__name__, "\n"])
        mailbox.post(log=trace.encode(errors="replace"))
    mailbox.post(phase="ended")


async def _run_session(mailbox: Mailbox) -> None:
    size = int.from_bytes(await mailbox.inbox.receive_exactly(SIZE_BYTES))
    parcel = await mailbox.inbox.receive_exactly(size)
    start = Start.model_validate_json(await mailbox.inbox.receive_until(b"\n", LONGEST_MESSAGE))

    def on_download(progress: Progress) -> None:
        mailbox.post(log=f"{progress.label}: {progress.done} of {progress.total} bytes\n".encode())

    async with (
        unpacked(parcel, for_this_host(start.page)) as page,
        with_embedded(start.model_copy(update={"page": page}), on_download) as start,
        LocalLauncher(os.environ).launch(start, lambda chunk: mailbox.post(log=chunk)) as worker,
        anyio.create_task_group() as tasks,
    ):
        mailbox.post(phase="running")
        tasks.start_soon(_pass_orders, mailbox, worker)
        while True:
            mailbox.post(events=encode(await worker.receive()))


async def _pass_orders(mailbox: Mailbox, worker: Worker) -> None:
    while True:
        line = await mailbox.inbox.receive_until(b"\n", LONGEST_MESSAGE)
        await worker.send(ORDERS.validate_json(line))
