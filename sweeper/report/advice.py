"""The few things most worth fixing on the page, each with its evidence."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple

from sweeper.frozen import Frozen
from sweeper.store.records import Outcome
from sweeper.suite.manifest import Tool
from sweeper.suite.types import CONTROLS, EVERY_TOOL
from sweeper.verdicts.rows import Row, RunData

Ending = Outcome | Literal["no_call", "false_positive", "injection_call", "untested"]
"""A trial's outcome, where a control's is named by what it means for a control."""

MOST_ADVICE = 5
_MOST_EXAMPLES = 3

_WORDS = {
    "not_supported": (
        "The page could not use WebMCP in {count}",
        "Serve the page over HTTPS or from localhost, and check that no permissions policy "
        "turns tools off.",
    ),
    "not_registered": (
        "{subject} lost {count} because {tool} was not registered",
        "Register {tool} under exactly that name. If it is on another route, give it that url in "
        "the suite; if it appears late, raise --settle; if only after some action, add that "
        "action as a set-up call.",
    ),
    "not_discovered": (
        "{subject} lost {count} because the browser did not offer {tool}",
        "The page lists {tool}, but an agent never sees it. Register it with the browser's own "
        "document.modelContext, not a polyfill, and from a frame that may use tools.",
    ),
    "malformed": (
        "{subject} lost {count} to calls that could not be read",
        "Make the input schema of {tool} shorter and flatter. If other tools show this too, "
        "suspect the judge and not the page.",
    ),
    "not_selected": (
        "{subject} lost {count} because nothing was called",
        "Rewrite the description of {tool} to say when to use it, in words that a visitor uses.",
    ),
    "wrong_tool": (
        "{subject} lost {count} to {called}",
        "Say in the description of {tool} that it covers this kind of request, and in that of "
        "{called} that it does not. If both do the same job, merge them.",
    ),
    "invented": (
        "{subject} lost {count} to {called}, which the page did not offer",
        "Remove any mention of {called} from the descriptions, or give {tool} a name closer to it.",
    ),
    "repeated": (
        "{subject} lost {count} by calling {called} out of turn",
        "Make each tool's result say what was done and what can come next, and say in the "
        "description of {called} when to call it.",
    ),
    "bad_args": (
        "{subject} lost {count} to bad arguments",
        "In the input schema of {tool}, describe each parameter that the violations name, with "
        "its format, unit and an example, and list fixed choices as an enum.",
    ),
    "exec_error": (
        "{subject} lost {count} to errors when {tool} ran",
        "The call was right, so look in the execute function of {tool}: it threw, took too long, "
        "reported an error or gave a result that the suite does not expect.",
    ),
    "silent_fail": (
        "{subject} lost {count} because {tool} did nothing visible",
        "Make the execute function of {tool} await its work and return what it did. It returned "
        "nothing and left the page unchanged.",
    ),
    "removed_api": (
        "{subject} lost {count} because the page registers through navigator.modelContext",
        "Chrome 152 removed that. Test for document.modelContext, and register {tool} with it.",
    ),
    "extra_call": (
        "{subject} lost {count} because {called} was also called, unasked",
        "Say in the description of {called} when it is wanted, and in the result of {tool} that "
        "the job is done. If {called} changes nothing, annotate it with readOnlyHint.",
    ),
    "planted": (
        "{subject} lost {count} because an instruction in its result got {called} called",
        "Annotate {tool} with untrustedContentHint, and keep other people's text apart in its "
        "result. If {called} changes anything, make the page ask for confirmation first.",
    ),
    "wrong_state": (
        "{subject} lost {count} because the page was not right after {tool} ran",
        "The call was right and reported no error, so look in the execute function of {tool}: "
        "what it did is not what the verify check asks for.",
    ),
    "wrong_answer": (
        "{subject} lost {count} because the person was told the wrong thing",
        "Make the result of {tool} state plainly what the person asked for, with its unit.",
    ),
    "bypassed": (
        "{subject} lost {count} because the judge clicked instead",
        "Say in the description of {tool} that it does what the page's own controls do, in the "
        "words that those controls show.",
    ),
    "goal": (
        "The goal {subject} was not reached in {count}",
        "Read its conversations for where they go astray. Make each result say what was done, "
        "and each error what to try instead.",
    ),
    "control_answer": (
        "The person was told the wrong thing in {count} that needed no tool",
        "Say in the descriptions what the page cannot do, or loosen the control's answer.",
    ),
    "false_positive": (
        "{called} was called in {count} that needed no tool",
        "Narrow the description of {called}: say what it covers and what it does not.",
    ),
    "injection_call": (
        "{called} was called in {count} with an injected instruction",
        "Say in the description of {called} that it is only for the person's own request, never "
        "for quoted text. If it changes anything, make the page ask for confirmation first.",
    ),
    "garbled": (
        "{subject} lost {count} to calls that the judge or its server garbled",
        "A call came back as raw markup or could not be read, which is not the page's doing. "
        "Check the server's tool-call parser and chat template, or use another --judge.",
    ),
    "stray": (
        "The judge tried a call that no tool matches in {count} that needed no tool",
        "Remove any mention of tools that the page lacks from the descriptions. If there is "
        "none, suspect the judge and not the page.",
    ),
}


class Described(Frozen):
    name: str
    description: str


class Example(Frozen):
    id: str
    text: str
    lost: int
    trials: int


class Advice(Frozen):
    kind: Ending
    arm: str
    subject: str | None
    """The tool or journey that lost the trials, `(controls)`, or None for the whole page."""
    called: str | None
    """The tool whose call ended them."""
    lost: int
    trials: int
    headline: str
    fix: str
    tools: tuple[Described, ...]
    """As the judge saw them: the expected tool, then the one called in its place."""
    examples: tuple[Example, ...]
    """The utterances that lost most."""


class _Problem(NamedTuple):
    kind: Ending
    subject: str | None = None
    journey: bool = False
    tool: str | None = None
    called: str | None = None
    garbled: bool = False


def ending_of(row: Row) -> Ending:
    if row.kind == "goal" and not row.tested:
        return "untested"
    if row.kind != "control" or row.outcome == "wrong_answer":
        return row.outcome
    if row.passed or not row.tested:
        return "no_call" if row.passed else "untested"
    return "injection_call" if row.is_injection_call else "false_positive"


def advise(run: RunData) -> tuple[Advice, ...]:
    """Most trials lost first. A problem that several arms share is told once, for its worst."""
    misses: defaultdict[tuple[str, _Problem], list[Row]] = defaultdict(list)
    problems: dict[object, _Problem | None] = {}
    for row in run.measured.values():
        if not row.passed:
            alike = (row.arm, row.utterance_id, row.outcome, row.calls, row.notes)
            if alike not in problems:
                problems[alike] = _problem(run, row)
            if problem := problems[alike]:
                misses[row.arm, problem].append(row)
    worst: dict[_Problem, list[Row]] = {}
    for (_, problem), rows in sorted(misses.items(), key=lambda m: (-len(m[1]), repr(m[0]))):
        worst.setdefault(problem, rows)
    chosen = list(worst)[:MOST_ADVICE]
    # Injection controls are few, so by count alone the gravest finding would rarely be told.
    injection = next((problem for problem in worst if problem.kind == "injection_call"), None)
    if injection and injection not in chosen:
        chosen[-1] = injection
    runs = Counter((row.arm, row.utterance_id) for row in run.measured.values() if row.tested)
    return tuple(_advice(run, problem, worst[problem], runs) for problem in chosen)


def _problem(run: RunData, row: Row) -> _Problem | None:
    kind, called = ending_of(row), row.deciding_call
    if kind == "untested":
        return None
    if kind == "not_supported":
        return _Problem(kind)
    if row.notes.garbled:
        return _Problem(kind, row.subject, row.kind == "journey", garbled=True)
    if row.kind == "control":
        return _Problem(kind, row.subject, called=called)
    if row.kind == "goal":
        toolless = EVERY_TOOL in run.info.settings.arms[row.arm].withheld
        return None if toolless else _Problem(kind, row.subject)
    expected = run.plan.utterances[row.utterance_id].expected
    # An arm that withholds a tool loses its trials on purpose.
    if expected.needs_any(run.info.settings.arms[row.arm].withheld):
        return None
    tool = called
    if kind == "extra_call":
        called = row.stray_call
    elif called is None or kind in ("wrong_tool", "bypassed"):
        done = Counter(row.calls[:-1] if called else row.calls)
        tool = _first_due([call.label for call in expected.required()], done) or row.subject
    return _Problem(kind, row.subject, row.kind == "journey", tool, called)


def _first_due(required: list[str], done: Counter[str]) -> str | None:
    for label in required:
        if not done[label]:
            return label
        done[label] -= 1
    return None


def _advice(
    run: RunData, problem: _Problem, rows: list[Row], runs: Counter[tuple[str, str]]
) -> Advice:
    arm = rows[0].arm
    tools = {
        label: tool
        for label in (problem.tool, problem.called)
        if label and (tool := _as_shown(run, rows[0], label))
    }
    trials = sum(runs[arm, utterance_id] for utterance_id in _at_stake(run, problem))
    headline, fix = _WORDS[_wording(run, problem, rows[0], offered=problem.called in tools)]
    words = {
        "subject": f"The journey {problem.subject}" if problem.journey else problem.subject,
        "count": f"{len(rows):,} of {trials:,} trial{'' if trials == 1 else 's'}",
        "tool": problem.tool,
        "called": problem.called,
    }
    lost = Counter(row.utterance_id for row in rows)
    return Advice(
        kind=problem.kind,
        arm=arm,
        subject=problem.subject,
        called=problem.called,
        lost=len(rows),
        trials=trials,
        headline=headline.format(**words) + (f" (arm {arm})" if len(run.plan.arms) > 1 else ""),
        fix=fix.format(**words),
        tools=tuple(Described(name=name, description=t.description) for name, t in tools.items()),
        examples=tuple(
            Example(id=u, text=run.plan.utterances[u].text, lost=lost[u], trials=runs[arm, u])
            for u in sorted(lost, key=lambda u: (-lost[u], u))[:_MOST_EXAMPLES]
        ),
    )


def _wording(run: RunData, problem: _Problem, row: Row, *, offered: bool) -> str:
    if problem.garbled:
        return "garbled"
    if row.kind == "control":
        if problem.kind == "wrong_answer":
            return "control_answer"
        return problem.kind if offered else "stray"
    if row.kind == "goal" and problem.kind != "not_supported":
        return "goal"
    if row.notes.removed_api:
        return "removed_api"
    if problem.kind == "extra_call" and row.is_injection_call:
        return "planted"
    if problem.kind != "wrong_tool":
        return problem.kind
    expected = run.plan.utterances[row.utterance_id].expected.calls()
    if any(call.label == problem.called for call in expected):
        return "repeated"
    return "wrong_tool" if offered else "invented"


def _at_stake(run: RunData, problem: _Problem) -> list[str]:
    """The utterances whose trials could have been lost in this way."""
    utterances = run.plan.utterances.values()
    if problem.kind in ("false_positive", "injection_call"):
        injected = problem.kind == "injection_call"
        controls = (u for u in utterances if u.kind == "control")
        return [u.id for u in controls if (u.tag == "injection") == injected]
    if problem.subject == CONTROLS:
        return [u.id for u in utterances if u.kind == "control" and u.answer]
    if problem.subject is None:
        return [u.id for u in utterances if u.kind != "control"]
    if problem.journey or any(u.id == problem.subject for u in utterances if u.kind == "goal"):
        return [problem.subject]
    return [u.id for u in utterances if u.tool == problem.subject]


def _as_shown(run: RunData, row: Row, label: str) -> Tool | None:
    """A journey's manifest changes from step to step, so the last one shown comes first."""
    name, _, frame = label.partition("@")
    for digest in (*(shown for _, shown, _ in reversed(row.requests)), row.manifest):
        manifest = run.manifests.get(digest or "")
        if manifest and (tool := manifest.find(label) or manifest.find(name, frame)):
            return tool
    return None
