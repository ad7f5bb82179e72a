"""Tries one utterance with the judge, or every expected call without one."""

from sweeper.analysis.smoke import Smoke, SmokeCase, conclude_smoke, smoke_case
from sweeper.model.errors import SweeperError, did_you_mean
from sweeper.model.messages import Assign, Failed, Measured
from sweeper.model.plan import Plan
from sweeper.model.progress import OnProgress, Progress
from sweeper.model.records import Key
from sweeper.model.suite import Message, Utterance
from sweeper.supervisor.experiment import Request, settings_and_suite
from sweeper.supervisor.lone import lone_session


async def try_one(
    request: Request, said: str, arm: str | None, on_progress: OnProgress
) -> Measured:
    """`said` is an utterance's id or text, or else any text, for which any tool is expected."""
    settings, suite = settings_and_suite(request, suite_needed=False)
    if not (said := said.strip()):
        raise SweeperError("There is nothing to say. Give some text, or an utterance's id.")
    arm = arm or next(iter(settings.arms))
    if arm not in settings.arms:
        raise SweeperError(f'--arm: there is no "{arm}". {did_you_mean(arm, settings.arms)}')
    utterances = suite.utterances if suite else ()
    known = [u for u in utterances if u.id == said] or [u for u in utterances if u.text == said]
    typed = Utterance(id="typed", kind="control", messages=(Message(kind="user", content=said),))
    utterance = known[0] if known else typed
    assign = Assign(
        key=Key(arm, 1, 1, utterance.id), utterance=utterance, mode="judged" if known else "open"
    )
    async with lone_session(settings, suite, request.environ, on_progress, judged=True) as session:
        result = await session.measure(assign)
    if isinstance(result, Failed):
        raise SweeperError(f"{result.fault.kind}: {result.fault.explained}")
    return result


async def smoke(request: Request, on_progress: OnProgress) -> Smoke:
    settings, suite = settings_and_suite(request)
    assert suite
    distinct: dict[str, Utterance] = {}
    for utterance in Plan(suite, settings).utterances.values():
        if utterance.kind != "control":
            distinct.setdefault(
                repr((utterance.url, utterance.setup, utterance.expected)), utterance
            )
    arm = next(iter(settings.arms))
    cases: list[SmokeCase] = []
    async with lone_session(settings, suite, request.environ, judged=False) as session:
        for done, utterance in enumerate(distinct.values()):
            on_progress(Progress("calls", done, len(distinct)))
            key = Key(arm, 1, 1, utterance.id)
            result = await session.measure(Assign(key=key, utterance=utterance, mode="rehearsed"))
            if isinstance(result, Failed) and not cases and result.fault.stage == "load":
                raise SweeperError(result.fault.explained)
            cases.append(smoke_case(utterance, result))
    return conclude_smoke(cases)
