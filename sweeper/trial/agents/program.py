"""Runs the user's own agent for one trial."""

import os
from collections.abc import Mapping

from sweeper.commands.shell import run_command
from sweeper.text.secrets import without_secrets
from sweeper.trial.stages import TrialFailed

_MOST_OUTPUT = 2**20


async def run_program(command: str, told: Mapping[str, str], seconds: float) -> str:
    """Its standard output."""
    environ = {name: value for name, value in os.environ.items() if name != "DEBUG"}
    done = await run_command(command, {**environ, **told}, seconds, _MOST_OUTPUT)
    if done.status == 0:
        return done.output.decode(errors="replace").strip()
    if len(done.output) > _MOST_OUTPUT:
        cause = "printed over 1 MB. Make it print only its answer to the person."
    elif done.status is None:
        cause = f"did not end in {seconds:g} s. Raise --judge-timeout."
    else:
        errors = without_secrets(done.last_errors.decode(errors="replace"))[-4096:]
        cause = f"exited with {done.status}. {' | '.join(errors.strip().splitlines()[-5:])}"
    raise TrialFailed("judge_rejected", f"The judge's program {cause.strip()}")
