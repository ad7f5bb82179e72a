"""Tells a login page, where an expired session ends up, from a page that has lost its tools."""

import re
from urllib.parse import urlsplit

from sweeper_browser.address import origin_and_path
from sweeper_browser.tab import Tab

_LOGIN = re.compile(
    r"(?<![a-z])(log[-_]?(in|on)|sign[-_]?(in|on)|sso|saml|o?auth(orize|enticate)?|expired)(?![a-z])"
    r"|/sessions?/new|//accounts\."
)


def address_of(url: str) -> str:
    """With a hash route, and without a query, which may hold a secret."""
    route = urlsplit(url).fragment.partition("?")[0].rstrip("/")
    return origin_and_path(url).rstrip("/") + (f"#{route}" if route.startswith("/") else "")


def names_a_login(url: str, instead_of: str) -> bool:
    found, asked = (_LOGIN.findall(address_of(each).lower()) for each in (url, instead_of))
    return len(found) > len(asked)


async def login_in_place_of(url: str, tab: Tab, *, signed_in: bool) -> str | None:
    """The address of the login that `tab` shows instead of `url`, if it shows one."""
    asked, found = address_of(url), address_of(tab.inspector.url)
    if found == asked:
        bare = signed_in and not tab.tools()
        return found if bare and await tab.inspector.asks_for_password() else None
    named = names_a_login(found, asked)
    return found if named or await tab.inspector.asks_for_password() else None
