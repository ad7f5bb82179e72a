"""A budget counts what a crash cut short, and ends the run when it is spent."""

import json
import signal

import pytest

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


@pytest.mark.parametrize(("lifetime", "each"), [("30m", 0.12), ("12h", 0.22)])
def test_cache_writes_are_counted_apart_and_cost_more_than_input(faked, lifetime, each):
    def script(body):
        reply = obey(body)
        reply["usage"]["prompt_tokens_details"] = {"cache_write_tokens": 80}
        return reply

    faked.judge.script = script
    body = ["--judge-body", json.dumps({"prompt_cache_options": {"ttl": lifetime}})]
    prices = ["--price-input", 1000, "--price-output", 0, "--max-cost", 2.9 * each]
    assert "Raise --max-cost" in faked.run("--concurrency", 1, *body, *prices, expect=2).err
    assert faked.report()["spending"] == {
        "tokens": {"input": 60, "cached": 0, "output": 30, "cache_writes": 240},
        "cost": pytest.approx(3 * each),
    }


def test_a_dry_run_expects_a_long_marked_tool_list_to_be_cached(project):
    listed = project.listing("ping", *(f"tool_{n}_{'x' * 50}" for n in range(100)))
    flags = ["--dry-run", "--json", "--repeats", 10, "--concurrency", 2, *listed]
    prices = ["--price-input", 1, "--price-cached", 0.1, "--price-output", 0]
    plain, marked = (
        json.loads(project.run(*flags, *prices, "--judge", f"openai-chat:{model}").out)
        for model in ("m", "gpt-5.6")
    )
    tokens = marked["tokens"]
    assert plain["tokens"]["cached"] == 0
    assert sum(tokens.values()) == sum(plain["tokens"].values())
    assert tokens["cached"] == 19 * tokens["cache_writes"] > tokens["input"]
    priced = tokens["input"] + 0.1 * tokens["cached"] + 1.25 * tokens["cache_writes"]
    assert marked["cost"] == pytest.approx(priced / 1e6)
