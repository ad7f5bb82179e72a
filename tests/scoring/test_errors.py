import json

import pytest

from sweeper.scoring.evidence.errors import reported_error, signs_of_failure
from sweeper.scoring.evidence.results import is_empty, result_mismatches
from tests.scoring.results import FAILURES, SUCCESSES


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def in_every_wrapping(result):
    written = result if isinstance(result, str) else json.dumps(result)
    if isinstance(result, dict) and "content" in result:
        return [result, written]
    return [result, written, text(written), {"content": [], "structuredContent": result}]


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_read_however_it_is_wrapped(name):
    assert all(reported_error(r) or is_empty(r) for r in in_every_wrapping(FAILURES[name]))


@pytest.mark.parametrize("name", SUCCESSES)
def test_a_success_is_no_error_however_it_is_wrapped(name):
    assert not any(reported_error(r) or is_empty(r) for r in in_every_wrapping(SUCCESSES[name]))


@pytest.mark.parametrize(
    ("result", "evidence"),
    [
        ({"ok": False, "reason": "Sold out"}, 'ok: false ("Sold out")'),
        ({"isError": True, **text("No map")}, 'isError: "No map"'),
        ("Error saving order: no session", 'the text "Error saving order: no session"'),
    ],
)
def test_the_reason_names_the_evidence(result, evidence):
    assert reported_error(result) == f"it returned {evidence}"


def test_a_failed_status_is_the_calls_own_unless_the_tool_only_looks_a_record_up():
    brief, whole = {"id": 7, "status": "failed"}, {"id": 7, "status": "failed", "a": 1, "b": 2}
    assert reported_error(brief)
    assert list(signs_of_failure(whole, read_only=False, wrote=True))
    assert not reported_error(whole)
    assert not reported_error(brief, read_only=True)


def test_only_nothing_is_empty():
    nothing = [None, {}, "", " \n", "undefined", "Operation succeeded"]
    answers = [0, False, [], "0", {"a": None}]
    assert all(map(is_empty, [*nothing, {"content": []}, text(" ")]))
    assert not any(map(is_empty, [*answers, {"content": [], "totalPages": 0}, text("[]")]))


@pytest.mark.parametrize(
    ("expected", "result", "met"),
    [
        ("12345", 12345, True),
        ("19.90", 19.9, True),
        ("19.91", 19.9, False),
        ("1", True, False),
        ('{"a": 1}', {"a": 1}, True),
        ({"$contains": "19.90"}, 19.9, True),
        ({"$pattern": r"^\d{5}$"}, 12345, True),
        ({"$type": "string"}, 12345, False),
        ({"$contains": "Added"}, text("Added 1 hat"), True),
        ({"$contains": "text"}, text("Added 1 hat"), False),
        ("Added 1 hat", text("Added 1 hat"), True),
        ({"total": 24}, text('{"total": 24}'), True),
        ({"total": 24}, text('{"total": 25}'), False),
        ({"total": 24}, {"content": [], "structuredContent": {"total": 24}}, True),
        (text({"$contains": "hat"}), text("Added 1 hat"), True),
        ({"$contains": "ORD123"}, [{"id": "ORD123"}], True),
        ({"$contains": "ORD123"}, ["ORD9"], False),
        ({"orders": {"$contains": "ORD123"}}, {"orders": ["ORD123"]}, True),
    ],
)
def test_an_expected_result_is_matched_as_the_tool_wrote_it(expected, result, met):
    assert (result_mismatches(expected, result) == []) is met
