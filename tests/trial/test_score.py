import pytest

from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Value
from sweeper.trial.results import is_empty, reported_error
from sweeper.trial.score import score_choice, score_result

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
    score = score_choice([search(), search(n=1)], SHOWN, name, {})
    assert (score.outcome, score.reason) == ("wrong_tool", reason)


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
    score = score_choice([search(n=2, m=2), search(n=3)], SHOWN, "find", {"n": 1})
    assert (score.outcome, score.violations) == ("bad_args", ("arguments.n is 1; expected 3",))


def test_a_result_fulfils_only_the_calls_that_expect_it():
    fits = [returning("a"), returning("b"), search()]
    assert score_result(fits, "b") == fits[1:]
    score = score_result([returning({"a": 1, "b": 1}), returning({"c": 1})], {})
    assert (score.outcome, score.reason) == ("exec_error", "result.c is missing")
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
