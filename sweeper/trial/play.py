"""Plays one trial: makes each move that the scorer asks for, until it has an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

from sweeper.settings.declarations import TrialSettings
from sweeper.store.records import Key, is_pass, now
from sweeper.suite.cells import unreadable_cells
from sweeper.suite.types import Utterance
from sweeper.trial.conversation import Ask, turns_of
from sweeper.trial.page import FreshPage, Page
from sweeper.trial.record import Measurement, Played, SessionStamp, record
from sweeper.trial.score import score
from sweeper.trial.scoring import (
    AskJudge,
    CallTool,
    ExplainAbsence,
    ListTools,
    ObservePage,
    OpenPage,
    ReadChecks,
    Rubric,
    Score,
    Scoring,
)
from sweeper.trial.stages import Stages, TrialFailed
from sweeper.trial.transcript import Entry, Transcript
from sweeper_judge.protocol import Judge, Secrets


@dataclass(frozen=True)
class SessionResources:
    """What all the trials of one session use."""

    fresh_page: FreshPage
    judge: Judge | None
    settings: TrialSettings
    stamp: SessionStamp
    secrets: Sequence[str] = ()
    """What a page may echo that must stay out of the run folder."""

    @property
    def hidden(self) -> Secrets:
        """The page's secrets and the judge's, whose keys grow as they are renewed."""
        judges = self.judge.secrets if self.judge else Secrets()
        return Secrets(
            *(tuple(sorted({*each, *self.secrets}, key=len, reverse=True)) for each in judges)
        )


async def run_trial(
    key: Key,
    utterance: Utterance,
    rubric: Rubric,
    ask: Ask,
    session: SessionResources,
    stages: Stages,
) -> Measurement:
    """Measure one utterance, or raise TrialFailed."""
    started_at = now()
    async with session.fresh_page(key.arm, stages) as page:
        with stages.deadline(session.settings.trial_timeout):
            transcript, scoring = await play(utterance, rubric, page, ask)
            assert isinstance(scoring.next, Score)
            trace = await page.leave(missed=not is_pass(utterance.kind, scoring.next.outcome))
        played = Played(key, utterance, transcript, scoring, trace, started_at, stages.milliseconds)
    return record(played, session.stamp, session.hidden)


async def play(
    utterance: Utterance, rubric: Rubric, page: Page, ask: Ask
) -> tuple[Transcript, Scoring]:
    transcript: Transcript = ()
    while True:
        scoring = score(transcript, rubric)
        entry: Entry
        match scoring.next:
            case OpenPage(needed):
                entry = await page.open(utterance.url, utterance.setup, needed)
                if problem := next(unreadable_cells(utterance, entry.manifest), None):
                    raise TrialFailed("bad_check", problem, fatal=True)
            case AskJudge(shown):
                entry = await ask(turns_of(utterance.messages, transcript, scoring), shown)
            case CallTool(tool, arguments, graded):
                entry = await page.call(tool, arguments, graded=graded)
            case ObservePage(closely):
                entry = await page.observe(closely=closely)
            case ReadChecks(checks, before):
                entry = await page.read_checks(checks, before=before)
            case ListTools(needed):
                entry = await page.list_tools(needed)
            case ExplainAbsence(missing):
                entry = await page.explain_absence(missing)
            case Score():
                return transcript, scoring
        transcript += (entry,)
