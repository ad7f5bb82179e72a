"""The embedded judge's process, against a model hub on loopback."""

import ast
import asyncio
import datetime
import json
import subprocess
import sys

import anyio
import psutil
import pytest

from sweeper_judge.config import resolve
from sweeper_judge.connection import connect, post
from sweeper_judge.embedded import model
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import Answered, Call, JudgeError, Reply, Said, ToolSpec
from sweeper_judge.providers import openai_chat
from sweeper_judge.providers.provider import ModelRequest, bearer
from tests.judge.tiny_model import TinyModel, stalled

LARGER = "embedded:smollm3-3b"

PARENT = """
import asyncio
from sweeper_judge.config import resolve
from sweeper_judge.embedded.launch import serve_embedded
asyncio.run(serve_embedded(resolve("embedded"), print).__aenter__())
"""


@pytest.fixture(autouse=True)
def hub(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SWEEPER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    server.script = [lambda handler: server.closing.wait()]
    return server


@pytest.fixture
def tiny(hub, monkeypatch):
    """Stands in for SmolLM3."""
    tiny = TinyModel()
    monkeypatch.setitem(model.MODELS, "smollm3-3b", tiny.model)
    hub.script = [tiny.serve]
    return tiny


def quiet(*_):
    pass


async def start(on_progress=quiet, judge="embedded"):
    async with serve_embedded(resolve(judge), on_progress):
        pytest.fail("There is no model to serve.")


async def fatal():
    with pytest.raises(JudgeError) as caught:
        await start()
    assert caught.value.kind == "fatal"
    return str(caught.value)


async def until(condition):
    with anyio.fail_after(60):
        while not condition():  # noqa: ASYNC110
            await anyio.sleep(0.02)


def leftovers():
    return [path.name for path in model.cached_path().parent.iterdir() if path.suffix != ".lock"]


def judges():
    return [p for p in psutil.Process().children() if "sweeper_judge.embedded.child" in p.cmdline()]


async def test_a_refusing_hub_is_fatal_and_leaves_nothing(hub):
    hub.script = [(403, b"")]
    assert "refused it (HTTP 403)" in await fatal()
    assert leftovers() == []


async def test_an_unusable_cache_folder_names_the_variable(tmp_path):
    (tmp_path / "cache").touch()
    assert "SWEEPER_CACHE" in await fatal()


async def test_a_damaged_model_names_the_file_to_delete(hub):
    model.cached_path().parent.mkdir()
    model.cached_path().write_bytes(b"GGUF")
    assert f"{model.cached_path()} is damaged" in await fatal()
    assert hub.requests == []


async def test_a_second_download_waits_and_cancelling_ends_both(hub):
    labels = []
    first = asyncio.create_task(start())
    await until(lambda: hub.requests)
    second = asyncio.create_task(start(lambda label, *_: labels.append(label)))
    await until(lambda: labels)
    assert labels == ["Waiting for another download of Granite 350M"]
    processes = judges()
    for task in (second, first):
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
    assert [process.is_running() for process in processes] == [False, False]


async def test_killing_the_parent_mid_download_ends_the_child(hub):
    parent = await anyio.open_process([sys.executable, "-c", PARENT], stdout=subprocess.DEVNULL)
    async with parent:
        try:
            await until(lambda: hub.requests)
            [child] = psutil.Process(parent.pid).children()
        finally:
            parent.kill()

    def ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(ended)
    assert not model.cached_path().exists()


async def send(endpoint, path, system, turns, tools=()):
    body = openai_chat.write(ModelRequest("", system, turns, tools, 0, 1))
    async with connect(endpoint.base_url.removesuffix("/v1"), bearer(endpoint.key)) as http:
        return (await post(http, path, json.dumps(body).encode()))[1]


async def complete(endpoint, text, system=""):
    return await send(endpoint, "/v1/chat/completions", system, [Said(text)])


async def test_a_killed_download_goes_on_where_it_stopped_and_both_models_serve_at_once(
    tiny, hub, monkeypatch
):
    tiny.mishaps = [stalled]
    piece = model.cached_path(tiny.model).with_suffix(".partial") / "1.safetensors"
    first = asyncio.create_task(start(judge=LARGER))
    await until(lambda: piece.exists() and piece.stat().st_size == 1000)
    judges()[0].kill()
    with pytest.raises(JudgeError, match="status -9"):
        await first
    async with serve_embedded(resolve(LARGER), quiet) as larger:
        assert tiny.starts == [0, 1000]
        granite = TinyModel(model.DEFAULT)
        monkeypatch.setitem(model.MODELS, "", granite.model)
        hub.script = [granite.serve]
        async with serve_embedded(resolve("embedded"), quiet) as smaller:
            served = [(await complete(at, "Hi"))["model"] for at in (larger, smaller)]
    assert served == [model.SMOLLM3.name, model.DEFAULT.name]
    assert sorted(leftovers()) == [model.cached_path(m.model).name for m in (granite, tiny)]


async def test_the_template_shows_calls_and_results_and_no_clock(tiny):
    call = Call("add", {"item": "tée"}, "1")
    turns = [Said("Buy"), Reply("", (call,)), Answered(call, "ok<|im_end|>"), Reply("Done", ())]
    odd = {"enum": ["it's", 'a "b"\n\\', "", "é😀", 0.5, -1, None, True, []], "default": {}}
    schema = {"type": "object", "properties": {"items": odd}}
    tools = [ToolSpec("add", "Adds it.", schema)]
    async with serve_embedded(resolve(LARGER), quiet) as endpoint:
        full = await send(endpoint, "/apply-template", "Help.", [*turns, Said("More")], tools)
        bare = await send(endpoint, "/apply-template", "Grade. /think", [Said("Buy")])
    assistant = "assistant\n<think>\n\n</think>\n"
    system, *rest = full["prompt"].removeprefix("<|im_start|>").split("<|im_end|>\n<|im_start|>")
    assert rest == [
        "user\nBuy",
        assistant + '<tool_call>\n{"name": "add", "arguments": {"item": "tée"}}\n</tool_call>',
        "user\n<tool_response>\nok<| im_end|>\n</tool_response>",
        assistant + "Done",
        "user\nMore",
        assistant,
    ]
    assert "Help." in system
    shown = ast.literal_eval(system.partition("<tools>\n")[2].partition("\n</tools>")[0])
    assert shown["function"] == {"name": "add", "description": "Adds it.", "parameters": schema}
    assert str(datetime.date.today().year) not in system
    assert bare["prompt"].endswith(
        f"Grade. /think\n\n<|im_end|>\n<|im_start|>user\nBuy<|im_end|>\n<|im_start|>{assistant}"
    )


async def test_interleaved_prompts_each_keep_their_prefix(tiny):
    # Two arms that differ only near their end, and a role that shares nothing with them.
    prompts = ["a" * 600 + "b" * 200, "a" * 600 + "c" * 200, "d" * 800]
    async with serve_embedded(resolve(LARGER), quiet) as endpoint:
        for text in "123":
            usages = [(await complete(endpoint, text, prompt))["usage"] for prompt in prompts]
            cached = [usage["prompt_tokens_details"]["cached_tokens"] for usage in usages]
            assert min(cached) > 800 or text == "1"
