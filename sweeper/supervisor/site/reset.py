"""`--reset`: gives a trial a clean back end."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress

import anyio

from sweeper.settings.declarations import PageSettings, Settings
from sweeper.supervisor.site.contact import NO_ANSWER, http_status, last_words, without_secrets
from sweeper.trial.stages import Fault
from sweeper_browser.address import origin_and_path


class Reset:
    def __init__(self, settings: Settings) -> None:
        self._what = settings.reset
        self._page = PageSettings.of(settings)
        self.seconds = settings.load_timeout if settings.reset else 0
        self._most_failures = settings.max_attempts
        self._failures = 0

    async def __call__(self) -> Fault | None:
        """One that keeps failing is fatal, since every trial would wait for it in vain."""
        if not self._what:
            return None
        act = self._post if re.match(r"https?://", self._what, re.IGNORECASE) else self._run
        cause: str | None = f"it took over {self.seconds:g} s. Raise --load-timeout."
        with anyio.move_on_after(self.seconds):
            cause = await act(self._what)
        self._failures = self._failures + 1 if cause else 0
        if not cause:
            return None
        fatal = self._failures >= max(self._most_failures, 2)
        detail = f"--reset failed: {cause}"
        return Fault(kind="setup_failed", stage="reset", detail=detail, fatal=fatal)

    async def _post(self, url: str) -> str | None:
        try:
            status = await http_status("POST", url, self._page, self.seconds + 1)
        except NO_ANSWER as error:
            return f"it got no answer ({getattr(error, 'strerror', None) or type(error).__name__})."
        # Any other redirect may be to a login.
        done = 200 <= status < 300 or status == 303
        return None if done else f"POST {origin_and_path(url)} gave HTTP status {status}."

    async def _run(self, command: str) -> str | None:
        # Not a pipe, which a database that it restarts would hold open. That one is left running.
        with tempfile.TemporaryFile() as output:
            process = await anyio.open_process(
                ["/bin/sh", "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                status = await process.wait()
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                await process.aclose()
            if not status:
                return None
            output.seek(max(0, output.seek(0, os.SEEK_END) - 2**16))
            said = last_words(without_secrets(output.read(2**16), self._page).splitlines())
        hint = " For a POST, give the whole address." * (status == 127 and command.startswith("/"))
        return f"it exited with {status}.{hint} {said}"
