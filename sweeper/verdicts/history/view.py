"""Lays out a history for the terminal, and as one HTML page with no script and no request."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import pairwise

from jinja2 import Environment, StrictUndefined

from sweeper.settings.arm import MAIN
from sweeper.stats.rates import percent, span
from sweeper.text.blocks import Block, Heading, Line, Table
from sweeper.text.escaping import printable
from sweeper.verdicts.history.series import History, Point, PointRate, Series

_BARS = "▁▂▃▄▅▆▇█"
_RUNS_IN_TREND = 24
_RUNS_IN_COLUMNS = 3
_LEGEND = "Trend: one mark a run, ▁ 0% to █ 100%; · no rate; │ not comparable across it."

Track = list[PointRate | None]
_LETTERS = {"model": "M", "manifest": "T", "suite": "S", "browser": "B", "settings": "O"}


def history_blocks(history: History) -> Iterator[Block]:
    for series in history.series:
        yield Heading(title(series))
        numbered = list(enumerate(series.points, 1))
        rows = [run_row(number, point) for number, point in numbered]
        yield Table(("#", "Started (UTC)", "All tools", "Notes"), rows, (0, 1))
        if named := tracks(series):
            latest = [f"#{number}" for number, _ in numbered[-_RUNS_IN_COLUMNS:]]
            rows = [
                (name, _trend(series.points, track), *map(_cell, track[-_RUNS_IN_COLUMNS:]))
                for name, track in named
            ]
            yield Table(("Tool", "Trend", *latest), rows, tuple(range(1, 2 + len(latest))))
            yield Line(_LEGEND)
    yield from (Line(f"{run.run} is damaged: {run.detail}", "warn") for run in history.unreadable)


def title(series: Series) -> str:
    notes = {
        f"arm {series.arm}": series.arm != MAIN,
        "demo": series.demo,
        "not executed": not series.executed,
    }
    noted = ", ".join(note for note, applies in notes.items() if applies)
    return f"{series.title} on {series.page}" + (f" ({noted})" if noted else "")


def tracks(series: Series) -> list[tuple[str, Track]]:
    """Each tool and journey, with its score in every run."""
    points = series.points
    tools = sorted({name for point in points for name in point.tools})
    journeys = sorted({name for point in points for name in point.journeys})
    goals = sorted({name for point in points for name in point.goals})
    return [
        *((name, [point.tools.get(name) for point in points]) for name in tools),
        *((f"{name} (journey)", [p.journeys.get(name) for p in points]) for name in journeys),
        *((f"{name} (goal)", [p.goals.get(name) for p in points]) for name in goals),
    ]


def run_row(number: int, point: Point) -> tuple[str, ...]:
    if point.status == "valid":
        result = described(point.overall) if point.overall else "n/a"
        changes = (f"{change.kind} changed: {change.detail}" for change in point.changes)
        notes = ". ".join(filter(None, (*changes, point.detail)))
    else:
        result, notes = point.status, f"{point.run}: {point.detail}"
    return str(number), f"{point.created_at:%Y-%m-%d %H:%M}", result, notes


def described(score: PointRate) -> str:
    return f"{percent(score.rate)} ({span(score.wilson)}) n={score.trials}"


def _cell(score: PointRate | None) -> str:
    return f"{percent(score.rate)} n={score.trials}" if score else "·"


def _trend(points: Sequence[Point], track: Track) -> str:
    marks = [
        ("" if point.comparable else "│")
        + (_BARS[int(score.rate * (len(_BARS) - 1))] if score else "·")
        for point, score in zip(points, track, strict=True)
    ]
    return "".join(marks[-_RUNS_IN_TREND:])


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
