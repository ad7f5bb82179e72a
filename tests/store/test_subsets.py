"""`--ids`, `--tags` and `--misses-of`."""

import pytest

SUITE = {
    "tools": [
        {"name": "ping", "utterances": [{"id": "a", "text": "call ping", "tag": "plain"}, {"id": "b, or c", "text": "hello", "tag": "oblique"}]}
    ],
    "controls": [{"id": "c", "text": "call ping #c", "tag": "off_topic"}, {"id": "d", "text": "chat"}],
}  # fmt: skip


@pytest.fixture
def shop(faked):
    faked.write_suite(SUITE)
    return faked


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--ids", "a, d"], {"a", "d"}),
        (["--ids", "b, or c"], {"b, or c"}),
        (["--tags", "Plain,off_topic"], {"a", "c"}),
        (["--tags", "plain,off_topic", "--no-controls"], {"a"}),
    ],
)
def test_a_subset_measures_only_its_utterances_and_says_so(shop, flags, ids):
    assert f"A subset: {len(ids)} of the suite's 4" in shop.run(*flags).out
    assert set(shop.by_id()) == ids


@pytest.mark.parametrize(
    "flags",
    [
        ["--ids", "a,z"],
        ["--tags", "plian"],
        ["--ids", "a", "--tags", "oblique"],
        ["--misses-of", "none"],
    ],
)
def test_a_subset_that_matches_nothing_exits_2(shop, flags):
    shop.run(*flags, expect=2)
    assert shop.judge.requests == []


def test_the_files_limits_for_what_a_typed_subset_leaves_out_do_not_stop_it(shop):
    (shop.path / "sweeper.toml").write_text(
        'repeats = 2\nfail_under = "90%"\nmax_false_positives = 0'
    )
    shop.run("--ids", "a", "--max-false-positives", 0, expect=2)
    shop.run("--ids", "b, or c", expect=1)


def test_a_run_of_misses_says_that_it_is_biased_and_is_never_gated_or_a_baseline(shop):
    shop.run("--out", "full", "--repeats", 2)
    assert "biased" in shop.run("--misses-of", "full", "--repeats", 2).out
    assert set(shop.by_id()) == {"b, or c", "c"}
    shop.resume("--repeats", 3)
    shop.assert_each_key_once(6)
    for words in (
        ["gate", "run", "--fail-under", "0"],
        ["compare", "full", "run"],
        shop.arguments("--out", "next", "--baseline", "run"),
        shop.arguments("--out", "next", "--misses-of", "full", "--repeats", 2, "--fail-under", "0"),
    ):
        done = shop.sweeper(*words, expect=2)
        assert "biased" in done.out + done.err
    (shop.path / "sweeper.toml").write_text("fail_under = 0")
    assert "Measured 2 of 2" in shop.run("--out", "next", "--misses-of", "full", expect=2).out
