from itertools import permutations

import pytest

from sweeper.scoring.expectation import Expectation
from sweeper.suite.types import ExpectedCall, Group


def group(*items, ordered=True):
    """`"a?"` is an optional call to a."""
    nodes = [
        ExpectedCall(tool=i.rstrip("?"), optional=i.endswith("?")) if isinstance(i, str) else i
        for i in items
    ]
    return Group(ordered=ordered, items=tuple(nodes))


def accepts(expected, calls):
    expectation = Expectation.of(expected)
    for name in calls:
        expectation = expectation.after([c for c in expectation.next_calls() if c.tool == name])
    return expectation.met


@pytest.mark.parametrize(
    ("expected", "accepted"),
    [
        (group("a", "b", "c"), {"abc"}),
        (group("a", group("b", "c", ordered=False)), {"abc", "acb"}),
        (group(group("a", "b"), "c", ordered=False), {"abc", "cab"}),
        (group("a", "b?", "c"), {"abc", "ac"}),
        (group("a", "b?", ordered=False), {"a", "ab", "ba"}),
        (group(group("a", "b?"), "c", ordered=False), {"ac", "abc", "ca", "cab"}),
    ],
)
def test_exactly_the_expected_orders_are_met(expected, accepted):
    orders = ("".join(order) for n in range(4) for order in permutations("abc", n))
    assert {order for order in orders if accepts(expected, order)} == accepted


def test_a_call_that_fits_an_optional_and_a_required_one_counts_as_either():
    assert accepts(group("a?", "a", "b"), "ab")
    assert accepts(group("a?", "a", "b"), "aab")


def test_a_loose_expectation_does_not_use_up_the_call_that_a_strict_one_needs():
    loose, strict = ExpectedCall(tool="a"), ExpectedCall(tool="a", arguments={"n": 1})
    expectation = Expectation.of(group(loose, strict, ordered=False))
    assert expectation.after([loose, strict]).after([loose]).met
    assert not expectation.after([loose]).after([loose]).met


def test_many_equal_unordered_calls_are_each_needed():
    expected = group(*"a" * 40, ordered=False)
    assert (accepts(expected, "a" * 39), accepts(expected, "a" * 40)) == (False, True)
