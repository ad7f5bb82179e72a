"""`--start`: starts the site, waits for it, and notices when it dies."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from ssl import SSLCertVerificationError

import anyio
from anyio.abc import Process

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.settings.declarations import PageSettings, Settings
from sweeper.supervisor.launcher import first_cause
from sweeper.supervisor.site import keeper
from sweeper.supervisor.site.contact import NO_ANSWER, http_status, last_words, without_secrets
from sweeper_browser.address import origin_and_path

_LONGEST_LINE = 2**16
_LOADS_TO_START = 2
"""The site has this many times `--load-timeout` to come up."""


@asynccontextmanager
async def started_site(
    settings: Settings,
    on_output: Callable[[bytes], None] = lambda _: None,
    on_death: Callable[[str], None] | None = None,
) -> AsyncIterator[None]:
    """Without `on_death`, a site that dies raises SweeperError."""
    if not settings.start:
        yield
        return
    url = next(iter(settings.arms.values())).address(settings.page_address, None)
    await _refuse_a_stale_server(url, settings)
    with anyio.CancelScope(shield=True):
        process = await anyio.open_process(
            [sys.executable, "-P", keeper.__file__],
            # Not an argument, where a search for the site's processes would find the keeper too.
            env={**os.environ, "SWEEPER_START": settings.start},
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    server = _StartedSite(process, settings, on_output)
    with first_cause():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(server.drain)
            try:
                await server.await_ready(url, _LOADS_TO_START * settings.load_timeout)
                tasks.start_soon(server.watch, on_death)
                yield
            finally:
                await server.end()
                tasks.cancel_scope.cancel()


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
    def __init__(
        self, process: Process, page: PageSettings, on_output: Callable[[bytes], None]
    ) -> None:
        self._process = process
        self._page = page
        self._on_output = on_output
        self._lines: deque[str] = deque(maxlen=30)
        self._drained = anyio.Event()
        self._ending = False

    async def drain(self) -> None:
        """By whole lines, so that no secret is cut in two before it is looked for."""
        assert self._process.stdout
        rest = b""
        with anyio.CancelScope(shield=True), suppress(anyio.ClosedResourceError):
            async for chunk in self._process.stdout:
                rest += chunk
                whole = len(rest) if len(rest) > _LONGEST_LINE else rest.rfind(b"\n") + 1
                self._keep(rest[:whole])
                rest = rest[whole:]
        self._keep(rest)
        self._drained.set()

    def _keep(self, output: bytes) -> None:
        if text := without_secrets(output, self._page):
            self._lines += text.splitlines()
            self._on_output(text.encode())

    async def await_ready(self, url: str, seconds: float) -> None:
        log.info("starting the site", url=origin_and_path(url))
        last = "no answer"
        with anyio.move_on_after(seconds):
            while self._process.returncode is None:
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
            raise SweeperError(await self._ended(f"before {origin_and_path(url)} answered"))
        raise SweeperError(
            f"{origin_and_path(url)} was not ready {seconds:g} s after --start ({last}). Check "
            f"--url, or raise --load-timeout. {last_words(self._lines)}"
        )

    async def watch(self, on_death: Callable[[str], None] | None) -> None:
        await self._process.wait()
        if not self._ending:
            cause = await self._ended("during the run")
            if not on_death:
                raise SweeperError(cause)
            on_death(cause)

    async def _ended(self, when: str) -> str:
        with anyio.move_on_after(1):
            await self._drained.wait()
        status = self._process.returncode
        return (
            f"The command of --start ended with status {status} {when}. {last_words(self._lines)}"
        )

    async def end(self) -> None:
        assert self._process.stdin
        self._ending = True
        with anyio.move_on_after(2 * keeper.GRACE_SECONDS + 1, shield=True):
            with suppress(OSError):
                await self._process.stdin.aclose()
            await self._drained.wait()
            await self._process.wait()
        with anyio.move_on_after(1, shield=True):
            await self._process.aclose()
