"""`--start`: starts the site, waits for it, and notices when it dies."""

import os
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from ssl import SSLCertVerificationError

import anyio

from sweeper.commands.output import WholeLines, last_words
from sweeper.commands.shell import Command
from sweeper.commands.strays import ProcessId
from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.settings.declarations import PageSettings, Settings
from sweeper.supervisor.launcher import first_cause
from sweeper.supervisor.site.contact import NO_ANSWER, http_status
from sweeper_browser.address import origin_and_path

_LOADS_TO_START = 2
"""The site has this many times `--load-timeout` to come up."""


@asynccontextmanager
async def started_site(
    settings: Settings,
    on_output: Callable[[str], None] = lambda _: None,
    on_death: Callable[[str], None] | None = None,
    on_ready: Callable[[tuple[ProcessId, ...]], None] = lambda _: None,
) -> AsyncIterator[None]:
    """Without `on_death`, a site that dies raises SweeperError."""
    if not settings.start:
        yield
        return
    url = next(iter(settings.arms.values())).address(settings.page_address, None)
    await _refuse_a_stale_server(url, settings)
    site = _StartedSite(settings.start, settings, on_output)
    try:
        with first_cause():
            async with anyio.create_task_group() as tasks:
                ready = anyio.Event()
                tasks.start_soon(site.watch, url, ready, on_death)
                await site.await_ready(url, _LOADS_TO_START * settings.load_timeout)
                ready.set()
                on_ready(site.command.processes())
                yield
                tasks.cancel_scope.cancel()
    finally:
        await site.command.end()
        site.output.flush()


async def _refuse_a_stale_server(url: str, page: PageSettings) -> None:
    try:
        # A proxy in front of a site that is down is no stale server.
        answers = await http_status("GET", url, page, 2) not in (502, 503, 504)
    except NO_ANSWER as error:
        answers = isinstance(error, TimeoutError | SSLCertVerificationError)
    if answers:
        raise SweeperError(
            f"{origin_and_path(url)} answers before --start has run, so it may be a stale server. "
            "End that one, or pass --start '' to measure it."
        )


class _StartedSite:
    def __init__(self, start: str, page: PageSettings, on_output: Callable[[str], None]) -> None:
        self._page = page
        self._on_output = on_output
        self._lines: deque[str] = deque(maxlen=30)
        self.output = WholeLines(self._keep)
        self.command = Command(start, os.environ, self.output, server=True)

    def _keep(self, text: str) -> None:
        self._lines += text.splitlines()
        self._on_output(text)

    async def await_ready(self, url: str, seconds: float) -> None:
        log.info("starting the site", url=origin_and_path(url))
        last = "no answer"
        with anyio.move_on_after(seconds):
            while True:
                try:
                    if (status := await http_status("GET", url, self._page, seconds)) < 404:
                        return
                    last = f"HTTP status {status}"
                except SSLCertVerificationError:
                    # It is up, and whether to trust it is for the browser to say.
                    return
                except NO_ANSWER as error:
                    last = getattr(error, "strerror", None) or "no answer"
                await anyio.sleep(0.1)
        raise SweeperError(
            f"{origin_and_path(url)} was not ready {seconds:g} s after --start ({last}). Check "
            f"--url, or raise --load-timeout. {last_words(self._lines)}"
        )

    async def watch(
        self, url: str, ready: anyio.Event, on_death: Callable[[str], None] | None
    ) -> None:
        """Report the site's death: its command has failed, or has no process left."""
        if not (status := await self.command.status()):
            await self.command.all_ended()
        self.output.flush()
        when = "during the run" if ready.is_set() else f"before {origin_and_path(url)} answered"
        status = status if status >= 0 else 128 - status
        cause = f"The command of --start ended with status {status} {when}."
        if not (on_death and ready.is_set()):
            raise SweeperError(f"{cause} {last_words(self._lines)}")
        on_death(f"{cause} {last_words(self._lines)}")
