"""Azure OpenAI: the shapes of its addresses, and the header that its keys go in."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

KEY_VARIABLES = ("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY")
ADDRESS_VARIABLE = "AZURE_OPENAI_ENDPOINT"
API_VERSION = re.compile(r"api-version=[\w.-]{1,40}", re.ASCII)

_HOST = re.compile(r".+\.(?:openai|cognitiveservices|services\.ai)\.azure\.(?:com|us|cn)\.?")
_DEPLOYMENT = re.compile(r"(?<=/openai)/deployments/[^/]+$")


def is_host(address: str) -> bool:
    return bool(_HOST.fullmatch(urlsplit(address).hostname or ""))


def is_chosen(environ: Mapping[str, str]) -> bool:
    """Whether the variables mean Azure rather than OpenAI. With keys for both, they do not."""
    if api_type := environ.get("OPENAI_API_TYPE", "").strip():
        return api_type.lower() == "azure"
    has_key = any(environ.get(name, "").strip() for name in KEY_VARIABLES)
    return has_key and not environ.get("OPENAI_API_KEY", "").strip()


def has_responses(address: str) -> bool:
    """A deployment's own address has only Chat Completions."""
    return is_host(address) and urlsplit(address).path in ("", "/openai", "/openai/v1")


def completed(address: str, provider: str) -> str:
    """The address below which `provider` has its path, from whatever the portal shows."""
    url = urlsplit(address)
    path = url.path
    if provider == "openai-responses" and url.query:
        path = _DEPLOYMENT.sub("", path)
    if is_host(address) and path in ("", "/openai"):
        path = "/openai" if url.query else "/openai/v1"
    return url._replace(path=path).geturl()


def key_header(address: str, key: str | None) -> dict[str, str]:
    """The dated API reads a key from `api-key`. An Entra token, a JWT, is only ever a bearer's."""
    dated = urlsplit(address).query
    return {"api-key": key} if key and dated and not key.startswith("eyJ") else {}
