"""Finds a site's tools by following its links. It only ever loads an address."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from urllib.parse import unquote_plus, urlsplit

from sweeper.errors import SweeperError
from sweeper.progress import OnProgress, Progress
from sweeper.suite.manifest import Manifest, Tool
from sweeper.text.addresses import address_without_secrets, hidden_address
from sweeper.worker.messages import Probed

_ACTS = re.compile(
    r"log(out|off)|sign(out|off)|\b(log|sign) (me )?(out|off)\b|\b(delete|remove|destroy)"
    r"|\b(del|erase|purge|trash|discard|cancel|clear|empty|reset|revoke|unsubscribe|deactivate"
    r"|disconnect|end session|close (my )?account|add to (cart|basket))\b"
    r"|abmelden|ausloggen|l(ö|oe)schen|d[ée]connexion|d[ée]connecter|supprimer|cerrar sesi|eliminar"
)
_NOT_A_PAGE = re.compile(
    r"\.(pdf|zip|gz|dmg|exe|csv|xlsx?|docx?|ics|png|jpe?g|gif|webp|svg|mp[34]|json|xml|txt|css|js)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FoundTool:
    """A tool, and the first page that offered it."""

    tool: Tool
    page: Manifest
    url: str | None = None

    @property
    def label(self) -> str:
        return self.page.label(self.tool)


@dataclass
class Crawled:
    """What a crawl found, and what became of each link. The links have no secrets."""

    found: dict[str, FoundTool] = field(default_factory=dict)
    """Each tool, by its label."""
    followed: list[str] = field(default_factory=list)
    skipped: dict[str, None] = field(default_factory=dict)
    """The links that look as if following them would change something."""
    failed: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)
    """The links not yet followed, each with its kind."""
    stripped: list[str] = field(default_factory=list)
    """The tools' pages that were opened with a secret, which is shown as hidden."""


async def crawl(
    read_page: Callable[[str | None], Awaitable[Probed]],
    start: str | None,
    most: int,
    on_progress: OnProgress,
) -> Crawled:
    """Reads `start`, and then up to `most` links. Raises SweeperError if none has a tool."""
    crawled, seen, kinds = Crawled(), set[str](), Counter[str]()
    whole: dict[str, str] = {}
    first = await read_page(start)
    if first.fault or first.unsupported or not most:
        first.tools_or_error()
    origin = urlsplit(first.address)[:2]

    def take(probed: Probed, url: str | None) -> None:
        [page] = probed.manifests
        known, saved = len(crawled.found), url and address_without_secrets(url)
        for tool in page.tools:
            crawled.found.setdefault(page.label(tool), FoundTool(tool, page, saved))
        if url and saved != url and len(crawled.found) > known:
            crawled.stripped.append(hidden_address(url))
        seen.add(landed := page_of(probed.address))
        crawled.waiting.pop(landed, None)
        for address, words in probed.links:
            link = page_of(address)
            # From the root, `//host` would be another site.
            if link in seen or link.startswith("//") or _NOT_A_PAGE.search(urlsplit(link).path):
                continue
            if _seems_to_act(f"{link} {words}"):
                seen.add(link)
                crawled.skipped[link] = None
                crawled.waiting.pop(link, None)
            else:
                crawled.waiting[link], whole[link] = _kind(link), from_root(address)

    take(first, start)
    while crawled.waiting and len(crawled.followed) < most:
        on_progress(Progress("links followed", len(crawled.followed), most))
        # A hundred products must not use up the budget before the cart is seen.
        link = min(crawled.waiting, key=lambda link: kinds[crawled.waiting[link]])
        kinds[crawled.waiting.pop(link)] += 1
        seen.add(link)
        crawled.followed.append(link)
        probed = await read_page(whole[link])
        if probed.fault or probed.unsupported:
            cause = probed.fault.detail if probed.fault else str(probed.unsupported)
            crawled.failed[link] = hidden_address(cause)
        elif urlsplit(probed.address)[:2] != origin:
            crawled.failed[link] = "it leads to another site"
        else:
            take(probed, whole[link])
    if not crawled.found:
        try:
            first.tools_or_error()
        except SweeperError as error:
            raise SweeperError(f"{error} Links followed: {len(crawled.followed)}.") from None
    return crawled


def from_root(address: str) -> str:
    parts = urlsplit(address)
    route = "" if parts.fragment in ("/", "!/") else parts.fragment
    return parts._replace(scheme="", netloc="", path=parts.path or "/", fragment=route).geturl()


def page_of(address: str) -> str:
    return from_root(address_without_secrets(address))


def _seems_to_act(text: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", unquote_plus(text))
    return bool(_ACTS.search(spaced.lower()))


def _kind(link: str) -> str:
    """A link's pattern, which `/hotel/ritz` and `/hotel/savoy` share whatever the query."""
    *above, last = re.findall(r"[^/#!]+", re.sub(r"\?[^#]*|\d+", "", link)) or [""]
    return "/".join([*above, "*"]) if above else last
