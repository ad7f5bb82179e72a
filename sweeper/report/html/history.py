"""Puts the page of `sweeper history --html` together."""

from collections.abc import Mapping
from itertools import pairwise

from sweeper.report.html.render import render
from sweeper.verdicts.history import view
from sweeper.verdicts.history.series import History, Series

_LETTERS = {"model": "M", "manifest": "T", "suite": "S", "browser": "B", "settings": "O"}


def history_html(history: History, links: Mapping[str, str]) -> str:
    """`links` has the address of each run's report, by the name of its folder."""
    return render(
        "history.html",
        ("history.css",),
        history=history,
        links=links,
        view=view,
        letters=_LETTERS,
        joins=_joins,
        x=lambda slot, slots: f"{100 * (slot + 0.5) / slots:.3f}%",
        y=lambda rate: f"{100 * (1 - rate):.2f}%",
    )


def _joins(series: Series, track: view.Track) -> list[int]:
    """The runs that a line leads to, from the run before."""
    return [
        index
        for index, (before, after) in enumerate(pairwise(track), 1)
        if before and after and series.points[index].comparable
    ]
