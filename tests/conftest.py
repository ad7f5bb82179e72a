import os
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.fakes import FakeLauncher
from tests.support.preloaded import Preloaded
from tests.support.project import Project

# They start first, so that no worker is left with one of them when the others have finished.
LONGEST = (
    *("test_chaos", "test_processes", "test_losses", "test_discovery"),
    *("test_explore", "test_apps", "test_tutorial", "test_steps_and_login", "test_probe"),
    *("test_unearned_passes", "test_fair_to_the_page", "test_what_may_run", "test_reading_a_call"),
    *("test_afterwards", "test_real_tools", "test_embedded_model", "test_run"),
    *("test_outcomes", "test_hangs", "test_sessions"),
    *("test_outage", "test_state", "test_journeys", "test_page", "test_judge_trouble"),
)


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.fixture(scope="session", autouse=True)
def no_gateway():
    """The developer's own gateway and tokens must not steer a test, or be sent by one."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            steers = name.endswith(("_BASE_URL", "_AUTH_TOKEN", "_AD_TOKEN", "OLLAMA_HOST"))
            if steers or name.startswith(("AZURE_OPENAI_", "OPENAI_API_TYPE")):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def compiled_driver(tmp_path_factory):
    """Playwright's driver starts a quarter faster from Node's cache, which only a clean exit writes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.mktemp("node")))
        driver = [sys.executable, "-m", "playwright", "run-driver"]
        subprocess.run(driver, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
        yield


@pytest.fixture(scope="session")
def preloaded(compiled_driver):
    with closing(Preloaded()) as made:
        yield made


@pytest.fixture
def project(tmp_path, preloaded):
    with Project(tmp_path, preloaded) as made:
        yield made


@pytest.fixture
def faked(project):
    """A project whose sessions have no process and no browser."""
    project.launcher = FakeLauncher()
    return project


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory, preloaded):
    """For a module whose tests all read one sweep."""
    with Project(tmp_path_factory.mktemp("project"), preloaded) as made:
        yield made
