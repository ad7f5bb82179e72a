"""Provider trouble, budgets and keys, through the whole program."""

import json
import random
import threading
import time
from itertools import pairwise

import pytest

from tests.support import pages
from tests.support.servers import completion, obey, said

KEY = "sk-test-0123456789abcdefghij"


def cut_off(request):
    request.send_response(200)
    request.send_header("Content-Length", "500")
    request.end_headers()
    request.wfile.write(b'{"choices": [{"mess')
    request.close_connection = True


def test_with_three_requests_in_ten_failing_the_counts_equal_a_clean_runs(faked):
    suite = pages.suite(utterances=8, controls=4)
    suite["tools"][0]["utterances"] += ["chat", "call other", 'call ping {"x": 1}']
    suite["controls"]["utterances"].append("call ping")
    faked.write_suite(suite)
    faked.run("--repeats", 4)
    clean = faked.report()["arms"]
    troubles = [
        (429, {"error": {"message": "slow down"}}),
        (500, {}),
        cut_off,
        completion(text="I", finish="length"),
    ]
    chance, lock, truncated, hit = random.Random(4), threading.Lock(), set(), []

    def script(body):
        with lock:
            trouble = chance.choice(troubles) if chance.random() < 0.3 else None
            # The third truncation of one trial is an outcome by design, so each utterance has one.
            if trouble is troubles[-1] and said(body) in truncated:
                trouble = cut_off
            truncated.update([said(body)] if trouble is troubles[-1] else [])
            hit.append(trouble is not None)
        return trouble or obey(body)

    faked.judge.script = script
    faked.out = faked.path / "troubled"
    faked.run("--repeats", 4, "--out", faked.out)
    assert faked.report()["arms"] == clean
    assert 0.2 < sum(hit) / len(hit) < 0.4


@pytest.mark.slow
def test_the_request_cap_holds_across_sessions_and_waiting_for_it_costs_no_deadline(faked):
    faked.write_suite(pages.suite(utterances=6))
    times = []
    faked.judge.script = lambda body: times.append(time.monotonic()) or obey(body)
    limits = ["--trial-timeout", 7, "--judge-timeout", 3, "--requests-per-minute", 60]
    faked.run("--sessions", 2, "--parallel-sessions", 2, *limits)
    assert (len(times), faked.failures()) == (13, [])
    assert times[-1] - times[1] > 10
    assert sum(later - earlier > 0.5 for earlier, later in pairwise(times)) >= 9


@pytest.mark.parametrize("budget", [("--max-tokens-total", 330, 9999), ("--max-cost", 0.6, 99)])
def test_a_budget_stops_the_run_partial_and_a_larger_one_finishes_it(faked, budget):
    flag, small, large = budget
    prices = ["--price-input", 1000, "--price-output", 10_000]
    done = faked.run("--concurrency", 1, *prices, flag, small, expect=2)
    assert f"Raise {flag}" in done.err
    assert faked.report()["spending"] == {
        "tokens": {"input": 300, "cached": 0, "output": 30},
        "cost": 0.6,
    }
    assert len(faked.trials()) == 2
    faked.resume(expect=2)
    assert len(faked.judge.requests) == 3
    faked.resume(flag, large)
    faked.assert_each_key_once(4)


def test_tokens_of_failed_attempts_are_counted_and_cached_ones_apart(faked):
    def script(body):
        first = len(faked.judge.requests) == 2
        reply = completion(text="I", finish="length") if first else obey(body)
        reply["usage"]["prompt_tokens_details"] = {"cached_tokens": 40}
        return reply

    faked.judge.script = script
    faked.run("--concurrency", 1)
    assert faked.report()["spending"] == {
        "tokens": {"input": 360, "cached": 240, "output": 60},
        "cost": None,
    }


def test_a_dry_run_sends_and_writes_nothing(project):
    done = project.run(
        "--dry-run", "--json", "--repeats", 5, "--price-input", 1, "--price-output", 2
    )
    estimate = json.loads(done.out)
    assert (estimate["trials"], estimate["requests"]) == (20, 20)
    assert estimate["cost"] > 0
    assert (project.judge.requests, project.site.requests, project.out.exists()) == ([], [], False)


def test_a_key_from_an_env_file_is_sent_and_is_nowhere_else(project):
    (project.path / "keys").write_bytes(
        f'\ufeff# mine\r\nexport OPENAI_API_KEY = "{KEY}" \r\n\r\n'.encode()
    )
    command_lines = []

    def echo(request):
        command_lines.extend(" ".join(process.cmdline()) for process in project.find("worker"))
        echoed = f"{request.headers['Authorization']} {request.headers['X-Team']}"
        assert KEY in echoed
        failing = said(json.loads(request.body)).endswith("#0")
        reply = {"error": {"message": echoed}} if failing else completion(("ping", {}), text=echoed)
        request.reply(json.dumps(reply), 400 if failing else 200)

    project.judge.script = lambda _: echo
    header = ["--judge-header", "X-Team: team-secret-123456"]
    listed = project.listing("ping")
    done = project.run(*listed, "--env-file", "keys", *header, "--log-format", "json", expect=2)
    assert len(project.trials()) == 3
    assert command_lines
    written = [path.read_text() for path in project.out.rglob("*") if path.is_file()]
    for text in (done.out, done.err, *written, *command_lines):
        assert KEY not in text
        assert "team-secret" not in text
    assert "Give --judge-header again" in project.resume(expect=2).err


def test_the_suites_author_is_refused_as_its_judge_unless_allowed(faked):
    faked.write_suite(pages.suite(utterances=1) | {"authoring": {"modelId": "Scripted"}})
    assert "--allow-author-judge" in faked.run(expect=2).err
    faked.run("--allow-author-judge")
