"""Runs `--key-command`. Its text and its output are secrets, so no message quotes either."""

from collections.abc import Mapping

import anyio

from sweeper.commands.shell import run_command
from sweeper.settings.secrets import remember_keys
from sweeper_judge.config import key_problem
from sweeper_judge.protocol import JudgeError

_LONGEST_OUTPUT = 2**16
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
        remember_keys([key])
        return key

    async def _run(self) -> bytes:
        try:
            done = await run_command(self._command, self._environ, self.seconds, _LONGEST_OUTPUT)
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot be started ({type(error).__name__}). Check it.") from None
        if len(done.output) > _LONGEST_OUTPUT:
            raise ValueError("printed far more than a key. Make it print the key alone.")
        if (status := done.status) is None:
            raise ValueError(
                f"did not end within {self.seconds:g} s. It cannot ask questions here, so log in "
                "first, or raise --judge-timeout."
            )
        if status:
            ending = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
            raise ValueError(
                f"{ending}{_STATUSES.get(status, '')}. Its output may hold a secret and is not "
                "shown, so run it yourself to see why."
            )
        return done.output
