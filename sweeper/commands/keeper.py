"""The parent of a user's command. When its stdin closes, as after any end of sweeper, it ends
every process of that command. It exits once there is none.

It starts once for each `--reset`, so it imports little until it has something to end.
"""

import ctypes
import os
import select
import signal
import sys
import time
from contextlib import suppress

COMMAND = "SWEEPER_COMMAND"
"""Not an argument, where a search for the command's processes would find the keeper too."""
_PR_SET_CHILD_SUBREAPER = 36
_ENDINGS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_KILLING_SECONDS = 3


def main(status_pipe: int, grace: float, later_grace: float, stdin: str) -> None:
    """The shell's status goes to the pipe. `later_grace` is for what outlives the shell."""
    command = os.environ.pop(COMMAND)
    if sys.platform == "linux":
        # A process that detaches itself stays a descendant.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for number in _ENDINGS:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    os.set_inheritable(status_pipe, False)
    # Some development servers exit when their stdin closes, so theirs is a pipe that stays open.
    source = os.pipe()[0] if stdin == "open" else os.open(os.devnull, os.O_RDONLY)
    try:
        shell = os.posix_spawn(
            "/bin/sh",
            ["/bin/sh", "-c", command],
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, source, 0)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
        while sys.stdin not in select.select([sys.stdin, woken], [], [])[0]:
            os.read(woken, 1024)
            ended, any_left = _reap()
            if shell in ended:
                grace = later_grace
                os.write(status_pipe, b"%d" % os.waitstatus_to_exitcode(ended[shell]))
            if not any_left:
                return
    finally:
        _end_descendants(grace)


def _reap() -> tuple[dict[int, int], bool]:
    """The status of each child that has ended, and whether any is left."""
    ended = {}
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = child[1]
        return ended, True
    return ended, False


def _end_descendants(grace: float) -> None:
    """Asked first, so that such as `docker compose up` can take down what it started."""
    for number in _ENDINGS:
        signal.signal(number, signal.SIG_IGN)
    give_up, asked = time.monotonic() + grace, set()
    while _reap()[1] and time.monotonic() < give_up + _KILLING_SECONDS:
        import psutil

        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if time.monotonic() > give_up:
                    process.kill()
                elif process not in asked:
                    asked.add(process)
                    process.terminate()
        time.sleep(0.01)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]), sys.argv[4])
