"""Where each hosted provider lives, and whose key may go there."""

import difflib
import ipaddress
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from sweeper_judge.providers import azure, gemini, ollama


@dataclass(frozen=True)
class Hosted:
    base_url: str
    key_variables: tuple[str, ...]
    address_variable: str
    """Where the provider's own SDK looks for another address."""
    read_address: Callable[[str], str] = str
    """Turns the value of `address_variable` into a `--base-url`."""
    concurrency: int = 8
    max_output_tokens: int | None = None


_OPENAI = Hosted("https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")
HOSTED = {
    "openai": _OPENAI,
    "openai-chat": _OPENAI,
    "openai-responses": _OPENAI,
    "anthropic": Hosted(
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        # Messages has no default cap.
        max_output_tokens=4096,
    ),
    "gemini": Hosted(
        gemini.read_address("https://generativelanguage.googleapis.com"),
        ("GEMINI_API_KEY",),
        "GOOGLE_GEMINI_BASE_URL",
        gemini.read_address,
    ),
    "ollama": Hosted(
        "http://127.0.0.1:11434/v1", (), "OLLAMA_HOST", ollama.read_address, concurrency=1
    ),
}
# The host that issues the keys which begin so.
_ISSUERS = {
    "api.openai.com": ("sk-proj-", "sk-svcacct-", "sk-admin-"),
    "api.anthropic.com": ("sk-ant-",),
    "generativelanguage.googleapis.com": ("AIza",),
    "openrouter.ai": ("sk-or-",),
    "ollama.com": (),
}
# Their SDKs send these to any address. They are often set for another purpose, such as Google's
# maps or Ollama's web search, so here only their issuer gets them.
_ISSUER_ONLY = {
    "gemini": ("GOOGLE_API_KEY", "generativelanguage.googleapis.com"),
    "ollama": ("OLLAMA_API_KEY", "ollama.com"),
}
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


def locate(provider: str, model: str, base_url: str) -> tuple[str, str]:
    """The provider, with `openai` resolved, and its address. Raises ValueError."""
    hosted = _find_hosted(provider, model)
    address = _clean_base_url(base_url) if base_url else hosted.base_url
    for name, other in HOSTED.items():
        foreign = other.key_variables and hosted.key_variables not in ((), other.key_variables)
        if foreign and _vendor(address) == _vendor(other.base_url):
            raise ValueError(
                f"--base-url belongs to {name}, which must not be sent {hosted.key_variables[0]}. "
                f"Use --judge {name}:MODEL."
            )
    if provider == "openai":
        # OpenAI's recent models take tools only over Responses, which few other servers have.
        at_azure = azure.has_responses(address) and "/chat/completions" not in base_url
        own = _vendor(address) == _vendor(hosted.base_url)
        provider = "openai-responses" if own or at_azure else "openai-chat"
    if hosted is _OPENAI:
        return provider, azure.completed(address, provider)
    url = urlsplit(address)
    if provider == "anthropic":
        url = url._replace(path=url.path.removesuffix("/v1/messages").removesuffix("/v1"))
    elif provider == "ollama" and not url.path:
        url = url._replace(path="/v1")
    return provider, url.geturl()


def key_variables(provider: str, address: str) -> tuple[str, ...]:
    hosted = HOSTED[provider]
    if hosted is _OPENAI and azure.is_host(address):
        return (*azure.KEY_VARIABLES, *hosted.key_variables)
    if hosted is _OPENAI and urlsplit(address).query:
        return (*hosted.key_variables, *azure.KEY_VARIABLES)
    if provider in _ISSUER_ONLY:
        variable, issuer = _ISSUER_ONLY[provider]
        if _is_at(address, issuer):
            return (variable, *hosted.key_variables)
    return hosted.key_variables


def usual_key_variable(provider: str, address: str) -> str:
    """The key variable for an error to name when none is set."""
    if HOSTED[provider] is _OPENAI and azure.is_host(address):
        return azure.KEY_VARIABLES[-1]
    return (HOSTED[provider].key_variables or key_variables(provider, address))[0]


def account_variables(address: str) -> Mapping[str, str]:
    """For each header that says whose account pays, the variable that holds its value."""
    return _OPENAI_ACCOUNT if _is_at(address, "api.openai.com") else {}


def address_in(environ: Mapping[str, str], provider: str) -> tuple[str, str] | None:
    """The SDK's variable that is set, and the `--base-url` that it means. Raises ValueError."""
    hosted = HOSTED[provider]
    if value := environ.get(hosted.address_variable, "").strip():
        return hosted.address_variable, hosted.read_address(value)
    value = environ.get(azure.ADDRESS_VARIABLE, "").strip()
    if not (value and hosted is _OPENAI and azure.is_chosen(environ)):
        return None
    with suppress(ValueError):
        if azure.is_host(value):
            return azure.ADDRESS_VARIABLE, value
    raise ValueError(
        f"{azure.ADDRESS_VARIABLE} is not an address like https://NAME.openai.azure.com. "
        "For a gateway, put its whole address in OPENAI_BASE_URL."
    )


def foreign_issuer(key: str, base_url: str) -> str | None:
    """The host that issued `key`, if `base_url` is known to be another provider's."""
    host = _vendor(base_url)
    if host not in _ISSUERS and not azure.is_host(base_url):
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


def _is_at(address: str, issuer: str) -> bool:
    return urlsplit(address).scheme == "https" and _vendor(address) == issuer


def _vendor(url: str) -> str:
    """The host, with a regional one such as eu.api.openai.com counted as its parent."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    return next((known for known in _ISSUERS if host.endswith(f".{known}")), host)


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
    if (
        "@" in url.netloc
        or url.fragment
        or (url.query and not azure.API_VERSION.fullmatch(url.query))
    ):
        raise ValueError(
            "--base-url holds credentials, a fragment or a query other than api-version, which "
            "would be saved with the run. Remove that part, and put the key in the provider's "
            "environment variable."
        )
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    return f"{url.scheme}://{url.netloc.lower()}{path}" + (url.query and f"?{url.query}")
