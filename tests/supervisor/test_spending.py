"""A budget counts what a crash cut short, and ends the run when it is spent."""

import signal

from tests.support import pages
from tests.support.project import wait_for
from tests.support.servers import obey

JOURNEY = {"text": "call ping then ping", "expectedCall": [{"functionName": "ping"}] * 2}


def tokens(project):
    return sum(project.report()["spending"]["tokens"].values())


def hang_once_on_the_second_turn(project):
    hung = []

    def script(body):
        if any(message["role"] == "tool" for message in body["messages"]) and not hung:
            hung.append(body)
            return project.judge.hang
        return obey(body)

    project.judge.script = script
    project.write_suite({"journeys": [JOURNEY]})
    return hung


def test_a_spent_budget_waits_out_no_gap(faked):
    faked.write_suite(pages.suite(1))
    done = faked.run("--sessions", 4, "--gap", "1h", "--max-tokens-total", 200, expect=2)
    assert "Raise --max-tokens-total" in done.err


def test_the_tokens_of_a_trial_that_its_worker_lost_are_counted(faked):
    hang_once_on_the_second_turn(faked)
    faked.run("--stall-timeout", 1.5)
    assert tokens(faked) == 110 * (len(faked.judge.requests) - 1)


def test_the_tokens_of_a_trial_that_a_kill_cut_short_are_counted(faked):
    hung = hang_once_on_the_second_turn(faked)
    process = faked.start(*faked.arguments())
    wait_for(lambda: hung and '"input":200' in (faked.out / "spent.json").read_text())
    process.kill()
    faked.finish(process, -signal.SIGKILL)
    faked.resume()
    assert tokens(faked) == 110 * (len(faked.judge.requests) - 1)
    assert not (faked.out / "spent.json").exists()
