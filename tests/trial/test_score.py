import pytest

from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Value
from sweeper.trial.evidence.errors import reported_error
from sweeper.trial.evidence.results import is_empty
from sweeper.trial.score import score, score_result
from sweeper.trial.score_call import score_choice
from sweeper.trial.scoring import AskJudge, CallTool, ListTools, ObservePage, OpenPage, Rubric
from sweeper.trial.transcript import Absent, Listed, Observed, Replied, Returned
from sweeper_judge.protocol import Call, Reply
from tests.support.runs import utterance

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
        ("search", "called search, which does not exist, instead of search"),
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


def test_a_result_fulfils_only_the_calls_that_expect_it():
    fits = [returning("a"), returning("b"), search()]
    assert score_result(fits, "b") == fits[1:]
    miss = score_result([returning({"a": 1, "b": 1}), returning({"c": 1})], {})
    assert (miss.outcome, miss.reason) == ("exec_error", "result.c is missing")
    assert score_result([returning(None)], "done").outcome == "exec_error"


@pytest.mark.parametrize(
    "result", [{"error": "no"}, {"error": {"code": 1}}, {"success": False}, {"status": " Error "}]
)
def test_a_reported_error_fails_unless_the_suite_expects_that_result(result):
    assert score_result([search()], result).outcome == "exec_error"
    assert score_result([returning(result)], result) == [returning(result)]


def test_is_error_fails_even_where_it_is_expected():
    result = {"isError": True}
    assert score_result([returning(result)], result).outcome == "exec_error"


@pytest.mark.parametrize(
    "result",
    ["error", [{"error": "x"}], {}, {"error": " "}, {"error": None}, {"isError": False}, {"success": True}, {"status": "ok"}],
)  # fmt: skip
def test_what_only_resembles_an_error_is_none(result):
    assert reported_error(result, expected=False) is None


def test_only_nothing_is_empty():
    assert all(map(is_empty, [None, {}, "", " \n", "undefined", "Operation succeeded"]))
    assert not any(map(is_empty, [0, False, [], "0", {"a": None}]))


LISTED = Listed(SHOWN)
DONE = Returned("completed", "done")


def replied(*names, **fields):
    return Replied(Reply(calls=tuple(Call(name, {}, name) for name in names), **fields))


def scored(said, *entries, max_steps=2):
    return score(entries, Rubric.of(said, max_steps))


def test_each_unfinished_transcript_is_told_its_next_move():
    entries = (LISTED, replied("find"), Returned("completed"), Observed(("url",)), LISTED)
    moves = [scored(utterance("u", "search", "buy"), *entries[:n]).next for n in range(6)]
    assert [type(move) for move in moves] == [
        OpenPage,
        AskJudge,
        CallTool,
        ObservePage,
        ListTools,
        AskJudge,
    ]
    assert (moves[2].tool.name, [call.tool for call in moves[4].needed]) == ("find", ["buy"])


@pytest.mark.parametrize(
    ("entries", "outcome"),
    [
        ([Listed(Manifest(tools=())), Absent("unsupported", "insecure")], "not_supported"),
        ([Listed(Manifest(tools=())), Absent()], "not_registered"),
        ([Listed(Manifest(tools=())), Absent("undiscovered")], "not_discovered"),
        ([LISTED, replied(malformed="torn")], "malformed"),
        ([LISTED, replied()], "not_selected"),
        ([LISTED, replied("find", "buy")], "wrong_tool"),
        ([LISTED, Replied(Reply(calls=(Call("buy", {"x": 1}, ""),)))], "bad_args"),
        ([LISTED, replied("buy"), Returned("failed", error="boom")], "exec_error"),
        ([LISTED, replied("buy"), Returned("gone")], "not_registered"),
        ([LISTED, replied("buy"), Returned("completed"), Observed(None)], "exec_error"),
        ([LISTED, replied("buy"), Returned("completed"), Observed(())], "silent_fail"),
        ([LISTED, replied("buy"), Returned("completed"), Observed(("url",))], "ok"),
        ([LISTED, replied("buy"), Returned("held_back")], "ok"),
        ([LISTED, replied("buy"), DONE], "ok"),
    ],
)  # fmt: skip
def test_a_whole_transcript_has_its_outcome(entries, outcome):
    assert scored(utterance("u", "buy"), *entries).next.outcome == outcome


def test_a_call_on_a_control_is_a_miss_and_is_never_run():
    assert scored(utterance("chat"), LISTED, replied("buy")).next.outcome == "wrong_tool"
    assert scored(utterance("chat"), LISTED, replied()).next.outcome == "not_selected"


def test_an_allowed_call_is_answered_even_when_it_fails_and_counts_toward_the_cap():
    said = utterance("u", "buy", allowed_before=("search",))
    look_up = (replied("find"), Returned("failed", error="boom"), LISTED)
    going_on = scored(said, LISTED, *look_up)
    assert (type(going_on.next), going_on.steps[0].answer) == (AskJudge, {"error": "boom"})
    assert scored(said, LISTED, *look_up * 3).next.reason == "not done after 3 calls"


def test_a_judge_is_not_blamed_while_the_required_tool_is_absent():
    said = utterance("u", "pay", allowed_before=("search",))
    assert scored(said, LISTED, replied(), Absent()).next.outcome == "not_registered"
