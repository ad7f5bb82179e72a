"""The embedded judge's process, against a model hub on loopback."""

import asyncio
import subprocess
import sys

import anyio
import psutil
import pytest

from sweeper_judge.config import JudgeConfig
from sweeper_judge.embedded import model
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import JudgeError

PARENT = """
import asyncio
from sweeper_judge.config import JudgeConfig
from sweeper_judge.embedded.launch import serve_embedded
asyncio.run(serve_embedded(JudgeConfig("embedded"), print).__aenter__())
"""


@pytest.fixture(autouse=True)
def hub(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SWEEPER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    server.script = [lambda handler: server.closing.wait()]
    return server


async def start(on_progress=lambda *_: None):
    async with serve_embedded(JudgeConfig("embedded"), on_progress):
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


async def test_a_second_download_waits_and_cancelling_both_leaves_nothing(hub):
    labels = []
    first = asyncio.create_task(start())
    await until(lambda: hub.requests)
    second = asyncio.create_task(start(lambda label, *_: labels.append(label)))
    await until(lambda: labels)
    assert labels == ["Waiting for another download of the judge"]
    processes = judges()
    for task in (second, first):
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
    assert [process.is_running() for process in processes] == [False, False]
    assert leftovers() == []


async def test_killing_the_parent_mid_download_leaves_nothing(hub):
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
    assert leftovers() == []
