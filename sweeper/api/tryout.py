"""Tries one utterance, or every expected call, with no run folder."""

from typing import Any

from sweeper.analysis.smoke import Smoke
from sweeper.model.base import Frozen
from sweeper.model.errors import naming_file_errors
from sweeper.model.manifest import Manifest
from sweeper.model.progress import OnProgress
from sweeper.model.records import Trial, is_pass
from sweeper.supervisor import tryout
from sweeper.supervisor.experiment import Request, StrPath


class Tried(Frozen):
    passed: bool
    trial: Trial
    manifests: dict[str, Manifest]


async def trial(
    said: str,
    *,
    suite: StrPath | None = None,
    config: StrPath | None = None,
    arm: str | None = None,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Tried:
    with naming_file_errors():
        measured = await tryout.try_one(Request.of(suite, config, settings), said, arm, on_progress)
    tried = measured.trial
    return Tried(
        passed=tried.outcome == "ok" or is_pass(tried.kind, tried.outcome),
        trial=tried,
        manifests={manifest.hash: manifest for manifest in measured.manifests},
    )


async def smoke(
    suite: StrPath | None = None,
    *,
    config: StrPath | None = None,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Smoke:
    with naming_file_errors():
        return await tryout.smoke(Request.of(suite, config, settings), on_progress)
