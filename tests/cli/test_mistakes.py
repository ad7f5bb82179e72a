"""What people get wrong on their first day, and what they then see."""

import io
import logging
import re
import tomllib
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from rich.console import Console

from sweeper.cli.main import cli
from sweeper.cli.output import for_terminal
from sweeper.errors import SweeperError
from sweeper.report.status import status_blocks
from sweeper.runs.start import dry_run
from sweeper.settings.request import Request
from sweeper.starter.files import config_text
from sweeper.stats.rates import rate_of
from sweeper.text.blocks import Line, Table


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def logger_put_back(monkeypatch):
    """A command that runs in this process sends the log to stderr for good."""
    logger = logging.getLogger("sweeper")
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(logger, name, getattr(logger, name))
    yield
    logger.setLevel(logging.NOTSET)


@pytest.mark.parametrize("address", ["http://127.0.0.1/a.toml", "localhost:3000", "127.0.0.1:80/a"])
def test_an_address_in_place_of_the_suite_points_to_the_url_flag(address):
    with pytest.raises(SweeperError, match="--url"):
        dry_run(address)


def test_a_subfolder_of_a_project_measures_the_demo_only_when_asked(tmp_path, monkeypatch):
    (tmp_path / "sweeper.toml").write_text("fail_under = 0.9")
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    with pytest.raises(SweeperError, match="has one"):
        dry_run()
    assert dry_run(demo=True)


def test_the_newest_run_is_looked_for_where_the_configured_file_says(tmp_path, monkeypatch):
    (tmp_path / "nightly.toml").write_text('runs_dir = "nights"')
    monkeypatch.setenv("SWEEPER_CONFIG", "nightly.toml")
    assert Request.of().runs_dir() == tmp_path / "nights"


def test_a_folder_or_a_file_in_the_wrong_place_is_refused_before_the_run(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SweeperError, match="is a folder"):
        dry_run(demo=True, metrics_file=tmp_path)
    with pytest.raises(SweeperError, match="is a file"):
        dry_run(demo=True, runs_dir="file")


def test_a_dry_run_refuses_a_baseline_that_the_run_would_refuse():
    with pytest.raises(SweeperError, match="not a run folder"):
        dry_run(demo=True, baseline="gone")


@pytest.mark.parametrize("command", ["run", "smoke", "doctor", "lint", "trial x"])
def test_every_command_that_takes_a_suite_takes_it_as_a_flag(command):
    done = CliRunner().invoke(cli, [*command.split(), "--suite", "gone.yaml", "--json"])
    assert "gone.yaml: cannot be read" in f"{done.exception} {done.output}"


def test_a_suite_given_in_both_ways_is_refused():
    assert "Keep one" in CliRunner().invoke(cli, ["run", "a.yaml", "--suite", "b.yaml"]).output


def test_a_misspelt_command_gets_the_nearest():
    assert 'Did you mean "compare"?' in CliRunner().invoke(cli, ["compar"]).output


def test_init_without_a_page_shows_how_to_give_one():
    assert "sweeper init http" in str(CliRunner().invoke(cli, ["init"]).exception)


def test_help_starts_with_the_flags_that_most_runs_need():
    assert "Common:\n  --url" in CliRunner().invoke(cli, ["run", "--help"]).output


def test_every_hint_in_a_new_config_can_be_uncommented():
    text = config_text({"judge": "ollama:m"}, SimpleNamespace(suite_name="a"))
    settings = tomllib.loads(re.sub(r"(?m)^# (?=\w+ = |\[)", "", text))
    assert (settings["judge"], settings["sessions"]) == ("ollama:m", 5)


def test_status_gives_no_rate_before_a_tool_was_tried():
    status = SimpleNamespace(
        state="running",
        supervisor=None,
        coverage=SimpleNamespace(measured=1, planned=9),
        eta_seconds=None,
        sessions=[],
        rates={"main": rate_of([])},
        failures={},
    )
    assert Line("Rate so far in main: no trial of a tool yet") in status_blocks("run", status)


@pytest.mark.parametrize("width", [60, 72, 80, 81, 140])
def test_a_narrow_terminal_breaks_no_name_and_loses_no_figure(width):
    columns = ("Tool", "Verdict", "Baseline", "Candidate", "Delta", "Detail", "To detect")
    row = (
        "set_pizza_size",
        "no_detectable_change",
        "3/3",
        "2/3",
        "-33.3",
        "word " * 30,
        "50.0: 11",
    )
    console = Console(file=io.StringIO(), width=width)
    console.print(*for_terminal([Table(columns, [row], (2, 3, 4, 6))], width))
    text = console.file.getvalue()
    assert set(" ".join(columns + row).split()) <= set(text.split())
    assert "50.0: 11" in text
    assert text.split().count("word") == 30
