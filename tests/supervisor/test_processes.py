"""Real signals to the real processes of a run."""

import json
import signal
import threading
import time

import psutil
import pytest

from tests.support import pages
from tests.support.project import wait_for
from tests.support.servers import obey, said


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
    "moment", ["worker", "browser", "trial", "frozen-worker", "frozen-browser"]
)
def test_a_killed_supervisor_leaves_nothing_and_the_resume_finishes(project, moment):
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
    project.assert_each_key_once(4)


def test_a_resume_removes_the_profiles_of_a_run_that_was_killed_whole(project):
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
        ("worker", signal.SIGSTOP, "session_stalled"),
        ("browser", signal.SIGKILL, "browser_crashed"),
        ("browser", signal.SIGSTOP, "browser_crashed"),
        ("driver", signal.SIGKILL, "browser_crashed"),
        ("driver", signal.SIGSTOP, "browser_crashed"),
        ("renderer", signal.SIGKILL, "browser_crashed"),
        ("renderer", signal.SIGSTOP, "browser_crashed"),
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


def kill_browsers_on(project, text):
    def script(body):
        if text in said(body):
            for browser in project.find("browser"):
                browser.kill()
        return obey(body)

    project.judge.script = script


def test_a_trial_that_kills_its_browser_uses_up_only_its_own_attempts(project):
    project.write_suite(pages.suite(utterances=6))
    kill_browsers_on(project, "#3")
    project.run("--max-attempts", 1, expect=2)
    assert set(project.by_id()) == {"u0", "u1", "u2", "u4", "u5"}
    assert project.report()["failures"]["outstanding"] == {"browser_crashed": 1}


def test_a_session_gives_up_after_its_restarts_and_the_next_goes_on(project):
    project.write_suite(pages.suite(utterances=1))

    def script(body):
        if said(body) != "Hello." and len(project.failures()) < 2:
            project.find("browser")[0].kill()
        return obey(body)

    project.judge.script = script
    done = project.run("--sessions", 2, "--max-restarts", 1, "--max-attempts", 9, expect=2)
    assert "Session 1 used up --max-restarts" in done.err
    assert [trial["session"] for trial in project.trials()] == [2]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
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


def test_a_second_run_is_refused_naming_the_holder_and_status_sees_both_states(project):
    hold(project, "call ping #1")
    running = project.start(*project.arguments())
    wait_for(lambda: len(project.trials()) == 3)
    for second in (project.run(expect=2), project.resume(expect=2)):
        assert f"in use by process {running.pid}" in second.err
    status = json.loads(project.sweeper("status", "run", "--json").out)
    assert (status["state"], status["alive"], status["sessions"][0]["measured"]) == (
        "running",
        True,
        3,
    )
    assert status["eta_seconds"] > 0
    assert status["rates"]["main"]["ok"] == 3
    running.kill()
    running.communicate()
    assert "is not running" in project.sweeper("status", "run").out
    project.resume()


def test_parallel_sessions_run_at_once_and_one_that_dies_leaves_the_other_alone(project):
    project.write_suite(pages.suite(utterances=1))
    go = threading.Event()
    project.callback(go.set)
    project.judge.script = lambda body: (said(body) == "Hello." or go.wait(60)) and obey(body)
    running = project.start(*project.arguments("--sessions", 2, "--parallel-sessions", 2))
    wait_for(lambda: len(project.judge.requests) == 3)
    max(project.find("worker"), key=psutil.Process.create_time).kill()
    wait_for(project.failures)
    go.set()
    project.finish(running)
    assert sorted((t["session"], t["launch"]) for t in project.trials()) == [(1, 1), (2, 2)]
