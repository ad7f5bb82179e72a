"""Says what `sweeper record` wrote, what it could not, and what changed."""

from collections.abc import Iterator, Sequence

from sweeper.recording.agreement import SOMETIMES
from sweeper.recording.changes import changes_in
from sweeper.recording.definitions import changed_definition
from sweeper.recording.model import Change, RecordedCall, Recording
from sweeper.settings.declarations import Settings
from sweeper.text.blocks import Block, Line
from sweeper.text.escaping import plural, some
from sweeper.verdicts.findings import Finding, Verdict, conclude, finding, note
from sweeper.verdicts.smoke import Smoke, SmokeCase, case_findings

_RESET = "Put the back end back before each case, with --reset"
_IGNORE = "Name what varies in the tool's ignore"
_MOST_LISTED = 100
_ALSO_OF_SMOKE = ("untested", "unmeasured_tools", "tool_changed")


class Recorded(Verdict):
    path: str
    calls: int
    """How many the file holds."""
    changes: tuple[Change, ...]
    """From the recording that was there."""
    cases: tuple[SmokeCase, ...]


def can_be_repeated(recording: Recording, settings: Settings) -> bool:
    """Whether each play meets the same data."""
    return bool(settings.reset) or not any(call.has("writes") for call in recording.calls)


def conclude_recording(
    path: str,
    old: Recording,
    new: Recording,
    plays: Sequence[Sequence[SmokeCase]],
    trial: Smoke | None,
    settings: Settings,
) -> Recorded:
    """`plays` are by case, and `trial` is a pass of `smoke` with the new recording."""
    cure = _IGNORE if can_be_repeated(new, settings) else _RESET
    cases = [next((play for play in own if play.status != "PASS"), own[0]) for own in plays]
    found: list[Finding] = []
    for own, case in zip(plays, cases, strict=True):
        if own[0].status == "PASS" and case.status == "FAIL":
            step = "Mend what makes it vary" if settings.reset else _RESET
            text = f"{case.name} worked once, and then was {case.outcome}: {case.detail}. {step}."
            found.append(finding("unsteady", "unproven", text, case.name))
        else:
            found += case_findings(case)
    for call in filter(_is_hollow, new.calls):
        text = f"{call.title} does something else each time, so nothing can be compared. {cure}."
        found.append(finding("unsteady", "unproven", text, call.tool))
    steady = {
        (own[0].arm, own[0].utterance_id) for own in plays if all(p.status == "PASS" for p in own)
    }
    for case in trial.cases if trial else ():
        if (case.arm, case.utterance_id) in steady and (case.status != "PASS" or not case.recorded):
            text = f"One more play differs: {case.detail or case.name}. {cure}."
            found.append(finding("unsteady", "unproven", text, case.name))
    found += (f for f in (trial.findings if trial else ()) if f.code in _ALSO_OF_SMOKE)
    if not new.calls and all(each.effect == "note" for each in found):
        found.append(
            finding(
                "no_calls",
                "unusable",
                "No call could be recorded. Give the suite one with its exact arguments.",
            )
        )
    if untried := [case.name for case in cases if case.status == "UNTESTED" and not case.unproven]:
        found.append(
            note("not_recorded", f"Not recorded, since it was not really run: {some(untried)}.")
        )
    verdict = conclude(
        found, passed=f"{path} holds {plural(len(new.calls), 'call')}. Review it, and commit it."
    )
    changes = tuple(_changes(old, new))
    return Recorded(
        **dict(verdict), path=path, calls=len(new.calls), changes=changes, cases=tuple(cases)
    )


def _is_hollow(call: RecordedCall) -> bool:
    values = [value for path, value in call.does.items() if path != "kept.from"]
    return bool(values) and all(value in (SOMETIMES, "<any>") for value in values)


def _changes(old: Recording, new: Recording) -> Iterator[Change]:
    if not (old.calls or old.tools):
        return
    for name in sorted(old.tools.keys() | new.tools.keys()):
        if name not in old.tools or name not in new.tools:
            yield Change(subject=name, text="is a new tool" if name in new.tools else "is gone")
            continue
        was, now = old.tools[name], new.tools[name]
        for_each = (changed_definition(name, was.on(p), now.on(p)) for p in now.pages or [""])
        yield from dict.fromkeys(change for own in for_each for change in own)
        if was.pages != now.pages:
            before, after = (some(each.pages) or "no page" for each in (was, now))
            yield Change(subject=name, text=f"was on {before}, and is on {after}")
    before_calls, after_calls = ({call.key: call for call in each.calls} for each in (old, new))
    for key, call in sorted((before_calls | after_calls).items()):
        if key not in before_calls or key not in after_calls:
            yield Change(subject=call.title, text="is new" if key in after_calls else "is dropped")
        elif before_calls[key].does != call.does:
            vaguer = Change(subject=call.title, text="is recorded in other detail", breaks=False)
            yield from changes_in(before_calls[key], call.does) or [vaguer]


def recorded_blocks(recorded: Recorded) -> Iterator[Block]:
    for change in recorded.changes[:_MOST_LISTED]:
        yield Line(str(change), "warn" if change.breaks else "plain")
    if (more := len(recorded.changes) - _MOST_LISTED) > 0:
        yield Line(f"And {more} more changes, which --json and the file show.")
    yield from recorded.lines()
    told = f"{plural(recorded.calls, 'call')}, {plural(len(recorded.changes), 'change')}"
    yield Line(f"Record: {told} (exit {recorded.exit_code})", recorded.tone)
