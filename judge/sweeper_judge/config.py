"""Which judge to use. Resolving one needs no key and no network."""

import datetime
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from sweeper_judge import prompts
from sweeper_judge.embedded import model as embedded_model
from sweeper_judge.embedded import own_model
from sweeper_judge.extras import clean_body, clean_headers, is_credential
from sweeper_judge.providers import caching
from sweeper_judge.providers.hosts import (
    HOSTED,
    account_variables,
    foreign_issuer,
    is_loopback,
    key_variables,
    locate,
    usual_key_variable,
)


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str | None = field(repr=False)


@dataclass(frozen=True)
class ResolvedModel:
    """A model and how to ask it, with every default filled in."""

    provider: str
    model: str
    prompt_template: str
    temperature: float | None
    max_output_tokens: int | None
    tool_mode: Literal["native", "prompt"]
    reasoning_effort: str | None
    body: Mapping[str, Any]
    headers: Mapping[str, str] = field(repr=False)
    timeout: float
    date: datetime.date | None
    """What replaces `{date}` in the system prompt; by default today."""
    base_url: str | None = None
    """None for the embedded judge, whose address is known only once it runs."""
    key_variables: tuple[str, ...] = ()
    """The first of these variables that is set holds the key."""
    concurrency: int = 1
    model_path: Path | None = None
    """The file of `embedded:PATH.gguf`."""
    built_in: embedded_model.Model | None = None
    """The model of an embedded judge that is not the user's own file."""
    program: str | None = field(default=None, repr=False)
    """The command line of an outside agent, which this package does not run."""

    @property
    def embedded(self) -> bool:
        return self.provider == "embedded"

    @property
    def has_key_header(self) -> bool:
        """One of the user's headers is named like a key, so no variable need be set."""
        return any(map(is_credential, self.headers))

    @property
    def system_prompt(self) -> str:
        today = self.date or datetime.date.today()
        return self.prompt_template.replace("{date}", today.isoformat())

    @property
    def marks_cache(self) -> bool:
        return caching.needs_mark(self.provider, self.model, self.base_url or "")

    @property
    def stamp(self) -> dict[str, Any]:
        """Everything that changes the judge's answers, as JSON."""
        if self.program:
            return {"provider": self.provider, "model": self.model}
        template = self.prompt_template
        if self.tool_mode == "prompt":
            template += prompts.TOOLS + prompts.RESULT
        stamp = {
            "provider": self.provider,
            "model": self.model,
            "prompt": _fingerprint(template),
            "temperature": self.temperature,
            "max_output_tokens": self.max_output_tokens,
            "tool_mode": self.tool_mode,
            "reasoning_effort": self.reasoning_effort,
            "body": self.body,
        }
        if self.model_path:
            digest = own_model.digest(self.model_path)
            return stamp | {"model": f"gguf-{digest[:12]}", "revision": digest}
        if self.built_in:
            ours = self.built_in.template
            stamp |= {"chat_template": _fingerprint(ours)} if ours else {}
            stamp |= {"call_bias": bias[1]} if (bias := self.built_in.call_bias) else {}
            return stamp | {"revision": self.built_in.revision}
        assert self.base_url
        # A local server that comes back on another port is still the same judge.
        return stamp | {"endpoint": "loopback" if is_loopback(self.base_url) else self.base_url}


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def resolve(
    judge: str,
    base_url: str | None = None,
    *,
    timeout: float = 60,
    date: datetime.date | None = None,
    system_prompt: str | None = None,
    temperature: float | None = None,
    max_output_tokens: int | None = None,
    tool_mode: Literal["native", "prompt"] = "native",
    reasoning_effort: str | None = None,
    headers: Mapping[str, str] | None = None,
    body: Mapping[str, Any] | None = None,
) -> ResolvedModel:
    """Fill in the defaults, or raise ValueError with a message for the user."""
    headers = clean_headers(headers or {})
    provider, _, model = (part.strip() for part in judge.partition(":"))
    base_url = (base_url or "").strip()
    template = prompts.SYSTEM if system_prompt is None else system_prompt
    asked = ResolvedModel(
        provider=provider.lower(),
        model=model,
        prompt_template=template.replace("\r\n", "\n").strip(),
        temperature=None if temperature is None else float(temperature),
        max_output_tokens=max_output_tokens,
        tool_mode=tool_mode,
        reasoning_effort=(reasoning_effort or "").strip().lower() or None,
        body=clean_body(body or {}),
        headers=headers,
        timeout=timeout,
        date=date,
    )
    if asked.provider == "command":
        return _resolve_program(asked)
    if asked.embedded:
        return _resolve_embedded(asked, base_url)
    provider, address = locate(asked.provider, model, base_url)
    hosted = HOSTED[provider]
    return replace(
        asked,
        provider=provider,
        base_url=address,
        key_variables=key_variables(provider, address),
        concurrency=hosted.concurrency,
        max_output_tokens=asked.max_output_tokens or hosted.max_output_tokens,
    )


def _resolve_program(asked: ResolvedModel) -> ResolvedModel:
    """Its arguments may hold a secret, so it is known by its name and a fingerprint."""
    if not asked.model:
        raise ValueError("--judge command: needs a program, as in 'command:python agent.py'.")
    name = next((Path(word).name for word in asked.model.split() if "=" not in word), "")
    digest = hashlib.sha256(asked.model.encode(errors="replace")).hexdigest()[:8]
    return replace(asked, model=f"{name[:40]}-{digest}", program=asked.model)


def _resolve_embedded(asked: ResolvedModel, base_url: str) -> ResolvedModel:
    if base_url:
        raise ValueError(
            "--judge embedded takes no --base-url. "
            "For your own server, use --judge openai-chat:MODEL with --base-url."
        )
    if model := embedded_model.MODELS.get(asked.model.lower()):
        asked = replace(asked, model=model.name, built_in=model)
        temperature, cap = model.temperature, model.max_output_tokens
    else:
        path = own_model.find(asked.model)
        asked = replace(asked, model=path.stem, model_path=path)
        temperature, cap = embedded_model.TEMPERATURE, own_model.MAX_OUTPUT_TOKENS
    return replace(
        asked,
        temperature=temperature if asked.temperature is None else asked.temperature,
        max_output_tokens=asked.max_output_tokens or cap,
    )


def find_key(resolved: ResolvedModel, environ: Mapping[str, str]) -> str | None:
    """The judge's key, or None if it needs none. Raises ValueError if it is missing or unusable."""
    if not resolved.key_variables or resolved.base_url is None:
        return None
    for variable in resolved.key_variables:
        if not (key := environ.get(variable, "").strip()):
            continue
        if resolved.has_key_header and foreign_issuer(key, resolved.base_url):
            continue
        if problem := key_problem(key, resolved.base_url):
            raise ValueError(f"{variable} holds {problem}. Set it to the key for that address.")
        return key
    if resolved.has_key_header or is_loopback(resolved.base_url):
        return None
    usual = usual_key_variable(resolved.provider, resolved.base_url)
    raise ValueError(
        f"{usual} is not set, and --judge {resolved.provider} needs it for "
        f"{resolved.base_url}. Set it, give the key by --key-command or --judge-header, or use "
        "--judge embedded, which needs none."
    )


def account_headers(resolved: ResolvedModel, environ: Mapping[str, str]) -> dict[str, str]:
    """OpenAI's organization and project, for its own hosts. Raises ValueError."""
    headers = {}
    for header, variable in account_variables(resolved.base_url or "").items():
        if value := environ.get(variable, "").strip():
            if not re.fullmatch(r"[\w-]+", value, re.ASCII):
                raise ValueError(
                    f"{variable} holds more than letters, digits, - and _. Correct or unset it."
                )
            headers[header] = value
    return headers


def key_problem(key: str, base_url: str) -> str | None:
    """What `key` is, if it is none that may go to `base_url`. The key is never quoted."""
    if not re.fullmatch(r"[!-~]+", key) or key[0] in "'\"":
        return f"a quote, a space, a line break or a non-ASCII character, so no key for {base_url}"
    if issuer := foreign_issuer(key, base_url):
        return f"a key from {issuer}, which must not be sent to {base_url}"
    return None
