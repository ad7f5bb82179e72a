"""No process of a user's command outlives sweeper, however that ends."""

import shlex
import signal
import socket
import sys
from contextlib import suppress

import psutil
import pytest

from sweeper.commands.shell import run_command
from tests.support import pages
from tests.support.project import wait_for

# One child leaves the process group, and none heeds SIGTERM.
STUBBORN = "trap '' TERM HUP; setsid sleep 301 & sleep 302"


def named(project, words):
    found = []
    for process in project.processes():
        with suppress(psutil.Error):
            found += [process] if words in " ".join(process.cmdline()) else []
    return found


def await_sleepers(project):
    wait_for(lambda: len([p for p in named(project, "sleep 30") if p.name() == "sleep"]) == 2)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP, signal.SIGTERM])
@pytest.mark.parametrize("flag", ["--reset", "--key-command"])
def test_a_command_ends_with_the_sweeper_that_ran_it(faked, flag, number):
    sweeper = faked.start(*faked.arguments(flag, STUBBORN))
    await_sleepers(faked)
    sweeper.send_signal(number)
    sweeper.communicate()
    wait_for(lambda: not named(faked, "sleep 30"), 2)


@pytest.mark.slow
def test_a_judges_program_ends_with_its_worker(project):
    project.write_suite(pages.suite(1))
    flags = ["--url", project.site.url, "--settle", 0.3, "--out", "run", "--allow-consequential"]
    sweeper = project.start("run", "suite.json", *flags, "--judge", f"command:{STUBBORN}")
    await_sleepers(project)
    sleepers = [p for p in named(project, "sleep 30") if p.name() == "sleep"]
    project.find("worker")[0].kill()
    wait_for(lambda: not set(sleepers) & set(project.processes()), 2)
    sweeper.terminate()
    sweeper.communicate()
    project.assert_nothing_left()


def test_what_a_reset_leaves_running_lasts_as_long_as_the_sweep(faked):
    faked.run(
        "--reset", "if [ -f pid ]; then kill -0 $(cat pid); else sleep 301 & echo $! > pid; fi"
    )
    assert faked.failures() == []
    assert named(faked, "sleep 301") == []


def test_a_resume_ends_the_site_that_a_kill_of_everything_left(faked):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # With no environment, only its pid and start time say whose it is.
    start = "exec env -i " + shlex.join(
        [sys.executable, "-m", "http.server", "-b", "127.0.0.1", str(port)]
    )
    commands = ["--start", start, "--reset", "[ -f again ] || { sleep 301 & sleep 302; }"]
    sweeper = faked.start(*faked.arguments("--url", f"http://127.0.0.1:{port}/", *commands))
    await_sleepers(faked)
    victims = [*named(faked, "keeper.py"), psutil.Process(sweeper.pid)]
    for act in (psutil.Process.suspend, psutil.Process.kill):
        list(map(act, victims))
    sweeper.communicate()
    assert named(faked, "http.server")
    (faked.path / "again").touch()
    faked.resume(*commands)
    faked.assert_each_key_once(4)
    assert faked.processes() == []


@pytest.mark.parametrize(
    ("text", "status", "output"),
    [
        ("echo a; echo b >&2; exit 3", 3, b"a\n"),
        ("sleep 300 & echo a", 0, b"a\n"),
        ("cat; echo a", 0, b"a\n"),
        ("kill -9 $$", -9, b""),
        ("yes | head -1", 0, b"y\n"),
    ],
)
async def test_a_command_gives_its_status_and_output(text, status, output):
    done = await run_command(text, {"PATH": "/usr/bin:/bin"}, 60, 100)
    assert (done.status, done.output) == (status, output)


@pytest.mark.parametrize(("text", "seconds"), [("yes", 60), ("yes >&2", 0.3), ("sleep 300", 0.1)])
async def test_a_command_is_bounded_in_time_and_output(text, seconds):
    before = set(psutil.Process().children(recursive=True))
    done = await run_command(text, {"PATH": "/usr/bin:/bin"}, seconds, 100)
    assert done.status is None
    assert len(done.output) + len(done.last_errors) < 2**21
    assert set(psutil.Process().children(recursive=True)) <= before


async def test_a_command_that_kills_its_keeper_is_still_ended(tmp_path):
    await run_command(f"sleep 300 & echo $! > {tmp_path}/pid; kill -9 $PPID; wait", {}, 60, 100)
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int((tmp_path / "pid").read_text())).status() == "zombie"
