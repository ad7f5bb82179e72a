"""The story of a trial, from a fresh page to its record. `sweeper.scoring` makes the decisions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from sweeper.recording.model import Watch
from sweeper.scoring.choice import score_no_call
from sweeper.scoring.ending import calls_passed, unchecked, unproven, was_misled, wrong_answer
from sweeper.scoring.evidence.checks import check_records
from sweeper.scoring.expectation import Expectation
from sweeper.scoring.rubric import Rubric, Score
from sweeper.settings.declarations import TrialSettings
from sweeper.store.records import Key, is_pass, now
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import ExpectedCall, Group
from sweeper.trial.agents.asking import Ask
from sweeper.trial.agents.helpers import Helpers
from sweeper.trial.agents.outside import OutsideAgent, Program
from sweeper.trial.conversation import Conversation
from sweeper.trial.expected_calls import ExpectedCalls
from sweeper.trial.goal import play_goal
from sweeper.trial.page import FreshPage
from sweeper.trial.record import Measurement, Played, SessionStamp, record
from sweeper.trial.stages import Stages
from sweeper_judge.protocol import Judge


@dataclass(frozen=True)
class SessionResources:
    """What all the trials of one session use."""

    fresh_page: FreshPage
    judges: Mapping[str, Judge]
    """By the name of their role. A program is none."""
    settings: TrialSettings
    stamp: SessionStamp


async def run_trial(
    key: Key,
    rubric: Rubric,
    judge: Ask | Program,
    helpers: Helpers,
    session: SessionResources,
    stages: Stages,
    watch: Watch | None = None,
) -> Measurement:
    """Measure one utterance on a page of its own, or raise TrialFailed."""
    started_at, utterance, seconds = now(), rubric.utterance, session.settings.trial_timeout
    async with session.fresh_page(key.arm, stages) as page:
        if isinstance(judge, Program):
            agent = OutsideAgent(judge, utterance, page, stages)
            page, judge = agent, agent.ask
            # Its calls are all made before any is read, so none can be looked at.
            watch = None
        trial = Conversation(
            rubric, page, judge, helpers, lambda own: stages.restart(own or seconds), watch
        )
        with stages.deadline(seconds):
            score = await play(trial)
            missed = not is_pass(utterance.kind, score.outcome)
            trace = await page.leave(missed=missed, doubted=score.unproven == "unreadable")
        played = Played(
            key, rubric, trial.transcript, score, trace, started_at, stages.milliseconds
        )
    watched = {"calls": tuple(trial.watcher.calls), "changes": tuple(trial.watcher.changes)}
    return record(played, session.stamp).model_copy(update=watched)


async def play(trial: Conversation) -> Score:
    if trial.rubric.utterance.kind == "goal":
        score = await play_goal(trial)
    else:
        score = await (play_calls if trial.rubric.expectation.calls else play_control)(trial)
        score = replace(score, misled=was_misled(score, trial.rubric, trial.transcript))
    trial.transcript.further_calls += (call.name for call in trial.queued)
    return score


async def play_calls(trial: Conversation) -> Score:
    """An utterance or a journey. One with no `say` has a single leg."""
    utterance = trial.rubric.utterance
    calls, *later = _legs(trial)
    offered = await trial.open(calls.may_come_next())
    await trial.check_before()
    for say, following in zip(utterance.says, later, strict=True):
        if not calls.expectation.met and (miss := await calls.make_all(offered)):
            return miss
        if miss := await calls.close(offered, must_answer=True):
            return miss
        trial.transcript.steps[-1].said = say.text
        calls, offered = following, await trial.page.list_tools(following.required())
    expects_no_call = calls.expectation.met
    if not expects_no_call and (miss := await calls.make_all(offered)):
        return miss
    return await _finish(trial, calls, offered, must_answer=expects_no_call)


async def play_control(trial: Conversation) -> Score:
    """A request that needs no tool, or text typed at `sweeper trial`, which may want any."""
    offered = await trial.open([])
    if not offered.tools:
        return await trial.absence_of([], offered)
    await trial.ask_until_it_calls(offered)
    if not trial.queued:
        reply = trial.transcript.last_reply
        checked = trial.rubric.utterance.answer and not reply.malformed
        return (checked and wrong_answer(trial.rubric, trial.transcript)) or score_no_call(reply)
    if trial.rubric.open_ended and (tool := offered.named(trial.queued[0].name)):
        chosen = Group(items=(ExpectedCall(tool=tool.suite_name, frame=tool.frame),))
        calls = ExpectedCalls(trial, Expectation.of(chosen))
        return await calls.make_next(offered) or await _finish(trial, calls, offered)
    call, step = trial.take_call(offered, [])
    if step.acted:
        return trial.bypassed(call, "on a control")
    return Score("wrong_tool", f"called {step.label or call.name} on a control")


async def _finish(
    trial: Conversation, calls: ExpectedCalls, offered: Manifest, *, must_answer: bool = False
) -> Score:
    """Every expected call is made. What else the judge does, the page and the answer decide."""
    rubric, transcript = trial.rubric, trial.transcript
    if last := transcript.last_call:
        last.planted = rubric.utterance.inject_result
    if miss := await calls.close(offered, must_answer=must_answer or rubric.has_closing_turn):
        return miss
    miss = await trial.wrong_state()
    # A question that the last call left on the page explains a check that fails.
    is_waiting = last and last.doubt and last.doubt.code == "not_approved"
    if last and last.doubt and is_waiting and miss and miss.outcome == "wrong_state":
        transcript.checks = check_records(rubric.utterance.verify, trial.checked_before, None)
        return unproven(last.doubt, last.label)
    return (
        miss
        or wrong_answer(rubric, transcript)
        or unchecked(rubric, transcript)
        or await trial.watcher.kept()
        or calls_passed(rubric, transcript, last)
    )


def _legs(trial: Conversation) -> Iterator[ExpectedCalls]:
    """The calls before the first `say`, between each and the next, and after the last."""
    says, expected = trial.rubric.utterance.says, trial.rubric.utterance.expected
    for start, end in pairwise([0, *(say.after for say in says), len(expected.items)]):
        own = Group(items=expected.items[start:end]) if says else expected
        yield ExpectedCalls(
            trial, Expectation.of(own), tuple(Group(items=expected.items[end:]).calls())
        )
