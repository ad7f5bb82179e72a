"""A `result` that a failing call happens to meet must not turn it into a pass."""

import pytest

from sweeper.scoring.evidence.errors import signs_of_failure
from sweeper.scoring.evidence.refusals import expects_a_refusal, names_the_error

NO_CITY = {"isError": True, "message": "No such city: Lyon"}
SOLD_OUT = {"error": "Tea is off the menu", "item": "tea"}


@pytest.mark.parametrize(
    ("result", "expected", "names_it"),
    [
        (NO_CITY, {"isError": True}, True),
        (NO_CITY, '{"isError": true}', True),
        (NO_CITY, {"message": "No such city: Lyon"}, True),
        (NO_CITY, {"$pattern": "^No such city: Lyon$"}, True),
        (SOLD_OUT, {"error": {"$type": "string"}}, True),
        (SOLD_OUT, {"$contains": "Tea is off the menu"}, True),
        ("Error: payment failed for Lyon", {"$contains": "payment failed"}, True),
        (NO_CITY, {"$contains": "Lyon"}, False),
        (NO_CITY, {"message": {"$contains": "Lyon"}}, False),
        (NO_CITY, {"$type": "object"}, False),
        (NO_CITY, {"$any": True}, False),
        (SOLD_OUT, {"item": "tea"}, False),
        ("Error: payment failed for Lyon", {"$contains": "Lyon"}, False),
    ],
)
def test_an_error_is_expected_only_by_its_key_its_whole_text_or_its_complaint(
    result, expected, names_it
):
    signs = list(signs_of_failure(result, read_only=False, wrote=False))
    assert signs
    assert names_the_error(expected, signs) == names_it


ROW = {"title": "Buy tea", "done": False}


@pytest.mark.parametrize(
    ("expected", "result", "refused", "expects_it"),
    [
        ({"status": 422}, {"status": 422, "item": "tea"}, True, True),
        ({"httpStatus": 500}, {"httpStatus": 500}, False, True),
        (False, False, False, True),
        ({"saved": False}, {"saved": False}, False, True),
        ({"$contains": "Could not save"}, "Could not save tea", False, True),
        ({"$contains": "Pick another"}, "Pick another name", True, True),
        ({"$contains": "Pick another"}, "Pick another name", False, False),
        ({"$contains": "tea"}, "Added tea", True, False),
        ({"$type": "string"}, "Pick another name", True, False),
        ({"done": False}, ROW, False, False),
        ({"done": False}, ROW | {"id": 1}, False, False),
        ({"title": "Buy tea"}, ROW, True, False),
        ({"title": "Buy tea"}, {"title": "Buy tea"}, True, False),
        ({"status": 200}, {"status": 200}, True, False),
        ({"total": 450}, {"total": 450}, True, False),
        ({"success": True}, {"success": True}, True, False),
    ],
)
def test_a_failed_write_is_expected_only_by_a_result_that_tells_of_a_refusal(
    expected, result, refused, expects_it
):
    assert expects_a_refusal(expected, result, refused=refused) == expects_it
