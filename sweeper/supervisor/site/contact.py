"""The supervisor's own requests to the site, and what it may keep of the site's output."""

import http.client
import os
import re
import ssl
from collections.abc import Iterable
from contextlib import closing
from urllib.parse import quote, urlsplit

import anyio

from sweeper.settings.certificates import load_certificates
from sweeper.settings.declarations import PageSettings
from sweeper.text.escaping import shortened
from sweeper.text.storable import SHORTEST_SECRET, secrets_in, storable
from sweeper_browser.address import origin_of

NO_ANSWER = (OSError, http.client.HTTPException, ValueError)
_COLOURS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


async def http_status(method: str, url: str, page: PageSettings, seconds: float) -> int:
    """Raises one of NO_ANSWER. The page's headers go to its own origin only."""
    parts = urlsplit(url)
    headers = page.header if origin_of(url) == origin_of(page.url or "") else {}

    def send() -> int:
        connection = http.client.HTTPConnection(parts.netloc, timeout=seconds)
        if parts.scheme == "https":
            context = ssl.create_default_context()
            if page.ca_file:
                context.load_verify_locations(cadata=b"".join(load_certificates(page.ca_file)))
            connection = http.client.HTTPSConnection(parts.netloc, timeout=seconds, context=context)
        with closing(connection):
            target = quote(f"{parts.path or '/'}?{parts.query}".rstrip("?"), safe="%/?=&:@+,;")
            connection.request(method, target, headers={"Accept": "text/html, */*", **headers})
            return connection.getresponse().status

    with anyio.fail_after(seconds):
        return await anyio.to_thread.run_sync(send, abandon_on_cancel=True)


def without_secrets(output: bytes, page: PageSettings) -> str:
    """A server may print its environment, or each request's headers."""
    values = secrets_in(os.environ)
    values += (word for value in page.header.values() for word in (value, *value.split()))
    secrets = sorted((v for v in values if len(v) >= SHORTEST_SECRET), key=len, reverse=True)
    return str(storable(_COLOURS.sub("", output.decode(errors="replace")), 2**20, secrets))


def last_words(lines: Iterable[str]) -> str:
    said = [shortened(line.strip(), 200) for line in lines if line.strip()][-8:]
    return f"Its last lines: {' | '.join(said)}" if said else "It printed nothing."
