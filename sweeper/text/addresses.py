"""Tells the secrets in an address's query or fragment from what picks the page."""

import re
from urllib.parse import unquote

HIDDEN = "[hidden]"
_PARAMETER = re.compile(r"""(?<=[?&#;])([\w.%\[\]-]+)=([^&#\s"'<>]+)""")
_SECRET_NAME = re.compile(
    r"(token|secret|password|passwd|pwd|apikey|accesskey|jwt|signature|credentials?|bypass|otp)$"
)
_MAYBE_SECRET_NAME = re.compile(
    r"(key|auth|authorization|sig|session|sessionid|sessid|sid|pass|code|ticket|share|hmac)$"
)
_TOKEN = re.compile(
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z\d_]{32,}"
)


def _is_secret(name: str, value: str) -> bool:
    """`key=color` and `code=US` pick a page, so such a name needs a value that looks the part."""
    name = re.sub(r"[\W_]", "", unquote(name).lower())
    is_opaque = len(value) >= 16 or (len(value) >= 8 and any(map(str.isdigit, value)))
    by_name = _SECRET_NAME.search(name) or (_MAYBE_SECRET_NAME.search(name) and is_opaque)
    return bool(by_name or _TOKEN.fullmatch(value)) and value not in ("true", "false", "0", "1")


def address_secrets(url: str) -> list[str]:
    found = _PARAMETER.findall(url)
    return [value for name, value in found if value != HIDDEN and _is_secret(name, value)]


def hidden_address(url: str) -> str:
    return _PARAMETER.sub(lambda p: f"{p[1]}={HIDDEN}" if _is_secret(p[1], p[2]) else p[0], url)


def address_without_secrets(url: str) -> str:
    if (hidden := hidden_address(url)) == url and HIDDEN not in url:
        return url
    bare = re.sub(rf"(?<=[?&#;])[\w.%\[\]-]+={re.escape(HIDDEN)}&?", "", hidden)
    return re.sub(r"[?&#]+(?=#|$)", "", bare)
