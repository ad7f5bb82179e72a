"""Builds flags from the settings, and groups them in `--help`."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from sweeper.settings.declarations import PATH_FIELDS, Settings
from sweeper.settings.option import GROUPS, flag

Function = TypeVar("Function", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
config_option = click.option(
    "--config",
    type=click.Path(),
    metavar="FILE",
    help="Default: ./sweeper.toml.",
)
suite_option = click.option(
    "--suite", type=click.Path(), metavar="FILE", help="Default: sweeper.toml's."
)
arm_option = click.option("--arm", metavar="NAME", help="Default: the first.")
run_argument = click.argument("run", required=False, type=click.Path())


def suite_argument(function: Callable[..., int]) -> Callable[..., int]:
    """SUITE, which may also be written `--suite`, as it must be where the argument is another."""

    @click.argument("argument", metavar="[SUITE]", required=False, type=click.Path())
    @suite_option
    @functools.wraps(function)
    def command(argument: str | None, suite: str | None, **others: Any) -> int:
        if argument and suite:
            raise click.UsageError("SUITE and --suite name the same thing. Keep one.")
        return function(suite=suite if argument is None else argument, **others)

    return command


def _in_groups(*groups: str) -> tuple[str, ...]:
    return tuple(name for name, option in Settings.options().items() if option.group in groups)


PAGE = (
    *("url", "serve", "start", "demo", "date"),
    *(name for name in _in_groups("Page", "Safety") if name not in ("screenshots", "isolation")),
    *("trial_timeout", "load_timeout", "tool_timeout"),
)
JUDGE = ("judge", *(name for name in _in_groups("Judge") if name not in PAGE), "judge_timeout")

_MOST_NEEDED = (
    *("url", "start", "serve", "demo", "judge", "sessions", "repeats", "tools", "misses_of"),
    *("fail_under", "baseline"),
)
_SELDOM_NEEDED = ("suite", "config", "out", "auto_resume", "log_format", "as_json", "help")
_FITS_A_SCREEN = 14


class _Setting(click.Option):
    @property
    def group(self) -> str:
        return Settings.options()[str(self.name)].group


def _show_all(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked and not ctx.resilient_parsing:
        ctx.meta["help_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


class GroupedCommand(click.Command):
    """With many flags, `--help` shows those that most people need."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._abridged = len(self.params) > _FITS_A_SCREEN
        click.option(
            "--help-all",
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_all,
            hidden=not self._abridged,
            help="Show every flag.",
        )(self)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        def place(option: click.Parameter) -> int:
            return (
                _MOST_NEEDED.index(option.name)
                if option.name in _MOST_NEEDED
                else len(_MOST_NEEDED)
            )

        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        if self._abridged and not ctx.meta.get("help_all"):
            options = [
                option
                for option in options
                if option.name in _MOST_NEEDED
                or not (isinstance(option, _Setting) or option.name in _SELDOM_NEEDED)
            ]
        groups: dict[str, list[tuple[str, str]]] = {name: [] for name in GROUPS}
        for option in sorted(options, key=place):
            if record := option.get_help_record(ctx):
                groups[getattr(option, "group", "Common")].append(record)
        for name, records in groups.items():
            if records:
                with formatter.section(name):
                    formatter.write_dl(records)


def setting_options(names: Iterable[str]) -> Callable[[Function], Function]:
    """Values are passed on as typed, so a flag, a variable and a key are checked by one rule."""

    def decorate(function: Function) -> Function:
        for name in reversed(list(names)):
            option, default = Settings.options()[name], Settings.model_fields[name].default
            shown = f" Default: {default}." if default and option.metavar else ""
            function = click.option(
                flag(name),
                *(["--floor"] if name == "fail_under" else []),
                name,
                cls=_Setting,
                help=option.help + shown,
                metavar=option.metavar,
                is_flag=option.metavar is None,
                multiple=option.repeatable,
                default=None,
                type=click.Path() if name in PATH_FIELDS else None,
            )(function)
        return function

    return decorate


def given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, ())}
