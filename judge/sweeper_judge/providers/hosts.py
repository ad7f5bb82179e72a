"""Where each hosted provider lives, and whose key may go there."""

import difflib
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Hosted:
    base_url: str
    key_variable: str | None
    concurrency: int = 8
    max_output_tokens: int | None = None


_OPENAI = Hosted("https://api.openai.com/v1", "OPENAI_API_KEY")
HOSTED = {
    "openai": _OPENAI,
    "openai-chat": _OPENAI,
    "openai-responses": _OPENAI,
    # Messages has no default cap.
    "anthropic": Hosted("https://api.anthropic.com", "ANTHROPIC_API_KEY", max_output_tokens=4096),
    "gemini": Hosted("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "ollama": Hosted("http://127.0.0.1:11434/v1", None, concurrency=1),
}
# The host that issues the keys which begin so.
_ISSUERS = {
    "api.openai.com": ("sk-proj-", "sk-svcacct-", "sk-admin-"),
    "api.anthropic.com": ("sk-ant-",),
    "generativelanguage.googleapis.com": ("AIza",),
    "openrouter.ai": ("sk-or-",),
}


def locate(provider: str, model: str, base_url: str) -> tuple[str, str]:
    """The provider, with `openai` resolved, and its address. Raises ValueError."""
    hosted = _find_hosted(provider, model)
    address = _clean_base_url(base_url) if base_url else hosted.base_url
    for name, other in HOSTED.items():
        foreign = other.key_variable and hosted.key_variable not in (None, other.key_variable)
        if foreign and _host(address) == _host(other.base_url):
            raise ValueError(
                f"--base-url belongs to {name}, which must not be sent {hosted.key_variable}. "
                f"Use --judge {name}:MODEL."
            )
    if provider == "openai":
        own = _host(address) == _host(hosted.base_url)
        provider = "openai-responses" if own else "openai-chat"
    elif provider == "anthropic":
        address = address.removesuffix("/v1/messages").removesuffix("/v1")
    elif provider == "ollama" and not urlsplit(address).path:
        address += "/v1"
    return provider, address


def foreign_issuer(key: str, base_url: str) -> str | None:
    """The host that issued `key`, if `base_url` is known to be another provider's."""
    host = _host(base_url)
    if host not in _ISSUERS:
        return None
    return next((h for h, starts in _ISSUERS.items() if h != host and key.startswith(starts)), None)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _find_hosted(provider: str, model: str) -> Hosted:
    if provider not in HOSTED:
        nearest = difflib.get_close_matches(provider, ["embedded", *HOSTED], n=1)
        hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
        forms = ", ".join(["embedded", *(f"{name}:MODEL" for name in HOSTED)])
        raise ValueError(f'--judge: unknown provider "{provider}".{hint} Choose from: {forms}.')
    if not model:
        raise ValueError(f"--judge {provider} names no model. Write it as {provider}:MODEL.")
    return HOSTED[provider]


def _host(url: str) -> str:
    return (urlsplit(url).hostname or "").rstrip(".")


def _clean_base_url(text: str) -> str:
    # The address may hold a secret, so no message repeats it.
    unusable = ValueError(
        "--base-url is not an http or https address. Write it like http://localhost:8000/v1."
    )
    try:
        url = urlsplit(text)
        host, port = (url.hostname or "").encode("idna"), url.port
    except ValueError:
        raise unusable from None
    if url.scheme not in ("http", "https") or not host or port == 0:
        raise unusable
    if " " in text or not text.isprintable():
        raise unusable
    if "@" in url.netloc or url.query or url.fragment:
        raise ValueError(
            "--base-url holds credentials, a query or a fragment, which would be saved with "
            "the run. Remove that part, and put the key in the provider's environment variable."
        )
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    return f"{url.scheme}://{url.netloc.lower()}{path}"
