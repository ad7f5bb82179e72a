"""What the supervisor does about a worker that dies or stalls, and a trial that fails."""

import pytest

from tests.support import pages
from tests.support.servers import obey, said


@pytest.mark.parametrize(
    ("cue", "kind"),
    [("die", "session_died"), ("stall", "session_stalled"), ("crash", "browser_crashed")],
)
def test_a_lost_worker_is_logged_by_trial_and_launched_again(faked, cue, kind):
    faked.write_suite(pages.suite(utterances=1))
    faked.launcher.cues = {"main/1/1/u0": [cue]}
    faked.run("--stall-timeout", 2)
    assert [(f["utterance_id"], f["kind"], f["launch"]) for f in faked.failures()] == [
        ("u0", kind, 1)
    ]
    assert [(t["outcome"], t["launch"]) for t in faked.trials()] == [("ok", 2)]


def test_a_trial_that_kills_its_browser_uses_up_only_its_own_attempts(faked):
    faked.write_suite(pages.suite(utterances=6))
    faked.launcher.cues = {"main/1/1/u3": ["crash"] * 9}
    faked.run("--max-attempts", 1, expect=2)
    assert set(faked.by_id()) == {"u0", "u1", "u2", "u4", "u5"}
    assert faked.report()["failures"]["outstanding"] == {"browser_crashed": 1}


def test_a_session_gives_up_after_its_restarts_and_the_next_goes_on(faked):
    faked.write_suite(pages.suite(utterances=1))
    faked.launcher.cues = {"main/1/1/u0": ["crash"] * 2}
    done = faked.run("--sessions", 2, "--max-restarts", 1, "--max-attempts", 9, expect=2)
    assert "Session 1 used up --max-restarts" in done.err
    assert [trial["session"] for trial in faked.trials()] == [2]


def test_the_trials_own_deadline_ends_a_stage_that_has_longer(faked):
    faked.judge.script = lambda body: faked.judge.hang if "#0" in said(body) else obey(body)
    faked.run("--trial-timeout", 2, "--max-attempts", 1, expect=2)
    assert [(f["kind"], f["stage"]) for f in faked.failures()] == [("trial_timeout", "judge")]


def test_a_key_that_goes_bad_stops_the_run_at_once_with_one_message(faked):
    refusal = (401, {"error": {"message": "Key revoked"}})
    faked.judge.script = lambda body: refusal if len(faked.judge.requests) > 2 else obey(body)
    done = faked.run("--concurrency", 1, expect=2)
    assert done.err.count("Key revoked") == 1
    assert (len(faked.trials()), len(faked.failures()), len(faked.judge.requests)) == (
        1,
        1,
        3,
    )
