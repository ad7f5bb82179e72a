"""What every provider must do. Each exchange is also held to the official SDKs' types."""

import json
from importlib import import_module

import pytest

from sweeper_judge import retry
from sweeper_judge.client import open_judge
from sweeper_judge.config import resolve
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
from tests.judge import wire
from tests.judge.strict_provider import KEY, PROVIDERS, StrictProvider
from tests.judge.wire import Answer, FailureCause

SCHEMA = {"type": "object", "properties": {"n": {"type": "string", "pattern": "^a"}}}
TOOLS = (ToolSpec("cart.add", "Add an item", SCHEMA), ToolSpec("view", "Show the cart", None))
ADD = ("cart_add", {"n": "a"})
MARKUP = '<tool_call>{"name": "view", "arguments": {}}</tool_call>'
GO = Said(" Add one ")
KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
HI = Answer("Hi")


def only(*providers):
    return pytest.mark.parametrize("provider", providers, indirect=True)


@pytest.fixture(scope="module")
def sdk_types():
    """Importing the SDKs takes 3 s, which every pytest worker would pay at collection."""
    return import_module("tests.judge.sdk_types")


@pytest.fixture(params=PROVIDERS)
def provider(request, monkeypatch, sdk_types):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)
    with StrictProvider(request.param) as server:
        yield server
    for seen in server.requests:
        assert sdk_types.is_request(server.provider, seen.body), seen.body
    for reply in server.replies:
        sdk_types.validate_reply(server.provider, reply)


@pytest.fixture
def ask(provider):
    async def ask(*script, turns=(GO,), tools=TOOLS, environ=None, judge=None, **settings):
        steps = list(script)
        provider.script = lambda _: steps.pop(0) if len(steps) > 1 else steps[0]
        config = resolve(judge or provider.judge, provider.base_url, **settings)
        async with open_judge(config, environ or provider.environ) as opened:
            return await opened.choose(Question(turns, tools))

    return ask


async def failure(asking):
    with pytest.raises(JudgeError) as caught:
        await asking
    return caught.value


def raw(body, status=200):
    return lambda request: request.reply(json.dumps(body), status)


async def test_a_call_comes_back_under_the_pages_name_with_its_usage(ask, provider):
    reply = await ask(Answer(calls=[ADD]))
    assert [(call.name, call.arguments) for call in reply.calls] == [("cart.add", {"n": "a"})]
    assert (reply.model, reply.usage, reply.malformed) == ("served-1", Tokens(35, 40, 10, 25), None)
    [seen] = provider.requests
    assert (seen.said, seen.tools[0]) == (GO.text, ("cart_add", SCHEMA))
    assert not {"temperature", "seed"} & set(seen.body)
    assert "web browser" in json.dumps(seen.body)


async def test_no_name_and_no_untyped_schema_sinks_a_request(ask):
    names = ["a.b", "a_b", "9lives", "x" * 128, "x" * 127]
    reply = await ask(HI, tools=[ToolSpec(name, "", {}) for name in names])
    assert reply.offered == tuple(names)
    assert sum("is sent as" in change for change in reply.adaptations) == 4
    assert sum('"type": "object"' in change for change in reply.adaptations) == 5


async def test_a_conversation_replays_signed_thoughts_and_a_result_for_each_call(ask, provider):
    old = Call("old.tool", {}, "history1")
    turns = [Said("Hello"), Reply(calls=(old,)), Answered(old, ""), Reply("Yes?"), GO]
    first = await ask(Answer(calls=[ADD, ("view", {})]), turns=turns)
    last = await ask(HI, turns=[*turns, first, Answered(first.calls[0], {"total": 7})])
    sent = json.dumps(provider.requests[-1].body)
    assert last.text == "Hi"
    assert "total" in sent
    assert "Not run." in sent
    assert (wire.SIGNATURE in sent) == (wire.SIGNATURE in json.dumps(provider.replies[0]))


async def test_a_call_in_reasoning_is_not_scored(ask):
    reply = await ask(Answer("No.", thinking=MARKUP))
    assert (reply.text, reply.calls, reply.malformed) == ("No.", (), None)


async def test_an_unreadable_call_is_malformed(ask):
    for answer in (Answer(MARKUP), Answer(calls=[("view", '{"n')])):
        reply = await ask(answer)
        assert reply.malformed
        assert not reply.calls


async def test_what_is_not_an_answer_never_passes_a_control(ask):
    for step, kind in [
        (Answer("Let me", stop="cut"), "truncated"),
        (Answer(calls=[("view", '{"n')], stop="cut"), "truncated"),
        (Answer("So", stop="filtered"), "rejected"),
        (Answer(), "unavailable"),
        (raw(wire.error(FailureCause(500), "openai")), "unavailable"),
        (raw({}), "unavailable"),
    ]:
        assert (await failure(ask(step))).kind == kind


async def test_a_cut_keeps_the_complete_calls_before_it(ask):
    reply = await ask(Answer(calls=[ADD, ("view", '{"n')], stop="cut"))
    assert ([call.name for call in reply.calls], reply.capped) == (["cart.add"], True)


async def test_outages_are_retried_and_their_tokens_counted(ask):
    faults = [FailureCause(status) for status in (408, 409, 429, 500, 529)]
    assert (await ask(Answer(), *faults, HI)).usage == Tokens(70, 80, 20, 50)


async def test_an_empty_account_or_unknown_model_stops_at_once(ask, provider):
    broke = {
        "anthropic": FailureCause(400, "Your credit balance is too low to access the API."),
        "openai-chat": FailureCause(429, code="insufficient_quota"),
        "openai-responses": FailureCause(429, code="insufficient_quota"),
    }.get(provider.provider, FailureCause(402))
    assert (await failure(ask(broke))).kind == "fatal"
    assert (await failure(ask(HI, judge=f"{provider.provider}:other"))).kind == "fatal"
    assert len(provider.requests) == 2


@only("openai-chat", "openai-responses", "anthropic", "gemini")
async def test_a_bad_key_is_fatal_and_not_repeated(ask):
    caught = await failure(ask(HI, environ=dict.fromkeys(KEY_VARIABLES, "wrong-secret")))
    assert caught.kind == "fatal"
    assert "wrong-secret" not in str(caught)


async def test_only_the_providers_own_key_is_sent(ask, provider):
    await ask(HI, environ=dict.fromkeys(KEY_VARIABLES, "foreign-key") | provider.environ)
    assert "foreign-key" not in repr(provider.requests)


async def test_a_redirect_is_not_followed(ask, server):
    moved = await failure(
        ask(lambda request: request.reply("", 307, headers={"Location": server.url}))
    )
    assert (moved.kind, server.requests) == ("fatal", [])


async def test_echoed_keys_and_header_values_reach_no_error(ask, provider):
    token = 'gateway-"secret"-0123'
    echo = " ".join([token, *provider.environ.values()])
    settings = {"headers": {"X-Gateway": f"Bearer {token}"}}
    shown = [
        str(await failure(ask(FailureCause(400, echo), **settings))),
        str(await failure(ask(raw({"echo": echo}), **settings))),
    ]
    assert provider.requests[0].headers["x-gateway"] == f"Bearer {token}"
    assert all("[key]" in text and "secret" not in text and KEY not in text for text in shown)


async def test_a_call_keeps_a_value_that_is_also_a_headers(ask):
    given = {"n": "https://shop.example/cart"}
    headers = {"HTTP-Referer": "https://shop.example"}
    reply = await ask(Answer(calls=[("cart_add", given)]), headers=headers)
    assert reply.calls[0].arguments == given


async def test_a_gateway_is_told_not_to_stream(ask, provider):
    await ask(HI)
    assert provider.requests[0].body["stream"] is False


async def test_null_in_the_extra_body_removes_a_field(ask, provider):
    await ask(HI, body={"stream": None, "top_p": None})
    assert not {"stream", "top_p"} & set(provider.requests[0].body)


async def test_a_schema_without_properties_or_items_is_completed_on_record(ask, provider):
    listed = {"type": "object", "properties": {"ids": {"type": "array"}}}
    tools = [ToolSpec("bare", "", {"type": "object"}), ToolSpec("listed", "", listed)]
    reply = await ask(HI, tools=tools)
    assert reply.adaptations == (
        'tool "bare" is sent with "properties": {} added to its schema',
        'tool "listed" is sent with "items": {} added to its schema',
    )
    assert provider.requests[0].tools[0][1] == {"type": "object", "properties": {}}
    assert listed["properties"]["ids"] == {"type": "array"}


async def test_silence_after_a_result_is_an_answer(ask, provider):
    call = Call("view", {}, "c1")
    reply = await ask(Answer(), turns=[GO, Reply(calls=(call,)), Answered(call, "ok")])
    assert (reply.text, reply.calls, reply.malformed, len(provider.requests)) == ("", (), None, 1)


@only("gemini")
async def test_gemini_gets_each_result_under_the_name_that_it_called(ask, provider):
    first = await ask(Answer(calls=[ADD, ("view", {})]))
    await ask(HI, turns=[GO, first, Answered(first.calls[0], "ok")])
    results = provider.requests[-1].body["messages"][-2:]
    assert [result["name"] for result in results] == ["cart_add", "view"]


@only("anthropic")
async def test_thinking_that_was_signed_with_other_tools_is_left_out_on_record(ask, provider):
    first = await ask(Answer(calls=[ADD]))
    turns = [GO, first, Answered(first.calls[0], "ok")]
    stale = FailureCause(400, "messages.1.content.0: Invalid `signature` in `thinking` block.")
    reply = await ask(stale, HI, turns=turns, tools=TOOLS[:1])
    signed = [wire.SIGNATURE in json.dumps(seen.body) for seen in provider.requests[1:]]
    assert (reply.text, signed) == ("Hi", [True, False])
    assert "thinking is left out" in reply.adaptations[-1]
    assert (await failure(ask(stale, turns=turns))).kind == "rejected"


async def test_settings_reach_the_field_that_the_provider_reads(ask, provider):
    await ask(HI, max_output_tokens=77, reasoning_effort=" Low", body={"service_tier": "auto"})
    expected = {
        "openai-responses": {"max_output_tokens": 77, "reasoning": {"effort": "low"}},
        "anthropic": {"max_tokens": 77, "output_config": {"effort": "low"}},
        "ollama": {"max_tokens": 77, "reasoning_effort": "low"},
    }.get(provider.provider, {"max_completion_tokens": 77, "reasoning_effort": "low"})
    assert provider.requests[0].body.items() >= (expected | {"service_tier": "auto"}).items()


@only("openai-chat", "openai-responses", "anthropic")
async def test_a_refused_temperature_stops_the_run_and_names_the_flag(ask, provider):
    caught = await failure(ask(HI, temperature=0.5))
    assert (caught.kind, provider.requests.pop().body["temperature"]) == ("fatal", 0.5)
    assert "--temperature" in str(caught)


@only("openai-chat", "openai-responses", "anthropic", "gemini")
async def test_a_refused_schema_names_the_pages_tool_and_the_keyword(ask):
    tools = [*TOOLS, ToolSpec("pay.now", "", {"type": "object", "oneOf": [SCHEMA]})]
    caught = await failure(ask(HI, tools=tools))
    assert caught.kind == "rejected"
    assert "schema of pay.now (keyword oneOf)." in str(caught)


@only("openai-chat", "openai-responses")
async def test_too_many_tools_are_refused_and_never_trimmed(ask):
    caught = await failure(ask(HI, tools=[ToolSpec(f"t.{n}", "", None) for n in range(130)]))
    assert '130 tools and the judge takes 128; the first one too many is "t.128"' in str(caught)


async def test_prompt_mode_holds_a_conversation_without_native_tools(ask, provider):
    call = Answer('```json\n{"name": "cart.add", "arguments": {"n": "a"}}\n```')
    first = await ask(call, tool_mode="prompt")
    assert [(call.name, call.arguments) for call in first.calls] == [("cart.add", {"n": "a"})]
    turns = [GO, first, Answered(first.calls[0], {"total": 7})]
    last = await ask(Answer('{"name": null, "answer": "Done"}'), turns=turns, tool_mode="prompt")
    assert (last.text, last.calls, last.malformed) == ("Done", (), None)
    seen = provider.requests[-1]
    assert seen.events == [
        ("said", GO.text),
        ("text", call.text),
        ("said", 'Result of cart.add: {"total": 7}'),
    ]
    assert not seen.tools
    assert "Show the cart" in json.dumps(seen.body)


@only("openai-chat")
@pytest.mark.parametrize(
    "text",
    [
        '{"name": "view"',
        '{"tool": "view", "arguments": {}}',
        '{"name": "view", "args": {"n": 1}}',
        '{"name": "view", "arguments": [1]}',
        '{"name": "view", "arguments": {"n": NaN}}',
        '{"name": 3}',
        '{"name": null, "arguments": {"n": 1}}',
        '{"name": null} {"name": "view"}',
        "{}",
        "view()",
    ],
)
async def test_prompt_mode_never_reads_a_botched_call_as_an_abstention(ask, text):
    reply = await ask(Answer(text), tool_mode="prompt")
    assert reply.malformed
    assert not reply.calls


async def test_prompt_mode_tells_a_cut_call_from_a_whole_one(ask):
    cut = await failure(ask(Answer('{"name": "vi', stop="cut"), tool_mode="prompt"))
    whole = await ask(Answer('{"name": "view"} {"to', stop="cut"), tool_mode="prompt")
    assert (cut.kind, whole.calls[0].name, whole.capped) == ("truncated", "view", True)


@only("anthropic")
async def test_anthropic_caches_up_to_the_last_tool(ask, provider):
    await ask(HI)
    marks = [tool.get("cache_control") for tool in provider.requests[0].body["tools"]]
    assert marks == [None, {"type": "ephemeral"}]


@only("anthropic")
async def test_anthropic_stops_that_are_no_answer_run_no_call(ask):
    called = wire.messages(Answer(calls=[ADD]), "anthropic")
    for stop, kind in [
        ("pause_turn", "unavailable"),
        (None, "unavailable"),
        ("model_context_window_exceeded", "rejected"),
    ]:
        assert (await failure(ask(raw(called | {"stop_reason": stop})))).kind == kind


@only("anthropic")
async def test_anthropic_may_be_silent_only_after_a_result(ask):
    silent = raw(wire.messages(HI, "anthropic") | {"content": []})
    call = Call("view", {}, "c1")
    reply = await ask(silent, turns=[GO, Reply(calls=(call,)), Answered(call, "ok")])
    assert (reply.calls, reply.malformed) == ((), None)
    assert (await failure(ask(silent))).kind == "unavailable"


@only("openai-responses")
async def test_responses_is_stateless_lax_and_keeps_effort_beside_extra_fields(ask, provider):
    await ask(HI, reasoning_effort="low", body={"reasoning": {"summary": "auto"}})
    body = provider.requests[0].body
    assert body["reasoning"] == {"effort": "low", "summary": "auto"}
    assert (body["store"], body["tools"][0]["strict"]) == (False, False)


@only("gemini")
async def test_gemini_names_its_wait_and_its_daily_quota_in_the_error(ask):
    def limited(detail):
        return raw([{"error": {"code": 429, "message": "Quota", "details": [detail]}}], 429)

    assert (await ask(*[limited({"retryDelay": "0.001s"})] * retry.ATTEMPTS, HI)).text == "Hi"
    daily = limited({"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]})
    assert (await failure(ask(daily))).kind == "fatal"


@only("ollama")
async def test_what_ollama_drops_is_recorded_or_refused(ask):
    assert (
        'tool "cart.add" has keywords that Ollama may drop: pattern' in (await ask(HI)).adaptations
    )
    full = raw(wire.chat(HI, "ollama") | {"usage": {"prompt_tokens": 4096}})
    caught = await failure(ask(full, tools=[ToolSpec("view", "word " * 6000, None)]))
    assert "OLLAMA_CONTEXT_LENGTH" in str(caught)
    assert "--tool-mode prompt" in str(
        await failure(ask(FailureCause(400, "m does not support tools")))
    )


@pytest.mark.parametrize(
    "change",
    [
        {"temperature": 1},
        {"max_tokens": "9"},
        {"tools": [{"name": "a"}]},
        {"messages": [{"role": "tool", "content": ""}]},
    ],
)
def test_the_sdk_check_refuses_a_wrong_request(sdk_types, change):
    body = {"model": "m", "max_tokens": 9, "messages": []}
    assert sdk_types.is_request("anthropic", body)
    assert not sdk_types.is_request("anthropic", body | change)
