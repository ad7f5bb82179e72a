"""As PID 1 of a container, Python ignores SIGTERM and inherits zombies that nobody reaps."""

import os
import signal
from contextlib import suppress


def become_init_if_pid_1() -> None:
    """Return in a child, and stay behind to pass signals on and to reap."""
    if os.getpid() != 1 or not (child := os.fork()):
        return

    def forward(number: int, _frame: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
    while True:
        pid, status = os.wait()
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            os._exit(code if code >= 0 else 128 - code)
