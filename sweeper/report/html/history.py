"""Puts the page of `sweeper history --html` together."""

from collections.abc import Mapping
from itertools import pairwise
from urllib.parse import urlencode

from sweeper.report.html.render import render
from sweeper.report.opening import Cause, Opening
from sweeper.text.blocks import Tone
from sweeper.text.escaping import plural
from sweeper.verdicts.history import view
from sweeper.verdicts.history.series import History, Point, Series

_LETTERS = {"model": "M", "manifest": "T", "suite": "S", "browser": "B", "settings": "O"}


def history_html(history: History, links: Mapping[str, str]) -> str:
    """`links` has the address of each run's report, by the name of its folder."""
    return render(
        "history.html",
        ("history.css",),
        ("buttons.js",) if len(history.series) > 3 else (),
        history=history,
        links=links,
        view=view,
        opening=_opening(history),
        letters=_LETTERS,
        stamp=_stamp,
        trials_of=_trials_of,
        joins=_joins,
        x=lambda slot, slots: f"{100 * (slot + 0.5) / slots:.3f}%",
        y=lambda rate: f"{100 * (1 - rate):.2f}%",
    )


def _opening(history: History) -> Opening:
    lines = [(view.title(series), view.latest(series)) for series in history.series]
    tones = {line.tone for _, line in lines}
    tone: Tone = "bad" if "bad" in tones else "warn" if "warn" in tones else "plain"
    answer = {"bad": "A rate is down", "warn": "The latest run has no rate"}.get(
        tone, "No rate is down"
    )
    runs = plural(len({point.run for series in history.series for point in series.points}), "run")
    causes = tuple(Cause(f"{name}: {line.text}") for name, line in lines if len(lines) > 1)
    headline = (
        lines[0][1].text if len(lines) == 1 else "Each suite, page and variant has its own series."
    )
    return Opening(
        "history", (lines[0][0] if len(lines) == 1 else runs,), runs, answer, tone, headline, causes
    )


def _stamp(series: Series, point: Point) -> str:
    """With the time in place of the month, where a day has several runs."""
    days = [each.created_at.date() for each in series.points]
    return f"{point.created_at:{'%b %d' if len(set(days)) == len(days) else '%d, %H:%M'}}"


def _trials_of(series: Series, name: str) -> str:
    """The part of a report's address that lists a subject's trials."""
    subject = name.removesuffix(" (journey)").removesuffix(" (goal)")
    return "#trials&" + urlencode({"subject": subject, "arm": series.arm, "shown": series.arm})


def _joins(series: Series, track: view.Track) -> list[int]:
    """The runs that a line leads to, from the run before."""
    return [
        index
        for index, (before, after) in enumerate(pairwise(track), 1)
        if before and after and series.points[index].comparable
    ]
