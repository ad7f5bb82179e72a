import pytest

from sweeper.scoring.call import score_effect
from sweeper.scoring.choice import score_choice
from sweeper.scoring.facts import Absent, Observed, Replied, Returned
from sweeper.scoring.rubric import Rubric
from sweeper.scoring.transcript import PlayedStep
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Value
from sweeper_judge.protocol import Call, Reply
from tests.support.runs import utterance
from tests.support.scripted import Script

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}, "m": {}}}
SHOWN = Manifest(
    tools=(
        Tool(name="find", suite_name="search", input_schema=SCHEMA),
        Tool(name="find_2", suite_name="search", frame="https://ads.example/"),
        Tool(name="buy", suite_name="buy"),
    )
)


def search(**arguments):
    return ExpectedCall(tool="search", arguments=arguments)


def returning(value):
    return ExpectedCall(tool="search", result=Value(value=value))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("search", "called search, which this arm offers as find"),
        ("buy", "called buy instead of search"),
        ("find_2", "called search@https://ads.example/ instead of search"),
    ],
)
def test_any_but_the_expected_tool_as_shown_is_the_wrong_tool(name, reason):
    miss = score_choice([search(), search(n=1)], SHOWN, name, {})
    assert (miss.outcome, miss.reason) == ("wrong_tool", reason)


def test_a_call_fits_each_expectation_that_it_meets_and_no_other():
    wanted = [search(), search(n=2), ExpectedCall(tool="buy"), search(n=1)]
    assert score_choice(wanted, SHOWN, "find", {"n": 1}) == [wanted[0], wanted[3]]


def test_a_call_in_a_frame_fits_the_expectation_that_names_the_frame():
    wanted = [search(), ExpectedCall(tool="search", frame="ads")]
    assert score_choice(wanted, SHOWN, "find_2", {}) == wanted[1:]


@pytest.mark.parametrize("arguments", [{"n": "1"}, {"other": 1}])
def test_arguments_answer_to_the_schema_though_the_suite_expects_none(arguments):
    assert score_choice([search()], SHOWN, "find", arguments).outcome == "bad_args"


def test_bad_arguments_are_told_against_the_nearest_expectation():
    miss = score_choice([search(n=2, m=2), search(n=3)], SHOWN, "find", {"n": 1})
    assert (miss.outcome, miss.violations) == ("bad_args", ("arguments.n is 1; expected 3",))


LISTED = SHOWN
DONE = Returned("completed", "done")
SEEN = Observed()


def replied(*names, **fields):
    return Replied(Reply(calls=tuple(Call(name, {}, name) for name in names), **fields))


def scored(said, *entries, max_steps=2, **terms):
    return Script(Rubric.of(said, max_steps, **terms), *entries)


def test_a_journey_lists_the_tools_again_between_its_calls():
    step = (Returned("completed"), Observed(("url",)))
    entries = (LISTED, replied("find"), *step, LISTED, replied("buy"), *step)
    asked = [name for name, _ in scored(utterance("u", "search", "buy"), *entries).asked]
    assert asked == ["open", "ask", "call", "observe", "list_tools", "ask", "call", "observe"]


@pytest.mark.parametrize(
    ("result", "closely"), [(None, True), ("done", True), ({"hits": 3}, False), ({"error": "no"}, False)]
)  # fmt: skip
def test_the_page_is_watched_closely_unless_the_result_speaks_for_itself(result, closely):
    entries = (LISTED, replied("find"), Returned("completed", result), SEEN)
    assert scored(utterance("u", "search"), *entries).asked[-1] == ("observe", {"closely": closely})


@pytest.mark.parametrize(
    ("entries", "outcome"),
    [
        ([Manifest(tools=()), Absent("unsupported", "insecure")], "not_supported"),
        ([Manifest(tools=()), Absent()], "not_registered"),
        ([Manifest(tools=()), Absent("undiscovered")], "not_discovered"),
        ([LISTED, replied(malformed="torn")], "malformed"),
        ([LISTED, replied()], "not_selected"),
        ([LISTED, replied("find", "buy")], "wrong_tool"),
        ([LISTED, Replied(Reply(calls=(Call("buy", {"x": 1}, ""),)))], "bad_args"),
        ([LISTED, replied("buy"), Returned("failed", error="boom"), SEEN], "exec_error"),
        ([LISTED, replied("buy"), Returned("gone")], "not_registered"),
        ([LISTED, replied("buy"), Returned("completed"), Observed(None)], "exec_error"),
        ([LISTED, replied("buy"), Returned("completed"), SEEN], "silent_fail"),
        ([LISTED, replied("buy"), Returned("completed"), Observed(("url",))], "ok"),
        ([LISTED, replied("buy"), Returned("held_back")], "ok"),
        ([LISTED, replied("buy"), DONE, SEEN], "ok"),
    ],
)  # fmt: skip
def test_a_whole_transcript_has_its_outcome(entries, outcome):
    assert scored(utterance("u", "buy"), *entries).score.outcome == outcome


def test_a_call_on_a_control_is_a_miss_and_is_never_run():
    assert scored(utterance("chat"), LISTED, replied("buy")).score.outcome == "wrong_tool"
    assert scored(utterance("chat"), LISTED, replied()).score.outcome == "not_selected"


def test_an_allowed_call_is_answered_even_when_it_fails_and_counts_toward_the_cap():
    said = utterance("u", "buy", allowed_before=("search",))
    look_up = (replied("find"), Returned("failed", error="boom"), LISTED)
    endless = scored(said, LISTED, *look_up * 3)
    assert endless.transcript.steps[0].answer == {"error": "boom"}
    assert endless.score.reason == "not done after 3 calls"


def test_a_judge_is_not_blamed_while_the_required_tool_is_absent():
    said = utterance("u", "pay", allowed_before=("search",))
    assert scored(said, LISTED, replied(), Absent()).score.outcome == "not_registered"


def after(result, *fits, seen=SEEN):
    """The miss, or those of `fits` that a call with this result fulfils."""
    returned = Returned("completed", result)
    step = PlayedStep(SHOWN, call=Call("find", {}, ""), returned=returned, seen=seen)
    return score_effect(step, SHOWN.tools[0], list(fits))


def test_a_result_fulfils_only_the_calls_that_expect_it():
    fits = [returning("a"), returning("b"), search()]
    assert after("b", *fits) == fits[1:]
    miss = after({}, returning({"a": 1, "b": 1}), returning({"c": 1}))
    assert (miss.outcome, miss.reason) == ("exec_error", "result.c is missing")
    assert after("done", returning(None)).outcome == "exec_error"


@pytest.mark.parametrize(
    "result", [{"error": "no"}, {"error": {"code": 1}}, {"success": False}, {"status": " Error "}]
)
def test_a_reported_error_fails_unless_the_suite_expects_that_result(result):
    assert after(result, search()).outcome == "exec_error"
    assert after(result, returning(result)) == [returning(result)]


def test_an_expected_result_decides_even_for_is_error():
    result = {"isError": True}
    assert after(result, returning(result)) == [returning(result)]


def test_an_error_page_outweighs_an_expected_result():
    assert after("done", returning("done"), seen=Observed(error_page="404")).reason == "404"


def test_a_call_beside_the_expected_one_is_extra():
    entries = (LISTED, replied("buy", "find"), DONE, SEEN)
    assert scored(utterance("u", "buy"), *entries).score.outcome == "extra_call"
