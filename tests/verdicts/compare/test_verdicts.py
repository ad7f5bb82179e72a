"""Each test starts from two sides that compare as unchanged, and changes one thing."""

import pytest

from sweeper.lint.tools import form_score
from sweeper.suite.types import Message
from sweeper.text.blocks import as_markdown
from sweeper.verdicts.compare.compare import compare_sides
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.compare.view import comparison_blocks
from sweeper.verdicts.validity.validate import validate
from tests.support.runs import FakeRun, manifest, utterance

PADDED = "<instructions><important>**Does** _search_.</important></instructions>"
REWRITTEN = "Looks through the catalogue for products whose title matches the words given."


@pytest.fixture
def compared(tmp_path):
    def side(name, fake):
        data = fake.data(tmp_path / name)
        return Side(name, data, data.plan.arms[-1], validate(data))

    return lambda old, new, **options: compare_sides(side("old", old), side("new", new), **options)


def missing(run, called=None, **where):
    for trial in run.where(**where):
        run.miss(trial, called)
    return run


def worded(search, buy="Does buy.", **more):
    return FakeRun(manifests={"main": manifest(search=search, buy=buy, **more)})


def verdicts(result):
    return {name: change.verdict for name, change in (result.tools | result.journeys).items()}


def shown(result):
    return as_markdown(comparison_blocks(result))


def test_equal_sides_show_no_change_and_say_what_could_have_been_seen(compared):
    result = compared(FakeRun(), FakeRun())
    search = result.tools["search"]
    assert (result.verdict, result.exit_code, result.reasons) == ("no_detectable_change", 0, ())
    assert (search.delta, search.p, search.markup_only_gain) == (0, 1, False)
    assert search.needed.effect == search.mde / 2
    assert search.needed.trials > 20
    assert f"A drop of {search.mde * 100:.0f} points would show" in shown(result)


def test_a_drop_is_outcome_down_for_that_tool_only(compared):
    result = compared(FakeRun(), missing(FakeRun(), expected_tool="search"))
    assert verdicts(result) == {"search": "outcome_down", "buy": "no_detectable_change"}
    assert (result.exit_code, result.tools["search"].delta) == (1, -1)
    assert "fell from 100.0% to 0.0%" in result.reasons[0]


def test_a_rise_is_improved_and_the_ceiling_is_told_apart(compared):
    result = compared(missing(FakeRun(), expected_tool="search"), FakeRun())
    assert (result.verdict, result.exit_code) == ("improved", 0)
    assert (result.overall.delta, result.overall.delta_without_ceiling) == (0.5, 1)
    assert "A baseline at 100% cannot show a gain: buy." in result.warnings


def test_a_drop_that_chance_explains_is_no_change(compared):
    result = compared(FakeRun(), missing(FakeRun(), utterance_id="search-0", session=1))
    assert (result.exit_code, result.tools["search"].delta) == (0, -0.1)


@pytest.mark.parametrize(("min_effect", "code"), [(0.2, 0), (0.19, 1)])
def test_a_significant_drop_must_exceed_the_least_effect(compared, min_effect, code):
    candidate = missing(FakeRun(), utterance_id="search-0")
    assert compared(FakeRun(), candidate, min_effect=min_effect).exit_code == code


def test_more_tools_raise_the_bar_and_the_mde(compared):
    few, many = (
        compared(FakeRun(tools), missing(FakeRun(tools), utterance_id="a-0")).tools["a"]
        for tools in ("ab", "abcdefg")
    )
    assert few.p == many.p == pytest.approx(1 / 70)
    assert (few.verdict, many.verdict) == ("outcome_down", "no_detectable_change")
    assert many.mde > few.mde


def test_one_flipped_utterance_is_shown_as_one_beside_the_edit(compared):
    candidate = missing(worded("Does things.", "Buys."), "buy", utterance_id="search-3")
    result = compared(FakeRun(repeats=4), candidate)
    search = result.tools["search"]
    assert [(m.text, m.flipped, m.misses) for m in search.moved] == [
        ("Say search-3", True, {"called buy": 4})
    ]
    assert search.neighbours_changed == ("buy",)
    for text in (
        "| Does search. | Does things. |",
        "1 of 5 moved, 1 flipped",
        "Say search-3",
        "changed too: buy",
    ):
        assert text in shown(result)


def test_a_better_lint_score_with_a_worse_outcome_is_a_failure(compared):
    result = compared(FakeRun(), missing(worded(REWRITTEN), expected_tool="search"))
    assert (result.verdict, result.exit_code) == ("score_up_outcome_down", 1)
    assert not result.tools["search"].markup_only_gain


def test_padding_until_a_lint_warning_clears_is_markup_only_gain(compared):
    plain, padded = FakeRun(), worded(PADDED)
    before, after = (
        form_score(m, m.tools[0]) for m in (plain.manifests["main"], padded.manifests["main"])
    )
    result = compared(plain, padded)
    assert after > before
    assert [change.markup_only_gain for change in result.tools.values()] == [True, False]
    assert "search is markup_only_gain" in shown(result)


@pytest.mark.parametrize("search", ["**Does** search.", PADDED + " Only prices > 5."])
def test_markup_without_a_gain_or_with_new_content_is_not_flagged(compared, search):
    assert not compared(FakeRun(), worded(search)).tools["search"].markup_only_gain


def test_a_score_lifted_by_rewording_a_twin_is_not_markup(compared):
    search = compared(worded("Does it.", "Does it."), worded("Does it.", REWRITTEN)).tools["search"]
    assert search.form.candidate > search.form.baseline
    assert not search.markup_only_gain


def test_escapes_to_controls_count_however_large_the_suite(compared):
    candidate = missing(FakeRun(each=110), "buy", kind="control")
    buy = compared(FakeRun(each=110), candidate).tools["buy"]
    assert (buy.verdict, buy.worse, buy.delta) == ("outcome_down", ("escapes",), 0)
    assert buy.escapes.candidate == 8 / 448


def test_a_tool_that_takes_anothers_calls_is_down_too(compared):
    result = compared(FakeRun(), missing(FakeRun(), "buy", expected_tool="search"))
    assert [change.worse for change in result.tools.values()] == [("rate",), ("escapes",)]


def test_a_new_tool_with_no_utterances_cannot_take_the_controls_unseen(compared):
    candidate = worded("Does search.", ask="Answers anything.")
    assert verdicts(compared(FakeRun(), candidate)).keys() == {"search", "buy"}
    result = compared(FakeRun(), missing(candidate, "ask", kind="control"))
    assert (verdicts(result)["ask"], result.exit_code) == ("outcome_down", 1)
    assert "| ask | the tool | absent | offered |" in shown(result)


def journey(extra_steps=0):
    run = FakeRun(utterances=[utterance("checkout", "search", "buy")], repeats=3)
    for trial in run.trials:
        trial["steps"] += trial["steps"][-1:] * extra_steps
    return run


def test_a_journey_that_needs_more_steps_is_down_and_fewer_is_not(compared):
    checkout = compared(journey(), journey(1)).journeys["checkout"]
    assert (checkout.verdict, checkout.worse) == ("outcome_down", ("steps",))
    assert (checkout.steps.baseline, checkout.steps.candidate) == (2, 3)
    assert compared(journey(1), journey()).exit_code == 0


def test_a_journey_that_breaks_is_down(compared):
    assert compared(journey(), missing(journey())).journeys["checkout"].worse == ("rate",)


@pytest.mark.parametrize(
    ("tools", "each", "verdict"),
    [
        ("a", 4, "insufficient_data"),
        ("a", 5, "no_detectable_change"),
        ("ab", 5, "insufficient_data"),
        ("ab", 6, "no_detectable_change"),
    ],
)
def test_too_few_trials_to_show_a_collapse_are_green_only_with_no_miss(
    compared, tools, each, verdict
):
    before, after = (FakeRun(tools, each, sessions=1, repeats=1) for _ in range(2))
    perfect = compared(before, after)
    assert (perfect.tools["a"].verdict, perfect.exit_code) == (verdict, 0)
    after.miss(after.where(expected_tool="a")[0])
    result = compared(before, after)
    assert (result.verdict, result.exit_code) == (verdict, 2 * (verdict == "insufficient_data"))


def test_a_proven_regression_outranks_another_tools_lack_of_data(compared):
    said = [utterance("b", "buy"), *(utterance(f"s{n}", "search") for n in range(5))]
    result = compared(
        FakeRun(utterances=said), missing(FakeRun(utterances=said), expected_tool="search")
    )
    assert verdicts(result) == {"buy": "insufficient_data", "search": "outcome_down"}
    assert result.exit_code == 1


@pytest.mark.parametrize(
    ("settings", "served", "reason"),
    [
        ({}, "scripted-2", "was scripted-1 and is scripted-2"),
        ({}, None, "did not record which model"),
        ({"temperature": 0.7}, "scripted-1", "temperature"),
        ({"system_prompt": "Be brief."}, "scripted-1", "prompt"),
    ],
)
def test_another_judge_is_a_boundary_even_beside_a_drop(compared, settings, served, reason):
    candidate = missing(FakeRun(**settings), expected_tool="search")
    for trial in candidate.trials:
        trial["steps"][0]["model"] = served
    result = compared(FakeRun(), candidate)
    assert (set(verdicts(result).values()), result.exit_code) == ({"model_version_boundary"}, 2)
    assert reason in result.reasons[0]


def test_another_alias_of_the_served_model_only_warns(compared):
    result = compared(FakeRun(), FakeRun(judge="openai-chat:latest"))
    assert result.exit_code == 0
    assert any('"latest"' in warning for warning in result.warnings)


def test_a_page_that_lost_every_tool_is_down_though_no_model_answered(compared):
    candidate = FakeRun(manifests={"main": manifest()})
    for trial in candidate.trials:
        trial.update(outcome="not_registered", steps=[])
    assert set(verdicts(compared(FakeRun(), candidate)).values()) == {"outcome_down"}


def test_an_invalid_side_cannot_be_compared(compared):
    broken = FakeRun()
    broken.fail(broken.trials[0])
    for name, sides in (("old", (broken, FakeRun())), ("new", (FakeRun(), broken))):
        result = compared(*sides)
        assert (result.verdict, result.exit_code, result.tools) == ("not_comparable", 2, {})
        assert f"{name} is INVALID" in shown(result)


def test_an_executed_side_cannot_be_compared_with_one_that_was_not(compared):
    result = compared(FakeRun(), FakeRun(no_execute=True))
    assert result.exit_code == 2
    assert "old executed its calls and new did not" in result.reasons[0]
    assert compared(FakeRun(no_execute=True), FakeRun(no_execute=True)).exit_code == 0


def test_consequential_tools_run_on_one_side_only_cannot_be_compared(compared):
    cautious = FakeRun()
    assert compared(FakeRun(allow_consequential=True), cautious).exit_code == 0
    for trial in cautious.where(expected_tool="buy"):
        trial["steps"][0]["executed"] = False
    assert compared(FakeRun(allow_consequential=True), cautious).verdict == "not_comparable"


def test_sides_that_share_only_controls_cannot_be_compared(compared):
    result = compared(FakeRun(["search"]), FakeRun(["buy"]))
    assert result.exit_code == 2
    assert "share no measured utterance" in result.reasons[0]


@pytest.mark.parametrize(
    "edit",
    [
        {"messages": (Message(kind="user", content="Other"),)},
        {"expected": utterance("x", "buy").expected},
        {"allowed_before": ("buy",)},
    ],
)
def test_an_edited_utterance_is_left_out_though_it_keeps_its_id(compared, edit):
    first, *rest = FakeRun().info.suite.utterances
    candidate = FakeRun(utterances=[first.model_copy(update=edit), *rest])
    result = compared(FakeRun(), missing(candidate, utterance_id="search-0"))
    assert (result.exit_code, result.unshared_utterances) == (0, ("search-0",))
    assert result.tools["search"].candidate.trials == 16


def test_a_tool_whose_utterances_were_all_replaced_is_not_green(compared):
    said = [u for u in FakeRun().info.suite.utterances if u.tool != "buy"]
    result = compared(FakeRun(), FakeRun(utterances=[*said, utterance("other", "buy")]))
    assert (verdicts(result)["buy"], result.exit_code) == ("insufficient_data", 2)


def test_tools_on_one_side_are_listed(compared):
    result = compared(FakeRun(), FakeRun(["search", "sell"]))
    assert [(u.name, u.why) for u in result.not_compared] == [
        ("buy", "baseline_only"),
        ("sell", "candidate_only"),
    ]
    assert (list(result.tools), result.exit_code) == (["search"], 0)


@pytest.mark.parametrize(("withhold", "code", "listed"), [(True, 0, ["buy"]), (False, 1, [])])
def test_a_withheld_tool_is_listed_and_one_that_the_page_lost_is_down(
    compared, withhold, code, listed
):
    arms = {"main": {"tools": {"buy": {"withhold": True}} if withhold else {}}}
    candidate = FakeRun(arms=arms, manifests={"main": manifest(search="Does search.")})
    for trial in candidate.where(expected_tool="buy"):
        trial.update(outcome="not_registered", steps=[])
    result = compared(FakeRun(), candidate)
    assert (result.exit_code, [each.name for each in result.not_compared]) == (code, listed)


def test_tokens_and_cost_are_reported_and_decide_nothing(compared):
    costly = FakeRun(price_input=1, price_output=10)
    for trial in costly.trials:
        trial["steps"][0]["usage"] = {"input": 900, "output": 10}
    result = compared(FakeRun(), costly)
    assert (result.exit_code, result.overall.candidate.cost_per_ok) == (0, pytest.approx(0.001))
    assert "110 tokens to 910 tokens (cost 0.00100)" in shown(result)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (0, 0, "is neither better nor worse"),
        (0, 20, "is worse on search."),
        (20, 0, "is better on search, and nothing got detectably worse."),
    ],
)
def test_a_comparison_starts_with_its_conclusion_in_a_persons_numbers(compared, old, new, words):
    sides = FakeRun(), FakeRun()
    for run, misses in zip(sides, (old, new), strict=True):
        for trial in run.where(expected_tool="search")[:misses]:
            run.miss(trial)
    text = shown(compared(*sides))
    assert words in [line for line in text.splitlines() if line][1]
    assert "e-" not in text.replace("-e", "")


def test_an_utterance_that_stopped_working_is_named_at_the_top(compared):
    text = shown(compared(FakeRun(), missing(FakeRun(), "buy", utterance_id="search-3")))
    assert text.index("now never does") < text.index("Say search") < text.index("Verdict")
    assert "Candidate: " in text


def test_a_gain_that_is_too_small_to_prove_says_what_would_prove_it(compared):
    result = compared(missing(FakeRun(), utterance_id="search-3", session=1), FakeRun())
    assert result.verdict == "no_detectable_change"
    assert result.tools["search"].needed_for_gain.trials > 20
    assert "If this gain is real" in shown(result)
