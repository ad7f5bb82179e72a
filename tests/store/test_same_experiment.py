"""`--keep` removes a run only if newer ones of the same experiment have measured all of it."""

import shutil

import pytest

from tests.support import pages


def night(faked, *flags, runs_dir="runs"):
    before = set((faked.path / runs_dir).glob("*/run.json"))
    page = ["--url", faked.site.url, "--sessions", 1, "--runs-dir", runs_dir]
    faked.sweeper("run", "suite.json", *faked.judge.flags, *page, *flags)
    [made] = set((faked.path / runs_dir).glob("*/run.json")) - before
    return made.parent


@pytest.mark.parametrize(
    "flags",
    [
        ("--locale", "de-DE"),
        ("--viewport", "390x844"),
        ("--reasoning-effort", "low"),
        ("--temperature", 0.5),
        ("--system-prompt", "Be brief."),
        ("--header", "X-Variant: b"),
        ("--date", "2026-01-01"),
        ("--finish",),
        ("--config", "reworded.toml"),
    ],
    ids=lambda flags: flags[0],
)
def test_a_run_of_another_experiment_stays(faked, flags):
    (faked.path / "reworded.toml").write_text("[arms.main.tools.ping]\ndescription = 'Pings.'")
    first = night(faked)
    night(faked, *flags, "--keep", 1)
    assert first.exists()


@pytest.mark.parametrize(("utterances", "stays"), [(1, True), (4, False), (5, False)])
def test_a_run_stays_while_it_has_an_utterance_that_newer_ones_lack(faked, utterances, stays):
    first = night(faked)
    faked.write_suite(pages.suite(utterances))
    night(faked, "--keep", 1)
    assert first.exists() == stays


def test_a_new_token_in_the_address_makes_no_other_experiment(faked):
    first = night(faked, "--url", f"{faked.site.url}?token=monday-1")
    night(faked, "--url", f"{faked.site.url}?token=tuesday-2", "--keep", 1)
    assert not first.exists()


def test_a_baseline_stays_as_long_as_a_run_in_another_folder_has_it(faked):
    first = night(faked, "--sessions", 2)
    user = night(faked, "--sessions", 2, "--baseline", first, runs_dir="elsewhere")
    night(faked, "--sessions", 2, "--keep", 1)
    assert first.exists()
    shutil.rmtree(user)
    night(faked, "--sessions", 2, "--keep", 1)
    assert not first.exists()
