"""Four runs that a reviewer of a pull request might meet."""

from sweeper.settings.roles import stamps_of
from sweeper.suite.types import PageCheck
from tests.support.runs import FakeRun, utterance

TOOLS = ("search", "add_to_cart", "checkout")
THREW = "TypeError: Cannot read properties of undefined (reading 'sku')"


def throw(run, tool, **where):
    for trial in run.where(expected_tool=tool, **where):
        trial |= {"outcome": "exec_error", "reason": THREW}
        trial["steps"][0] |= {"result": None, "error": THREW}


def with_an_old_miss(**settings):
    """`search` loses more trials than any regression below, and always did."""
    counts = {"search": 12, "add_to_cart": 3, "checkout": 3}
    said = [utterance(f"{tool}-{n}", tool) for tool in TOOLS for n in range(counts[tool])]
    run = FakeRun(TOOLS, utterances=[*said, utterance("chat", tag="off_topic")], **settings)
    for trial in run.trials:
        if trial["utterance_id"] in ("search-0", "search-1", "search-2", "search-3"):
            run.miss(trial, "checkout")
    return run


def passing(path):
    run = FakeRun(TOOLS, fail_under=0.8)
    run.miss(run.where(utterance_id="search-0")[0], "checkout")
    return run.write(path / "run")


def regression(path):
    with_an_old_miss().write(path / "night")
    run = with_an_old_miss(baseline=path / "night")
    throw(run, "add_to_cart")
    return run.write(path / "run")


def unproven(path):
    run = FakeRun(TOOLS, fail_under=0.8)
    reason = "checkout was not run, since it is consequential. Pass --allow-consequential, or say execute: false"
    for trial in run.where(expected_tool="checkout"):
        trial |= {"unproven": "held_back", "reason": reason}
        trial["steps"][0] |= {"executed": False, "result": None}
    return run.write(path / "run")


def two_judges(path):
    """`checkout` throws for both, and one judge loses more trials than that on `search`."""
    arms = {name: {"judge": f"openai-chat:{name}"} for name in ("large", "small")}
    counts = {"search": 10, "add_to_cart": 3, "checkout": 3}
    said = [utterance(f"{tool}-{n}", tool) for tool in TOOLS for n in range(counts[tool])]
    run = FakeRun(TOOLS, utterances=said, arms=arms, fail_under=0.8)
    run.info = run.info.model_copy(update=stamps_of(run.settings))
    for trial in run.trials:
        trial["steps"][0]["model"] = trial["arm"]
    throw(run, "checkout")
    for trial in run.where(arm="small", expected_tool="search")[:30]:
        run.miss(trial, "add_to_cart")
    return run.write(path / "run")


def unchecked_journey(path):
    check = PageCheck(selector="#cart li", expected={"count": 1})
    said = [
        utterance("add", "add_to_cart", verify=(check,)),
        utterance("buy", "search", "add_to_cart"),
    ]
    run = FakeRun(TOOLS, utterances=said)
    detail = "count is 0; expected 1"
    for trial in run.where(utterance_id="add"):
        failed = {"check": check.label, "status": "failed", "detail": detail, "held_before": False}
        trial |= {
            "outcome": "wrong_state",
            "reason": f"{check.label}: {detail}",
            "checks": [failed],
        }
    return run.write(path / "run")
