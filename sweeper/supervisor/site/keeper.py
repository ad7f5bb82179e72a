"""The parent of `--start`. When its stdin closes, as after any end of sweeper, it ends the site.

It exits, with the command's status, once that has failed or has no process left.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 3
_PR_SET_CHILD_SUBREAPER = 36


def main() -> int:
    command = os.environ.pop("SWEEPER_START")
    if sys.platform == "linux":
        # A server that detaches itself stays a descendant.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        # Some development servers exit when their stdin closes, so it is a pipe that stays open.
        shell = subprocess.Popen(["/bin/sh", "-c", command], stdin=subprocess.PIPE, process_group=0)
        while not select.select([sys.stdin], [], [], 0.02)[0]:
            if shell.poll() is not None and (shell.returncode or not _reap()):
                return shell.returncode if shell.returncode >= 0 else 128 - shell.returncode
        return 0
    finally:
        _end_descendants()


def _reap() -> bool:
    """Whether any child is left."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False


def _end_descendants() -> None:
    """Asked first, so that such as `docker compose up` can take down what it started."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    give_up, asked = time.monotonic() + GRACE_SECONDS, set()
    while _reap() and time.monotonic() < give_up + GRACE_SECONDS:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if time.monotonic() > give_up:
                    process.kill()
                elif process not in asked:
                    asked.add(process)
                    process.terminate()
        time.sleep(0.02)


if __name__ == "__main__":
    sys.exit(main())
