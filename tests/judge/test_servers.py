"""What particular servers and gateways reply, and what each reply must count as."""

import json

import pytest

from sweeper_judge import retry
from sweeper_judge.client import open_judge
from sweeper_judge.config import resolve
from sweeper_judge.protocol import Answered, Call, JudgeError, Question, Reply, Said, ToolSpec
from tests.support.servers import completion

TOOLS = (ToolSpec("add", "Add an item", None), ToolSpec("cart.view", "Show the cart", None))
QUESTION = Question([Said("Add one")], TOOLS)
HI = completion(text="Hi")
NO_TOKENS = {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}
DSML = '<｜DSML｜invoke name="add">\n</｜DSML｜invoke>'


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def ended(reply, **fields):
    return reply | {"choices": [reply["choices"][0] | fields]}


@pytest.fixture
def opened(server, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)

    def opened(*script, judge="openai-chat:m", **config):
        server.script = list(script)
        return open_judge(resolve(judge, f"{server.url}/v1", **config), {})

    return opened


@pytest.fixture
def ask(opened):
    async def ask(*script, question=QUESTION, **config):
        async with opened(*script, **config) as judge:
            return await judge.choose(question)

    return ask


async def failure(asking):
    with pytest.raises(JudgeError) as caught:
        await asking
    return caught.value


@pytest.mark.parametrize("judge", ["ollama:m", "openai-chat:m", "anthropic:m"])
@pytest.mark.parametrize(
    "message",
    [
        "XML syntax error on line 8: element <function> closed by </parameter>",
        "expected element type <function> but have <parameter>",
        "failed to parse JSON: unexpected end of JSON input",
        'llama-server returned invalid tool call arguments for "add": unexpected end of JSON input',
    ],
)
async def test_a_call_that_ollama_cannot_parse_is_malformed(ask, server, judge, message):
    reply = await ask((500, error(message)), HI, judge=judge)
    assert reply.malformed
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "step",
    [
        ended(completion(text=""), native_finish_reason="MALFORMED_FUNCTION_CALL"),
        ended(
            completion(text="On it.", finish="error"),
            native_finish_reason="MALFORMED_FUNCTION_CALL",
        ),
        ended(HI, native_finish_reason="MALFORMED_FUNCTION_CALL") | error("Upstream", code=502),
        ended(HI, provider_specific_fields={"native_finish_reason": "UNEXPECTED_TOOL_CALL"}),
        (502, error("Provider returned error", metadata={"raw": "MALFORMED_FUNCTION_CALL"})),
        completion(text=DSML),
        completion(text="<｜｜DSML｜｜parameter"),
        completion(text="call:default_api:add{}"),
        completion(text="print(default_api.add())"),
        completion(("add<|channel|>commentary", {})),
        completion(("addcommentary", {})),
        completion(("default_api:cart_view", {})),
    ],
)
async def test_a_broken_call_is_malformed_however_it_is_reported(ask, server, step):
    reply = await ask(step, HI)
    assert reply.malformed
    assert (reply.calls, len(server.requests)) == ((), 1)


async def test_what_only_resembles_a_broken_call_is_not_one(ask):
    assert not (await ask(completion(text="DSML is a markup; the default API is v2."))).malformed
    assert (await ask(completion(("invented", {})))).calls[0].name == "invented"
    left_behind = await ask(completion(("add", {}), text="</｜DSML｜tool_calls>"))
    assert (len(left_behind.calls), left_behind.malformed) == (1, None)
    assert (await ask(completion(("add", {}), text=DSML))).malformed


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        ((500, error("model runner has unexpectedly stopped")), "unavailable"),
        ((502, error("The gateway failed to parse JSON from its upstream")), "unavailable"),
        # Ollama says this of a call in the conversation that it was sent.
        ((400, error("invalid tool call arguments")), "rejected"),
    ],
)
async def test_a_servers_own_trouble_is_never_a_miss(ask, step, kind):
    assert (await failure(ask(step))).kind == kind


async def test_error_prose_that_used_no_tokens_is_asked_again_where_tokens_are_counted(opened):
    prose = completion(text="API call failed after 3 retries: HTTP 503") | NO_TOKENS
    async with opened(HI, prose, HI) as judge:
        assert [(await judge.choose(QUESTION)).text for _ in range(2)] == ["Hi", "Hi"]
    async with opened(prose, HI) as judge:
        assert "failed" in (await judge.choose(QUESTION)).text


async def test_an_empty_body_after_a_result_is_still_no_answer(ask):
    call = Call("add", {}, "c1")
    question = Question([Said("Add"), Reply(calls=(call,)), Answered(call, "ok")], TOOLS)
    for step in ({"choices": [{}]}, completion(finish=None)):
        assert (await failure(ask(step, question=question))).kind == "unavailable"


async def test_a_gateways_signed_thinking_is_left_out_once_it_is_refused(ask, server):
    thought = completion(("add", {}))
    thought["choices"][0]["message"]["reasoning_details"] = [{"signature": "s"}]
    question = Question([Said("Add"), await ask(thought)], TOOLS[:1])
    raw = json.dumps(error("Invalid `signature` in `thinking` block."))
    stale = 400, error("Provider returned error", metadata={"raw": raw})
    assert (await ask(stale, HI, question=question)).text == "Hi"
    assert "reasoning_details" not in server.requests[-1].body["messages"][2]


async def test_a_model_that_takes_tools_only_over_responses_names_the_cure(ask):
    said = "Function tools with reasoning_effort are not supported. Please use /v1/responses."
    caught = await failure(ask((400, error(said, param="reasoning_effort"))))
    assert caught.kind == "fatal"
    assert "--judge openai-responses:m" in str(caught)
    assert "--temperature" not in str(caught)


async def test_a_402_is_waited_out_only_if_it_will_pass(ask):
    in_flight = error("Retry later", metadata={"limit_source": "openrouter_in_flight_budget"})
    for busy in ((402, error("Credits are held"), {"Retry-After": "0.001"}), (402, in_flight)):
        assert (await ask(busy, HI)).text == "Hi"
    assert (await failure(ask((402, error("Insufficient credits")), HI))).kind == "fatal"


async def test_a_403_for_one_moderated_input_does_not_stop_the_run(ask):
    flagged = error("No", metadata={"reasons": ["violence"], "flagged_input": "…"})
    assert (await failure(ask((403, flagged)))).kind == "rejected"
    spent = error("Key limit exceeded", metadata={"limit_source": "openrouter_key_limit"})
    assert (await failure(ask((403, spent)))).kind == "fatal"


@pytest.mark.parametrize("raw", ["the cause", {"error": {"message": "the cause"}}])
async def test_the_cause_behind_a_gateway_is_shown(ask, raw):
    wrapped = error("Provider returned error", metadata={"raw": raw})
    assert "the cause" in str(await failure(ask((400, wrapped))))


async def test_a_server_that_refuses_the_newer_cap_gets_the_older_from_then_on(opened, server):
    detail = {"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}
    refusal = 422, {"object": "error", "message": {"detail": [detail]}}
    async with opened(refusal, HI) as judge:
        uncapped = Question(QUESTION.turns, TOOLS[:1])
        capped = Question(QUESTION.turns, TOOLS[:1], truncations=1)
        replies = [await judge.choose(question) for question in (capped, capped, uncapped)]
    assert [request.body.get("max_tokens") for request in server.requests] == [
        None,
        8192,
        8192,
        None,
    ]
    assert [len(reply.adaptations) for reply in replies] == [1, 1, 0]


async def test_null_in_the_extra_body_reaches_into_an_object(ask, server):
    body = {"reasoning": {"effort": None, "summary": "auto"}}
    await failure(ask((400, {}), judge="openai-responses:m", reasoning_effort="low", body=body))
    assert server.requests[0].body["reasoning"] == {"summary": "auto"}


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ((400, error("See the console.", details={"error_code": "organization_on_hold"})), "hold"),
        ((400, error("This organization has been disabled.")), "hold"),
        ((429, error("Your account is not active.", code="access_terminated")), "hold"),
        ((400, [error("User location is not supported for the API use.")]), "region"),
        ((403, error("No", code="unsupported_country_region_territory")), "region"),
    ],
)
async def test_an_account_on_hold_or_an_unserved_region_stops_the_run(ask, server, step, advice):
    caught = await failure(ask(step))
    assert (caught.kind, len(server.requests)) == ("fatal", 1)
    assert advice in str(caught).partition("HTTP")[0]
