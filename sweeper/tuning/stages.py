"""Runs the stages of a tune, each as an ordinary run, within one budget."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.progress import OnProgress, Progress
from sweeper.runs.run import Run
from sweeper.runs.start import carry_out
from sweeper.settings.arm import Arm
from sweeper.settings.roles import stamps_of
from sweeper.store.records import Usage, now
from sweeper.store.run_info import RunInfo
from sweeper.suite.types import Utterance
from sweeper.supervisor.resume import fingerprints_of, first_difference
from sweeper.tuning.folder import TuneFolder
from sweeper.tuning.search import Outcomes, Pick
from sweeper.verdicts.rows import RunData, read_run
from sweeper.verdicts.spending import NO_ARM, Pricing, Spending, spending_of


@dataclass(frozen=True)
class TuneStages:
    folder: TuneFolder
    whole: RunInfo
    environ: Mapping[str, str]
    on_progress: OnProgress

    async def measure(
        self, name: str, arms: dict[str, Arm], utterances: Sequence[Utterance], repeats: int = 1
    ) -> RunData:
        """A stage that is on disk is continued, or only read."""
        folder, info = self.folder.stage(name), self._describe(arms, utterances, repeats)
        if folder.exists:
            if difference := first_difference(saved := folder.info(), info):
                raise SweeperError(f"{folder.path} is not this tune's stage: {difference}.")
            info = info.model_copy(update={"id": saved.id, "created_at": saved.created_at})
        run = Run(folder.path)
        if not folder.exists or run._data.missing:
            log.info("stage", stage=name, arms=len(arms), utterances=len(utterances))

            def on_progress(step: Progress) -> None:
                label = name if step.unit == "trials" else step.label
                self.on_progress(Progress(label, step.done, step.total, step.unit))

            run = await carry_out(self._in_budget(info, name), folder, self.environ, on_progress)
        if run._data.missing:
            cause = run.report.run.stopped or f"Trials are missing from {folder.path}."
            self.check_budget()
            raise SweeperError(cause)
        if objections := run._validity.objections():
            raise SweeperError(f"The stage {folder.path} is INVALID: {objections[0]}.")
        return run._data

    def spending(self, but: str | None = None) -> Spending:
        """The writer's tokens are charged at the dearest judge's prices."""
        written = sum((reply.usage for reply in self.folder.replies()), Usage())
        parts = [spending_of(read_run(s)) for s in self.folder.stages() if s.path.name != but]
        parts.append(Pricing(self.whole.settings).spending({NO_ARM: written}))
        costs = [part.cost for part in parts if part.cost is not None]
        tokens = sum((part.tokens for part in parts), Usage())
        return Spending(tokens=tokens, cost=round(sum(costs), 12) if costs else None)

    def check_budget(self) -> None:
        if cause := Pricing(self.whole.settings).beyond(self.spending()):
            raise SweeperError(cause.replace("The run", "The tune"))

    def _in_budget(self, info: RunInfo, stage: str) -> RunInfo:
        self.check_budget()
        spent, limits = self.spending(but=stage), info.settings
        left = {
            "max_cost": limits.max_cost and limits.max_cost - (spent.cost or 0),
            "max_tokens_total": limits.max_tokens_total
            and limits.max_tokens_total - spent.tokens.total,
        }
        return info.model_copy(update={"settings": limits.model_copy(update=left)})

    def _describe(
        self, arms: dict[str, Arm], utterances: Sequence[Utterance], repeats: int
    ) -> RunInfo:
        whole = self.whole
        suite = whole.suite.model_copy(update={"utterances": tuple(utterances), "notes": {}})
        # Each repeat has a session of its own, since sessions are what differ.
        plan = {"arms": arms, "sessions": repeats, "judges": ()}
        settings = whole.settings.model_copy(update=plan)
        own = {"id": secrets.token_hex(4), "created_at": now(), "settings": settings}
        fingerprints = fingerprints_of(suite, settings, whole.listed)
        return whole.model_copy(
            update=own | stamps_of(settings) | {"suite": suite, "fingerprints": fingerprints}
        )


def outcomes_of(run: RunData, arm: str) -> Outcomes:
    found = defaultdict(list)
    for row in run.of_arm(arm):
        found[row.utterance_id].append(Pick(row.passed, row.calls[-1] if row.calls else None))
    return found
