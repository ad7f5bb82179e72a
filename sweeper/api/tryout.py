"""Tries one utterance with the judge. No run is saved."""

import re
from typing import Any

from sweeper.errors import SweeperError, naming_file_errors, near_name
from sweeper.progress import OnProgress
from sweeper.recording.file import recording_for
from sweeper.recording.lookup import Lookup
from sweeper.settings.declarations import is_embedded
from sweeper.settings.experiment import resolve_request
from sweeper.settings.request import Request, StrPath
from sweeper.store.records import Key, Trial
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import Message, Utterance
from sweeper.supervisor.checks import check_author, check_roles, unknown_override
from sweeper.supervisor.unsaved import unsaved_session
from sweeper.verdicts.excuses import excuse_for
from sweeper.verdicts.findings import Verdict
from sweeper.verdicts.one_trial import conclude_trial
from sweeper.worker.messages import Assign, Failed


class Tried(Verdict):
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
    experiment = resolve_request(Request.of(suite, config, flags), suite_needed=False)
    settings, loaded = experiment.settings, experiment.suite
    if not (said := said.strip()):
        raise SweeperError("There is nothing to say. Give some text, or an utterance's id.")
    utterances = loaded.utterances if loaded else ()
    known = [u for u in utterances if u.id == said] or [u for u in utterances if u.text == said]
    known = known or [u for u in utterances if u.text.casefold() == said.casefold()]
    if (
        not known
        and re.fullmatch(r"\S*[\d_-]\S*", said)
        and (near := near_name(said, (u.id for u in utterances)))
    ):
        raise SweeperError(f'The suite has no utterance "{said}". Did you mean "{near}"?')
    typed = Utterance(id="typed", kind="control", messages=(Message(kind="user", content=said),))
    utterance = known[0] if known else typed
    key = Key(settings.arm_named(arm), 1, 1, utterance.id)
    check_roles(settings, [utterance])
    if loaded and known:
        check_author(loaded, settings)
    recording = recording_for(settings) if known else None
    watch = recording and Lookup(recording).watch(settings.arms[key.arm], utterance)
    assign = Assign(key=key, utterance=utterance, watch=watch, mode="judged" if known else "open")
    with naming_file_errors():
        async with unsaved_session(experiment, on_progress, judged=True) as session:
            result = await session.measure(assign)
    if isinstance(result, Failed):
        raise SweeperError(f"{result.fault.kind}: {result.fault.explained}")
    arms = {key.arm: settings.arms[key.arm]}
    if loaded and (mistake := unknown_override(arms, loaded, result.manifests)):
        raise SweeperError(mistake)
    excuse = excuse_for(
        result.trial,
        utterance,
        default_judge=not ("judge" in settings.model_fields_set or arms[key.arm].judge),
        weak_grader=is_embedded(settings.grader),
        has_page=not settings.manifest,
    )
    verdict = conclude_trial(result.trial, excuse)
    return Tried(
        **dict(verdict),
        passed=verdict.exit_code == 0,
        trial=result.trial,
        manifests={manifest.hash: manifest for manifest in result.manifests},
    )
