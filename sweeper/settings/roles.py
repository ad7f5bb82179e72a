"""The model for each role, and whose address, headers and key it gets.

A run has a judge for each arm, and may have a person and a grader. `tune` has a writer, and `init`
an author.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self
from urllib.parse import urlsplit

from sweeper.errors import SweeperError
from sweeper.settings.arm import MAIN, Arm
from sweeper.settings.declarations import JudgeSettings, Settings, provider_of
from sweeper.settings.judge import at_its_endpoint, resolve_judge
from sweeper_judge import prompts
from sweeper_judge.config import ResolvedModel, account_headers, find_key
from sweeper_judge.providers.hosts import HOSTED

USER, GRADER = "(user)", "(grader)"
"""The names of the person's and the grader's roles. A judge's role has its arm's name."""
_CONNECTION = ("base_url", "judge_header", "key_command")


class Role(JudgeSettings):
    """The settings of one role's model."""

    key_variable: str | None = None
    """Holds the key in place of the provider's variable. Empty if that is another endpoint's."""
    requests_per_minute: float | None = None
    """This role's own limit, in place of the run's."""

    @cached_property
    def resolved(self) -> ResolvedModel:
        return resolve_judge(self)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        # Pydantic copies the cache too, which would leave the copy at the original's address.
        vars(copy).pop("resolved", None)
        return copy

    @property
    def uses_key_command(self) -> bool:
        return bool(self.key_command and self.resolved.base_url)

    def keys_in(self, environ: Mapping[str, str]) -> Mapping[str, str]:
        if self.key_variable is None:
            return environ
        return dict.fromkeys(self.resolved.key_variables, environ.get(self.key_variable, ""))

    def check_key(self, environ: Mapping[str, str]) -> None:
        resolved, keys = self.resolved, self.keys_in(environ)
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


def with_an_arm_a_judge(settings: Settings) -> Settings:
    """Repeat each arm for each of `--judges`. A second call changes nothing."""
    own = {arm.judge for arm in settings.arms.values()}
    if not settings.judges or own == set(settings.judges):
        return settings
    if own != {None}:
        raise SweeperError("--judges gives each arm its judge, and an arm has its own. Keep one.")
    arms: dict[str, Arm] = {}
    for name, arm in settings.arms.items():
        for number, judge in enumerate(settings.judges, 1):
            model = re.sub(r"[^\w.-]+", "-", resolve_judge(JudgeSettings(judge=judge)).model)
            model = model.strip("-.")
            label = model if list(settings.arms) == [MAIN] else f"{name} {model}"
            arms[f"{label}-{number}" if label in arms else label] = arm.model_copy(
                update={"judge": judge}
            )
    return settings.model_copy(update={"arms": arms})


def at_their_endpoints(settings: Settings, environ: Mapping[str, str]) -> Settings:
    """The settings with the addresses that the SDKs' variables hold now, which the run keeps."""
    if _family(settings.judge):
        settings = at_its_endpoint(settings, environ)
    found = {}
    for judge, arm in _models(settings).values():
        if (
            (family := _family(judge))
            and not arm.base_url
            and not (settings.base_url and family == _home(settings))
        ):
            alone = JudgeSettings(judge=judge, env_file=settings.env_file)
            found[family] = at_its_endpoint(alone, environ).base_url
    return settings.model_copy(update={"endpoints": {k: v for k, v in found.items() if v}})


def roles_of(settings: Settings) -> dict[str, Role]:
    """The judge of each arm, then the person and the grader if the run has them."""
    home, roles = _home(settings), {}
    for name, (judge, arm) in _models(settings).items():
        family = _family(judge)
        connected = family == home and arm.base_url in (None, settings.base_url)
        fields = _inherited(settings, _CONNECTION if connected else ())
        if name in (USER, GRADER):
            fields |= _inherited(settings, ("env_file", "judge_timeout", "date"))
            fields["system_prompt"] = prompts.PERSON if name == USER else prompts.GRADER
        else:
            fields |= _inherited(settings, JudgeSettings.model_fields.keys() - _CONNECTION)
        if family != home and home:
            fields.pop("judge_body", None)
        fields["base_url"] = fields.get("base_url") or settings.endpoints.get(family or "")
        own = {k: v for k, v in arm.own_settings.items() if k in Role.model_fields}
        roles[name] = Role(**fields | own | {"judge": judge})
    return _with_one_endpoint_a_key(roles, settings)


def writer_role(settings: Settings, model: str, environ: Mapping[str, str]) -> Role:
    """The writer of `tune` gets the run's address and key on the same terms as a goal's person."""
    as_person = settings.model_copy(update={"user_model": model})
    return roles_of(at_their_endpoints(as_person, environ))[USER]


def author_role(settings: Settings, model: str, **own: Any) -> Role:
    """The author of `init` shares the judge's address and key only if that misdirects no key."""
    if model == settings.judge:
        return Role(**_inherited(settings, JudgeSettings.model_fields) | own)
    shares_a_key = bool(_family(model)) and _family(model) == _family(settings.judge)
    connected = shares_a_key or "judge" not in settings.model_fields_set
    fields = _inherited(settings, _CONNECTION if connected else ())
    return Role(judge=model, env_file=settings.env_file, **fields | own)


def connections_of(roles: Mapping[str, Role]) -> dict[str, str]:
    """Roles with equal settings share a connection and its outages, under the first one's name."""
    return {name: next(first for first in roles if roles[first] == roles[name]) for name in roles}


def _inherited(settings: Settings, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in names}


def _models(settings: Settings) -> dict[str, tuple[str, Arm]]:
    """For each role of a run, its PROVIDER:MODEL and the arm that may change its settings."""
    helpers = {USER: settings.user_model, GRADER: settings.grader}
    judges = {name: (arm.judge or settings.judge, arm) for name, arm in settings.arms.items()}
    return judges | {name: (model, Arm()) for name, model in helpers.items() if model}


def _family(judge: str) -> str | None:
    """The address variable of the judge's SDK. Providers that share it also share a key."""
    hosted = HOSTED.get(provider_of(judge))
    return hosted.address_variable if hosted else None


def _home(settings: Settings) -> str | None:
    """The family that the run's own address, headers and key command are meant for."""
    if own := _family(settings.judge):
        return own
    models = _models(settings).values()
    families = {_family(judge) for judge, arm in models if not arm.base_url} - {None}
    if len(families) > 1 and any(getattr(settings, name) for name in _CONNECTION):
        raise SweeperError(
            "--base-url, --judge-header and --key-command are for one provider, and the run has "
            "several. Give each arm its own base_url, or use the SDKs' variables."
        )
    return families.pop() if len(families) == 1 else None


def _with_one_endpoint_a_key(roles: dict[str, Role], settings: Settings) -> dict[str, Role]:
    """A provider's variable goes to the run's own endpoint, or else to the first arm's."""
    owners: dict[tuple[str, ...], str] = {}
    for name in sorted(roles, key=lambda name: bool(settings.arms.get(name, Arm()).base_url)):
        resolved = roles[name].resolved
        if resolved.key_variables and roles[name].key_variable is None:
            host = urlsplit(resolved.base_url or "").netloc
            if owners.setdefault(resolved.key_variables[-1:], host) != host:
                roles[name] = roles[name].model_copy(update={"key_variable": ""})
    return roles


def stamps_of(settings: Settings) -> dict[str, Any]:
    """The fields `judge` and `cast` of a run."""
    stamps = {name: role.resolved.stamp for name, role in roles_of(settings).items()}
    first = next(iter(stamps.values()))
    return {"judge": first, "cast": {name: s for name, s in stamps.items() if s != first}}
