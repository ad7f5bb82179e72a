"""`sweeper run` and `sweeper report`, as a user types them."""

import json
import os
import pty
import shutil

import pytest

from sweeper.suite.formats.load import load_suite
from sweeper_fixtures import SUITES
from tests.support import pages
from tests.support.fakes import FakeLauncher
from tests.support.project import wait_for
from tests.support.servers import completion, obey, said


def test_every_planned_trial_is_measured_once_in_a_process_for_each_session(project):
    project.write_suite(pages.suite(utterances=3, controls=2))
    workers = set()
    project.judge.script = lambda body: workers.update(project.find("worker")) or obey(body)
    done = project.run(*project.listing("ping"), "--sessions", 2, "--repeats", 2, "--json")
    project.assert_each_key_once(20)
    report = json.loads(done.out)
    assert report == project.report()
    assert report["schema"] == "sweeper/report/1"
    assert report["coverage"] == {"planned": 20, "measured": 20, "missing": 0}
    overall = report["arms"]["main"]["overall"]
    assert (overall["ok"], overall["trials"], overall["between_session"]["runs"]) == (12, 12, 2)
    assert len(workers) == 2
    assert "| ping | 12/12 | 100.0% |" in (project.out / "report.md").read_text()
    project.assert_nothing_left(0)


def test_a_killed_run_resumes_with_no_other_argument_and_then_asks_nothing(project):
    project.write_suite(pages.suite(utterances=3))
    arguments = project.arguments("--sessions", 2, "--repeats", 2, "--concurrency", 2)
    del arguments[arguments.index("--out") : arguments.index("--out") + 2]
    running = project.start(*arguments)
    [project.out] = wait_for(lambda: list(project.path.glob("checkpoints/*")))
    wait_for(lambda: len(project.trials()) >= 3)
    running.kill()
    running.communicate()
    assert len(project.trials()) < 12
    project.sweeper("run", "--resume")
    project.assert_each_key_once(12)
    project.assert_nothing_left(0)
    asked = len(project.judge.requests)
    assert "sweeper gate" in project.sweeper("run", "--resume", expect=2).err
    assert len(project.judge.requests) == asked


def test_a_rate_under_the_floor_exits_1_and_an_equal_one_passes(faked):
    suite = pages.suite(utterances=3)
    suite["tools"][0]["utterances"].append("chat")
    faked.write_suite(suite)
    done = faked.run("--repeats", 2, "--fail-under", "76%", expect=1)
    assert "ping is BELOW-FLOOR: 6/8" in done.out
    (faked.out / "report.md").unlink()
    assert faked.sweeper("report", "run", expect=1).out == done.out
    assert (faked.out / "report.md").exists()
    faked.resume("--fail-under", "0.75", "--repeats", 3)


def test_a_resume_takes_a_threshold_added_to_the_file_and_loosens_none(faked):
    faked.judge.script = lambda _: completion(text="No.")
    (faked.path / "sweeper.toml").write_text("repeats = 2")
    faked.run()
    for floor in ("0.9", "0"):
        (faked.path / "sweeper.toml").write_text(f"fail_under = {floor}")
        faked.resume(expect=1)


def test_a_failed_trial_is_never_scored_and_makes_the_run_incomplete(faked):
    refusal = (400, {"error": {"message": "too odd"}})
    faked.judge.script = lambda body: refusal if said(body).endswith("#0") else obey(body)
    done = faked.run("--max-attempts", 2, expect=2)
    assert [(f["utterance_id"], f["kind"], f["attempt"]) for f in faked.failures()] == [
        ("u0", "judge_rejected", 1),
        ("u0", "judge_rejected", 2),
    ]
    assert "as misses the rate is 75.0%; as passes, 100.0%" in done.out
    assert "sweeper run --resume --out run" in done.err
    faked.resume("--max-attempts", 1, expect=2)
    assert faked.failures()[-1]["attempt"] == 3
    faked.judge.script = obey
    faked.resume()
    faked.assert_each_key_once(4)


def test_a_set_up_call_that_fails_is_a_failure_not_a_miss(project):
    project.site.pages[""] = pages.page(
        pages.register("ping"), pages.register("seed", "() => ({error: 'no data'})")
    )
    suite = pages.suite(utterances=1)
    suite["tools"][0]["setup"] = {"seedCall": {"tool": "seed"}}
    project.write_suite(suite)
    project.run("--max-attempts", 1, expect=2)
    [failure] = project.failures()
    assert (failure["kind"], failure["stage"]) == ("setup_failed", "setup")
    assert project.report()["arms"]["main"]["overall"]["rate"] is None


def test_settings_come_from_the_flag_then_the_variable_then_the_file(project):
    (project.path / "site").mkdir()
    (project.path / "site/a.html").write_text(pages.page(pages.register("ping")))
    suite = pages.suite(utterances=1, controls=1)
    suite["tools"] += pages.suite(tool="pong", utterances=0)["tools"]
    suite["tools"][1]["utterances"] = ["call pong"]
    project.write_suite(suite)
    (project.path / "sweeper.toml").write_text(
        'suite = "suite.json"\nserve = "."\nurl = "site/a.html"\nsettle = "300ms"\n'
        "sessions = 5\nrepeats = 5\nno-controls = true\n"
    )
    project.env |= {"SWEEPER_SESSIONS": "4", "SWEEPER_REPEATS": "2"}
    project.sweeper("run", *project.judge.flags, "--sessions", 1, "--tools", "ping", "--out", "run")
    assert [(t["utterance_id"], t["outcome"]) for t in project.trials()] == [("u0", "ok")] * 2
    del project.env["SWEEPER_SESSIONS"]
    project.resume("--repeats", 3)
    project.assert_each_key_once(3)


@pytest.mark.slow
def test_the_demo_tools_all_work_and_the_report_says_it_is_the_demo(project):
    arguments = {
        "record_purchase": {"merchant": "Kiosk", "amount": 3, "category": "other"},
        "delete_entry": {"id": 2},
    }
    utterances = {u.text: u for u in load_suite(SUITES["quick"]).utterances}

    def script(body):
        utterance = utterances.get(said(body))
        if not utterance or not utterance.tool:
            return completion(text="No.")
        return completion((utterance.tool, arguments.get(utterance.tool, {})))

    project.judge.script = script
    done = project.sweeper("run", *project.judge.flags, "--sessions", 1, "--out", "run")
    assert "This is the bundled demo" in done.out
    assert {trial["outcome"] for trial in project.trials()} <= {"ok", "bad_args", "not_selected"}
    assert project.by_id()["undo-01"]["outcome"] == "ok"


def test_a_terminal_gets_a_live_bar_with_an_eta(faked):
    faked.write_suite(pages.suite(utterances=20))
    faked.env["TERM"] = "xterm"
    reader, terminal = pty.openpty()
    running = faked.start(*faked.arguments(), stderr=terminal)
    os.close(terminal)
    shown = b""
    with pytest.raises(OSError, match="Input/output"):  # noqa: PT012
        while chunk := os.read(reader, 65536):
            shown += chunk
    faked.finish(running)
    assert b"ETA" in shown
    assert b"/20" in shown


def without_webmcp(project):
    browser = project.path / "old-chromium"
    real = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    browser.write_text(
        f'#!/bin/sh\nexec {real} "$@" --disable-features=WebMCP --enable-features=\n'
    )
    browser.chmod(0o755)
    return ["--browser", browser]


def broken_suite(project):
    project.write_suite(
        {"tools": [{"name": "a", "utterances": [{"text": "x", "expectedArg": {}}]}]}
    )
    return []


def site_down(project):
    project.site.down = True
    return []


def bad_key(project):
    project.launcher = FakeLauncher()
    project.judge.script = lambda _: (401, {"error": {"message": "Incorrect API key"}})
    return []


@pytest.mark.parametrize(
    ("arrange", "message"),
    [
        (broken_suite, 'Did you mean "expectedArgs"?'),
        (site_down, "Check --url"),
        (lambda project: ["--url", project.site.url + "missing"], "404"),
        (lambda _: ["--url", "localhost:3000"], "http://localhost:3000/"),
        (without_webmcp, "has no WebMCP"),
        (lambda _: ["--browser", "/bin/false"], "did not start"),
        (lambda _: ["--browser", "nothing"], "not an executable"),
        (lambda _: ["--base-url", "https://judge.invalid/v1"], "OPENAI_API_KEY is not set"),
        (bad_key, "Incorrect API key"),
        (lambda _: ["--tools", "pign"], 'Did you mean "ping"?'),
        (lambda _: ["--fail-under", "90"], "such as 0.9 or 90%"),
        (lambda _: ["--fail-under", "0.9"], "UNDER-REPEATED"),
        (lambda _: ["--sessions", "0"], "--sessions"),
        (lambda _: ["--sessions", "9000", "--repeats", "9000"], "the limit is 10,000,000"),
    ],
)
def test_bad_input_gives_one_message_and_exit_2_before_any_trial(project, arrange, message):
    done = project.run(*arrange(project), expect=2)
    assert message in done.err
    assert done.err.count("Error: ") == 1
    assert (done.out, project.trials(), project.failures()) == ("", [], [])


def test_an_existing_run_is_never_overwritten_but_a_failed_preflight_may_start_over(project):
    project.run(*bad_key(project), expect=2)
    assert project.out.exists()
    project.judge.script = obey
    project.run()
    before = project.trials()
    assert "--resume" in project.run(expect=2).err
    assert project.trials() == before


@pytest.mark.parametrize(
    "flags", [["--fail-under", "0.5"], ["--url", "http://127.0.0.1:1"], ["--auto-resume"]]
)
def test_a_run_that_lost_its_suite_does_not_fall_back_to_the_demo(project, flags):
    assert "--demo" in project.sweeper("run", *flags, expect=2).err


def test_a_closed_stdout_does_not_exit_1(faked):
    running = faked.start(*faked.arguments())
    running.stdout.close()
    assert running.wait() == 2
    faked.assert_each_key_once(4)
