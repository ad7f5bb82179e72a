"""A history as one HTML page: a small plot for each tool, with no script and no request."""

from importlib.resources import files
from itertools import pairwise

from jinja2 import Environment, StrictUndefined

from sweeper.text.escaping import printable
from sweeper.verdicts.history.series import History, Series
from sweeper.verdicts.history.view import Track, described, run_row, title, tracks

_LETTERS = {"model": "M", "manifest": "T", "suite": "S", "browser": "B", "settings": "O"}


def history_html(history: History) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    source = (
        files("sweeper.verdicts.history").joinpath("history.html.j2").read_text(encoding="utf-8")
    )
    return environment.from_string(source).render(
        history=history,
        letters=_LETTERS,
        title=title,
        run_row=run_row,
        described=described,
        plots=_plots,
        joins=_joins,
        x=lambda slot, slots: f"{100 * (slot + 0.5) / slots:.3f}%",
        y=lambda rate: f"{100 * (1 - rate):.2f}%",
    )


def _plots(series: Series) -> list[tuple[str, Track]]:
    overall = [point.overall for point in series.points]
    return [*([("All tools", overall)] if any(overall) else []), *tracks(series)]


def _joins(series: Series, track: Track) -> list[int]:
    """The runs that a line leads to, from the run before."""
    return [
        index
        for index, (before, after) in enumerate(pairwise(track), 1)
        if before and after and series.points[index].comparable
    ]
