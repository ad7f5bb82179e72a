"""The judge that a run's settings describe, its endpoint, and where its key comes from."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

from dotenv import dotenv_values

from sweeper.errors import SweeperError
from sweeper.files.text import read_text
from sweeper.settings.declarations import JudgeSettings
from sweeper_judge.config import ResolvedModel, resolve
from sweeper_judge.providers.hosts import HOSTED, address_in

Judging = TypeVar("Judging", bound=JudgeSettings)

_BETWEEN_NAMES = re.compile(
    r"[(),;+&]|(?<!\S)(?:by|via|from|on|at|in|for|with|using|through|and|then|[-/\u2013\u2014])(?!\S)",
    re.IGNORECASE,
)


def resolve_judge(settings: JudgeSettings) -> ResolvedModel:
    try:
        return resolve(
            settings.judge,
            settings.base_url,
            timeout=settings.judge_timeout,
            date=settings.date,
            system_prompt=settings.system_prompt,
            temperature=settings.temperature,
            max_output_tokens=settings.max_output_tokens,
            tool_mode=settings.tool_mode,
            reasoning_effort=settings.reasoning_effort,
            headers=settings.judge_header,
            body=settings.judge_body,
        )
    except ValueError as error:
        raise SweeperError(str(error)) from None


def at_its_endpoint(settings: Judging, environ: Mapping[str, str]) -> Judging:
    """The settings with the address from the SDK's variable as `base_url`, which a run keeps.

    Nothing else reads those variables, so workers and resumes cannot come to another address.
    """
    provider = resolve_judge(settings).provider
    if settings.base_url or provider not in HOSTED:
        return settings
    try:
        found = address_in(environment_for(settings, environ), provider)
    except ValueError as error:
        raise SweeperError(str(error)) from None
    if not found:
        return settings
    variable, address = found
    pinned = settings.model_copy(update={"base_url": address})
    try:
        resolve_judge(pinned)
    except SweeperError as error:
        raise SweeperError(str(error).replace("--base-url", variable)) from None
    return pinned


def is_same_model(author: str | None, judge: str) -> bool:
    """Whether `author` names the judge, in any spelling, with or without `provider:` or `vendor/`.

    `author` is free text, and may be such as "DeepSeek V4 by Ann, then gpt-5".
    """

    def spellings(name: str) -> set[str]:
        forms = (name, name.rpartition("/")[2])
        return {re.sub(r"[\W_]", "", form.casefold()) for form in forms}

    for name in filter(None, (author, *map(str.strip, _BETWEEN_NAMES.split(author or "")))):
        with suppress(ValueError):
            name = resolve(name).model
        if spellings(name) & spellings(judge):
            return True
    return False


def environment_for(settings: JudgeSettings, environ: Mapping[str, str]) -> dict[str, str]:
    """The workers' environment. A variable that is already set wins over the file."""
    if settings.env_file is None:
        return dict(environ)
    values = dotenv_values(stream=io.StringIO(read_text(settings.env_file)), interpolate=False)
    if setting := next((name for name in values if name.startswith("SWEEPER_")), None):
        raise SweeperError(
            f"{settings.env_file}: {setting} would have no effect here. Move it to sweeper.toml."
        )
    unset = {name: value for name, value in values.items() if value and not environ.get(name)}
    return {**environ, **unset}
