"""The real model, downloaded on first use."""

from contextlib import AsyncExitStack, asynccontextmanager

import psutil
import pytest

from sweeper_judge import retry
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint, JudgeConfig
from sweeper_judge.embedded import model
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import Answered, JudgeError, Question, Said, ToolSpec

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    ToolSpec("weather.get", "Get the weather in a city.", CITY),
    ToolSpec("log_out", "Sign the user out. \ud83d", None),
]
WEATHER = Said("What is the weather in Paris?")


@asynccontextmanager
async def served():
    async with AsyncExitStack() as stack:
        try:
            endpoint = await stack.enter_async_context(
                serve_embedded(JudgeConfig("embedded"), lambda *_: None)
            )
        except JudgeError as error:
            if "model hub refused" in str(error):
                pytest.skip(str(error))
            raise
        yield endpoint


async def ask(endpoint, *turns, **settings):
    config = JudgeConfig("embedded", temperature=0, date="2026-03-01", timeout=120, **settings)
    async with open_judge(config, {}, endpoint) as judge:
        return await judge.choose(Question(turns, TOOLS))


def server_process():
    [process] = [
        p for p in psutil.Process().children() if "sweeper_judge.embedded.child" in p.cmdline()
    ]
    return process


async def test_the_model_calls_a_tool_and_reads_its_result_from_a_cached_prefix():
    async with served() as endpoint:
        reply = await ask(endpoint, WEATHER)
        [call] = reply.calls
        assert (call.name, call.arguments) == ("weather.get", {"city": "Paris"})
        assert reply.model == model.NAME
        after = await ask(endpoint, WEATHER, reply, Answered(call, {"celsius": 17}))
        assert "17" in after.text
        assert after.usage.cached > after.usage.input


async def test_what_the_model_cannot_answer_is_classified():
    async with served() as endpoint:
        # The first cut leaves markup in the text, and the second leaves half the arguments.
        for cap in (3, 14):
            with pytest.raises(JudgeError, match="cut off"):
                await ask(endpoint, WEATHER, max_output_tokens=cap)
        with pytest.raises(JudgeError, match="do not fit the judge's context"):
            await ask(endpoint, Said("a b " * model.CONTEXT_TOKENS))
        with pytest.raises(JudgeError, match="refused access"):
            await ask(Endpoint(endpoint.base_url, "another-key"), WEATHER)


async def test_a_killed_server_comes_back_at_the_same_endpoint(monkeypatch):
    monkeypatch.setattr(retry, "ATTEMPTS", 8)
    async with served() as endpoint:
        first = server_process()
        assert endpoint.key not in f"{first.cmdline()} {first.environ()}"
        assert {link.laddr.ip for link in first.net_connections()} == {"127.0.0.1"}
        first.kill()
        assert (await ask(endpoint, WEATHER)).calls
        second = server_process()
    assert second.pid != first.pid
    assert not second.is_running()


async def test_an_exception_in_the_block_passes_through_unwrapped():
    with pytest.raises(KeyError):
        async with served():
            raise KeyError


async def test_repeats_are_sampled_afresh():
    question = Question([Said("Invent a name for a cat. Say only the name.")], [])
    async with served() as endpoint, open_judge(JudgeConfig("embedded"), {}, endpoint) as judge:
        first = await judge.choose(question)
        for _ in range(30):
            if (await judge.choose(question)).text != first.text:
                return
    pytest.fail(f"Every repeat said {first.text!r}.")
