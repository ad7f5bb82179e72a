"""Who speaks in a run: each arm's judge, the person and the grader, and whose key goes where."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from sweeper.errors import SweeperError
from sweeper.settings.arm import MAIN, Arm
from sweeper.settings.declarations import JudgeSettings, Settings, provider_of
from sweeper.settings.judge import at_its_endpoint, resolve_judge
from sweeper_judge import prompts
from sweeper_judge.config import account_headers, find_key
from sweeper_judge.providers.hosts import HOSTED

USER, GRADER = "(user)", "(grader)"
"""Their names in a cast, beside those of the arms."""
_CONNECTION = ("base_url", "judge_header", "key_command")


class Speaker(JudgeSettings):
    key_variable: str | None = None
    """In place of the provider's. Empty if that one belongs to another endpoint."""
    requests_per_minute: float | None = None
    """Its own limit, in place of the run's."""

    def keys_in(self, environ: Mapping[str, str]) -> Mapping[str, str]:
        if self.key_variable is None:
            return environ
        return dict.fromkeys(resolve_judge(self).key_variables, environ.get(self.key_variable, ""))

    def check_key(self, environ: Mapping[str, str]) -> None:
        resolved, keys = resolve_judge(self), self.keys_in(environ)
        try:
            account_headers(resolved, keys)
            if not self.key_command:
                find_key(resolved, keys)
        except ValueError as error:
            if self.key_variable is None:
                raise SweeperError(str(error)) from None
            raise SweeperError(
                f"{self.key_variable} holds no usable key for {self.base_url}. Set it."
                if self.key_variable
                else f"{self.base_url} needs a key of its own, since the provider's has another "
                'endpoint. Name its variable in that arm: key_variable = "OTHER_API_KEY".'
            ) from None


Cast = dict[str, Speaker]


def with_an_arm_a_judge(settings: Settings) -> Settings:
    """`--judges` multiplies the arms. Settings that have been through this stay as they are."""
    own = {arm.judge for arm in settings.arms.values()}
    if not settings.judges or own == set(settings.judges):
        return settings
    if own != {None}:
        raise SweeperError("--judges gives each arm its judge, and an arm has its own. Keep one.")
    arms: dict[str, Arm] = {}
    for name, arm in settings.arms.items():
        for number, judge in enumerate(settings.judges, 1):
            model = re.sub(r"[^\w.-]+", "-", resolve_judge(JudgeSettings(judge=judge)).model)
            label = f"{name} " * (list(settings.arms) != [MAIN]) + model.strip("-.")
            arms[f"{label}-{number}" if label in arms else label] = arm.model_copy(
                update={"judge": judge}
            )
    return settings.model_copy(update={"arms": arms})


def at_their_endpoints(settings: Settings, environ: Mapping[str, str]) -> Settings:
    """With what the SDKs' variables say now, which the run then keeps."""
    if _family(settings.judge):
        settings = at_its_endpoint(settings, environ)
    found = {}
    for judge, arm in _roles(settings).values():
        if (
            (family := _family(judge))
            and not arm.base_url
            and not (settings.base_url and family == _home(settings))
        ):
            alone = JudgeSettings(judge=judge, env_file=settings.env_file)
            found[family] = at_its_endpoint(alone, environ).base_url
    return settings.model_copy(update={"endpoints": {k: v for k, v in found.items() if v}})


def cast_of(settings: Settings) -> Cast:
    home, cast = _home(settings), {}
    for name, (judge, arm) in _roles(settings).items():
        fields: dict[str, Any] = dict(JudgeSettings.of(settings))
        if name in (USER, GRADER):
            shared = (*_CONNECTION, "env_file", "judge_timeout", "date")
            fields = {key: fields[key] for key in shared}
            fields["system_prompt"] = prompts.PERSON if name == USER else prompts.GRADER
        family = _family(judge)
        if family != home or arm.base_url not in (None, settings.base_url):
            fields = {key: value for key, value in fields.items() if key not in _CONNECTION}
        if family != home and home:
            fields.pop("judge_body", None)
        fields["base_url"] = fields.get("base_url") or settings.endpoints.get(family or "")
        own = {k: v for k, v in arm.own_settings.items() if k in Speaker.model_fields}
        cast[name] = Speaker(**fields | own | {"judge": judge})
    return _with_one_endpoint_a_key(cast, settings)


def lanes_of(cast: Cast) -> dict[str, str]:
    """For each name, the first with the same speaker. They share a connection and its outages."""
    return {name: next(first for first in cast if cast[first] == cast[name]) for name in cast}


def _roles(settings: Settings) -> dict[str, tuple[str, Arm]]:
    helpers = {USER: settings.user_model, GRADER: settings.grader}
    judges = {name: (arm.judge or settings.judge, arm) for name, arm in settings.arms.items()}
    return judges | {name: (model, Arm()) for name, model in helpers.items() if model}


def _family(judge: str) -> str | None:
    """Providers that share an SDK share an address and a key."""
    hosted = HOSTED.get(provider_of(judge))
    return hosted.address_variable if hosted else None


def _home(settings: Settings) -> str | None:
    """The family that the run's own address, headers and key command are meant for."""
    if own := _family(settings.judge):
        return own
    roles = _roles(settings).values()
    families = {_family(judge) for judge, arm in roles if not arm.base_url} - {None}
    if len(families) > 1 and any(getattr(settings, name) for name in _CONNECTION):
        raise SweeperError(
            "--base-url, --judge-header and --key-command are for one provider, and the run has "
            "several. Give each arm its own base_url, or use the SDKs' variables."
        )
    return families.pop() if len(families) == 1 else None


def _with_one_endpoint_a_key(cast: Cast, settings: Settings) -> Cast:
    """A provider's variable goes to the run's own endpoint, or else to the first arm's."""
    owners: dict[tuple[str, ...], str] = {}
    for name in sorted(cast, key=lambda name: bool(settings.arms.get(name, Arm()).base_url)):
        resolved = resolve_judge(cast[name])
        if resolved.key_variables and cast[name].key_variable is None:
            host = urlsplit(resolved.base_url or "").netloc
            if owners.setdefault(resolved.key_variables[-1:], host) != host:
                cast[name] = cast[name].model_copy(update={"key_variable": ""})
    return cast


def stamps_of(settings: Settings) -> dict[str, Any]:
    """The fields `judge` and `cast` of a run."""
    stamps = {name: resolve_judge(speaker).stamp for name, speaker in cast_of(settings).items()}
    first = next(iter(stamps.values()))
    return {"judge": first, "cast": {name: s for name, s in stamps.items() if s != first}}
