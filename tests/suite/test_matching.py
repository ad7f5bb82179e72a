import pytest

from sweeper.suite.matching import mismatches


@pytest.mark.parametrize(
    ("expected", "hit", "miss"),
    [
        ("a", " a\n", "A"),
        (5, 5.0, "5"),
        (1, 1, True),
        (False, False, 0),
        (None, None, ""),
        ({}, {"a": 1}, []),
        ({"a": None}, {"a": None, "b": 2}, {}),
        ([1, 2], [1, 2], [2, 1]),
        ([1], [1], [1, 1]),
        ({"a": {"$any": True}}, {"a": None}, {}),
        ({"$gt": 0}, 0.1, True),
        ({"$gt": 1, "$lte": 2}, 2, 1),
        ({"$gte": 1, "$lt": 2}, 1, 2),
        ({"$type": "number"}, 1.5, True),
        ({"$contains": "b"}, "abc", ["b"]),
        ({"$pattern": "(?i)^paris$"}, " PARIS ", "Parisian"),
        ({"$pattern": r"^(?<n>\d)\k<n>$"}, "11", "١١"),
        ({"$pattern": r"(?u)^\p{Lu}"}, "É", "é"),
        ({"$pattern": "(?y)b"}, "ba", "ab"),
        ({"$pattern": "^a.b$"}, "a\ud800b", "\ud800"),
    ],
)
def test_an_expectation_tells_a_hit_from_a_miss(expected, hit, miss):
    assert mismatches(expected, hit, "result") == []
    assert mismatches(expected, miss, "result")


def test_every_mismatch_is_listed_with_its_place():
    expected = {"a": [{"b": {"$gte": 2}}], "c d": "x", "e": True}
    assert mismatches(expected, {"a": [{"b": 1}], "e": None}, "result") == [
        "result.a[0].b is 1; expected a number of at least 2",
        'result["c d"] is missing',
        "result.e is null; expected true",
    ]


def test_a_long_or_unprintable_value_is_shown_short_and_printable():
    (sentence,) = mismatches("a", "\ud800\x1b\x9b\n" * 10_000, "result")
    assert sentence.isprintable()
    assert len(sentence) < 200
