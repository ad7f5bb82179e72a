"""Runs a shell command so that none of its processes outlives sweeper, however that ends."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import anyio

from sweeper.commands import keeper
from sweeper.commands.strays import GRACE_SECONDS, MARK, ProcessId, descendants_of, end_strays
from sweeper.frozen import THIS_PROCESS

_CHUNK = 2**20
_KEPT_OF_ERRORS = 2**16
_numbers = count()
OnOutput = Callable[[bytes], None]


class Command:
    """Starts at once. Raises OSError or ValueError if it cannot. The caller must `end` it.

    A `server` has a stdin that stays open, and time to stop by itself. So has what a command that
    `may_leave_a_server` left running. Without `on_errors`, both streams go to `on_output`.
    """

    def __init__(
        self,
        text: str,
        environ: Mapping[str, str],
        on_output: OnOutput,
        on_errors: OnOutput | None = None,
        *,
        server: bool = False,
        may_leave_a_server: bool = False,
    ) -> None:
        self._mark = f"{THIS_PROCESS}.{next(_numbers)}"
        self._status: int | None = None
        self._shell_ended, self._all_ended = anyio.Event(), anyio.Event()
        graces = (GRACE_SECONDS if on else 0 for on in (server, server or may_leave_a_server))
        self._status_pipe, told = os.pipe()
        arguments = [str(told), *map(str, graces), "open" if server else "closed"]
        try:
            # Not asyncio's, which waits for pipes that a process left behind can hold open.
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", keeper.__file__, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if on_errors else subprocess.STDOUT,
                env={**environ, keeper.COMMAND: text, MARK: f"{self._mark}."},
                pass_fds=[told],
                start_new_session=True,
            )
        except BaseException:
            os.close(self._status_pipe)
            raise
        finally:
            os.close(told)
        self._loop = asyncio.get_running_loop()
        pipes = ((self._keeper.stdout, on_output), (self._keeper.stderr, on_errors))
        self._readers = {pipe.fileno(): take for pipe, take in pipes if pipe and take}
        for pipe in self._readers:
            os.set_blocking(pipe, False)
            self._loop.add_reader(pipe, self._read, pipe)
        self._loop.add_reader(self._status_pipe, self._read_status)

    @property
    def has_ended(self) -> bool:
        """Whether no process of it is left."""
        return self._all_ended.is_set()

    def processes(self) -> tuple[ProcessId, ...]:
        return descendants_of(self._keeper.pid)

    async def status(self) -> int:
        """The shell's, once that has ended. It is negative for a signal."""
        await self._shell_ended.wait()
        assert self._status is not None
        return self._status

    async def all_ended(self) -> None:
        await self._all_ended.wait()

    async def end(self) -> None:
        assert self._keeper.stdin
        if self._keeper.stdin.closed:
            return
        self._keeper.stdin.close()
        with anyio.CancelScope(shield=True):
            with anyio.move_on_after(2 * GRACE_SECONDS + 1):
                await self._all_ended.wait()
            if not self.has_ended:
                self._keeper.kill()
            if self._keeper.wait() < 0:
                await anyio.to_thread.run_sync(end_strays, self._mark, (), 0)
        for pipe in (*self._readers, self._status_pipe):
            self._loop.remove_reader(pipe)
        os.close(self._status_pipe)
        self._keeper.__exit__(None, None, None)

    def _read(self, pipe: int) -> None:
        with suppress(BlockingIOError):
            if chunk := os.read(pipe, _CHUNK):
                self._readers[pipe](chunk)
            else:
                self._loop.remove_reader(pipe)

    def _read_status(self) -> None:
        """The pipe closes when the keeper exits."""
        told = os.read(self._status_pipe, 16)
        for pipe in self._readers:
            self._read(pipe)
        if self._status is None:
            self._status = int(told) if told else self._keeper.wait() or 1
            self._shell_ended.set()
        if not told:
            self._loop.remove_reader(self._status_pipe)
            self._all_ended.set()


@dataclass(frozen=True)
class Finished:
    status: int | None
    """None if it overran its time, or printed too much."""
    output: bytes
    last_errors: bytes


async def run_command(
    text: str, environ: Mapping[str, str], seconds: float, most_output: int
) -> Finished:
    """To its end, which is also that of whatever it started. Raises as `Command` does."""
    output, errors, status = bytearray(), bytearray(), None

    def on_output(chunk: bytes) -> None:
        if len(output) <= most_output:
            output.extend(chunk)
        if len(output) > most_output:
            limit.cancel()

    limit = anyio.move_on_after(seconds)
    command = Command(text, environ, on_output, keeping_the_last(errors))
    try:
        with limit:
            status = await command.status()
        return Finished(
            status if len(output) <= most_output else None, bytes(output), bytes(errors)
        )
    finally:
        await command.end()


def keeping_the_last(kept: bytearray) -> OnOutput:
    def take(chunk: bytes) -> None:
        kept.extend(chunk)
        del kept[:-_KEPT_OF_ERRORS]

    return take
