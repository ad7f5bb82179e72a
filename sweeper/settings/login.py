"""`login`: its steps with the values of their variables, which are secrets."""

import os
import re

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.settings.judge import environment_for
from sweeper.suite.passwords import is_for_a_password
from sweeper.suite.types import PageStep
from sweeper.text.addresses import address_secrets
from sweeper.text.secrets import Secrecy, remember, remember_passwords

_OF_A_PERSON = re.compile(r"(user|mail|name|account|tenant)(_?id)?(_?\d+)?$", re.IGNORECASE)


def login_steps(settings: Settings) -> tuple[PageStep, ...]:
    if settings.manifest or not settings.login:
        return ()
    environ, steps = environment_for(settings, os.environ), []
    for part in settings.login:
        step = part.page_step()
        if part.env:
            if not (text := environ.get(part.env)):
                raise SweeperError(f"login: the variable {part.env} is empty or not set. Set it.")
            step = step.model_copy(update={"text": text})
        remember(address_secrets(part.goto or ""), Secrecy.CERTAIN)
        names = f"{step.target} {part.env}"
        if is_for_a_password(names) or (part.env and not _OF_A_PERSON.search(part.env)):
            remember_passwords([(step.text, Secrecy.CERTAIN)])
        elif part.env:
            # A page may show the account's name, and a judge may need it.
            remember_passwords([(step.text, Secrecy.POSSIBLE)])
        steps.append(step)
    return tuple(steps)
