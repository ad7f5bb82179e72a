"""Arms with judges of their own."""

import json

import pytest

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.settings.roles import roles_of, with_an_arm_a_judge
from tests.support import pages
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.servers import Judge, completion, obey, said


class KeyedJudge(Judge):
    def __init__(self):
        super().__init__(lambda body: obey(body) | {"model": body["model"]})
        self.keys = set()

    def handle(self, request):
        self.keys.add((request.headers.get("Authorization"), request.headers.get("X-Team")))
        super().handle(request)


@pytest.fixture
def two(faked):
    faked.judge, faked.other = (faked.enter_context(KeyedJudge()) for _ in range(2))
    return faked


def arms(project, *own):
    lines = [
        "[arms.a]",
        "[arms.b]",
        'judge = "openai-chat:b"',
        f'base_url = "{project.other.url}v1"',
        *own,
    ]
    (project.path / "sweeper.toml").write_text("\n".join(lines))


@pytest.mark.parametrize(
    ("own", "key"), [([], None), (['key_variable = "B_API_KEY"'], "Bearer key-b")]
)
def test_each_key_and_header_goes_only_to_its_own_endpoint(two, own, key):
    two.env |= {"OPENAI_API_KEY": "key-a", "B_API_KEY": "key-b"}
    arms(two, *own)
    two.run("--judge-header", "X-Team: shop")
    assert (two.judge.keys, two.other.keys) == ({("Bearer key-a", "shop")}, {(key, None)})


def test_an_arm_has_its_own_sampling_and_prices(two):
    arms(two, "temperature = 0.5", "price_input = 1000", "price_output = 0")
    two.run("--price-input", 10, "--price-output", 0)
    assert [{b.get("temperature") for b in j.requests} for j in (two.judge, two.other)] == [
        {None},
        {0.5},
    ]
    # Four trials each, and two greetings at the dearer price.
    assert two.report()["spending"]["cost"] == pytest.approx((400 * 10 + 600 * 1000) / 1e6)
    assert "for each arm" in two.run("--out", "other", expect=2).err


def test_an_arms_own_rate_limit_slows_no_other(two):
    arms(two, "requests_per_minute = 1")
    two.write_suite(pages.suite(2))
    two.run("--max-duration", 1.5, expect=2)
    assert [trial["arm"] for trial in two.trials()] == ["a", "a"]


def test_one_providers_outage_costs_the_other_nothing(two):
    arms(two)
    two.write_suite(pages.suite(6))
    script = two.other.script
    (two.path / "sweeper.toml").write_text(
        "judge_timeout = 1\n" + (two.path / "sweeper.toml").read_text()
    )
    two.other.script = lambda body: script(body) if len(two.other.requests) == 1 else (503, {})
    done = two.run(
        "--sessions", 2, "--concurrency", 2, "--max-outage", 0.2, "--max-attempts", 1, expect=2
    )
    assert "outlasted --max-outage" in done.err
    assert [trial["arm"] for trial in two.trials()] == ["a"] * 12
    assert {failure["arm"] for failure in two.failures()} == {"b"}
    two.other.script = script
    two.resume()
    two.assert_each_key_once(24)


def test_the_report_tells_a_tool_that_fails_for_all_from_one_that_fails_for_one(two):
    names = ("fine", "broken", "subtle")
    two.launcher = FakeLauncher(
        (FakeTool("fine"), FakeTool("broken", error="no"), FakeTool("subtle"))
    )
    two.write_suite({"tools": [{"name": name, "utterances": [f"call {name}"]} for name in names]})
    script = two.judge.script
    two.judge.script = lambda b: (
        completion(text="No.", model="b")
        if (b["model"], said(b)) == ("b", "call subtle")
        else script(b)
    )
    flags = [word for word in two.arguments("--repeats", 6) if word not in two.judge.flags[:2]]
    told = two.sweeper(*flags, "--judges", "openai-chat:a, openai-chat:b").out
    report = two.report()
    found = {
        name: (each["verdict"], each["fails_for"]) for name, each in report["by_judge"].items()
    }
    assert found == {"fine": ("none", []), "broken": ("all", ["a", "b"]), "subtle": ("some", ["b"])}
    assert "Fails for every judge, so look at the page: broken." in told
    assert (report["validity"]["verdict"], report["comparisons"]["b"]["verdict"]) == (
        "VALID",
        "outcome_down",
    )
    assert json.loads(
        two.sweeper(*flags, "--judges", "openai-chat:a,embedded", "--dry-run", "--json").out
    )["arms"] == ["a", "granite-4.0-350m-q8_0"]


def test_one_address_is_not_given_the_keys_of_two_providers():
    settings = Settings(judges="openai:a,anthropic:b", base_url="https://gateway.example/v1")
    with pytest.raises(SweeperError, match="for one provider"):
        roles_of(with_an_arm_a_judge(settings))
    roles = roles_of(
        Settings(
            judge="openai:a", base_url=settings.base_url, key_command="k", grader="anthropic:b"
        )
    )
    assert (roles["(grader)"].base_url, roles["(grader)"].key_command) == (None, None)
