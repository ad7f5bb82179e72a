"""The real model, downloaded on first use."""

import json
import mmap
import shutil
from contextlib import ExitStack
from datetime import date

import psutil
import pytest
from anyio.from_thread import start_blocking_portal

from sweeper.settings.declarations import Settings
from sweeper.tuning.candidates import writer_of
from sweeper_judge import retry
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint, resolve
from sweeper_judge.embedded import model
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import Answered, JudgeError, Question, Said, ToolSpec

pytestmark = pytest.mark.slow

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    ToolSpec("weather.get", "Get the weather in a city.", CITY),
    ToolSpec("log_out", "Sign the user out. \ud83d", None),
]
WEATHER = Said("What is the weather in Paris?")


def served(judge="embedded", **settings):
    return serve_embedded(resolve(judge, **settings), lambda *_: None)


@pytest.fixture(scope="module", autouse=True)
def endpoint():
    """One server for the tests that only ask it. Its start also downloads the model for the rest."""
    with start_blocking_portal() as portal, ExitStack() as stack:
        try:
            started = stack.enter_context(portal.wrap_async_context_manager(served()))
        except JudgeError as error:
            if "model hub refused" in str(error):
                pytest.skip(str(error))
            raise
        yield started


async def ask(endpoint, *turns, judge="embedded", **settings):
    config = resolve(judge, temperature=0, date=date(2026, 3, 1), timeout=240, **settings)
    async with open_judge(config, {}, endpoint) as opened:
        return await opened.choose(Question(turns, TOOLS))


def servers():
    return {p for p in psutil.Process().children() if "sweeper_judge.embedded.child" in p.cmdline()}


async def test_the_model_calls_a_tool_and_reads_its_result_from_a_cached_prefix(endpoint):
    reply = await ask(endpoint, WEATHER)
    [call] = reply.calls
    assert (call.name, call.arguments) == ("weather.get", {"city": "Paris"})
    assert reply.model == model.DEFAULT.name
    after = await ask(endpoint, WEATHER, reply, Answered(call, {"celsius": 17}))
    assert "17" in after.text
    assert after.usage.cached > after.usage.input


async def test_what_the_model_cannot_answer_is_classified(endpoint):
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
    others = servers()
    async with served() as endpoint:
        [first] = servers() - others
        assert endpoint.key not in f"{first.cmdline()} {first.environ()}"
        assert {link.laddr.ip for link in first.net_connections()} == {"127.0.0.1"}
        first.kill()
        assert (await ask(endpoint, WEATHER)).calls
        [second] = servers() - others
    assert second.pid != first.pid
    assert not second.is_running()


async def test_an_exception_in_the_block_passes_through_unwrapped():
    with pytest.raises(KeyError):
        async with served():
            raise KeyError


async def test_repeats_are_sampled_afresh(endpoint):
    question = Question([Said("Invent a name for a cat. Say only the name.")], [])
    async with open_judge(resolve("embedded"), {}, endpoint) as judge:
        first = await judge.choose(question)
        for _ in range(30):
            if (await judge.choose(question)).text != first.text:
                return
    pytest.fail(f"Every repeat said {first.text!r}.")


@pytest.mark.parametrize(("judge", "suffix"), [("anthropic:m", "/v1"), ("openai-responses:m", "")])
async def test_another_protocol_calls_reads_a_result_and_sees_a_cut(endpoint, judge, suffix):
    endpoint = Endpoint(endpoint.base_url.removesuffix(suffix), endpoint.key)
    reply = await ask(endpoint, WEATHER, judge=judge, max_output_tokens=64)
    [call] = reply.calls
    assert (call.name, call.arguments) == ("weather.get", {"city": "Paris"})
    turns = WEATHER, reply, Answered(call, {"celsius": 17})
    after = await ask(endpoint, *turns, judge=judge, max_output_tokens=64)
    assert "17" in after.text
    assert after.usage.cached > after.usage.input
    with pytest.raises(JudgeError, match="cut off"):
        await ask(endpoint, WEATHER, judge=judge, max_output_tokens=14)


async def test_a_model_whose_template_drops_tools_works_only_in_prompt_mode(tmp_path):
    own = shutil.copy(model.cached_path(), tmp_path / "own.gguf")
    async with served(f"embedded:{own}"):
        pass
    with own.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        key = b"tokenizer.chat_template"
        start = data.find(key) + len(key) + 12
        end = start + int.from_bytes(data[start - 8 : start], "little")
        data[start:end] = data[start:end].replace(b"tools", b"loots")
    try:
        with pytest.raises(JudgeError, match="--tool-mode prompt"):
            async with served(f"embedded:{own}"):
                pass
        async with served(f"embedded:{own}", tool_mode="prompt") as endpoint:
            reply = await ask(endpoint, WEATHER, tool_mode="prompt")
    finally:
        own.unlink()
    assert [(c.name, c.arguments) for c in reply.calls] == [("weather.get", {"city": "Paris"})], (
        reply
    )


async def test_a_writer_ends_after_one_object_though_it_would_go_on(endpoint):
    asked = Said('Write five lines, each one JSON object {"description": "..."} naming a fruit.')
    writer = writer_of("embedded", Settings(), {}).model_copy(update={"temperature": 0})
    async with open_judge(writer.resolved, {}, endpoint) as opened:
        reply = await opened.choose(Question([asked], []))
    assert isinstance(json.loads(reply.text), dict)
    assert writer_of("ollama:m", Settings(), {}).judge_body == {}


@pytest.mark.parametrize("own_file", [False, True])
async def test_a_model_that_would_go_on_after_its_call_ends_at_the_blank_lines(
    endpoint, tmp_path, own_file
):
    (own := tmp_path / "own.gguf").symlink_to(model.cached_path())
    judge = f"embedded:{own}" if own_file else "embedded"
    endless = {"ignore_eos": True, "logit_bias": [["\n\n", 16]]}
    settings = {"judge": judge, "max_output_tokens": 48}
    unstopped = await ask(endpoint, WEATHER, body=endless | {"stop": []}, **settings)
    reply = await ask(endpoint, WEATHER, body=endless, **settings)
    assert unstopped.capped
    assert not reply.capped
    assert [(c.name, c.arguments) for c in reply.calls] == [("weather.get", {"city": "Paris"})]


async def test_a_reply_that_is_ended_at_the_closing_tag_has_one_whole_call(endpoint):
    endless = {"ignore_eos": True}
    ended = endless | {"stop": list(model.SMOLLM3.ends_at)}
    repeated = await ask(endpoint, WEATHER, body=endless, max_output_tokens=48)
    reply = await ask(endpoint, WEATHER, body=ended, max_output_tokens=48)
    assert len(repeated.calls) > 1
    assert [(c.name, c.arguments) for c in reply.calls] == [("weather.get", {"city": "Paris"})]
    assert (reply.text, reply.capped) == ("", False)
