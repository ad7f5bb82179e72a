import pytest

from tests.support.project import Project


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    """For a module whose tests all read one sweep."""
    with Project(tmp_path_factory.mktemp("project")) as made:
        yield made
