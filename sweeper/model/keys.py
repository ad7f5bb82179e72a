"""Where a judge's key comes from: the environment, or `--env-file`."""

import io
from collections.abc import Mapping

from dotenv import dotenv_values

from sweeper.model.errors import SweeperError
from sweeper.model.judging import resolve_judge
from sweeper.model.settings import Settings
from sweeper.model.text_file import read_text
from sweeper_judge.config import find_key


def environment_for(settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    """The workers' environment. A variable that is already set wins over the file."""
    if settings.env_file is None:
        return dict(environ)
    values = dotenv_values(stream=io.StringIO(read_text(settings.env_file)), interpolate=False)
    if setting := next((name for name in values if name.startswith("SWEEPER_")), None):
        raise SweeperError(
            f"{settings.env_file}: {setting} would have no effect here. Move it to sweeper.toml."
        )
    unset = {name: value for name, value in values.items() if value and not environ.get(name)}
    return {**environ, **unset}


def check_key(settings: Settings, environ: Mapping[str, str]) -> None:
    try:
        find_key(resolve_judge(settings), environ)
    except ValueError as error:
        raise SweeperError(str(error)) from None
