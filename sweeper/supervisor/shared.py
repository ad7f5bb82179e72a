"""What the sessions of one invocation have in common."""

from dataclasses import dataclass, field
from functools import cached_property

import anyio

from sweeper.analysis.spending import exhausted_budget
from sweeper.model.judging import resolve_judge
from sweeper.model.log import log
from sweeper.model.messages import Probed, Start
from sweeper.model.plan import Plan
from sweeper.model.progress import OnProgress, Progress
from sweeper.model.run import RunInfo
from sweeper.store.folder import RunFolder
from sweeper.supervisor.checks import unknown_override
from sweeper.supervisor.launcher import SessionLauncher
from sweeper.supervisor.ledger import Ledger
from sweeper.supervisor.pacing import Pacing

_PREFLIGHT_PAGES_AN_ARM = 4


@dataclass
class Shared:
    info: RunInfo
    plan: Plan
    folder: RunFolder
    ledger: Ledger
    launcher: SessionLauncher
    on_progress: OnProgress
    embedded: tuple[str, str] | None = None
    stopped: str | None = None
    """Why the sweep was cut short."""
    abandoned: str | None = None
    """Why a session was, while the others went on."""
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    preflight_passed: anyio.Event = field(default_factory=anyio.Event)

    @cached_property
    def slots(self) -> int:
        return self.info.settings.concurrency or resolve_judge(self.info.settings).concurrency

    @cached_property
    def pacing(self) -> Pacing:
        return Pacing(self.info.settings.requests_per_minute)

    @property
    def over_budget(self) -> str | None:
        return exhausted_budget(self.ledger.spent, self.info.settings)

    @cached_property
    def pages(self) -> tuple[tuple[str, str | None], ...]:
        """What the preflight loads: in each arm, the first few addresses at which trials start."""
        urls = list(dict.fromkeys(utterance.url for utterance in self.plan.utterances.values()))
        return tuple((arm, url) for arm in self.plan.arms for url in urls[:_PREFLIGHT_PAGES_AN_ARM])

    def start(self, session: int, launch: int) -> Start:
        return Start(
            run_id=self.info.id,
            session=session,
            launch=launch,
            settings=self.info.settings,
            date=self.info.date,
            expected_denials=self.info.suite.expected_denials,
            listed=self.info.listed,
            embedded=self.embedded,
        )

    def pass_preflight(self, probed: Probed) -> None:
        if mistake := unknown_override(self.info, probed.manifests):
            self.stop(mistake)
            return
        if probed.unsupported:
            log.warning("the page may not use WebMCP", cause=probed.unsupported)
        self.preflight_passed.set()

    def stop(self, cause: str) -> None:
        self.stopped = self.stopped or cause
        self.scope.cancel()

    def give_up_session(self, cause: str) -> None:
        self.abandoned = cause
        if not self.preflight_passed.is_set():
            self.stop(cause)

    def note_progress(self) -> None:
        self.on_progress(
            Progress("trials", len(self.ledger.done), self.plan.size, folder=self.folder.path)
        )
