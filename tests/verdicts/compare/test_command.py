import json

import pytest

from sweeper.api.comparison import compare
from sweeper.errors import SweeperError
from sweeper.runs.run import load_run
from tests.support.runs import FakeRun


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    """`plain` has one arm. `checkpoints/two` has `worse`, in which search fails, and then `main`."""
    monkeypatch.chdir(tmp_path)
    FakeRun().write(tmp_path / "plain")
    FakeRun().write(tmp_path / "plain:main")
    two = FakeRun(arms={"worse": {}, "main": {}})
    for trial in two.where(arm="worse", expected_tool="search"):
        two.miss(trial)
    two.write(tmp_path / "checkpoints/two")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (("plain", "checkpoints/two"), ("plain", "checkpoints/two:main")),
        (("plain", "checkpoints/two:worse"), ("plain", "checkpoints/two:worse")),
        (("checkpoints/two", "main"), ("checkpoints/two:worse", "checkpoints/two:main")),
        (("plain:main", "worse"), ("plain:main", "checkpoints/two:worse")),
    ],
)
def test_each_way_to_name_a_side_finds_its_arm(given, meant):
    result = compare(*given)
    assert (result.baseline, result.candidate) == meant


def test_a_run_against_itself_is_refused(tmp_path):
    result = compare(load_run("plain"), tmp_path / "plain")
    assert (result.verdict, result.exit_code) == ("not_comparable", 2)
    assert "same arm of the same run" in result.reasons[0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("checkpoints/two:Worse", 'has no arm "Worse". Did you mean "worse"'),
        ("nowhere", "nowhere: no such run folder"),
        ("checkpoints", "holds runs. Name one"),
        ("", "is empty"),
    ],
)
def test_a_side_that_cannot_be_found_is_named(given, message):
    with pytest.raises(SweeperError, match=message):
        compare("plain", given)


@pytest.mark.parametrize("min_effect", [-0.1, 1, float("nan")])
def test_a_least_effect_that_nothing_could_exceed_is_refused(min_effect):
    with pytest.raises(SweeperError, match="--min-effect"):
        compare("main", "worse", min_effect=min_effect)


def test_the_command_exits_with_the_comparisons_code(project):
    result = json.loads(project.sweeper("compare", "main", "worse", "--json", expect=1).out)
    assert result["verdict"] == result["tools"]["search"]["verdict"] == "outcome_down"
    assert {"delta", "p", "mde", "markup_only_gain"} < result["tools"]["search"].keys()
    assert (
        "Comparison: improved (exit 0)"
        in project.sweeper("compare", "worse", "main", "--min-effect", "5%").out
    )
    assert (
        "--min-effect: cannot use"
        in project.sweeper("compare", "main", "worse", "--min-effect", "5", expect=2).err
    )
