"""What Chromium is started with."""

import pytest

from tests.support import pages
from tests.support.servers import obey


@pytest.fixture(scope="module")
def command_line(shared_project):
    project, seen = shared_project, []
    project.write_suite(pages.suite(utterances=1))
    project.judge.script = lambda b: seen.append(project.find("browser")[0].cmdline()) or obey(b)
    project.run()
    return " ".join(seen[0]).split()


@pytest.mark.parametrize("switch", ["--enable-features=", "--disable-features="])
def test_no_feature_that_playwright_switches_is_lost(command_line, switch):
    *_, playwrights, ours = (
        set(word.removeprefix(switch).split(","))
        for word in command_line
        if word.startswith(switch)
    )
    assert playwrights - ours == set(), "name these in sweeper_browser/switches.py"
