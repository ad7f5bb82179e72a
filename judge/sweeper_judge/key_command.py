"""Runs `--key-command`. Its text and its output are secrets, so no message quotes either."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress

import anyio
import psutil

from sweeper_judge.config import key_problem
from sweeper_judge.protocol import JudgeError

_LONGEST_OUTPUT = 2**16
_POLL_SECONDS = 0.01
_STATUSES = {126: ", as for a file that may not be run", 127: ", as for a program that is missing"}


class KeyCommand:
    """One for a whole run: however many requests find a key expired, the command runs once."""

    def __init__(
        self, command: str, environ: Mapping[str, str], seconds: float, base_url: str
    ) -> None:
        self.seconds = seconds
        self._command = command
        self._environ = environ
        self._base_url = base_url
        self._key: str | None = None
        self._failure: str | None = None
        self._lock = anyio.Lock()

    async def __call__(self, refused: str | None) -> str:
        """The current key, made afresh if it is the `refused` one. Raises a `fatal` JudgeError."""
        async with self._lock:
            if not self._failure and self._key in (None, refused):
                try:
                    self._key = self._key_in(await self._run())
                except ValueError as error:
                    self._failure = str(error)
            if self._failure:
                raise JudgeError("fatal", f"--key-command {self._failure}")
            assert self._key
            return self._key

    def _key_in(self, output: bytes) -> str:
        key = output.decode("utf-8-sig", errors="replace").strip()
        if not key:
            raise ValueError("printed nothing. Make it print the key on its standard output.")
        if problem := key_problem(key, self._base_url):
            raise ValueError(f"printed {problem}. Make it print only the key for that address.")
        return key

    async def _run(self) -> bytes:
        try:
            # asyncio would wait for the pipe to close, which a process left behind can prevent.
            process = subprocess.Popen(
                ["/bin/sh", "-c", self._command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._environ,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot be started ({type(error).__name__}). Check it.") from None
        with process:
            try:
                with anyio.move_on_after(self.seconds):
                    return await _output_of(process)
            finally:
                _end_tree(process)
        raise ValueError(
            f"did not end within {self.seconds:g} s. It cannot ask questions here, so log in "
            "first, or raise --judge-timeout."
        )


async def _output_of(process: "subprocess.Popen[bytes]") -> bytes:
    assert process.stdout
    pipe, output = process.stdout.fileno(), b""
    os.set_blocking(pipe, False)
    while True:
        status = process.poll()
        with suppress(BlockingIOError):
            output += os.read(pipe, _LONGEST_OUTPUT)
        if len(output) >= _LONGEST_OUTPUT:
            raise ValueError("printed far more than a key. Make it print the key alone.")
        if status == 0:
            return output
        if status is not None:
            ending = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
            raise ValueError(
                f"{ending}{_STATUSES.get(status, '')}. Its output may hold a secret and is not "
                "shown, so run it yourself to see why."
            )
        await anyio.sleep(_POLL_SECONDS)


def _end_tree(process: "subprocess.Popen[bytes]") -> None:
    """A descendant may have a group of its own, and is then known only through its parent."""
    descendants: list[psutil.Process] = []
    if process.returncode is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
