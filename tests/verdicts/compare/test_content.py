import pytest

from sweeper.verdicts.compare.manifest_diff import boilerplate, content
from tests.support.runs import manifest


def same(before, after):
    manifests = [manifest(a=text, b="Pays. Use with care.") for text in (before, after)]
    shared = set().union(*map(boilerplate, manifests))
    return content(manifests[0].tools[0], shared) == content(manifests[1].tools[0], shared)


@pytest.mark.parametrize(
    "dressed",
    [
        "<tool><b class='x'>Finds</b> rows.</tool><br/>",
        "**Finds** _rows_. ",
        "## `Finds` ~~rows~~",
        "- FINDS\r\n   ROWS!",
        "Finds&nbsp;rows. Finds rows.",
        "Finds rows. *Use with care*.",
    ],
)
def test_dressing_is_not_content(dressed):
    assert same("Finds rows.", dressed)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("over 5", "over > 5"),
        ("over >= 5", "over > 5"),
        ("at -5", "at 5"),
        ("a != b", "a = b"),
        ("1.5 kg", "15 kg"),
        ("2 * 3", "2 3"),
        ("a <b and c> d", "a d"),
        ("use min_amount", "use minamount"),
        ("Finds rows.", "Finds rows. Never deletes."),
        ("行を探す", "列を探す"),
    ],
)
def test_signs_operators_and_words_are_content(before, after):
    assert not same(before, after)
