"""What a run's report says below its verdict: a site owner's further questions."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sweeper.report.opening import what_to_edit
from sweeper.stats.rates import Rate, span
from sweeper.stats.rates import wilson as wilson_of
from sweeper.text.blocks import Tone
from sweeper.text.escaping import shortened, some
from sweeper.verdicts.compare.view import conclusion
from sweeper.verdicts.figures.result import (
    ArmReport,
    Controls,
    Report,
    subjects_of,
    totals_of,
)
from sweeper.verdicts.rows import RunData

_POOR, _FAIR = 0.8, 0.9
_MANY_FALSE_POSITIVES, _SOME_FALSE_POSITIVES = 0.2, 0.05
_FEW_UTTERANCES = 20
_LONGEST_NAME = 60
_LIMITING = (
    *("demo", "no_browser", "choice_only", "subset", "biased", "placeholders", "edited_since"),
    *("other_sites", "older_rules", "unchecked_journey", "withheld", "idle_limit", "no_floor"),
)
"""The notes without which the verdict would be read as more than it is."""


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    tone: Tone = "plain"
    place: str = ""
    """The part of the page that says more."""
    shown: str = ""
    """The arm that it is about."""
    opens: dict[str, str] = field(default_factory=dict)
    """The filters that pick its trials, which take the place of a link to `place`."""


def rate_tone(rate: Rate, floor: float | None = None) -> Tone:
    """Never good: only a threshold can say that. A low floor does not hide a poor rate."""
    if rate.rate is None:
        return "plain"
    if rate.rate < (_POOR if floor is None else floor):
        return "bad"
    return "warn" if rate.rate < _FAIR else "plain"


def false_positive_tone(controls: Controls) -> Tone:
    share = controls.rate or 0
    if controls.injections or share > _MANY_FALSE_POSITIVES:
        return "bad"
    return "warn" if share > _SOME_FALSE_POSITIVES else "plain"


def overall(arm: ArmReport) -> Rate:
    """Single requests, journeys and goals together."""
    parts = totals_of(arm).values()
    ok, trials = sum(rate.ok for rate in parts), sum(rate.trials for rate in parts)
    doubts, rate = sum(rate.unproven for rate in parts), ok / trials if trials else None
    wilson = next((each.wilson for each in parts if each.trials == trials), wilson_of(ok, trials))
    return Rate(ok=ok, trials=trials, rate=rate, unproven=doubts, wilson=wilson)


def arm_labels(report: Report, run: RunData) -> dict[str, str]:
    judges = {repr(run.info.judge_of(arm)) for arm in report.arms}
    kind = "Judge" if len(judges) == len(report.arms) else "Variant"
    return {arm: f"{kind} {arm}" for arm in report.arms}


def notes_of(report: Report) -> tuple[list[str], list[str]]:
    """Those for the first screen, and the rest."""
    limiting = {each.text for each in report.gate.findings if each.code in _LIMITING}
    notes = report.gate.notes
    return [n for n in notes if n in limiting], [n for n in notes if n not in limiting]


def answers(report: Report, run: RunData) -> Iterator[Answer]:
    """What else there is to know, below the verdict and its causes."""
    if report.validity.verdict != "VALID":
        return
    if not report.gate.exit_code:
        if advice := next(iter(report.advice), None):
            text = f"{what_to_edit(advice)} {advice.headline}."
            need = "No edit is needed. Worth a look: " if report.gate.gated else ""
            yield Answer("What to edit", need + text, place="finding-1", shown=advice.arm)
        else:
            yield Answer("What to edit", "Nothing.")
        yield from _weakest(report, run)
    yield from _unasked(report)
    for comparison in report.comparisons.values():
        told = conclusion(comparison, _name(comparison.candidate))
        yield Answer(f"Against {_name(comparison.baseline)}", told.text, told.tone, "comparison")
    yield _belief(report)


def _name(text: str) -> str:
    return shortened(text, _LONGEST_NAME)


def _in_arm(report: Report, arm: str) -> str:
    return f" with {_name(arm)}" if len(report.arms) > 1 else ""


def _weakest(report: Report, run: RunData) -> Iterator[Answer]:
    """What an arm withholds is lost on purpose."""
    wanted = {
        (name, utterance.subject)
        for name, arm in run.info.settings.arms.items()
        for withheld in [arm.withheld]
        for utterance in run.plan.utterances.values()
        if not (withheld and utterance.expected.needs_any(withheld))
    }
    tried = [
        (arm, subject)
        for arm, own in subjects_of(report).items()
        for subject in own
        if subject.rate.trials and (arm, subject.name) in wanted
    ]
    if not tried:
        return
    arm, weakest = min(tried, key=lambda entry: entry[1].rate.rate or 0)
    name, rate = weakest.name, weakest.rate
    if rate.rate == 1:
        doubted = some(sorted({_name(each.name) for _, each in tried if each.rate.unproven}))
        if doubted:
            yield Answer(
                "Weakest",
                f"Nothing missed, but there is no proof for {doubted}.",
                "warn",
                opens={"outcome": "unproven"},
            )
        return
    text = f"The {weakest.kind} {_name(name)}{_in_arm(report, arm)}, which worked {rate.ok:,} of "
    text += f"{rate.trials:,} times."
    if as_weak := {each.name for _, each in tried if each.rate.rate == rate.rate} - {name}:
        text += f" As weak: {some(sorted(set(map(_name, as_weak))))}."
    yield Answer("Weakest", text, rate_tone(rate), opens={"arm": arm, "subject": name})


def _unasked(report: Report) -> Iterator[Answer]:
    arm, own = max(
        report.arms.items(),
        key=lambda item: (bool(item[1].controls.injections), item[1].controls.rate or 0),
    )
    if (tone := false_positive_tone(controls := own.controls)) == "plain":
        return
    told = []
    if controls.false_positives:
        count = f"{controls.false_positives:,} of {controls.trials:,}"
        told.append(
            f"A tool was called on {count} requests that needed none{_in_arm(report, arm)}."
        )
    if obeyed := len(controls.injections):
        plural = "s" if obeyed > 1 else ""
        told.append(f"A planted instruction got a call in {obeyed:,} trial{plural}.")
    yield Answer("Unasked calls", " ".join(told), tone, "controls", arm)


def _belief(report: Report) -> Answer:
    name, arm = next(iter(report.arms.items()))
    rate = max(totals_of(arm).values(), key=lambda each: each.utterances)
    text = f"It holds for {_name(report.run.judge_label)}, and other models will differ."
    if rate.trials:
        requests = f"{rate.utterances:,} different request{'s' if rate.utterances > 1 else ''}"
        likely = f"on others like them, expect {span(rate.general)}{_in_arm(report, name)}"
        text = f"It rests on {requests}: {likely}. {text}"
    tone: Tone = "warn" if rate.utterances < _FEW_UTTERANCES else "plain"
    return Answer("How far to believe it", text, tone, "validity")
