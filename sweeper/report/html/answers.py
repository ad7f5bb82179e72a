"""The first screen: a site owner's questions, answered in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sweeper.stats.rates import Rate, percent, span
from sweeper.text.blocks import Line, Tone
from sweeper.text.escaping import shortened, some
from sweeper.verdicts.compare.view import conclusion
from sweeper.verdicts.figures.advice import Advice
from sweeper.verdicts.figures.result import (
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
_PARTS = {
    "description": "The description of {}",
    "schema": "The input schema of {}",
    "execute": "The execute function of {}",
    "result": "The result of {}",
    "registration": "The registration of {}",
    "page": "How the page is served",
    "judge": "The judge's settings, not the page",
    "form": "The form {}, or what it is sent to",
    "settings": "sweeper's settings, not the page",
}
_UNNAMED = {"description": "The tools' descriptions", "result": "The tools' results"}


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    tone: Tone = "plain"
    place: str = ""
    """The part of the page that says more."""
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


def lead(report: Report) -> Line:
    """How often agents succeed."""
    if report.validity.verdict != "VALID":
        return Line("This run cannot say how often agents succeed", "warn")
    totals = [totals_of(arm).values() for arm in report.arms.values()]
    shares = [
        Rate(rate=sum(rate.ok for rate in rates) / trials)
        for rates in totals
        if (trials := sum(rate.trials for rate in rates))
    ]
    if not shares:
        return Line("Only requests that need no tool were tried")
    low, *_, high = sorted(shares * 2, key=lambda share: share.rate or 0)
    often = " to ".join(dict.fromkeys(percent(share.rate) for share in (low, high)))
    unexecuted = any(
        arm.not_executed or any(rate.unproven for rate in totals_of(arm).values())
        for arm in report.arms.values()
    )
    did = "made the right call" if unexecuted else "succeeded"
    by_arm = ", depending on the arm" if low != high else ""
    return Line(f"The agent {did} in {often} of its tries{by_arm}", rate_tone(low))


def answers(report: Report, run: RunData) -> Iterator[Answer]:
    if report.validity.verdict != "VALID":
        return
    yield from _weakest(report, run)
    yield from _unasked(report)
    if report.advice:
        yield Answer("What to edit", _edit(report.advice[0]), place="finding-1")
    for comparison in (*report.baseline.values(), *report.comparisons.values()):
        told = conclusion(comparison, _name(comparison.candidate))
        yield Answer(f"Against {_name(comparison.baseline)}", told.text, told.tone, "comparison")
    yield _belief(report)


def _name(text: str) -> str:
    return shortened(text, _LONGEST_NAME)


def _in_arm(report: Report, arm: str) -> str:
    return f" in arm {_name(arm)}" if len(report.arms) > 1 else ""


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
        else:
            yield Answer("Weakest", "Nothing: every request was served.")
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
    yield Answer("Unasked calls", " ".join(told), tone, "controls")


def _edit(advice: Advice) -> str:
    names = [tool.name for tool in advice.tools]
    if advice.edit != "description":
        names = names[:1]
    elif len(names) > 1:
        names[1] = f"that of {names[1]}"
    if not names and advice.edit in _UNNAMED:
        part = _UNNAMED[advice.edit]
    else:
        part = _PARTS[advice.edit].format(" and ".join(map(_name, names)) or advice.subject)
    return f"{part}. {advice.headline}."


def _belief(report: Report) -> Answer:
    name, arm = next(iter(report.arms.items()))
    rate = max(totals_of(arm).values(), key=lambda each: each.utterances)
    text = f"It holds for {_name(report.run.judge_label)}, and other models will differ."
    if rate.trials:
        requests = f"{rate.utterances:,} different request{'s' if rate.utterances > 1 else ''}"
        likely = f"on others like them, expect {span(rate.general)}{_in_arm(report, name)}"
        text = f"It rests on {requests}: {likely}. {text}"
    if report.gate.notes:
        text += " The notes below limit it further."
    tone: Tone = "warn" if rate.utterances < _FEW_UTTERANCES else "plain"
    return Answer("How far to believe it", text, tone, "validity")
