"""What an assigned trial is held to, and who takes part in it."""

from collections.abc import Mapping

from sweeper.scoring.rubric import Rubric
from sweeper.settings.declarations import is_embedded, is_program
from sweeper.settings.roles import GRADER, USER
from sweeper.trial.agents.asking import Ask, asking
from sweeper.trial.agents.helpers import Helpers
from sweeper.trial.agents.outside import Program
from sweeper.trial.agents.rehearsal import rehearsing
from sweeper.trial.agents.replay import replaying
from sweeper.trial.stages import Stages
from sweeper.worker.messages import Assign, Start
from sweeper_judge.protocol import Judge


def staged_trial(
    assign: Assign, start: Start, judges: Mapping[str, Judge], stages: Stages
) -> tuple[Rubric, Ask | Program, Helpers]:
    utterance, arm = assign.utterance, assign.key.arm
    terms = start.trial.rubric_terms | {"executes": not (start.trial.no_execute or start.listed)}
    if assign.mode == "rehearsed":
        bare = utterance.model_copy(
            update={"answer": None, "inject_result": None, "replies": (), "says": ()}
        )
        return (
            Rubric.of(bare, **terms | {"finish": False}),
            rehearsing(
                utterance, assign.today or start.date, assign.watch.recorded if assign.watch else ()
            ),
            Helpers(),
        )

    def ask(name: str, role: str) -> Ask | None:
        if name not in judges:
            return None
        live = asking(judges[name], stages, assign.truncations, role)
        return replaying(live, start.identities[name], assign.stored)

    role = start.roles[arm]
    rubric = Rubric.of(
        utterance,
        **terms,
        open_ended=assign.mode == "open",
        view=start.arms[arm].view or start.trial.view,
        weak_grader=GRADER in start.roles and is_embedded(start.roles[GRADER].judge),
        may_act=start.trial.allow_consequential,
        outside=is_program(role.judge),
    )
    helpers = Helpers(ask(USER, "user"), ask(GRADER, "grader"))
    if judge := ask(arm, "judge"):
        return rubric, judge, helpers
    resolved = role.resolved
    return rubric, Program(resolved.program or "", resolved.model, role.judge_timeout), helpers
