"""Lays out a history for people."""

from collections.abc import Iterator, Sequence

from sweeper.settings.arm import MAIN
from sweeper.stats.rates import percent, span
from sweeper.text.blocks import Block, Heading, Line, Table
from sweeper.text.escaping import some
from sweeper.verdicts.history.series import History, Point, PointRate, Series
from sweeper.verdicts.subjects import KINDS, label_of, listed

_BARS = "▁▂▃▄▅▆▇█"
_RUNS_IN_TREND = 24
_RUNS_IN_COLUMNS = 3
_LEGEND = "Trend: one mark a run, ▁ 0% to █ 100%; · no rate; │ not comparable across it."

Track = list[PointRate | None]


def history_blocks(history: History) -> Iterator[Block]:
    for series in history.series:
        yield Heading(title(series))
        yield latest(series)
        numbered = list(enumerate(series.points, 1))
        rows = [run_row(number, point) for number, point in numbered]
        yield Table(("#", "Started (UTC)", "Run", "Verdict", "All tools", "Notes"), rows, (0, 1))
        if named := tracks(series):
            last = [f"#{number}" for number, _ in numbered[-_RUNS_IN_COLUMNS:]]
            rows = [
                (name, _trend(series.points, track), *map(_cell, track[-_RUNS_IN_COLUMNS:]))
                for name, track in named
            ]
            yield Table(("Tool", "Trend", *last), rows, tuple(range(1, 2 + len(last))))
            yield Line(_LEGEND)
    yield from (Line(f"{run.run} is damaged: {run.detail}", "warn") for run in history.unreadable)


def latest(series: Series) -> Line:
    *earlier, last = series.points
    head = f"The latest run, of {last.created_at:%Y-%m-%d %H:%M} UTC,"
    if last.status != "valid":
        return Line(f"{head} is {last.status}.", "warn")
    if last.drops:
        return Line(f"{head} dropped: {fallen(last)}.", "bad")
    if not (last.comparable and any(point.status == "valid" for point in earlier)):
        return Line(f"{head} has no earlier one that it can be compared with.")
    now = {name: track[-1] for name, track in tracks(series)}
    drops = {drop.name: (point, drop) for point in earlier for drop in point.drops}
    down = [
        f"{name} is at {percent(score.rate)}, and had {percent(drop.before)} "
        f"until {point.created_at:%Y-%m-%d}"
        for name, (point, drop) in drops.items()
        if (score := now.get(name)) and score.rate < (drop.before + drop.after) / 2
    ]
    if down:
        return Line(f"{head} is still down: {some(down, '; ')}.", "bad")
    if recovered := [name for name in drops if now.get(name)]:
        return Line(f"{head} shows no drop, and has recovered on {some(recovered)}.", "good")
    return Line(f"{head} shows no drop beyond chance.")


def fallen(point: Point) -> str:
    return some(
        f"{drop.name} from {percent(drop.before)} to {percent(drop.after)}"
        + (" on the same replies of the judge" if drop.same_replies else "")
        for drop in point.drops
    )


def title(series: Series) -> str:
    notes = {
        f"arm {series.arm}": series.arm != MAIN,
        "demo": series.demo,
        "not executed": not series.executed,
    }
    noted = ", ".join(note for note, applies in notes.items() if applies)
    return f"{series.title} on {series.page}" + (f" ({noted})" if noted else "")


def tracks(series: Series) -> list[tuple[str, Track]]:
    """Each tool, journey and goal, with its score in every run."""
    runs = [
        {(kind, name): score for kind, name, score in listed(p.tools, p.journeys, p.goals)}
        for p in series.points
    ]
    subjects = sorted(set().union(*runs), key=lambda each: (KINDS.index(each[0]), each[1]))
    return [(label_of(*subject), [run.get(subject) for run in runs]) for subject in subjects]


def run_row(number: int, point: Point) -> tuple[str, ...]:
    if point.status == "valid":
        result = described(point.overall) if point.overall else "n/a"
        changes = (f"{change.kind} changed: {change.detail}" for change in point.changes)
        drops = fallen(point) and f"DROP: {fallen(point)}"
        notes = ". ".join(filter(None, (drops, *changes, point.detail)))
    else:
        result, notes = point.status, point.detail
    return (
        str(number),
        f"{point.created_at:%Y-%m-%d %H:%M}",
        point.run,
        point.verdict,
        result,
        notes,
    )


def described(score: PointRate) -> str:
    return f"{percent(score.rate)} ({span(score.wilson)}) n={score.trials}{_unproven(score)}"


def _unproven(score: PointRate) -> str:
    return f", {score.unproven} unproven" if score.unproven else ""


def _cell(score: PointRate | None) -> str:
    return f"{percent(score.rate)} n={score.trials}{_unproven(score)}" if score else "·"


def _trend(points: Sequence[Point], track: Track) -> str:
    marks = [
        ("" if point.comparable else "│")
        + (_BARS[int(score.rate * (len(_BARS) - 1))] if score else "·")
        for point, score in zip(points, track, strict=True)
    ]
    return "".join(marks[-_RUNS_IN_TREND:])
