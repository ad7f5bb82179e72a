"""The judge that a run's settings describe."""

import datetime
import re
from contextlib import suppress

from sweeper.model.errors import SweeperError
from sweeper.model.settings import Settings
from sweeper_judge.config import JudgeConfig, Resolved, resolve


def judge_config(settings: Settings, date: datetime.date | None = None) -> JudgeConfig:
    return JudgeConfig(
        judge=settings.judge,
        base_url=settings.base_url,
        timeout=settings.judge_timeout,
        date=date,
        system_prompt=settings.system_prompt,
        temperature=settings.temperature,
        max_output_tokens=settings.max_output_tokens,
        tool_mode=settings.tool_mode,
        reasoning_effort=settings.reasoning_effort,
        headers=settings.judge_header,
        body=settings.judge_body,
    )


def resolve_judge(settings: Settings) -> Resolved:
    try:
        return resolve(judge_config(settings))
    except ValueError as error:
        raise SweeperError(str(error)) from None


def is_smoke_level(settings: Settings) -> bool:
    return settings.judge.strip().lower() == "embedded"


def is_same_model(author: str | None, judge: str) -> bool:
    """Whatever the spelling, and with or without a `provider:` or `vendor/` in front."""

    def spellings(name: str) -> set[str]:
        forms = (name, name.rpartition("/")[2])
        return {re.sub(r"[\W_]", "", form.casefold()) for form in forms}

    if not author:
        return False
    with suppress(ValueError):
        author = resolve(JudgeConfig(author)).model
    return bool(spellings(author) & spellings(judge))
