"""Plays one trial: makes each move that the scorer asks for, until it has an outcome."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sweeper.settings.declarations import TrialSettings
from sweeper.store.records import Key, is_pass, now
from sweeper.suite.cells import unreadable_cells
from sweeper.suite.passwords import remember_arguments, remember_utterance
from sweeper.trial.agents.conversation import Ask, turns_of
from sweeper.trial.agents.helpers import Helpers
from sweeper.trial.agents.outside import OutsideAgent, Program
from sweeper.trial.agents.views import offered_in
from sweeper.trial.page import FreshPage, Page
from sweeper.trial.record import Measurement, Played, SessionStamp, record
from sweeper.trial.score import score
from sweeper.trial.scoring import (
    ActOnPage,
    AskGrader,
    AskJudge,
    AskPerson,
    CallTool,
    ExplainAbsence,
    ListTools,
    Move,
    ObservePage,
    OpenPage,
    ReadChecks,
    Rubric,
    Score,
    Scoring,
    ViewPage,
)
from sweeper.trial.stages import Stages, TrialFailed
from sweeper.trial.transcript import Entry, Transcript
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
) -> Measurement:
    """Measure one utterance, or raise TrialFailed."""
    started_at, utterance, seconds = now(), rubric.utterance, session.settings.trial_timeout
    talking = False

    def before(move: Move) -> None:
        """A goal's own deadline is for its conversation, and not for loading or checking."""
        nonlocal talking
        if utterance.max_seconds and not talking and isinstance(move, AskJudge | AskPerson):
            stages.restart(utterance.max_seconds)
            talking = True
        elif talking and isinstance(move, ReadChecks | AskGrader):
            stages.restart(seconds)

    async with session.fresh_page(key.arm, stages) as page:
        if isinstance(judge, Program):
            agent = OutsideAgent(judge, utterance, page, stages)
            page, judge = agent, agent.ask
        with stages.deadline(seconds):
            transcript, scoring = await play(rubric, page, judge, helpers, before)
            assert isinstance(scoring.next, Score)
            trace = await page.leave(missed=not is_pass(utterance.kind, scoring.next.outcome))
        played = Played(key, rubric, transcript, scoring, trace, started_at, stages.milliseconds)
    return record(played, session.stamp)


async def play(
    rubric: Rubric,
    page: Page,
    ask: Ask,
    helpers: Helpers = Helpers(),  # noqa: B008
    before: Callable[[Move], None] = lambda _: None,
) -> tuple[Transcript, Scoring]:
    utterance = rubric.utterance
    transcript: Transcript = ()
    while True:
        scoring = score(transcript, rubric)
        if isinstance(scoring.next, Score):
            return transcript, scoring
        before(scoring.next)
        entry: Entry
        match scoring.next:
            case OpenPage(needed):
                remember_utterance(utterance)
                entry = await page.open(utterance.url, utterance, needed)
                remember_utterance(utterance, entry.manifest)
                if problem := next(unreadable_cells(utterance, entry.manifest), None):
                    raise TrialFailed("bad_check", problem, fatal=True)
            case AskJudge(shown, viewed):
                offered = offered_in(rubric.view, shown, [s.looked_up for s in scoring.steps])
                entry = await ask(
                    turns_of(utterance.messages, transcript, scoring, viewed), offered
                )
                for call in entry.reply.calls:
                    remember_arguments(shown.named(call.name), call.arguments, shown)
            case CallTool(tool, arguments, graded):
                entry = await page.call(tool, arguments, graded=graded)
            case ObservePage(closely):
                entry = await page.observe(closely=closely)
            case ReadChecks(checks, early):
                entry = await page.read_checks(checks, before=early)
            case ListTools(needed):
                entry = await page.list_tools(needed)
            case ExplainAbsence(missing):
                entry = await page.explain_absence(missing)
            case ViewPage():
                entry = await page.view()
            case ActOnPage(call):
                entry = await page.act(call)
            case AskPerson():
                entry = await helpers.hear(utterance, scoring)
            case AskGrader():
                entry = await helpers.grade(utterance, scoring)
        transcript += (entry,)
