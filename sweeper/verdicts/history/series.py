"""Many runs as lines over time: the content of `history --json`."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sweeper.frozen import Frozen, fingerprint
from sweeper.stats.rates import Interval
from sweeper.store.identity import Aspect, identity
from sweeper.store.run_info import RunInfo
from sweeper.text.addresses import hidden_address
from sweeper.text.escaping import some
from sweeper.verdicts.compare.evidence import weigh
from sweeper.verdicts.compare.paired import Marks, Paired, counts_of
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.rows import RunData, grouped
from sweeper.verdicts.subjects import KINDS, label_of
from sweeper.verdicts.trial_row import Row
from sweeper.verdicts.validity.validate import validate

RunStatus = Literal["valid", "incomplete", "invalid", "damaged"]
ChangeKind = Literal["model", "manifest", "suite", "browser", "settings"]
PassCounts = dict[str, dict[str, Marks]]
"""By the name that a drop would have and by the utterance's content."""

_RULES = "scoring rules"


class Discontinuity(Frozen):
    kind: ChangeKind
    detail: str


class PointRate(Frozen):
    ok: int
    unproven: int = 0
    trials: int
    rate: float
    wilson: Interval


class Drop(Frozen):
    """A fall that `compare` would call real, on the utterances that both runs have."""

    name: str
    """A tool's name, or a journey's or goal's with its kind in brackets."""
    before: float
    after: float
    same_replies: bool = False
    """The judge's replies were reused, so the page alone made the difference."""


class Point(Frozen):
    """One arm of one run. Only a valid one has scores."""

    run: str
    created_at: datetime.datetime
    status: RunStatus
    verdict: str = ""
    """That which the run gave, if its report is there."""
    detail: str = ""
    changes: tuple[Discontinuity, ...] = ()
    """What changed since the last valid run of its series."""
    comparable: bool = True
    """False after a change of model, of scoring rules or of every utterance: no line leads here."""
    drops: tuple[Drop, ...] = ()
    """Since each utterance was last measured, if that run is comparable."""
    overall: PointRate | None = None
    tools: dict[str, PointRate] = {}
    journeys: dict[str, PointRate] = {}
    goals: dict[str, PointRate] = {}


class SeriesKey(Frozen):
    """What runs must share to lie on one line."""

    suite: str
    page: str
    arm: str
    demo: bool
    executed: bool


class Series(SeriesKey):
    title: str
    points: tuple[Point, ...]
    """Oldest first."""


class Unreadable(Frozen):
    """A folder whose `run.json` does not say which series it belongs to."""

    run: str
    detail: str


class History(Frozen):
    series: tuple[Series, ...]
    unreadable: tuple[Unreadable, ...]


@dataclass(frozen=True)
class Snapshot:
    """What is kept of an arm once its run has left memory."""

    subject: SeriesKey
    title: str
    point: Point
    stamps: dict[ChangeKind, dict[str, Any]] = field(default_factory=dict)
    """What the run does not show, such as the model if none was asked, is left out."""
    passes: PassCounts = field(default_factory=dict)
    min_effect: float = 0


def snapshots(name: str, run: RunData) -> list[Snapshot]:
    info = run.info
    if run.missing:
        detail = f"{len(run.measured)} of {run.plan.size} trials are measured"
        return without_rates(name, info, "incomplete", detail)
    if info.settings.misses_of:
        return without_rates(name, info, "invalid", "a run of misses is biased")
    validity = validate(run)
    if broken := validity.objections():
        return without_rates(name, info, "invalid", broken[0])
    return [_snapshot(Side(name, run, arm, validity)) for arm in run.plan.arms]


def without_rates(name: str, info: RunInfo, status: RunStatus, detail: str) -> list[Snapshot]:
    point = Point(run=name, created_at=_utc(info), status=status, detail=detail)
    return [Snapshot(_subject(info, arm), info.suite.title, point) for arm in info.settings.arms]


def history_of(taken: Iterable[Snapshot], unreadable: Iterable[Unreadable]) -> History:
    groups: defaultdict[SeriesKey, list[Snapshot]] = defaultdict(list)
    for snapshot in sorted(taken, key=lambda s: (s.point.created_at, s.point.run)):
        groups[snapshot.subject].append(snapshot)
    series = (
        Series(**dict(key), title=group[-1].title or key.suite, points=tuple(_marked(group)))
        for key, group in groups.items()
    )
    return History(series=tuple(series), unreadable=tuple(unreadable))


def _utc(info: RunInfo) -> datetime.datetime:
    return info.created_at.astimezone(datetime.UTC)


def _subject(info: RunInfo, arm: str) -> SeriesKey:
    settings = info.settings
    page = settings.page_label
    if own := settings.arms[arm].url:
        page += f" at {hidden_address(own)}"
    return SeriesKey(
        suite=info.suite.name,
        page=page,
        arm=arm,
        demo=settings.demo,
        executed=settings.executes,
    )


def _snapshot(side: Side) -> Snapshot:
    run, arm = side.run, side.arm
    rows = run.of_arm(arm)
    by_kind = grouped((row for row in rows if row.tested), lambda row: row.kind)
    tools, journeys, goals = (
        {
            key: _score(run, group)
            for key, group in grouped(by_kind[kind], lambda r: r.subject).items()
        }
        for kind in KINDS
    )
    reused = sum(bool(row.reused) for row in rows)
    notes = {
        f"{reused} trials reused an earlier run's replies": reused,
        "stopped early": run.skipped,
    }
    point = Point(
        run=side.label,
        created_at=_utc(run.info),
        status="valid",
        detail=". ".join(note for note, applies in notes.items() if applies),
        overall=_score(run, run.evenly(by_kind["tool"])) if tools else None,
        tools=dict(sorted(tools.items())),
        journeys=dict(sorted(journeys.items())),
        goals=dict(sorted(goals.items())),
    )
    stamps = _stamps(run, arm, rows)
    passes: defaultdict[str, dict[str, Marks]] = defaultdict(dict)
    for utterance_id, own in side.rows.items():
        if (first := own[0]).kind != "control":
            name = label_of(first.kind, first.subject)
            content = utterance_id + stamps["suite"][utterance_id]
            passes[name][content] = side.marks(utterance_id)
    info = run.info
    return Snapshot(
        _subject(info, arm), info.suite.title, point, stamps, dict(passes), info.settings.min_effect
    )


def _score(run: RunData, rows: list[Row]) -> PointRate:
    ok, size = (
        sum(row.passed for row in rows),
        len({row.utterance_id for row in rows}) * run.plan.runs_each,
    )
    return PointRate(
        ok=ok,
        unproven=sum(bool(row.unproven) for row in rows),
        trials=len(rows),
        rate=ok / len(rows),
        wilson=run.interval(ok, len(rows), size),
    )


def _stamps(run: RunData, arm: str, rows: list[Row]) -> dict[ChangeKind, dict[str, Any]]:
    models = {model for row in rows for model, _, _ in row.answered}
    served = max(filter(None, models), default="unnamed")
    browsers = sorted({row.browser for row in rows if row.browser})
    own = identity(run.info, arm)

    def of(*aspects: Aspect) -> dict[str, Any]:
        return {name: value for (aspect, name), value in own.items() if aspect in aspects}

    return {
        "model": {
            **({"served model": served} if models else {}),
            **of("judge", "helper"),
        },
        "manifest": _tool_stamps(run, rows),
        "suite": {u.id: u.asks for u in run.plan.utterances.values()},
        "browser": {"version": ", ".join(browsers)} if browsers else {},
        "settings": {
            _RULES: run.info.rules,
            **of("condition", "view", "wording", "arm"),
        },
    }


def _tool_stamps(run: RunData, rows: list[Row]) -> dict[str, set[str]]:
    """Without the origin, whose port is new each time that a folder is served."""
    stamps: defaultdict[str, set[str]] = defaultdict(set)
    for shown in {row.manifest for row in rows} & run.manifests.keys():
        for tool in run.manifests[shown].tools:
            wording = [tool.name, tool.description, tool.input_schema, tool.annotations]
            stamps[tool.suite_name].add(fingerprint(wording))
    return dict(stamps)


def _marked(series: list[Snapshot]) -> Iterator[Point]:
    last: dict[ChangeKind, dict[str, Any]] = {}
    earlier: PassCounts = {}
    for snapshot in series:
        changes, comparable = [], True
        for kind, now in snapshot.stamps.items():
            was = last.get(kind, now)
            if kind in ("manifest", "suite"):
                detail = _named_differences(was, now)
            else:
                # A run in which no model answered must not hide a change on either side of it.
                now = was | now
                detail = some(f"{k} {was[k]} → {now[k]}" for k in was if was[k] != now[k])
            if detail:
                changes.append(Discontinuity(kind=kind, detail=detail))
                rescored = kind == "settings" and was[_RULES] != now[_RULES]
                if kind == "model" or rescored or (kind == "suite" and not was.keys() & now.keys()):
                    comparable = False
            last[kind] = now
        earlier = earlier if comparable else {}
        drops = tuple(_drops(earlier, snapshot))
        # A run of a subset must not hide a drop in what it left out.
        earlier |= {name: earlier.get(name, {}) | own for name, own in snapshot.passes.items()}
        yield snapshot.point.model_copy(
            update={"changes": tuple(changes), "comparable": comparable, "drops": drops}
        )


def _drops(earlier: PassCounts, later: Snapshot) -> Iterator[Drop]:
    paired = {
        name: [Paired.of(was[key], now[key]) for key in now if key in was]
        for name, now in sorted(later.passes.items())
        if (was := earlier.get(name, {})).keys() & now.keys()
    }
    counts = {name: counts_of(own) for name, own in paired.items()}
    weighed, _ = weigh([{"rate": own} for own in counts.values()], later.min_effect)
    for (name, own), evidence in zip(paired.items(), weighed, strict=True):
        if evidence.worse:
            before, baseline, after, candidate = map(
                sum, zip(*(e.stratum for e in own), strict=True)
            )
            same = bool(counts[name].broken)
            yield Drop(
                name=name, before=before / baseline, after=after / candidate, same_replies=same
            )


def _named_differences(was: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    names = {
        "added": now.keys() - was.keys(),
        "removed": was.keys() - now.keys(),
        "edited": {name for name in was.keys() & now.keys() if was[name] != now[name]},
    }
    return "; ".join(f"{verb} {some(sorted(found))}" for verb, found in names.items() if found)
