"""What the sessions of one invocation have in common."""

import os
from collections.abc import Container

import anyio

from sweeper.progress import OnProgress, Progress
from sweeper.recording.file import recording_for
from sweeper.recording.lookup import Lookup
from sweeper.recording.model import Watch
from sweeper.settings.declarations import Pace
from sweeper.settings.roles import connections_of, roles_of
from sweeper.store.records import Key
from sweeper.supervisor.judges import key_command_of, log_endpoints
from sweeper.supervisor.launcher import SessionLauncher
from sweeper.supervisor.ledger import Ledger
from sweeper.supervisor.preflight import Preflight
from sweeper.supervisor.rate_limit import RateLimit
from sweeper.supervisor.reuse import Source
from sweeper.supervisor.site.reset import Reset
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.spending import Pricing
from sweeper.worker.messages import Probed, Start


class SweepState:
    def __init__(
        self,
        run: RunData,
        ledger: Ledger,
        launcher: SessionLauncher,
        source: Source | None,
        on_progress: OnProgress,
    ) -> None:
        info, settings = run.info, run.info.settings
        self.plan = run.plan
        self.ledger = ledger
        self.launcher = launcher
        self.source = source
        roles = roles_of(settings)
        judges = [roles[arm].resolved for arm in settings.arms]
        # Trials that share a back end which is reset must not overlap.
        alone = {"concurrency": 1, "parallel_sessions": 1} if settings.reset else {}
        self.pace = Pace.of(settings, **alone)
        self.slots = self.pace.concurrency or min(judge.concurrency for judge in judges)
        self.connections = connections_of({arm: roles[arm] for arm in settings.arms})
        """Each arm's connection. Arms with the same judge share one, and its outages."""
        if any(judge.program for judge in judges):
            # A program has the browser to itself, with no other trial or probe in it.
            self.slots, self.connections = 1, dict.fromkeys(self.connections, run.plan.arms[0])
        self.lost_connections: set[str] = set()
        self.silence = settings.silence + max(
            u.max_seconds or 0 for u in self.plan.utterances.values()
        )
        self.rate_limit = RateLimit(settings.requests_per_minute, roles)
        self.key_command = key_command_of(roles.values(), os.environ)
        log_endpoints(roles.values())
        self.start = Start.of(info.id, settings, info.date, info.suite, info.listed)
        self._settings = settings
        self._lookup = Lookup(recording) if (recording := recording_for(settings)) else None
        self.preflight = Preflight(run)
        self.reset = Reset(settings)
        self.stopped: str | None = None
        """Why the sweep was cut short."""
        self.abandoned: str | None = None
        """Why a session or a judge was given up, while the others went on."""
        self.scope = anyio.CancelScope()
        self.preflight_passed = anyio.Event()
        self.budget_spent = anyio.Event()
        self._pricing = Pricing(settings)
        self._on_progress = on_progress

    @property
    def missing(self) -> int:
        return (
            self.plan.size
            - len(self.ledger.done)
            - len(self.ledger.skipped.difference(self.ledger.done))
        )

    @property
    def over_budget(self) -> str | None:
        pricing = self._pricing
        if cause := pricing.limited and pricing.beyond(pricing.spending(self.ledger.spent)):
            self.budget_spent.set()
        return cause or None

    def arms_on(self, connections: Container[str]) -> list[str]:
        return [arm for arm, connection in self.connections.items() if connection in connections]

    def watch(self, key: Key) -> Watch | None:
        """Trials that share a back end would each find what the others have kept."""
        arm, utterance = self._settings.arms[key.arm], self.plan.utterances[key.utterance_id]
        is_alone = bool(self._settings.reset)
        lookup = self._lookup
        return lookup.watch(arm, utterance, reads_what_is_kept=is_alone) if lookup else None

    def advance_preflight(self, probed: Probed) -> None:
        if mistake := self.preflight.take(probed):
            self.stop(mistake)
        elif not self.preflight.probe:
            self.ledger.write_state(without_webmcp=self.preflight.without_webmcp)
            self.preflight_passed.set()

    def stop(self, cause: str) -> None:
        self.stopped = self.stopped or cause
        self.scope.cancel()

    def give_up_connection(self, connection: str, cause: str) -> None:
        """Stop asking one judge. The sweep goes on while another is left."""
        self.lost_connections.add(connection)
        self.abandoned = cause
        if self.lost_connections >= set(self.connections.values()):
            self.stop(cause)

    def give_up_session(self, cause: str) -> None:
        self.abandoned = cause
        if not self.preflight_passed.is_set():
            self.stop(cause)

    def note_progress(self) -> None:
        done, folder = len(self.ledger.done), self.ledger.folder.path
        self._on_progress(
            Progress("trials", done, self.plan.size - len(self.ledger.skipped), folder=folder)
        )
