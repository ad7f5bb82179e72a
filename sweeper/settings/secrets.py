"""Every way in which a secret enters with the settings."""

import re
from collections.abc import Iterable, Mapping

from sweeper.settings.arm import Arm
from sweeper.settings.declarations import JudgeSettings, PageSettings, Settings
from sweeper.settings.storage_state import StorageState, load_storage_state
from sweeper.text.addresses import address_secrets
from sweeper.text.secrets import SHORTEST_SECRET, Secrecy, remember, remember_passwords
from sweeper_judge.extras import is_credential

_TOKEN = re.compile(r"[\w.+/=~-]{16,}")
_MINTED = re.compile(r"eyJ[\w.-]{20,}|\b(?=[A-Za-z]*\d)[A-Za-z\d]{32,}")
_OF_A_LOGIN = re.compile(
    r"auth(?!or(?!i))|token|sess|jwt|secret|passw|credential|(\b|_)sid\b", re.I
)
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST_KEY = 12
"""A local server's placeholder, such as `lm-studio`, also occurs in honest text."""


def remember_secrets(
    page: PageSettings,
    arms: Iterable[Arm],
    judges: Iterable[JudgeSettings],
    environ: Mapping[str, str],
) -> None:
    remember_addresses([page.url, *(arm.url for arm in arms)])
    for name, value in page.header.items():
        remember(_parts(value), Secrecy.CERTAIN if is_credential(name) else Secrecy.LIKELY)
    saved = load_storage_state(page.storage_state).values() if page.storage_state else []
    remember((part for _, value in saved for part in _parts(value)), Secrecy.LIKELY)
    remember(_of_a_login(saved), Secrecy.CERTAIN)
    for name, value in (header for judge in judges for header in judge.judge_header.items()):
        secrecy = Secrecy.CERTAIN if is_credential(name) else Secrecy.POSSIBLE
        remember((value, value.partition(" ")[2].strip()), secrecy, _SHORTEST_KEY)
    remember((v for name, v in environ.items() if _SECRET_VARIABLE.search(name)), Secrecy.POSSIBLE)
    remember_keys(v for name, v in environ.items() if name.endswith(("_API_KEY", "_AUTH_TOKEN")))


def remember_secrets_of(settings: Settings, environ: Mapping[str, str]) -> None:
    """For the supervisor, which keeps what the site and the user's commands print."""
    remember_secrets(settings, settings.arms.values(), [settings], environ)


def remember_login(state: StorageState) -> None:
    """What a login has left. The app's own data is stored beside that, and stays readable."""
    saved = state.values()
    cookies = (part for each in state.cookies for part in _tokens(each.value))
    tokens = (part for _, value in saved for part in _MINTED.findall(value))
    found = [(part, Secrecy.CERTAIN) for part in _of_a_login(saved)]
    found += ((part, Secrecy.LIKELY) for part in (*cookies, *tokens))
    remember_passwords(each for each in found if len(each[0]) >= SHORTEST_SECRET)


def _of_a_login(saved: Iterable[tuple[str, str]]) -> list[str]:
    return [part for name, value in saved if _OF_A_LOGIN.search(name) for part in _tokens(value)]


def remember_keys(keys: Iterable[str]) -> None:
    remember((key.strip() for key in keys), Secrecy.CERTAIN, _SHORTEST_KEY)


def remember_addresses(urls: Iterable[str | None]) -> None:
    remember((secret for url in urls for secret in address_secrets(url or "")), Secrecy.CERTAIN)


def _parts(value: str) -> tuple[str, ...]:
    """A token is often one word of a header, or one part of a cookie."""
    return value, value.partition(" ")[2], *_TOKEN.findall(value)


def _tokens(value: str) -> list[str]:
    """Under a login's name there is also the like of `authenticated`, or the person's name."""
    return [part for part in _parts(value) if re.search(r"\d", part) or _TOKEN.fullmatch(part)]
