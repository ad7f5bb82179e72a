from contextlib import closing

import pytest

from tests.support.fakes import FakeLauncher
from tests.support.preloaded import Preloaded
from tests.support.project import Project


@pytest.fixture(scope="session")
def preloaded():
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
