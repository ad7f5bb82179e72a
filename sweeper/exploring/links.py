"""Which of a site's links are safe to follow, and in which order."""

import re
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from sweeper.scoring.facts import Survey
from sweeper.text.addresses import address_without_secrets

_SIGNS_OUT = (
    r"log(out|off)|sign(out|off)|(log|sign) (me )?(out|off)|end session"
    r"|abmelden|ausloggen|d[ée]connexion|(se )?d[ée]connecter|cerrar sesi[óo]n"
)
_DESTROYS = (
    r"delete|remove|destroy|del|erase|purge|wipe|trash|discard|cancel|clear|empty|reset|revoke"
    r"|unsubscribe|deactivate|disconnect|close (my )?account|l(ö|oe)schen|supprimer|eliminar"
)
_WRITES = (
    r"add to (cart|basket|wishlist)|approve|reject|accept|decline|toggle|enable|disable"
    r"|(up|down)?vote|mark (as|all|read|done)|unfollow|resend"
)
_COMMITS = (
    r"pay|buy|purchase|order now|(re)?send|transfer|publish|confirm|refund|donate"
    r"|(place|make|submit|complete) (\w+ )?(order|payment)"
)
_ACT = re.compile(rf"(do )?({_SIGNS_OUT}|{_DESTROYS}|{_WRITES})\b|(delete|remove|destroy)")
_NOT_A_PAGE = re.compile(
    r"\.(pdf|zip|gz|dmg|exe|csv|xlsx?|docx?|ics|png|jpe?g|gif|webp|svg|mp[34]|json|xml|txt|css|js)$",
    re.IGNORECASE,
)
_SHOWS_A_RECORD = re.compile(r"[^?]*/[a-z_-]{3,}/[^/?]*\d[^/?]*/?", re.IGNORECASE)


def _spaced(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", unquote_plus(text)).strip().lower()


def signs_out(text: str) -> bool:
    return bool(re.search(rf"\b({_SIGNS_OUT})\b", _spaced(text)))


def looks_consequential(words: str, hints: str) -> bool:
    """Of a button. `hints` has the names in its markup."""
    by_words = re.search(rf"\b({_DESTROYS}|{_COMMITS})\b", _spaced(words))
    return bool(by_words or re.search(r"\b(delete|remove|destroy|trash|danger)", _spaced(hints)))


def would_act(link: str, words: str) -> bool:
    """The words of a link to a record are its title, and say nothing of what following it does."""
    route, _, query = link.replace("#", "/").partition("?")
    steps = [_spaced(re.sub(r"\.\w+$", "", step)) for step in route.split("/")]
    named = (_spaced(each) for pair in parse_qsl(query, keep_blank_values=True) for each in pair)
    for step in (each for each in (*steps, *named) if len(each.split()) <= 3):
        has_an_object = query or re.search(r"\d", route)
        if (
            _ACT.match(step)
            or signs_out(step)
            or (has_an_object and _ACT.fullmatch(step.rpartition(" ")[2]))
        ):
            return True
    if _SHOWS_A_RECORD.fullmatch(link):
        return bool(_ACT.fullmatch(" ".join(dict.fromkeys(_spaced(words).split()))))
    return bool(
        _ACT.match(_spaced(words)) or signs_out(words) or (query and _ACT.search(_spaced(words)))
    )


def might_commit(link: str) -> bool:
    """As `/orders/4/pay` might, which may also just show a form."""
    route, _, query = link.replace("#", "/").partition("?")
    names = [route.rstrip("/").rpartition("/")[2], *(value for _, value in parse_qsl(query))]
    return bool(query or re.search(r"\d", route)) and any(
        re.fullmatch(_COMMITS, _spaced(re.sub(r"\.\w+$", "", name))) for name in names
    )


def from_root(address: str) -> str:
    parts = urlsplit(address)
    route = "" if parts.fragment in ("/", "!/") else parts.fragment
    return parts._replace(scheme="", netloc="", path=parts.path or "/", fragment=route).geturl()


def page_of(address: str) -> str:
    return from_root(address_without_secrets(address))


def route_of(address: str) -> str:
    """A link's pattern, which `/hotel/ritz` and `/hotel/savoy` share whatever the query."""
    link = re.sub(r"\?[^#]*|\d+|(?<=/)index\.html?", "", page_of(address))
    *above, last = re.findall(r"[^/#!]+", link) or [""]
    return "/".join([*above, "*"]) if above and "." not in last else "/".join([*above, last])


@dataclass
class Links:
    """What has become of each. None has a secret, but for the values of `waiting`."""

    followed: list[str] = field(default_factory=list)
    skipped: dict[str, None] = field(default_factory=dict)
    """Those that look as if following them would change something."""
    failed: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)
    """Each with its whole address."""
    may_commit: bool = False
    """What is consequential is allowed."""
    _seen: set[str] = field(default_factory=set)
    _routes: dict[str, str] = field(default_factory=dict)
    _times: Counter[str] = field(default_factory=Counter)

    def note(self, survey: Survey) -> None:
        for address, words in survey.links:
            self.add(address, words)

    def add(self, address: str, words: str = "") -> None:
        link = page_of(address)
        # From the root, `//host` would be another site.
        if link in self._seen or link.startswith("//") or _NOT_A_PAGE.search(urlsplit(link).path):
            return
        if self._is_barred(link, words):
            self.note_loaded(address)
            self.skipped[link] = None
        else:
            self.waiting[link], self._routes[link] = from_root(address), route_of(link)

    def is_safe(self, address: str) -> bool:
        link = page_of(address)
        return not (link in self.skipped or link.startswith("//") or self._is_barred(link, ""))

    def _is_barred(self, link: str, words: str) -> bool:
        return would_act(link, words) or (might_commit(link) and not self.may_commit)

    def note_loaded(self, address: str) -> None:
        self._seen.add(link := page_of(address))
        self.waiting.pop(link, None)

    def take(self, most: int, of_a_route: float) -> list[str]:
        """One each of the routes that were followed least, so that no long list uses up `most`."""
        least = min((self._times[self._routes[link]] for link in self.waiting), default=0)
        taken: list[str] = []
        for link, whole in list(self.waiting.items()) if least < of_a_route else ():
            if len(taken) < most and self._times[self._routes[link]] == least:
                self._times[self._routes[link]] += 1
                self.note_loaded(link)
                self.followed.append(link)
                taken.append(whole)
        return taken
