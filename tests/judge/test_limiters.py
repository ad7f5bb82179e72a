import asyncio
from contextlib import contextmanager

import anyio
import pytest

from sweeper.trial.stages import Stages
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint, resolve
from sweeper_judge.embedded import model
from sweeper_judge.protocol import JudgeError, Question, Said
from tests.judge import wire
from tests.judge.strict_provider import StrictProvider
from tests.judge.wire import Answer, FailureCause


async def test_each_attempt_waits_for_a_permit_off_the_clock(monkeypatch):
    events, steps, skipped = [], [FailureCause(500), Answer("Hi")], 0
    loop = asyncio.get_running_loop()
    now = loop.time
    monkeypatch.setattr(loop, "time", lambda: now() + skipped)

    async def permit():
        nonlocal skipped
        skipped += 3600
        await anyio.sleep(0.01)
        events.append("permit")

    @contextmanager
    def waiting():
        events.append("pause")
        yield
        events.append("resume")

    with StrictProvider("ollama", lambda _: events.append("request") or steps.pop(0)) as server:
        async with open_judge(resolve(server.judge, server.base_url), {}, None, permit) as judge:
            reply = await judge.choose(Question([Said("Go")], [], waiting=waiting))
    assert reply.text == "Hi"
    assert events == ["pause", "permit", "resume", "request"] * 2


async def test_429s_lower_the_concurrency_and_answers_raise_it():
    flying, peaks, refusals = 0, [], [FailureCause(429)] * 8

    async def permit():
        nonlocal flying
        flying += 1
        peaks.append(flying)
        await anyio.sleep(0.005)
        flying -= 1

    with StrictProvider("ollama", lambda _: refusals.pop() if refusals else Answer("Hi")) as server:
        async with open_judge(resolve(server.judge, server.base_url), {}, None, permit) as judge:

            async def burst(size):
                peaks.clear()
                await asyncio.gather(
                    *(judge.choose(Question([Said("Go")], [])) for _ in range(size))
                )
                return max(peaks)

            assert await burst(8) == 8
            await burst(1)
            refusals += [FailureCause(429)] * 3
            await burst(1)
            assert await burst(4) == 2
            await burst(40)
            assert await burst(8) == 8


async def test_the_larger_model_gets_time_to_read_which_no_trial_pays_for(server, monkeypatch):
    def slowly(handler):
        server.closing.wait(0.4)
        handler.answer(200, wire.chat(wire.Answer("Hello"), "openai"))

    server.script = [slowly]
    monkeypatch.setattr(model, "_READ_A_SECOND", 1000)
    config = resolve("embedded:smollm3-3b", timeout=0.1, max_output_tokens=1)
    trial = Stages()
    async with open_judge(config, {}, Endpoint(server.url, None)) as judge:
        with trial.deadline(0.3):
            reply = await judge.choose(Question([Said("Go " * 9000)], [], waiting=trial.paused))
        with pytest.raises(JudgeError, match=r"no answer within 0\.1 s"):
            await judge.choose(Question([Said("Go")], []))
    assert reply.text == "Hello"


async def test_a_slow_embedded_judge_says_what_to_raise():
    with StrictProvider("ollama") as server:
        server.handle = server.hang
        config = resolve("embedded", timeout=0.1)
        async with open_judge(config, {}, Endpoint(server.base_url, None)) as judge:
            with pytest.raises(
                JudgeError, match=r"Raise --judge-timeout.*--trial-timeout.*tokens a second"
            ):
                await judge.choose(Question([Said("Go")], []))
