"""Publishes a folder on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO


def is_published(root: Path, path: Path) -> bool:
    """Whether `path` may be served: inside the resolved `root`, links followed, and no dotfile."""
    real = path.resolve()
    if not real.is_relative_to(root):
        return False
    parts = (*path.relative_to(root).parts, *real.relative_to(root).parts)
    return not any(part.startswith(".") for part in parts)


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, *args: Any, spa: bool, directory: str) -> None:
        self._spa = spa
        super().__init__(*args, directory=directory)

    def send_head(self) -> BinaryIO | None:
        path = Path(self.translate_path(self.path))
        if "\0" not in str(path):
            file = path / "index.html" if path.is_dir() else path
            if file.is_file() and is_published(Path(self.directory), file):
                return super().send_head()
            # A POST is meant for a back end, and a page in answer would hide that there is none.
            is_route = not (path.suffix or path.name.startswith(".") or self.command == "POST")
            if self._spa and is_route and self.path != "/index.html":
                self.path = "/index.html"
                return self.send_head()
        self.send_error(HTTPStatus.NOT_FOUND)
        return None

    def do_POST(self) -> None:
        """A form that posts to a static page gets that page."""
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _FolderServer(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tab that closes resets its connections, which is no error."""


@contextmanager
def serve_folder(folder: Path, *, spa: bool = False) -> Iterator[str]:
    """Serve `folder` on a free loopback port, and yield its address."""
    handler = partial(_Handler, spa=spa, directory=str(folder.resolve()))
    with _FolderServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
