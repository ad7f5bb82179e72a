import asyncio
import json
import re
import threading
import time
from dataclasses import asdict
from datetime import date
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper_judge import retry
from sweeper_judge.client import Aliases, open_judge
from sweeper_judge.config import Endpoint, resolve
from sweeper_judge.protocol import (
    Answered,
    Call,
    JudgeError,
    Question,
    Reply,
    Said,
    Tokens,
    ToolSpec,
)
from sweeper_judge.providers import openai_chat
from sweeper_judge.providers.answers import conclude
from sweeper_judge.providers.provider import ModelRequest

KEY = "sk-test-0123456789abcdef"
SCHEMA = {"type": "object", "properties": {"n": {"oneOf": [{"type": "integer"}]}}}
TOOLS = (ToolSpec("add", "Add an item", SCHEMA), ToolSpec("cart.view", "Show the cart", None))
USAGE = {"prompt_tokens": 10, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 4}}
MARKUP = '<tool_call>{"name": "add", "arguments": {}}</tool_call>'


def call(arguments='{"n": 1}', name="add", id="c1", **extra):
    return {
        "id": id,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    } | extra


def completion(content=None, *calls, finish="stop", **extra):
    message = {"role": "assistant", "content": content, "tool_calls": list(calls), **extra}
    choice = {"message": message, "finish_reason": finish}
    return {"id": "r1", "model": "m-1", "choices": [choice], "usage": USAGE}


def error(message="no", **fields):
    return {"error": {"message": message, **fields}}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)


@pytest.fixture
def ask(server):
    async def ask(*script, turns=None, tools=TOOLS, truncations=0, **config):
        server.script = list(script)
        config = resolve("openai-chat:m", f"{server.url}/v1", **config)
        async with open_judge(config, {"OPENAI_API_KEY": KEY}) as judge:
            return await judge.choose(Question(turns or [Said(" Add one ")], tools, truncations))

    return ask


async def failure(asking):
    with pytest.raises(JudgeError) as caught:
        await asking
    return caught.value


async def test_the_request_holds_the_utterance_and_schema_verbatim_and_no_sampling(ask, server):
    reply = await ask(
        completion(None, call()), date=date(2026, 3, 1), system_prompt="{x} on {date}"
    )
    [request] = server.requests
    assert request.path == "/v1/chat/completions"
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert set(request.body) == {"model", "messages", "tools", "stream"}
    assert request.body["messages"] == [
        {"role": "system", "content": "{x} on 2026-03-01"},
        {"role": "user", "content": " Add one "},
    ]
    assert request.body["tools"][0]["function"]["parameters"] == SCHEMA
    assert reply.calls == (Call("add", {"n": 1}, "c1"),)
    assert (reply.model, reply.response_id, reply.usage) == ("m-1", "r1", Tokens(6, 4, 3))


async def test_an_alias_is_mapped_back_and_recorded(ask):
    reply = await ask(completion(None, call("", "cart_view")))
    assert reply.calls == (Call("cart.view", {}, "c1"),)
    assert reply.adaptations == ('tool "cart.view" is sent as "cart_view"',)
    assert reply.offered == ("add", "cart.view")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.sets(st.builds(str.__add__, st.sampled_from(["", "a" * 63]), st.text("a._2é", max_size=3)))
)
def test_aliases_are_acceptable_and_reversible(names):
    tools = [ToolSpec(name, "", None) for name in names]
    aliases = Aliases(Question([], tools))
    for tool in tools:
        sent = aliases.tool(tool).name
        assert re.fullmatch(r"[A-Za-z_][\w-]{0,63}", sent, re.ASCII)
        assert aliases.page_name(sent) == tool.name


@pytest.mark.parametrize(
    ("configured", "truncations", "sent"), [(100, 0, 100), (100, 2, 400), (None, 2, 16384)]
)
async def test_each_truncation_doubles_the_cap(ask, server, configured, truncations, sent):
    await ask(
        completion("Hi"), max_output_tokens=configured, truncations=truncations, temperature=0
    )
    body = server.requests[0].body
    assert (body["max_completion_tokens"], body["temperature"]) == (sent, 0)


@pytest.mark.parametrize(
    "body",
    [
        completion("No."),
        completion(None, refusal="No."),
        completion(f"<think>{MARKUP}</think>No."),
        completion(f"{MARKUP}</think>No."),
        completion("No.", reasoning_content=MARKUP),
        completion([{"type": "thinking", "text": MARKUP}, {"type": "text", "text": "No."}]),
    ],
)
async def test_an_answer_without_a_call_is_an_abstention(ask, body):
    reply = await ask(body)
    assert (reply.text, reply.calls, reply.malformed) == ("No.", (), None)


UNREADABLE = ["{", "[]", "null", '"{}"', '{"n": NaN}', '{"n": 1e999}', [], 0, {"n": float("inf")}]


@pytest.mark.parametrize(
    "step",
    [
        *(completion(None, call(arguments)) for arguments in UNREADABLE),
        completion(None, call('{"n":' * 200 + "1" + "}" * 200)),
        completion(None, call(name="")),
        completion(None, "add"),
        completion(MARKUP),
        completion('```json\n{"name": "add", "parameters": {}}\n```'),
        completion("[add(n=1)]"),
        completion("[TOOL_CALLS]add"),
        completion("On it.", finish="tool_calls"),
        completion("On it.", function_call={"name": "add"}),
        (
            500,
            error("The model produced output that does not match the expected peg-native format"),
        ),
        (400, error(code="tool_use_failed")),
    ],
)
async def test_an_unreadable_call_is_malformed_and_not_retried(ask, server, step):
    reply = await ask(step)
    assert reply.malformed
    assert (reply.calls, len(server.requests)) == ((), 1)
    json.dumps(asdict(reply), allow_nan=False)


async def test_calls_are_read_up_to_the_first_unreadable_one(ask):
    reply = await ask(completion(None, call({"n": 2}), call("{"), call()))
    assert [each.arguments for each in reply.calls] == [{"n": 2}]
    assert "call 2" in reply.malformed


async def test_a_cut_after_a_complete_call_keeps_that_call(ask):
    reply = await ask(completion(None, call(), call('{"n'), finish="length"))
    assert (len(reply.calls), reply.capped, reply.malformed) == (1, True, None)


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (completion("Let me", finish="length"), "truncated"),
        (completion("<tool_call>", finish="length"), "truncated"),
        (completion(None, call('{"n'), finish="length"), "truncated"),
        (completion(None, call(""), finish="length"), "truncated"),
        ({"choices": [{"finish_reason": "length"}]}, "truncated"),
        (completion("So", finish="content_filter"), "rejected"),
        (completion("So", finish="error"), "unavailable"),
        (completion(" \n"), "unavailable"),
        (completion("<think>Hm</think>"), "unavailable"),
        (completion(f"<think>{MARKUP}"), "unavailable"),
        (completion(None, reasoning_content=MARKUP), "unavailable"),
        ({"choices": []}, "unavailable"),
        (b"<html>\xff", "unavailable"),
        (b"[" * 100_000, "unavailable"),
        (completion("So") | error(code=502), "unavailable"),
        ({"choices": [completion("So")["choices"][0] | error()]}, "unavailable"),
        (error(code=402), "fatal"),
        ([error(code=400)], "rejected"),
        *(((status, b""), "unavailable") for status in (408, 409, 429, 500, 503, 529)),
        *(((status, b""), "fatal") for status in (301, 401, 402, 403, 404)),
        ((429, error(code="insufficient_quota")), "fatal"),
        ((400, error("m is not a valid model ID")), "fatal"),
        ((400, [error("API key not valid.")]), "fatal"),
        ((400, error(code="unsupported_value")), "fatal"),
        ((400, error(code="context_length_exceeded")), "rejected"),
        (lambda handler: handler.answer(200, b" " * 5 * 2**20), "rejected"),
        (lambda handler: handler.connection.close(), "unavailable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_no_answer_is_an_error_and_only_an_outage_is_retried(ask, server, step, kind):
    assert (await failure(ask(step))).kind == kind
    assert len(server.requests) == (retry.ATTEMPTS if kind == "unavailable" else 1)


@pytest.mark.parametrize(
    "body", [error(param="tools[0].function"), error("schema error at #/properties/n: bad type")]
)
async def test_a_refused_schema_names_its_tool(ask, body):
    assert "schema of add." in str(await failure(ask((400, body))))


async def test_usage_includes_failed_attempts(ask):
    assert (await ask(completion(""), (503, b""), completion("Hi"))).usage == Tokens(12, 8, 6)
    cut = await failure(ask(completion(""), completion("", finish="length")))
    assert cut.usage == Tokens(12, 8, 6)


async def test_a_server_that_names_a_wait_is_retried_past_the_usual_attempts(ask):
    busy = (429, b"", {"retry-after-ms": "1", "Retry-After": "3600"})
    assert (await ask(*[busy] * (retry.ATTEMPTS + 1), completion("Hi"))).text == "Hi"


async def test_a_wait_beyond_the_deadline_ends_at_the_deadline_with_its_cause(ask, server):
    caught = await failure(ask((429, error("slow down"), {"Retry-After": "3600"}), timeout=0.5))
    assert re.search("--judge-timeout.*slow down", str(caught))
    assert len(server.requests) == 1


def test_a_wait_is_read_from_a_date_and_nonsense_is_ignored():
    later = formatdate(time.time() + 1000, usegmt=True)
    assert retry.read_asked_wait({"retry-after": later}) == pytest.approx(1000, abs=60)
    for nonsense in ("nan", "inf", "-1", "soon"):
        assert retry.read_asked_wait({"retry-after": nonsense}) is None


async def test_a_dripping_reply_meets_the_deadline(ask, server):
    def drip(handler):
        handler.send_response(200)
        handler.end_headers()
        while not server.closing.wait(0.02):
            handler.wfile.write(b" ")

    assert "within 0.3 s" in str(await failure(ask(drip, timeout=0.3)))


async def test_an_echoed_key_reaches_no_error(ask):
    caught = await failure(ask((401, error(f"\x1b[2J {KEY}" * 100))))
    assert "sk-" not in str(caught)
    assert "\x1b" not in str(caught)


async def test_lone_surrogates_are_replaced_in_both_directions(ask, server):
    reply = await ask(
        completion("a\ud83d", call('{"n": "\\ud83d"}')),
        turns=[Said("b\udc00")],
        tools=[ToolSpec("add", "c\ud83d", None)],
    )
    assert server.requests[0].body["messages"][1]["content"] == "b\ufffd"
    assert (reply.text, reply.calls[0].arguments) == ("a\ufffd", {"n": "\ufffd"})
    assert "lone surrogate" in reply.adaptations[0]


async def test_a_replayed_reply_keeps_its_signature_and_every_call_has_a_result(ask, server):
    calls = call({}, "cart_view", "", signature="s"), call(id=""), call("{")
    first = await ask(completion(None, *calls, reasoning="why"))
    await ask(completion("Done"), turns=[Said("Go"), first, Answered(first.calls[0], {"n": 0})])
    replayed, *results = server.requests[1].body["messages"][2:]
    ids = [each["id"] for each in replayed["tool_calls"]]
    assert replayed["reasoning"] == "why"
    assert replayed["tool_calls"][0] == call("{}", "cart_view", ids[0], signature="s")
    assert len(set(ids)) == 2
    assert [(result["tool_call_id"], result["content"]) for result in results] == [
        (ids[0], '{"n": 0}'),
        (ids[1], "Not run."),
    ]


async def test_history_from_a_suite_is_aliased_even_if_its_tool_is_gone(ask, server):
    old = Call("old.tool", {"n": 1}, "c1")
    await ask(completion("Hi"), turns=[Reply(calls=(old,)), Answered(old, "ok"), Said("Go")])
    assert server.requests[0].body["messages"][1]["tool_calls"] == [call(name="old_tool")]


async def test_loopback_ignores_a_proxy_from_the_environment(ask, server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url)
    await ask(completion("Hi"))
    assert server.requests[0].path == "/v1/chat/completions"


async def test_concurrent_questions_overlap_and_keep_their_own_answers(server):
    everyone = threading.Barrier(20, timeout=30)

    def echo(handler):
        everyone.wait()
        handler.answer(200, completion(handler.body["messages"][-1]["content"]))

    server.script = [echo]
    async with open_judge(resolve("openai-chat:m", server.url), {}) as judge:
        replies = await asyncio.gather(
            *(judge.choose(Question([Said(str(n))], TOOLS)) for n in range(20))
        )
    assert [(r.text, r.usage.output) for r in replies] == [(str(n), 3) for n in range(20)]


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "add", "{}", "stop", "length"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["function", "name", "arguments", "id", "text"]), inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(JSON, JSON, JSON, JSON)
def test_a_completion_of_any_shape_is_an_error_or_says_something(content, calls, finish, usage):
    request = ModelRequest("m", "", [], TOOLS, None, None)
    choice = {"message": {"content": content, "tool_calls": calls}, "finish_reason": finish}
    try:
        reply = conclude(
            request, openai_chat.read(request, 200, {"choices": [choice], "usage": usage})
        )
    except JudgeError:
        return
    assert reply.calls or reply.malformed or reply.text.strip()


@pytest.mark.parametrize(
    ("judge", "mode", "offered", "bias"),
    [
        ("embedded:smollm3-3b", "native", 1, {"128015": 2.5}),
        ("embedded:smollm3-3b", "native", 0, None),
        ("embedded:smollm3-3b", "prompt", 1, None),
        ("embedded", "native", 1, None),
    ],
)
async def test_only_smollm3_with_tools_is_led_to_one_tagged_call(
    server, judge, mode, offered, bias
):
    server.script = [{"choices": [{"message": {"content": "No."}, "finish_reason": "stop"}]}]
    config = resolve(judge, tool_mode=mode)
    async with open_judge(config, {}, Endpoint(server.url, None)) as opened:
        await opened.choose(Question([Said("Go")], [ToolSpec("go", "Goes.", None)] * offered))
    assert server.requests[0].body.get("logit_bias") == bias
    assert (server.requests[0].body.get("stop") == ["</tool_call>"]) == bool(bias)
