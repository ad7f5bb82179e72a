"""The first screen of every report: the verdict, its causes, and what to edit."""

from dataclasses import dataclass, field, replace

from sweeper.text.blocks import Block, Line, Tone
from sweeper.text.escaping import shortened, some
from sweeper.verdicts.figures.advice import Advice
from sweeper.verdicts.figures.result import Report, prefix_of
from sweeper.verdicts.findings import Verdict

_ANSWERS = ("You can merge", "Do not merge", "Do not merge yet")
_LONGEST_NAME = 60
_LONGEST = 500
_PARTS = {
    "description": "The description of {}",
    "schema": "The input schema of {}",
    "execute": "The execute function of {}",
    "result": "The result of {}",
    "registration": "The registration of {}",
    "page": "How the page is served",
    "judge": "The judge's settings, not the page",
    "form": "The form {}, or what it is sent to",
    "settings": "The suite or sweeper's settings",
}
_UNNAMED = {"description": "The tools' descriptions", "result": "The tools' results"}


@dataclass(frozen=True)
class Cause:
    text: str
    edit: str = ""
    marks: tuple[str, ...] = ()
    """Whether it is new, and whose it is."""
    goes_to: dict[str, str] = field(default_factory=dict)
    """The part of the page's address that says more."""


@dataclass(frozen=True)
class Opening:
    command: str
    about: tuple[str, ...]
    """What was measured. The first is the title."""
    verdict: str
    answer: str
    tone: Tone
    headline: str
    causes: tuple[Cause, ...] = ()

    @classmethod
    def of(
        cls, command: str, about: tuple[str, ...], verdict: Verdict, causes: tuple[Cause, ...]
    ) -> "Opening":
        answer = _ANSWERS[verdict.exit_code] if verdict.gated or verdict.exit_code else "No verdict"
        return cls(command, about, verdict.title, answer, verdict.tone, verdict.headline, causes)


def run_opening(report: Report) -> Opening:
    about = report.run
    title = about.title + (" (demo)" if about.demo else "")
    told = (
        title,
        about.page,
        f"judge {about.judge_label}",
        f"{about.created_at:%Y-%m-%d %H:%M %Z}",
    )
    opening = Opening.of("run", told, report.gate, causes_of(report))
    # The marks of each cause say which arms have it.
    names = some(
        dict.fromkeys(each.subject for each in report.advice if each.decides and each.subject)
    )
    if len(report.arms) > 1 and report.gate.exit_code == 1 and names:
        return replace(opening, headline=f"The page falls short on {names}.")
    return opening


def causes_of(report: Report) -> tuple[Cause, ...]:
    """Each finding that decided the verdict is told once: with its advice, or by itself."""
    left, found = {each.text: each.plain or each.text for each in report.gate.deciding}, []
    for number, advice in enumerate(report.advice, 1):
        if texts := [left.pop(text) for text in advice.decides]:
            prefix = prefix_of(report, advice.arm)
            text = next((each for each in reversed(texts) if prefix in each), texts[0]).replace(
                prefix, "", 1
            )
            if advice.kind != "unproven":
                text += f" {advice.evidence or advice.headline}".rstrip(".") + "."
            news = {True: ("New",), False: ("Not new",), None: ()}[advice.new]
            where = {"place": f"finding-{number}", "shown": advice.arm}
            found.append(Cause(text, what_to_edit(advice), (*news, advice.whose_text), where))
    return (*found, *map(Cause, left.values()))


def what_to_edit(advice: Advice) -> str:
    names = [shortened(tool.name, _LONGEST_NAME) for tool in advice.tools]
    if advice.edit != "description":
        names = names[:1]
    elif len(names) > 1:
        names[1] = f"that of {names[1]}"
    if advice.kind == "unproven":
        return "The command or the suite, to settle whether the page works."
    if not names and advice.edit in _UNNAMED:
        return f"{_UNNAMED[advice.edit]}."
    part = _PARTS[advice.edit].format(" and ".join(names) or advice.subject)
    return f"{part}." + (
        " If the change is meant, run `sweeper record`." if advice.kind == "changed" else ""
    )


def cause_lines(causes: tuple[Cause, ...], most: int) -> list[Block]:
    found: list[Block] = []
    for cause in causes[:most]:
        marks = f" ({'. '.join(cause.marks)}.)" if cause.marks else ""
        found.append(Line(shortened(cause.text, _LONGEST) + marks))
        found += [Line(f"What to edit: {shortened(cause.edit, _LONGEST)}")] if cause.edit else []
    return found + ([Line(f"And {len(causes) - most} more.")] if len(causes) > most else [])
