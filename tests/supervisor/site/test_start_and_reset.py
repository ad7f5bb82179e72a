"""`--start` and `--reset`, with a real server in a process of its own."""

import signal
import socket
import sys
from collections import Counter

import pytest

from tests.support import pages, shop
from tests.support.project import wait_for


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def starting(port):
    return [
        "--url",
        f"http://127.0.0.1:{port}/",
        "--start",
        f"{sys.executable} -IS {shop.__file__} {port}",
    ]


def assert_ended(project, port):
    project.assert_nothing_left(10)
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port))


def outcomes(project):
    return Counter(trial["outcome"] for trial in project.trials())


@pytest.mark.slow
def test_a_shop_with_one_item_scores_in_full_only_with_reset(project, port):
    project.env["PAYMENT_API_KEY"] = "sk-live-0123456789"
    project.write_suite(pages.suite(10))
    reset = f"http://127.0.0.1:{port}/reset"
    project.run(*starting(port), "--sessions", 2, "--parallel-sessions", 2, "--reset", reset)
    assert outcomes(project) == {"ok": 20}
    assert_ended(project, port)
    assert (project.out / "logs/site.log").read_text().startswith("ready with [hidden]\n")
    assert "shop.py" not in (project.out / "run.json").read_text()
    project.out = project.path / "unreset"
    project.run(*starting(port), "--out", "unreset", "--ids", "u0,u1,u2")
    assert outcomes(project) == {"ok": 1, "exec_error": 2}


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_process_of_the_site_outlives_sweeper(faked, port, number, code):
    faked.env["SHOP_LINGERS"] = "1"
    faked.judge.script = lambda _: faked.judge.hang
    process = faked.start(*faked.arguments(*starting(port)))
    wait_for(lambda: faked.judge.requests)
    process.send_signal(number)
    faked.finish(process, code)
    assert_ended(faked, port)


def test_a_server_that_dies_stops_the_run_with_its_last_lines_and_is_no_miss(project, port):
    project.env["SHOP_CRASHES"] = "1"
    told = project.run(*starting(port), expect=2).err
    assert "ended with status 3 during the run" in told
    assert "FATAL: out of memory" in told
    assert project.trials() == []
    assert_ended(project, port)
    assert "Give --start again" in project.resume(expect=2).err


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("echo no such script; exit 7", "status 7 before"),
        ("echo no such script", "status 0 before"),
        ("echo no such script; sleep 600", "was not ready 0.6 s after --start"),
    ],
)
def test_a_site_that_never_answers_is_an_error_with_its_output(faked, port, command, told):
    error = faked.run(*starting(port), "--start", command, "--load-timeout", 0.3, expect=2).err
    assert told in error
    assert "no such script" in error
    assert_ended(faked, port)


def test_an_address_that_answers_beforehand_is_refused_unless_the_command_is_switched_off(faked):
    (faked.path / "sweeper.toml").write_text('start = "touch ran"')
    assert "stale server" in faked.run(expect=2).err
    faked.run("--start", "")
    assert not (faked.path / "ran").exists()


def test_smoke_starts_the_site_and_resets_it(faked, port):
    faked.sweeper("smoke", "suite.json", *starting(port), "--reset", "echo >> resets")
    assert (faked.path / "resets").read_text() == "\n"
    assert_ended(faked, port)


def test_start_is_refused_on_a_cluster(faked, port):
    assert (
        "--start cannot"
        in faked.run(*starting(port), "--scheduler", "tcp://127.0.0.1:1", expect=2).err
    )


@pytest.mark.parametrize(
    ("reset", "told"),
    [
        ("echo locked; exit 4", "exited with 4. Its last lines: locked"),
        ("sleep 600", "took over"),
        ("URL", "404"),
    ],
)
def test_a_reset_that_keeps_failing_scores_nothing_and_stops_the_run(faked, reset, told):
    reset = reset.replace("URL", f"{faked.site.url}reset")
    assert told in faked.run("--reset", reset, "--load-timeout", 0.2, expect=2).err
    assert faked.trials() == []
    assert [failure["kind"] for failure in faked.failures()] == ["setup_failed"] * 3
    faked.assert_nothing_left()
    faked.resume("--reset", "true")


def test_a_reset_that_fails_once_is_retried(faked):
    faked.run("--reset", "test -e once || { touch once; exit 1; }")
    assert (outcomes(faked), len(faked.failures())) == ({"ok": 4}, 1)
    assert "--reset was" in faked.resume("--reset", "", expect=2).err
