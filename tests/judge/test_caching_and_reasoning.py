"""Cache marks, encrypted reasoning, and servers that refuse either."""

import json
from importlib import import_module

import pytest

from sweeper_judge.client import open_judge
from sweeper_judge.config import resolve
from sweeper_judge.protocol import Answered, JudgeError, Question, Said, Tokens, ToolSpec
from tests.judge import wire
from tests.judge.wire import Answer, FailureCause

TOOLS = (ToolSpec("view", "Show the cart", None),)
QUESTION = Question([Said("Hello")], TOOLS)
WRITERS = {"openai-chat": wire.chat, "openai-responses": wire.responses, "anthropic": wire.messages}
AZURE = "https://shop.openai.azure.com"


def hi(provider="openai-responses"):
    return WRITERS[provider](Answer("Hi"), provider)


def refusal(message, param=None):
    return 400, wire.error(FailureCause(400, message, param=param), "openai")


def opened(server, provider="openai-responses", model="gpt-5.6", **settings):
    return open_judge(resolve(f"{provider}:{model}", server.url, **settings), {})


def fits_the_sdk(provider, request):
    return import_module("tests.judge.sdk_types").is_request(provider, request.body)


@pytest.mark.parametrize(
    ("judge", "address", "marked"),
    [
        ("openai:gpt-5.6-sol", None, True),
        ("openai:gpt-5.10", None, True),
        ("openai:gpt-6", None, True),
        ("openai:openai/gpt-6.1-terra", "https://gateway.example/v1", True),
        ("openai:our-deployment", AZURE, True),
        ("openai:gpt-4o", AZURE, False),
        ("openai-chat:gpt-35-turbo", AZURE, False),
        ("openai:gpt-5.5", None, False),
        ("openai:gpt-5-2025-08-07", None, False),
        ("openai:gpt-oss-120b", "https://gateway.example/v1", False),
        ("ollama:gpt-6", None, False),
        ("embedded", None, False),
    ],
)
def test_only_models_that_take_a_mark_get_one(judge, address, marked):
    assert resolve(judge, address).marks_cache is marked


@pytest.mark.parametrize("mode", ["native", "prompt"])
@pytest.mark.parametrize("provider", WRITERS)
async def test_one_mark_covers_the_tools_and_not_the_utterance(server, provider, mode):
    server.script = [hi(provider)]
    async with opened(server, provider, tool_mode=mode) as judge:
        await judge.choose(QUESTION)
    [request] = server.requests
    parts = ("tools", "system", "instructions", "messages", "input")
    prompt = json.dumps([request.body.get(part) for part in parts])
    mark = "cache_control" if provider == "anthropic" else "prompt_cache_breakpoint"
    before, after = prompt.split(mark)
    assert "Show the cart" in before
    assert "Hello" in after
    assert prompt.count("web browser") == 1
    assert fits_the_sdk(provider, request)


@pytest.mark.parametrize("provider", WRITERS)
async def test_no_empty_text_is_sent_to_carry_a_mark(server, provider):
    server.script = [hi(provider)]
    async with opened(server, provider, system_prompt="") as judge:
        await judge.choose(QUESTION)
        await judge.choose(Question([Said("Hello")], ()))
    assert all('"text": ""' not in json.dumps(request.body) for request in server.requests)


@pytest.mark.parametrize("provider", ["openai-chat", "openai-responses"])
async def test_a_refused_breakpoint_is_left_out_from_then_on(server, provider):
    refused = refusal("prompt_cache_breakpoint is not supported on this model")
    server.script = [refused, hi(provider)]
    async with opened(server, provider) as judge:
        replies = [await judge.choose(QUESTION) for _ in range(2)]
    sent = [json.dumps(request.body) for request in server.requests]
    assert ["breakpoint" in body for body in sent] == [True, False, False]
    assert all("web browser" in body for body in sent)
    assert all("not marked for caching" in reply.adaptations[-1] for reply in replies)


async def test_writes_never_exceed_what_was_not_read_from_the_cache(server):
    server.script = [reply := hi()]
    reply["usage"]["input_tokens_details"]["cache_write_tokens"] = 100
    async with opened(server) as judge:
        assert (await judge.choose(QUESTION)).usage == Tokens(0, 40, 10, 60)


@pytest.mark.parametrize(
    "refused",
    [
        refusal("Encrypted content is not supported with this model."),
        refusal("Invalid value.", "include[0]"),
        (422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "include"]}]}),
    ],
)
async def test_encrypted_reasoning_is_asked_for_until_it_is_refused(server, refused):
    server.script = [refused, hi()]
    async with opened(server, model="m") as judge:
        replies = [await judge.choose(QUESTION) for _ in range(2)]
    asked = [request.body.get("include") for request in server.requests]
    assert asked == [["reasoning.encrypted_content"], None, None]
    assert {reply.adaptations for reply in replies} == {("encrypted reasoning is not asked for",)}


async def test_another_refusal_changes_nothing(server):
    server.script = [refusal("The encrypted content could not be verified. Include it whole.")]
    async with opened(server) as judge:
        with pytest.raises(JudgeError, match="refused the request"):
            await judge.choose(QUESTION)
    assert len(server.requests) == 1


@pytest.mark.parametrize("encrypted", [None, ""])
async def test_reasoning_without_encrypted_content_is_not_replayed_nor_referred_to(
    server, encrypted
):
    first = wire.responses(Answer("One moment.", calls=[("view", {})]), "")
    first["output"][0]["encrypted_content"] = encrypted
    first["output"][-1]["id"] = "fc_1"
    server.script = [first, hi()]
    async with opened(server, model="m") as judge:
        reply = await judge.choose(QUESTION)
        await judge.choose(Question([*QUESTION.turns, reply, Answered(reply.calls[0], "")], TOOLS))
    _, *items = server.requests[-1].body["input"]
    assert [item["type"] for item in items] == ["message", "function_call", "function_call_output"]
    assert items[0]["content"] == "One moment."
    assert not any("id" in item for item in items)
    assert fits_the_sdk("openai-responses", server.requests[-1])


@pytest.mark.parametrize(
    ("status", "code", "kind", "advice"),
    [
        *((s, "data_residency_mismatch", "fatal", "regional host") for s in (200, 400, 502)),
        (200, "permission_denied", "fatal", "refused access"),
        (200, "cyber_policy", "rejected", "refused the request"),
    ],
)
async def test_a_failure_that_cannot_pass_is_not_retried(server, status, code, kind, advice):
    server.script = [(status, {"status": "failed", "error": {"code": code, "message": "No."}})]
    async with opened(server) as judge:
        with pytest.raises(JudgeError, match=advice) as caught:
            await judge.choose(QUESTION)
    assert (caught.value.kind, len(server.requests)) == (kind, 1)
