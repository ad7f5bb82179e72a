import http.client
from urllib.parse import urlsplit

import pytest

from sweeper_browser.static import serve_folder


@pytest.fixture(scope="module")
def status_of(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in (
        "secret",
        "site/index.html",
        "site/.env",
        "site/.git/config",
        "site/plain/a b.txt",
    ):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("x")
    (home / "site/out").symlink_to(home / "secret")
    (home / "site/hidden").symlink_to(home / "site/.env")
    with serve_folder(home / "site") as address:

        def ask(path, method="GET"):
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            connection.request(method, path)
            status = connection.getresponse().status
            connection.close()
            return status

        yield ask


def test_files_in_the_folder_are_served(status_of):
    assert {status_of("/"), status_of("/plain/a%20b.txt?x"), status_of("/", "POST")} == {200}


@pytest.mark.parametrize(
    "path",
    [
        "/.env",
        "/%2eenv",
        "/.git/config",
        "/../secret",
        "/..%2fsecret",
        "/out",
        "/hidden",
        "/plain/",
        "/%00",
    ],
)
def test_dotfiles_listings_and_anything_outside_are_not(status_of, path):
    assert status_of(path) == 404
