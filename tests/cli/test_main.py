"""The help, the version and completion."""

import re

import pytest

from sweeper.cli.main import cli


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
