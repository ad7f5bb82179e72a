"""The judge that a run's settings describe."""

import datetime
from collections.abc import Mapping

from sweeper.model.errors import SweeperError
from sweeper.model.settings import Settings
from sweeper_judge.config import JudgeConfig, Resolved, find_key, resolve


def judge_config(settings: Settings, date: datetime.date | None = None) -> JudgeConfig:
    return JudgeConfig(
        judge=settings.judge,
        base_url=settings.base_url,
        timeout=settings.judge_timeout,
        date=date.isoformat() if date else "",
        system_prompt=settings.system_prompt,
        temperature=settings.temperature,
        max_output_tokens=settings.max_output_tokens,
    )


def resolve_judge(settings: Settings) -> Resolved:
    try:
        return resolve(judge_config(settings))
    except ValueError as error:
        raise SweeperError(str(error)) from None


def is_smoke_level(settings: Settings) -> bool:
    return settings.judge.strip().lower() == "embedded"


def check_key(settings: Settings, environ: Mapping[str, str]) -> None:
    try:
        find_key(resolve_judge(settings), environ)
    except ValueError as error:
        raise SweeperError(str(error)) from None
