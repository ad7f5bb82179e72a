"""Real signals to the real processes of a run, and a full disk."""

import json
import resource
import signal
import threading
import time
from functools import partial

import psutil
import pytest

from tests.support import pages
from tests.support.project import wait_for
from tests.support.servers import obey, said

pytestmark = pytest.mark.slow

slow = partial(pytest.param, marks=pytest.mark.slow)


def hold(project, text):
    """Make the judge keep its first answer to `text` back. Gives the events `asked` and `go`."""
    asked, go = threading.Event(), threading.Event()

    def script(body):
        if said(body) == text and not asked.is_set():
            asked.set()
            go.wait(60)
        return obey(body)

    project.judge.script = script
    project.callback(go.set)
    return asked, go


@pytest.mark.parametrize(
    "moment",
    ["trial", slow("worker"), slow("browser"), slow("frozen-worker"), slow("frozen-browser")],
)
def test_a_killed_supervisor_leaves_nothing_and_the_resume_finishes(project, moment):
    project.write_suite(pages.suite(utterances=2))
    asked, go = hold(project, "call ping #1")
    running = project.start(*project.arguments())
    wait_for(lambda: project.find(moment) if moment in ("worker", "browser") else asked.is_set())
    if moment.startswith("frozen"):
        project.find(moment.removeprefix("frozen-"))[0].suspend()
    running.kill()
    running.communicate()
    project.assert_nothing_left()
    go.set()
    project.resume()
    project.assert_each_key_once(2)


def test_a_resume_removes_the_profiles_of_a_run_that_was_killed_whole(project):
    project.write_suite(pages.suite(utterances=2))
    asked, _ = hold(project, "call ping #1")
    running = project.start(*project.arguments())
    asked.wait(60)
    everything = project.processes()
    for number in (signal.SIGSTOP, signal.SIGKILL):
        # The supervisor goes last, since its death would wake the worker.
        for process in sorted(everything, key=lambda p: p.pid == running.pid):
            if process.is_running():
                process.send_signal(number)
    running.communicate()
    assert list(project.tmp.iterdir())
    project.resume()
    project.assert_nothing_left(0)


@pytest.mark.parametrize(
    ("role", "number", "kind"),
    [
        ("worker", signal.SIGKILL, "session_died"),
        slow("worker", signal.SIGSTOP, "session_stalled"),
        ("browser", signal.SIGKILL, "browser_crashed"),
        slow("browser", signal.SIGSTOP, "browser_crashed"),
        slow("driver", signal.SIGKILL, "browser_crashed"),
        slow("driver", signal.SIGSTOP, "browser_crashed"),
        slow("renderer", signal.SIGKILL, "browser_crashed"),
        slow("renderer", signal.SIGSTOP, "browser_crashed"),
    ],
)
def test_a_lost_process_is_logged_by_trial_and_the_session_restarts(project, role, number, kind):
    project.write_suite(pages.suite(utterances=1))
    asked, go = hold(project, "call ping #0")
    limits = ["--trial-timeout", 6, "--tool-timeout", 1, "--stall-timeout", 12]
    running = project.start(*project.arguments(*limits))
    asked.wait(60)
    for process in wait_for(lambda: project.find(role), 5):
        process.send_signal(number)
    go.set()
    project.finish(running)
    assert [(f["utterance_id"], f["kind"], f["launch"]) for f in project.failures()] == [
        ("u0", kind, 1)
    ]
    assert [(t["outcome"], t["launch"]) for t in project.trials()] == [("ok", 2)]
    assert "<launched>" in (project.out / "logs/session-1.log").read_text()
    project.assert_nothing_left(0)


def test_a_browser_that_freezes_for_a_while_does_not_make_a_tool_late(project):
    def freeze(request):
        [browser] = project.find("browser")
        browser.suspend()
        time.sleep(3)
        browser.resume()
        request.reply("")

    project.site.pages |= {
        "": pages.page(pages.register("ping", "() => fetch('freeze').then(() => 1)")),
        "freeze": freeze,
    }
    project.write_suite(pages.suite(utterances=1))
    project.run("--tool-timeout", 2)
    assert [trial["outcome"] for trial in project.trials()] == ["ok"]


@pytest.mark.parametrize("number", [signal.SIGINT, slow(signal.SIGTERM)])
def test_a_signal_stops_the_run_with_incomplete_reports_and_a_resume_command(project, number):
    hold(project, "call ping #1")
    running = project.start(*project.arguments())
    wait_for(lambda: len(project.trials()) == 3)
    project.find("browser")[0].suspend()
    running.send_signal(number)
    running.wait(5)
    project.finish(running, expect=128 + number)
    assert "sweeper run --resume --out run" in running.err
    assert (project.report()["coverage"]["missing"], project.report()["gate"]["exit_code"]) == (
        1,
        2,
    )
    project.assert_nothing_left(0)


def test_a_second_run_is_refused_naming_the_holder_and_status_sees_both_states(faked):
    hold(faked, "call ping #1")
    running = faked.start(*faked.arguments())
    wait_for(lambda: len(faked.trials()) == 3)
    for second in (faked.run(expect=2), faked.resume(expect=2)):
        assert f"in use by process {running.pid}" in second.err
    status = json.loads(faked.sweeper("status", "run", "--json").out)
    assert (status["state"], status["alive"], status["sessions"][0]["measured"]) == (
        "running",
        True,
        3,
    )
    assert status["eta_seconds"] > 0
    assert status["rates"]["main"]["ok"] == 3
    running.kill()
    running.communicate()
    assert "is not running" in faked.sweeper("status", "run").out
    faked.resume()


def test_parallel_sessions_run_at_once_and_one_that_dies_leaves_the_other_alone(project):
    project.write_suite(pages.suite(utterances=1))
    go = threading.Event()
    project.callback(go.set)
    project.judge.script = lambda body: (said(body) == "Hello." or go.wait(60)) and obey(body)
    pace = ["--sessions", 2, "--parallel-sessions", 2]
    running = project.start(*project.arguments(*project.listing("ping"), *pace))
    wait_for(lambda: len(project.judge.requests) == 3)
    max(project.find("worker"), key=psutil.Process.create_time).kill()
    wait_for(project.failures)
    go.set()
    project.finish(running)
    assert sorted((t["session"], t["launch"]) for t in project.trials()) == [(1, 1), (2, 2)]


def test_a_full_disk_stops_the_run_with_whole_journals_and_no_stale_report(project):
    project.run(*project.listing("ping"), "--repeats", 2)
    running = project.start("run", "--resume", "--out", "run", "--repeats", 9)
    while "session started" not in running.stderr.readline():
        assert running.poll() is None
    # Only the supervisor is limited: its worker would inherit a limit set before it starts.
    while not project.find("worker"):
        assert running.poll() is None
    room = (project.out / "trials.jsonl").stat().st_size + 2500
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (room, room))
    project.finish(running, expect=2)
    assert "File too large" in running.err
    assert (project.out / "trials.jsonl").read_bytes().endswith(b"}\n")
    assert project.report()["gate"]["exit_code"] == 2
    project.assert_nothing_left(0)
    project.resume()
    project.assert_each_key_once(36)
