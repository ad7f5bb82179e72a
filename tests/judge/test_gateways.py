"""Azure's addresses, keys in headers, and keys that expire."""

import asyncio
import os

import psutil
import pytest

from sweeper.supervisor.key_command import KeyCommand
from sweeper_judge.client import open_judge
from sweeper_judge.config import find_key, resolve
from sweeper_judge.protocol import JudgeError, Question, Said
from tests.support.project import wait_for
from tests.support.servers import completion

AZURE = "https://shop.openai.azure.com"
DATED = "?api-version=2025-04-01-preview"
QUESTION = Question([Said("Hello")], ())
HI = completion(text="Hi")


@pytest.mark.parametrize(
    ("typed", "api", "address"),
    [
        ("https://eu.api.openai.com/v1", "responses", "https://eu.api.openai.com/v1"),
        (AZURE, "responses", f"{AZURE}/openai/v1"),
        (f"{AZURE}/openai/v1/", "responses", f"{AZURE}/openai/v1"),
        (f"{AZURE}/openai/responses{DATED}", "responses", f"{AZURE}/openai{DATED}"),
        (f"{AZURE}/openai/deployments/d/chat/completions{DATED}", "chat", f"{AZURE}/openai/deployments/d{DATED}"),
        ("https://api.openai.com.shop.example/v1", "chat", "https://api.openai.com.shop.example/v1"),
    ],
)  # fmt: skip
def test_openai_resolves_to_the_api_that_its_address_serves(typed, api, address):
    resolved = resolve("openai:m", typed)
    assert (resolved.provider, resolved.base_url) == (f"openai-{api}", address)


def test_azure_gets_its_own_credentials_and_never_openais():
    azure = resolve("openai:m", AZURE)
    environ = {"OPENAI_API_KEY": "sk-proj-1"}
    with pytest.raises(ValueError, match="must not be sent"):
        find_key(azure, environ)
    for variable in ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"):
        environ[variable] = variable.lower()
        assert find_key(azure, environ) == variable.lower()


def test_a_header_that_is_named_like_a_key_needs_no_variable():
    def key_with(header):
        config = resolve("openai:m", "https://gateway.example/v1", headers={header: "x"})
        return find_key(config, {})

    assert key_with("api-key") is key_with("Authorization") is None
    with pytest.raises(ValueError, match="OPENAI_API_KEY is not set"):
        key_with("HTTP-Referer")


async def test_a_dated_address_keeps_its_version_and_gets_the_key_in_azures_header(server):
    server.script = [HI]
    config = resolve("openai:m", f"{server.url}/openai/deployments/d{DATED}")
    async with open_judge(config, {"AZURE_OPENAI_API_KEY": "azure-key"}) as judge:
        await judge.choose(QUESTION)
    [request] = server.requests
    assert request.path == f"/openai/deployments/d/chat/completions{DATED}"
    assert request.headers["api-key"] == "azure-key"


@pytest.fixture
def counting(tmp_path, server):
    """A command whose nth key is `token-n`, and a judge that uses it."""
    runs = tmp_path / "runs"
    text = f"echo >> '{runs}'; echo token-$(wc -l < '{runs}')"
    command = KeyCommand(text, os.environ, 30, server.url)
    return runs, open_judge(resolve("openai:m", server.url), {}, key_source=command)


@pytest.mark.parametrize(
    "refusal",
    [(401, {}), (403, {"error": {"message": "The security token in the request is expired"}})],
)
async def test_requests_that_find_a_key_expired_share_one_renewal(server, counting, refusal):
    def only(token):
        accepted = f"Bearer {token}"
        return lambda r: r.answer(*(200, HI) if r.headers["Authorization"] == accepted else refusal)

    runs, opening = counting
    async with opening as judge:
        for number in (1, 2, 3):
            server.script = [only(f"token-{number}")]
            replies = await asyncio.gather(*(judge.choose(QUESTION) for _ in range(6)))
            assert {reply.text for reply in replies} == {"Hi"}
            assert len(runs.read_text()) == number


async def test_fresh_keys_that_are_refused_stop_the_run_and_are_not_shown(server, counting):
    server.script = [lambda r: r.answer(401, {"error": {"message": r.headers["Authorization"]}})]
    runs, opening = counting
    async with opening as judge:
        with pytest.raises(JudgeError, match="refused access") as caught:
            await judge.choose(QUESTION)
    assert (caught.value.kind, len(runs.read_text())) == ("fatal", 2)
    assert "token-" not in str(caught.value)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo hunter2; echo hunter2 >&2; exit 3", "exited with 3"),
        ("no-such-hunter2", "program that is missing"),
        ("true hunter2", "printed nothing"),
        ("read hunter2", "exited with 1"),
        ("echo Logged in; echo hunter2", "a line break"),
        ("yes hunter2", "far more than a key"),
        ("echo sk-ant-hunter2", "must not be sent"),
    ],
)
async def test_a_command_that_gives_no_key_says_why_and_quotes_nothing(command, cause):
    with pytest.raises(JudgeError, match=cause) as caught:
        await KeyCommand(command, os.environ, 30, AZURE)(None)
    assert caught.value.kind == "fatal"
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("ending", ["wait", "echo key"])
async def test_a_command_has_a_deadline_and_leaves_no_process(tmp_path, ending):
    pid = tmp_path / "pid"
    command = KeyCommand(f"sleep 60 & echo $! > '{pid}'; {ending}", os.environ, 1, AZURE)
    if ending == "wait":
        with pytest.raises(JudgeError, match="did not end within 1 s"):
            await command(None)
    else:
        assert await command(None) == "key"

    def has_ended():
        try:
            return psutil.Process(int(pid.read_text())).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_for(has_ended, 5)
