"""Which judge to use. Resolving one needs no key and no network."""

import datetime
import difflib
import hashlib
import ipaddress
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from sweeper_judge.embedded import model as embedded_model

KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
SYSTEM_PROMPT = (
    "You are an assistant in the user's web browser. The open page offers tools. "
    "Call a tool if it does what the user asks; otherwise answer briefly. Today is {date}."
)


@dataclass(frozen=True)
class JudgeConfig:
    judge: str
    base_url: str | None = None
    timeout: float = 60
    date: str = ""
    """The ISO date that replaces `{date}` in the system prompt; today if empty."""
    system_prompt: str | None = None
    temperature: float | None = None
    max_output_tokens: int | None = None
    tool_mode: Literal["native", "prompt"] = "native"
    reasoning_effort: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str | None = field(repr=False)


@dataclass(frozen=True)
class Resolved:
    provider: str
    model: str
    base_url: str | None
    """None for the embedded judge, whose address is known only once it runs."""
    key_variable: str | None
    concurrency: int
    prompt_template: str
    temperature: float | None
    max_output_tokens: int | None

    @property
    def embedded(self) -> bool:
        return self.provider == "embedded"

    @property
    def stamp(self) -> dict[str, Any]:
        """Everything that changes the judge's answers, as JSON."""
        template = self.prompt_template.encode(errors="replace")
        stamp = {
            "provider": self.provider,
            "model": self.model,
            "prompt": hashlib.sha256(template).hexdigest()[:16],
            "temperature": self.temperature,
            "max_output_tokens": self.max_output_tokens,
        }
        if self.base_url is None:
            return stamp | {"revision": embedded_model.REVISION}
        # A local server that comes back on another port is still the same judge.
        return stamp | {"endpoint": "loopback" if is_loopback(self.base_url) else self.base_url}


@dataclass(frozen=True)
class _Hosted:
    base_url: str
    key_variable: str
    concurrency: int = 8


_HOSTED = {"openai-chat": _Hosted("https://api.openai.com/v1", "OPENAI_API_KEY")}


def resolve(config: JudgeConfig) -> Resolved:
    """Fill in the defaults, or raise ValueError with a message for the user."""
    _check_values(config)
    provider, _, model = (part.strip() for part in config.judge.partition(":"))
    provider = provider.lower()
    base_url = (config.base_url or "").strip()
    template = SYSTEM_PROMPT if config.system_prompt is None else config.system_prompt
    template = template.replace("\r\n", "\n").strip()
    temperature = None if config.temperature is None else float(config.temperature)
    if provider == "embedded":
        if model or base_url:
            raise ValueError(
                "--judge embedded takes no model and no --base-url. "
                "For your own server, use --judge openai-chat:MODEL with --base-url."
            )
        return Resolved(
            provider=provider,
            model=embedded_model.NAME,
            base_url=None,
            key_variable=None,
            concurrency=1,
            prompt_template=template,
            temperature=embedded_model.TEMPERATURE if temperature is None else temperature,
            max_output_tokens=config.max_output_tokens or embedded_model.MAX_OUTPUT_TOKENS,
        )
    hosted = _find_hosted(provider, model)
    return Resolved(
        provider=provider,
        model=model,
        base_url=_clean_base_url(base_url) if base_url else hosted.base_url,
        key_variable=hosted.key_variable,
        concurrency=hosted.concurrency,
        prompt_template=template,
        temperature=temperature,
        max_output_tokens=config.max_output_tokens,
    )


def find_key(resolved: Resolved, environ: Mapping[str, str]) -> str | None:
    """The judge's key, or None if it needs none. Raises ValueError if it is missing or unusable."""
    variable = resolved.key_variable
    if variable is None or resolved.base_url is None:
        return None
    key = environ.get(variable, "").strip()
    if not key:
        if is_loopback(resolved.base_url):
            return None
        raise ValueError(
            f"{variable} is not set, and --judge {resolved.provider} needs it. "
            "Set it, or use --judge embedded, which needs no key."
        )
    if not re.fullmatch(r"[!-~]+", key) or key[0] in "'\"":
        raise ValueError(
            f"{variable} holds a quote, a space, a line break or a non-ASCII character. "
            "Set it to the key alone."
        )
    return key


def system_prompt(resolved: Resolved, date: str) -> str:
    day = datetime.date.fromisoformat(date.strip()) if date.strip() else datetime.date.today()
    return resolved.prompt_template.replace("{date}", day.isoformat())


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _find_hosted(provider: str, model: str) -> _Hosted:
    if provider not in _HOSTED:
        nearest = difflib.get_close_matches(provider, ["embedded", *_HOSTED], n=1)
        hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
        forms = ", ".join(["embedded", *(f"{name}:MODEL" for name in _HOSTED)])
        raise ValueError(f'--judge: unknown provider "{provider}".{hint} Choose from: {forms}.')
    if not model:
        raise ValueError(f"--judge {provider} names no model. Write it as {provider}:MODEL.")
    return _HOSTED[provider]


def _check_values(config: JudgeConfig) -> None:
    if not 0 < config.timeout < math.inf:
        raise ValueError(f"--judge-timeout is {config.timeout}. Give a number of seconds above 0.")
    if config.temperature is not None and not 0 <= config.temperature <= 2:
        raise ValueError(f"--temperature is {config.temperature}. Give a number from 0 to 2.")
    if config.max_output_tokens is not None and config.max_output_tokens < 1:
        raise ValueError(f"--max-output-tokens is {config.max_output_tokens}. Give 1 or more.")
    if date := config.date.strip():
        try:
            datetime.date.fromisoformat(date)
        except ValueError:
            raise ValueError(f'--date "{date}" is not a date. Write it as YYYY-MM-DD.') from None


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
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    return f"{url.scheme}://{url.netloc.lower()}{path}"
