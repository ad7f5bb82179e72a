"""Proxy and CA variables. The proxy answers each tunnel itself, so nothing leaves loopback."""

import os
import ssl

import pytest
import trustme

from sweeper_judge.client import open_judge
from sweeper_judge.config import resolve
from sweeper_judge.protocol import JudgeError, Question, Said
from tests.judge.strict_provider import KEY, StrictProvider

HOST = "judge.invalid"


@pytest.fixture
def tls(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST, "127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return context


@pytest.fixture
def judge():
    with StrictProvider("openai-chat") as judge:
        yield judge


@pytest.fixture
def proxy(server, judge, tls, monkeypatch):
    def tunnel(handler):
        handler.send_response(200)
        handler.end_headers()
        with tls.wrap_socket(handler.connection, server_side=True) as secure:
            judge._http.finish_request(secure, handler.client_address)

    server.script = [tunnel]
    monkeypatch.setenv("HTTPS_PROXY", server.url.replace("//", "//me:hunter2@"))
    return server


async def ask(base_url):
    async with open_judge(resolve("openai-chat:m", base_url), {"OPENAI_API_KEY": KEY}) as judge:
        return await judge.choose(Question([Said("Go")], []))


async def test_https_goes_through_the_proxy_which_never_sees_the_key(proxy):
    assert (await ask(f"https://{HOST}/v1")).text
    [tunnel] = proxy.requests
    assert (tunnel.command, tunnel.path) == ("CONNECT", f"{HOST}:443")
    assert "Proxy-Authorization" in tunnel.headers
    assert KEY not in str(tunnel.headers)


async def test_an_unknown_ca_stops_the_run_before_the_key_is_sent(proxy, judge, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(JudgeError, match="SSL_CERT_FILE") as caught:
        await ask(f"https://{HOST}/v1")
    assert (caught.value.kind, judge.requests) == ("fatal", [])


async def test_a_proxy_that_refuses_its_password_stops_the_run_without_showing_it(proxy):
    proxy.script = [(407, b"")]
    with pytest.raises(JudgeError, match="HTTPS_PROXY") as caught:
        await ask(f"https://{HOST}/v1")
    assert caught.value.kind == "fatal"
    assert "hunter2" not in str(caught.value)


async def test_loopback_skips_the_proxy_and_still_trusts_the_ca(proxy, tls):
    secure = StrictProvider("openai-chat")
    secure._http.socket = tls.wrap_socket(secure._http.socket, server_side=True)
    with secure:
        assert (await ask(secure.base_url.replace("http", "https"))).text
    assert proxy.requests == []
