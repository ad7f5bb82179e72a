"""`--reset`: gives a trial a clean back end."""

import os
import re

import anyio

from sweeper.commands.output import as_stored, last_words
from sweeper.commands.shell import Command, keeping_the_last
from sweeper.settings.declarations import PageSettings, Settings
from sweeper.supervisor.site.contact import NO_ANSWER, http_status
from sweeper.trial.stages import FailureCause
from sweeper_browser.address import origin_and_path


class Reset:
    def __init__(self, settings: Settings) -> None:
        self._what = settings.reset
        self._page = PageSettings.of(settings)
        self.seconds = settings.load_timeout if settings.reset else 0
        self._most_failures = settings.max_attempts
        self._failures = 0
        self._left_running: list[Command] = []

    async def __call__(self) -> FailureCause | None:
        """Reset the site. Repeated failure is fatal, since every trial would wait in vain."""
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
        return FailureCause(kind="setup_failed", stage="reset", detail=detail, fatal=fatal)

    async def _post(self, url: str) -> str | None:
        try:
            status = await http_status("POST", url, self._page, self.seconds + 1)
        except NO_ANSWER as error:
            return f"it got no answer ({getattr(error, 'strerror', None) or type(error).__name__})."
        # Any other redirect may be to a login.
        done = 200 <= status < 300 or status == 303
        return None if done else f"POST {origin_and_path(url)} gave HTTP status {status}."

    async def _run(self, text: str) -> str | None:
        output, status = bytearray(), None
        for ended in [each for each in self._left_running if each.has_ended]:
            self._left_running.remove(ended)
            await ended.end()
        command = Command(text, os.environ, keeping_the_last(output), may_leave_a_server=True)
        try:
            status = await command.status()
        finally:
            if status != 0:
                await command.end()
        if not status:
            self._left_running.append(command)
            return None
        is_a_path = status == 127 and text.startswith("/")
        hint = " For a POST, give the whole address." if is_a_path else ""
        return f"it exited with {status}.{hint} {last_words(as_stored(output).splitlines())}"

    async def end(self) -> None:
        """End what resets left running, such as a restarted database that trials needed."""
        while self._left_running:
            await self._left_running.pop().end()
