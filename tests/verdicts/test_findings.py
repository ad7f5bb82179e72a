"""One function makes every verdict, of findings whose effects have one order."""

from itertools import permutations

import pytest

from sweeper.verdicts.findings import NO_THRESHOLD, conclude, finding, note

ORDER = ("unusable", "fail", "unproven", "note")


def with_effect(effect):
    return finding(f"a_{effect}", effect, f"It is {effect}.", f"tool_{effect}")


@pytest.mark.parametrize(
    ("effects", "verdict", "code", "headline"),
    [
        (ORDER, "INCONCLUSIVE", 2, "This measurement cannot answer what was asked of it."),
        (ORDER[1:], "FAIL", 1, "The page falls short on tool_fail."),
        (ORDER[2:], "INCONCLUSIVE", 2, "There is no evidence either way on tool_unproven."),
        (ORDER[3:], "PASS", 0, "Everything that has a threshold meets it."),
        ((), "PASS", 0, "Everything that has a threshold meets it."),
    ],
)
def test_the_strongest_effect_decides_in_whatever_order_it_was_found(
    effects, verdict, code, headline
):
    for found in permutations(effects):
        result = conclude(map(with_effect, found))
        assert (result.verdict, result.exit_code, result.headline) == (verdict, code, headline)
        assert tuple(each.effect for each in result.findings) == effects


def test_weaker_findings_are_still_told_and_each_only_once():
    result = conclude(map(with_effect, [*reversed(ORDER), *ORDER]))
    assert result.reasons == ("It is unusable.", "It is fail.", "It is unproven.")
    assert result.warnings == ("It is note.",)


@pytest.mark.parametrize(
    ("codes", "title"),
    [
        (["cannot_gate"], "INCONCLUSIVE"),
        (["cannot_gate", "invalid"], "INCONCLUSIVE (invalid)"),
        (["invalid", "incomplete"], "INCONCLUSIVE (incomplete)"),
    ],
)
def test_the_title_says_why_a_measurement_is_unusable(codes, title):
    assert conclude(finding(code, "unusable", code) for code in codes).title == title


def test_a_run_with_no_threshold_is_not_shown_as_a_pass_and_can_still_be_unusable():
    result = conclude([with_effect("note")], gated=False)
    assert (result.exit_code, result.headline, result.tone) == (0, NO_THRESHOLD, "plain")
    assert result.title == "MEASURED (no threshold was set)"
    assert conclude([with_effect("unusable")], gated=False).exit_code == 2


@pytest.mark.parametrize("code", ["unmeasured_tools", "unproven_passes"])
def test_a_note_that_limits_a_pass_is_in_its_headline_and_not_told_again(code):
    result = conclude([note(code, "Only a part."), note("other", "By the way.")], passed="Good.")
    assert [line.text for line in result.lines()] == ["Good. Only a part.", "By the way."]
