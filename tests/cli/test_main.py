"""The help, the version and completion."""

import re

import pytest

from sweeper.cli.main import cli
from sweeper.settings.declarations import Settings
from sweeper.settings.option import flag


@pytest.mark.parametrize("name", cli.list_commands(None))
def test_each_command_has_an_example_and_json(name):
    command = cli.get_command(None, name)
    assert re.search(rf"Examples?:\s+sweeper {name}", command.help)
    assert "as_json" in [parameter.name for parameter in command.params]


def test_version_and_completion(project):
    assert re.fullmatch(r"sweeper, version \d\S+\n", project.sweeper("--version").out)
    project.env |= {
        "_SWEEPER_COMPLETE": "bash_complete",
        "COMP_WORDS": "sweeper run --fail-",
        "COMP_CWORD": "2",
    }
    assert project.sweeper().out == "plain,--fail-under\n"


def test_help_shows_the_flags_that_most_people_need_and_help_all_every_one(project):
    short, whole = (project.sweeper("run", word).out for word in ("--help", "--help-all"))
    assert len(short.splitlines()) <= 36
    assert "--fail-under" in short
    assert "--gap" not in short
    assert [name for name in Settings.options() if flag(name) not in whole] == []
