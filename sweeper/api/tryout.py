"""Tries one utterance with the judge, or every expected call without one. No run is saved."""

from typing import Any

from sweeper.analysis.smoke import Smoke, SmokeCase, conclude_smoke, smoke_case
from sweeper.model.base import Frozen
from sweeper.model.errors import SweeperError, naming_file_errors
from sweeper.model.manifest import Manifest
from sweeper.model.messages import Assign, Failed
from sweeper.model.plan import Plan
from sweeper.model.progress import OnProgress, Progress
from sweeper.model.records import Key, Trial, is_pass
from sweeper.model.suite import Message, Utterance
from sweeper.supervisor.lone import lone_session
from sweeper.supervisor.request import Request, StrPath, settings_and_suite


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
    on_progress: OnProgress,
    **flags: Any,
) -> Tried:
    """`said` is an utterance's id or text, or else any text, for which any tool is expected."""
    request = Request.of(suite, config, flags)
    settings, loaded = settings_and_suite(request, suite_needed=False)
    if not (said := said.strip()):
        raise SweeperError("There is nothing to say. Give some text, or an utterance's id.")
    utterances = loaded.utterances if loaded else ()
    known = [u for u in utterances if u.id == said] or [u for u in utterances if u.text == said]
    typed = Utterance(id="typed", kind="control", messages=(Message(kind="user", content=said),))
    utterance = known[0] if known else typed
    key = Key(settings.arm_named(arm), 1, 1, utterance.id)
    assign = Assign(key=key, utterance=utterance, mode="judged" if known else "open")
    with naming_file_errors():
        async with lone_session(
            settings, loaded, request.environ, on_progress, judged=True
        ) as session:
            result = await session.measure(assign)
    if isinstance(result, Failed):
        raise SweeperError(f"{result.fault.kind}: {result.fault.explained}")
    return Tried(
        passed=result.trial.outcome == "ok" or is_pass(utterance.kind, result.trial.outcome),
        trial=result.trial,
        manifests={manifest.hash: manifest for manifest in result.manifests},
    )


async def smoke(
    suite: StrPath | None = None,
    *,
    config: StrPath | None = None,
    on_progress: OnProgress,
    **flags: Any,
) -> Smoke:
    request = Request.of(suite, config, flags)
    settings, loaded = settings_and_suite(request)
    assert loaded
    distinct: dict[str, Utterance] = {}
    for each in Plan(loaded, settings).utterances.values():
        if each.kind != "control":
            distinct.setdefault(repr((each.url, each.setup, each.expected)), each)
    cases: list[SmokeCase] = []
    with naming_file_errors():
        async with lone_session(settings, loaded, request.environ, judged=False) as session:
            for utterance in distinct.values():
                on_progress(Progress("calls", len(cases), len(distinct)))
                key = Key(settings.arm_named(), 1, 1, utterance.id)
                result = await session.measure(
                    Assign(key=key, utterance=utterance, mode="rehearsed")
                )
                if isinstance(result, Failed) and not cases and result.fault.stage == "load":
                    raise SweeperError(result.fault.explained)
                cases.append(smoke_case(utterance, result))
    return conclude_smoke(cases)
