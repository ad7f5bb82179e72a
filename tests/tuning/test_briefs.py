import json

from sweeper.tuning.search import Pick
from sweeper.tuning.wording import Wording
from sweeper.tuning.writer import briefs
from tests.support.runs import saying

PAGE = {
    name: Wording(name=name, description=f"Old words of {name}.", parameters={"q": "Old hint"})
    for name in ("find", "pay", "ship")
}


def asked(wrong):
    """`wrong` gives the tool that a request went to instead of its own."""
    said = [saying(f"{tool}{n}", f"{tool}{n}", tool) for tool in PAGE for n in range(20)]
    outcomes = {u.id: [Pick(u.id not in wrong, wrong.get(u.id, u.tool))] for u in said}
    return briefs("find", PAGE, said, outcomes, [], rename=False)


def facts(brief):
    return json.loads(brief.partition("\n")[0])


def test_only_the_revision_is_shown_any_wording():
    afresh, revision = asked({})
    assert "Old" not in afresh
    assert all(words in revision for words in ("Old words of find.", "of pay.", "Old hint"))


def test_misses_and_thefts_are_shown_first_and_unconfused_tools_not_at_all():
    given = facts(asked({"find19": None, "ship7": "find"})[0])
    assert given["requests_for_this_tool"][:2] == ["find19", "find0"]
    assert given["requests_for_other_tools"] == ["ship7", *(f"ship{n}" for n in range(5))]


def test_a_tool_that_is_confused_with_none_is_set_against_each_in_turn():
    others = facts(asked({"find3": None})[0])["requests_for_other_tools"]
    assert others == ["pay0", "ship0", "pay1", "ship1", "pay2", "ship2"]
