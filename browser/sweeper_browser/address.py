"""Addresses, without the query strings that may hold secrets."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit


def origin_of(url: str) -> str:
    """Scheme, host and port, spelt as Chromium spells them."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower()
    default_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return f"{parts.scheme}://{host.removesuffix(default_port)}"


def origin_and_path(url: str) -> str:
    return origin_of(url) + urlsplit(url).path[:500]


def is_loopback(url: str) -> bool:
    """By its name alone: another name that resolves there may well be a tunnel to a live site."""
    host = (urlsplit(url.removeprefix("blob:")).hostname or "").removesuffix(".")
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")
