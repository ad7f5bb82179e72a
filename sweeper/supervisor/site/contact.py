"""The supervisor's own requests to the site.

They use `http.client`, since httpx refuses some responses that browsers accept, such as one with a
space in a header's name.
"""

import http.client
import ssl
from contextlib import closing
from urllib.parse import quote, urlsplit

import anyio

from sweeper.settings.certificates import load_certificates
from sweeper.settings.declarations import PageSettings
from sweeper_browser.address import origin_of

NO_ANSWER = (OSError, http.client.HTTPException, ValueError)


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
