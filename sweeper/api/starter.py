"""From a URL to a `sweeper.toml` and a suite."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sweeper.errors import SweeperError, naming_file_errors
from sweeper.frozen import Frozen
from sweeper.progress import OnProgress, Progress
from sweeper.settings.declarations import PATH_FIELDS, SECRET_FIELDS, JudgeSettings, Settings
from sweeper.settings.experiment import Experiment
from sweeper.settings.judge import is_same_model, resolve_judge
from sweeper.settings.layers import DEFAULT_CONFIG
from sweeper.settings.request import Request
from sweeper.starter.drafts import AUTHOR_PROMPT, STYLES, Draft, draft_utterances
from sweeper.starter.files import SCHEMA_FILE, SUITE_FILE, config_text, suite_text
from sweeper.suite.formats.load import suite_schema
from sweeper.suite.manifest import Manifest
from sweeper.supervisor.judges import judge_in_this_process
from sweeper.supervisor.unsaved import unsaved_session

_DRAFT_TIMEOUT = 300


class Started(Frozen):
    files: tuple[str, ...]
    tools: tuple[str, ...]
    drafted: int
    placeholders: tuple[str, ...]
    """The tools that have only a placeholder."""
    author: str | None
    author_is_judge: bool


async def init(
    *, draft_with: str | None, per_tool: int, on_progress: OnProgress, **flags: Any
) -> Started:
    """Writes into the working folder, and never over a file."""
    for name in (DEFAULT_CONFIG, SUITE_FILE):
        if os.path.lexists(name):
            raise SweeperError(
                f"{name} exists, and init never overwrites. Move it, or use another folder."
            )
    request = replace(Request.of(flags=flags), config=None)
    settings = request.settings()
    if not (settings.url or settings.serve or settings.manifest):
        raise SweeperError(
            "There is no page. Give its address, as in `sweeper init http://localhost:3000`, "
            "or publish a folder with --serve DIR."
        )
    author = None
    if draft_with:
        author = _author_settings(settings, draft_with)
        if "judge" not in settings.model_fields_set:
            # The address then belongs to the author alone.
            flags.pop("base_url", None)
            settings = settings.model_copy(update={"base_url": None})
    judge = resolve_judge(settings).model
    author_model = resolve_judge(author).model if author else None
    async with unsaved_session(Experiment(settings, None, request), judged=False) as session:
        manifest = (await session.read_page()).tools_or_error()
    drafts = await _draft(author, manifest, per_tool, request, on_progress) if author else {}
    name = urlsplit(settings.url or "").hostname or (settings.serve or Path.cwd()).resolve().name
    files = {
        str(DEFAULT_CONFIG): config_text(_to_save(settings, flags), manifest),
        SUITE_FILE: suite_text(name, manifest, drafts, author_model),
    }
    if not os.path.lexists(SCHEMA_FILE):
        files[SCHEMA_FILE] = json.dumps(suite_schema(), indent=1) + "\n"
    with naming_file_errors():
        for path, text in files.items():
            with Path(path).open("x", encoding="utf-8") as file:
                file.write(text)
    return Started(
        files=tuple(files),
        tools=tuple(map(manifest.label, manifest.tools)),
        drafted=sum(map(len, drafts.values())),
        placeholders=tuple(manifest.label(t) for t in manifest.tools if not drafts.get(t.name)),
        author=author_model,
        author_is_judge=is_same_model(author_model, judge),
    )


def _author_settings(settings: Settings, model: str) -> JudgeSettings:
    """The author shares the judge's address and credentials only if that misdirects no key."""
    providers = {spec.partition(":")[0].strip().lower() for spec in (settings.judge, model)}
    shares_url = "judge" not in settings.model_fields_set or len(providers) == 1
    return JudgeSettings(
        judge=model,
        base_url=settings.base_url if shares_url else None,
        env_file=settings.env_file,
        key_command=settings.key_command if shares_url else None,
        judge_header=settings.judge_header if shares_url else {},
        system_prompt=AUTHOR_PROMPT,
        judge_timeout=_DRAFT_TIMEOUT,
    )


async def _draft(
    author: JudgeSettings,
    manifest: Manifest,
    per_tool: int,
    request: Request,
    on_progress: OnProgress,
) -> dict[str, list[Draft]]:
    drafts: dict[str, list[Draft]] = {}
    async with judge_in_this_process(author, request.environ, on_progress) as model:
        for tool in manifest.tools:
            on_progress(Progress("tools drafted", len(drafts), len(manifest.tools)))
            each = max(1, per_tool // len(STYLES))
            drafts[tool.name] = await draft_utterances(model, tool, manifest, each)
    return drafts


def _to_save(settings: Settings, flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, with paths as typed and without secrets."""
    checked = settings.model_dump(mode="json")
    secret = (*SECRET_FIELDS, "key_command")
    kept = (name for name in checked if name in flags and name not in secret)
    return {name: str(flags[name]) if name in PATH_FIELDS else checked[name] for name in kept}
