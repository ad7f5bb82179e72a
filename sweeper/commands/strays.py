"""Finds and ends the processes of a command whose keeper was killed."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

MARK = "STARTED_BY_SWEEPER"
"""In the environment of each command. Its value starts with the name of the process that ran it."""
GRACE_SECONDS = 3
ProcessId = tuple[int, float]
"""A pid and a start time, since a pid alone is used again."""


def descendants_of(pid: int) -> tuple[ProcessId, ...]:
    found = []
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                found.append((child.pid, child.create_time()))
    return tuple(found)


def end_strays(mark: str, known: Iterable[ProcessId] = (), grace: float = GRACE_SECONDS) -> int:
    """How many there were. A server may write over its environment, so some are `known` by id."""
    known, ended = set(known), set()
    for seconds in (grace, 0, 0):
        if not (found := _strays(mark, known)):
            break
        ended |= found
        for process in found:
            with suppress(psutil.Error):
                known.add((process.pid, process.create_time()))
                process.terminate() if seconds else process.kill()
        _await_end(found, seconds or 1)
    return len(ended)


def _strays(mark: str, known: set[ProcessId]) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_known = (process.pid, process.create_time()) in known
            if is_known or process.environ().get(MARK, "").startswith(f"{mark}."):
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if is_alive(process) and process.pid != os.getpid()}


def _await_end(processes: set[psutil.Process], seconds: float) -> None:
    give_up = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < give_up:
        time.sleep(0.02)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
