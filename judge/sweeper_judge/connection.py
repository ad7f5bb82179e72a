"""The HTTP connection to a judge: proxies, certificates, and a bound on the response."""

from collections.abc import Mapping
from ssl import PROTOCOL_TLS_CLIENT, SSLContext
from typing import Any
from urllib.parse import parse_qsl

import httpx

from sweeper_judge.protocol import JudgeError
from sweeper_judge.providers.answers import read_json
from sweeper_judge.providers.hosts import is_loopback

_MAX_RESPONSE_BYTES = 4 * 2**20


def connect(base_url: str, headers: Mapping[str, str]) -> httpx.AsyncClient:
    limits = httpx.Limits(max_connections=None)
    base_url, _, query = base_url.partition("?")
    try:
        # A transport of our own turns off proxy variables, and still reads the CA variables.
        direct = None
        if is_loopback(base_url):
            # Loading certificates takes 50 ms, so plain HTTP gets a context that trusts none.
            verify = httpx.URL(base_url).scheme == "https" or SSLContext(PROTOCOL_TLS_CLIENT)
            direct = httpx.AsyncHTTPTransport(limits=limits, verify=verify)
        return httpx.AsyncClient(
            base_url=base_url,
            params=dict(parse_qsl(query)),
            headers={"content-type": "application/json", "accept": "application/json"}
            | {name.lower(): value for name, value in headers.items()},
            timeout=None,
            limits=limits,
            transport=direct,
            # A redirect could carry the headers to another host.
            follow_redirects=False,
        )
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        # The error's own text may repeat a proxy's password.
        raise JudgeError(
            "fatal",
            f"Cannot set up the connection to the judge ({type(error).__name__}). "
            "Check --base-url, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.",
        ) from None


async def post(
    http: httpx.AsyncClient, path: str, content: bytes, headers: Mapping[str, str] | None = None
) -> tuple[httpx.Response, Any]:
    """The response and its body: JSON, or else the text."""
    received = bytearray()
    try:
        async with http.stream("POST", path, content=content, headers=headers) as response:
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > _MAX_RESPONSE_BYTES:
                    raise JudgeError(
                        "rejected",
                        f"The judge's response is over {_MAX_RESPONSE_BYTES >> 20} MiB. "
                        "Check --base-url, or set --max-output-tokens.",
                    )
    except (httpx.HTTPError, OSError) as error:
        raise _failure(str(http.base_url).rstrip("/"), error) from None
    text = received.decode("utf-8-sig", errors="replace")
    try:
        return response, read_json(text)
    except ValueError:
        return response, text


def _failure(address: str, error: Exception) -> JudgeError:
    failed = f"The connection to the judge at {address} failed."
    cause = f"{type(error).__name__}: {error}"
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return JudgeError("fatal", f"{failed} Set SSL_CERT_FILE to the CA that signs it. {cause}")
    if isinstance(error, httpx.ProxyError):
        advice = f"{failed} Check HTTPS_PROXY and NO_PROXY. {cause}"
        return JudgeError("fatal" if str(error).startswith("407") else "unavailable", advice)
    return JudgeError("unavailable", f"{failed} Check that it is up. {cause}")
