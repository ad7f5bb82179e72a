"""Ties a worker, and everything that it started, to its supervisor's end of stdin."""

import asyncio
import ctypes
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


class Lifetime:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._ending = threading.Lock()
        if sys.platform == "linux":
            prctl = ctypes.CDLL(None).prctl
            # A worker that was stopped wakes when its supervisor dies, and finds stdin closed.
            prctl(_PR_SET_PDEATHSIG, signal.SIGCONT, 0, 0, 0)
            # A browser whose driver died stays a descendant, to be killed and reaped here.
            prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def orders(self) -> "asyncio.Queue[bytes]":
        """Stdin's lines, read on a thread so that its end is seen even if the loop is stuck."""
        lines: asyncio.Queue[bytes] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def read() -> None:
            for line in sys.stdin.buffer:
                loop.call_soon_threadsafe(lines.put_nowait, line)
            self.end()

        threading.Thread(target=read, daemon=True).start()
        return lines

    def end(self) -> NoReturn:
        """A frozen browser never closes politely, and nothing in a cold profile is worth saving."""
        with self._ending:
            for _ in range(3):
                children = psutil.Process().children(recursive=True)
                for child in children:
                    with suppress(psutil.Error):
                        child.kill()
                psutil.wait_procs(children, timeout=0.5)
            shutil.rmtree(self.scratch, ignore_errors=True)
            os._exit(0)
