"""What a Dask worker is asked to run: a check of its host, a handler, and a task a launch."""

import asyncio
import os
import shutil
import traceback
from contextlib import suppress

import anyio
from distributed import Worker as DaskWorker
from distributed import get_worker
from pydantic import SecretBytes

from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.settings.declarations import PageSettings, Settings
from sweeper.settings.judge import at_its_endpoint
from sweeper.settings.roles import Role, roles_of
from sweeper.supervisor.cluster import wire
from sweeper.supervisor.cluster.archive import unpacked
from sweeper.supervisor.cluster.mailbox import Mailbox
from sweeper.supervisor.judges import with_embedded
from sweeper.supervisor.launcher import Worker, WorkerGone, first_cause
from sweeper.supervisor.local import LocalLauncher
from sweeper.trial.stages import FailureCause
from sweeper.worker.messages import LONGEST_MESSAGE, ORDERS, Lost, Start, encode
from sweeper_browser.locate import find_browser
from sweeper_browser.protocol import BrowserUnusable

_mailboxes: dict[str, Mailbox] = {}


async def enlist(settings_json: str, dask_worker: DaskWorker) -> tuple[str | None, str | None]:
    """Why this host cannot run the sessions, if it cannot; and the browser that it would use."""
    dask_worker.handlers[wire.HANDLER] = _answer
    try:
        return None, await asyncio.to_thread(_check, settings_json)
    except (SweeperError, BrowserUnusable) as error:
        return str(error), None


def _check(settings_json: str) -> str | None:
    settings = Settings.model_validate_json(settings_json)
    for role in roles_of(settings).values():
        _check_endpoint(role)
        role.check_key(os.environ)
    page = _for_this_host(settings)
    return None if page.manifest else find_browser(page.browser, headed=page.headed)


def _check_endpoint(role: Role) -> None:
    """A host that is set up for a gateway holds its key, which the vendor must not get."""
    here = at_its_endpoint(role.model_copy(update={"env_file": None}), os.environ)
    own, runs = here.resolved, role.resolved
    if own.base_url != runs.base_url and own.key_variables and not role.key_command:
        raise SweeperError(
            f"this Dask worker's key is meant for {own.base_url}, and the run would send it to "
            f"{runs.base_url}. Name the right one with --base-url."
        )


async def _answer(name: str, verb: wire.Verb, data: SecretBytes) -> wire.Pulled:
    # A request that waited out a freeze must not revive a session that has moved elsewhere.
    if (mailbox := _mailboxes.get(name)) and not mailbox.abandoned:
        if verb == "pull":
            return await mailbox.pull()
        # The session's loop may have closed this instant.
        with suppress(RuntimeError):
            if verb == "push":
                mailbox.push(data.get_secret_value())
            else:
                mailbox.stop()
            return wire.Pulled(phase="running", events=b"", log=b"")
    return wire.Pulled(phase="absent", events=b"", log=b"")


def run_task(name: str) -> None:
    """The task holds only a name. Run again by Dask, it is sent no session, and gives up."""
    anyio.run(_serve, name, get_worker().loop.asyncio_loop)  # type: ignore[attr-defined]


async def _serve(name: str, dask_loop: asyncio.AbstractEventLoop) -> None:
    mailbox = _mailboxes[name] = Mailbox(dask_loop)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_relay, mailbox)
            await mailbox.until_unwanted()
            tasks.cancel_scope.cancel()
    finally:
        del _mailboxes[name]
        mailbox.close()


def _for_this_host(settings: PageSettings) -> PageSettings:
    """The supervisor's `--browser` holds only where it exists."""
    usable = settings.browser and shutil.which(settings.browser)
    browser = settings.browser if usable else os.environ.get("SWEEPER_BROWSER", "").strip() or None
    return settings.model_copy(update={"browser": browser})


async def _relay(mailbox: Mailbox) -> None:
    """Run one session's worker as a local run does, and pass on what it says.

    Raises nothing, since Dask would log the error and keep it on the scheduler.
    """
    try:
        with suppress(WorkerGone), first_cause():
            await _run_session(mailbox)
    except (SweeperError, OSError) as error:
        fault = FailureCause(kind="session_died", stage="launch", detail=str(error), fatal=True)
        mailbox.post(events=encode(Lost(fault=fault)))
    except Exception as error:
        # The error's own text may quote an order, and the first order holds secrets.
        trace = "".join([*traceback.format_tb(error.__traceback__), type(error).__name__, "\n"])
        mailbox.post(log=trace.encode(errors="replace"))
    mailbox.post(phase="ended")


async def _run_session(mailbox: Mailbox) -> None:
    size = int.from_bytes(await mailbox.inbox.receive_exactly(wire.SIZE_BYTES))
    archive = await mailbox.inbox.receive_exactly(size)
    start = Start.model_validate_json(await mailbox.inbox.receive_until(b"\n", LONGEST_MESSAGE))

    def on_download(progress: Progress) -> None:
        mailbox.post(log=f"{progress.label}: {progress.done} of {progress.total} bytes\n".encode())

    async with (
        unpacked(archive, _for_this_host(start.page)) as page,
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
