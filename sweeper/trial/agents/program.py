"""Runs the user's own agent, and leaves none of its processes."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

import anyio
import psutil

from sweeper.trial.stages import TrialFailed

MOST_OUTPUT = 2**20
_KEPT_OF_STDERR = 4096
_POLL_SECONDS = 0.02


async def run_program(command: str, told: Mapping[str, str], seconds: float) -> str:
    """Its standard output. The worker adopts orphans, so all that it starts can be found."""
    others = set(psutil.Process().children())
    environ = {name: value for name, value in os.environ.items() if name != "DEBUG"}
    # asyncio would wait for the pipes to close, which a process left behind can prevent.
    with subprocess.Popen(
        ["/bin/sh", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**environ, **told},
        start_new_session=True,
    ) as process:
        try:
            with anyio.move_on_after(seconds):
                return await _output_of(process)
        finally:
            with anyio.move_on_after(5, shield=True):
                await _end_all_but(others)
    raise _failed(f"did not end in {seconds:g} s. Raise --judge-timeout.")


async def _output_of(process: "subprocess.Popen[bytes]") -> str:
    assert process.stdout
    assert process.stderr
    output = errors = b""
    for pipe in (process.stdout, process.stderr):
        os.set_blocking(pipe.fileno(), False)
    while True:
        status = process.poll()
        more, logged = (_waiting_in(pipe.fileno()) for pipe in (process.stdout, process.stderr))
        output, errors = output + more, (errors + logged)[-_KEPT_OF_STDERR:]
        if len(output) > MOST_OUTPUT:
            raise _failed("printed over 1 MB. Make it print only its answer to the person.")
        if status == 0:
            return output.decode(errors="replace").strip()
        if status is not None:
            last = " | ".join(errors.decode(errors="replace").strip().splitlines()[-5:])
            raise _failed(f"exited with {status}. {last}".strip())
        await anyio.sleep(0.001 if more or logged else _POLL_SECONDS)


def _waiting_in(pipe: int) -> bytes:
    with suppress(BlockingIOError):
        return os.read(pipe, MOST_OUTPUT)
    return b""


async def _end_all_but(others: set[psutil.Process]) -> None:
    while started := [child for child in psutil.Process().children() if child not in others]:
        for child in started:
            with suppress(psutil.Error):
                for process in (*child.children(recursive=True), child):
                    with suppress(psutil.Error):
                        process.kill()
                child.wait(0)
        await anyio.sleep(0.005)


def _failed(what: str) -> TrialFailed:
    return TrialFailed("judge_rejected", f"The judge's program {what}")
