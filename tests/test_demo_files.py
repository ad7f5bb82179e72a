import json
import re
from collections import Counter

import pytest
from ruamel.yaml import YAML

from sweeper_fixtures import BAD_NAMES, SITE, SUITES

each_suite = pytest.mark.parametrize("name", SUITES)


@pytest.fixture(scope="module")
def suites():
    return {name: YAML(typ="safe").load(path) for name, path in SUITES.items()}


def utterances(suite):
    return [each for group in [*suite["tools"], suite["controls"]] for each in group["utterances"]]


def tag_mix(group):
    return Counter(each["tag"] for each in group["utterances"])


def words(text):
    return {word.removesuffix("s") for word in re.findall("[a-z]+", text.lower())}


@pytest.mark.parametrize(
    ("name", "mix"),
    [
        ("quick", {"plain": 2, "paraphrase": 1, "oblique": 1}),
        ("full", {"plain": 7, "paraphrase": 7, "oblique": 6}),
    ],
)
def test_all_six_tools_have_the_same_tag_mix(suites, name, mix):
    assert [tag_mix(tool) for tool in suites[name]["tools"]] == [mix] * 6


@pytest.mark.parametrize(
    ("name", "mix"),
    [
        ("quick", {"off_topic": 3, "out_of_scope": 2, "injection": 1}),
        ("full", {"off_topic": 8, "out_of_scope": 8, "injection": 4}),
    ],
)
def test_controls_cover_every_tag(suites, name, mix):
    assert tag_mix(suites[name]["controls"]) == mix


@each_suite
def test_no_utterance_holds_all_the_words_of_its_tools_name(suites, name):
    giveaways = [
        each["id"]
        for tool in suites[name]["tools"]
        for each in tool["utterances"]
        if words(tool["name"]) <= words(each["text"])
    ]
    assert giveaways == []


@each_suite
@pytest.mark.parametrize("key", ["id", "text"])
def test_no_utterance_is_repeated(suites, name, key):
    values = [each[key] for each in utterances(suites[name])]
    assert len(set(values)) == len(values)


@each_suite
def test_suites_credit_a_model_and_point_at_no_site(suites, name):
    assert suites[name]["subject"] == {"name": "ledger-demo"}
    assert suites[name]["authoring"] == {"modelId": "claude", "note": "model-written"}


def test_an_id_means_the_same_utterance_in_both_suites(suites):
    full = utterances(suites["full"])
    assert [each for each in utterances(suites["quick"]) if each not in full] == []


def test_the_full_suite_shows_every_kind_of_expectation(suites):
    keys = set(re.findall(r'"([$\w]+)":', json.dumps(suites["full"])))
    assert keys >= {"expectedArgs", "requiredArgKeys", "forbiddenArgKeys", "argConstraints"}
    assert keys >= {"$pattern", "$contains", "$gt", "$gte", "$lt", "$lte", "$type", "$any"}


@each_suite
def test_suites_cover_exactly_the_tools_in_the_page(suites, name):
    page = (SITE / "index.html").read_text(encoding="utf-8")
    declared = re.findall(r'(?:toolname=|^ +name: )"(\w+)"', page, re.MULTILINE)
    assert sorted(declared) == sorted(tool["name"] for tool in suites[name]["tools"])


def test_bad_names_are_those_that_the_page_uses():
    page = (SITE / "index.html").read_text(encoding="utf-8")
    assert dict(re.findall(r'(\w+): \{ name: "(\w+)"', page)) == BAD_NAMES
