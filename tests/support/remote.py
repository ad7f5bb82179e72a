"""A site that is off loopback by its name, though it is served on loopback."""

import base64
import json
import shlex
import ssl
import time

import trustme
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sweeper_browser.locate import find_browser
from tests.support.servers import Site

HOST = "shop.test"
# Every other name fails to resolve, so the browser can reach nothing but loopback.
_RULES = f"MAP {HOST} 127.0.0.1, MAP *localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_DAY = 24 * 3600


class RemoteSite(Site):
    """`https://shop.test:PORT/`, for a command that is given `flags`.

    Those name a browser that finds the host on loopback, and that takes this site's word for an
    origin trial. The files that they name are written to `folder`.
    """

    def __init__(self, folder, pages=None):
        super().__init__(pages)
        self.origin = f"https://{HOST}:{self.port}"
        self.url = f"{self.origin}/"
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(HOST).configure_cert(context)
        self._http.socket = context.wrap_socket(
            self._http.socket, server_side=True, do_handshake_on_connect=False
        )
        self._key = Ed25519PrivateKey.generate()
        public = base64.b64encode(self._key.public_key().public_bytes_raw()).decode()
        switches = [
            f"--host-resolver-rules={_RULES}",
            "--no-proxy-server",
            f"--origin-trial-public-key={public}",
        ]
        browser, certificate = folder / "remote-browser", folder / "remote-ca.pem"
        real = shlex.quote(find_browser(None))
        browser.write_text(f'#!/bin/sh\nexec {real} "$@" {shlex.join(switches)}\n')
        browser.chmod(0o755)
        authority.cert_pem.write_to_path(certificate)
        self.flags = ["--browser", str(browser), "--ca-file", str(certificate)]

    def with_token(self, page, *, origin=None, days_left=365):
        """`page` with an origin-trial token for WebMCP, by default a sound one."""
        expiry = int(time.time()) + days_left * _DAY
        claim = {"origin": origin or self.origin, "feature": "WebMCP", "expiry": expiry}
        payload = json.dumps(claim).encode()
        version, body = b"\x03", len(payload).to_bytes(4, "big") + payload
        token = base64.b64encode(version + self._key.sign(version + body) + body).decode()
        return page.replace(
            "<title>", f'<meta http-equiv=origin-trial content="{token}"><title>', 1
        )
