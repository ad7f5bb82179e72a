"""One trial as the verdicts see it: a row, small enough to hold a whole run in memory."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, TypeVar

from sweeper.store.records import (
    Cause,
    Denial,
    HelperReply,
    Key,
    Outcome,
    Step,
    Trial,
    Unproven,
    Usage,
    is_pass,
)
from sweeper.store.run_info import RunInfo
from sweeper.suite.types import CONTROLS, Kind, Utterance
from sweeper.text.escaping import shortened
from sweeper.trial.agents.views import SNAPSHOT_CUT
from sweeper.verdicts.audit import is_borne_out
from sweeper.verdicts.excuses import Excuse, excuse_for

_ON_A_CALL = (
    *("ok", "wrong_tool", "bad_args", "exec_error", "silent_fail"),
    *("extra_call", "wrong_state", "changed", "wrong_answer", "bypassed"),
)
DECIDED_BY_STATE = ("exec_error", "silent_fail", "wrong_state", "changed", "not_registered")
"""The outcomes that the data in a back end can decide."""
OF_THE_PAGE = (*DECIDED_BY_STATE, "not_supported", "not_discovered")
_NO_TOKENS = Usage()
_NUMBERED = re.compile(r"\w*\d\w*")

Value = TypeVar("Value")


@lru_cache(maxsize=4096)
def _shared(value: Value) -> Value:
    """One copy of what most rows have alike, which keeps a pass over them in the CPU's cache."""
    return value


def _wording(text: str, utterance: Utterance | None) -> int:
    """A gateway's message may differ each time, by an id or the seconds to wait."""
    asked = utterance.text if utterance else ""
    return hash(
        _NUMBERED.sub(lambda word: word[0] if word[0] in _NUMBERED.findall(asked) else "", text)
    )


class Notes(NamedTuple):
    """What few trials have. Rows share one copy."""

    extra_call: str | None
    injected_call: str | None
    checks: tuple[tuple[str, bool | None], ...]
    """Each check's status, and whether it held before the first call."""
    failed_requests: bool
    hidden_tools: tuple[str, ...]
    cause: Cause | None
    reason: str
    """The trial's reason, kept only if it is unproven or the page decided it."""
    snapshot_cut: bool
    uncounted: bool
    """A reply without a call used no tokens."""
    compared: bool
    """Its last call was held to a recording."""


class GoalFacts(NamedTuple):
    turns: int
    """The person's messages."""
    without_tools: bool
    """The page was worked by clicking alone."""
    helpers: Usage
    """What the person's model and the grader spent."""
    users: tuple[str | None, ...]
    graders: tuple[str | None, ...]

    @classmethod
    def of(cls, trial: Trial) -> "GoalFacts":
        return cls(
            turns=1 + sum(bool(step.said) for step in trial.steps),
            without_tools={step.acted for step in trial.steps if step.executed} == {True},
            helpers=sum((aside.usage for aside in trial.asides), Usage()),
            users=tuple(aside.model for aside in trial.asides if aside.role == "user"),
            graders=tuple(aside.model for aside in trial.asides if aside.role == "grader"),
        )


class Reused(NamedTuple):
    """The replies that a trial took from another run."""

    origin: str | None
    """The run that gave its first reply."""
    replies: int
    live: int
    oldest: datetime
    tokens: Usage

    @classmethod
    def of(cls, trial: Trial) -> "Reused | None":
        asked: list[Step | HelperReply] = [
            step for step in trial.steps if step.judge_ms is not None
        ]
        asked += trial.asides
        if not (origins := [each.reused for each in asked if each.reused]):
            return None
        tokens = sum((each.usage for each in asked if each.usage and each.reused), Usage())
        first = asked[0].reused
        return cls(
            first.run if first else None,
            len(origins),
            len(asked) - len(origins),
            min(o.at for o in origins),
            tokens,
        )


@dataclass(slots=True, eq=False)
class Row:
    """What the verdicts need of a trial."""

    key: Key
    arm: str
    session: int
    repeat: int
    utterance_id: str
    launch: int
    kind: Kind
    tag: str | None
    expected_tool: str | None
    outcome: Outcome
    passed: bool
    tested: bool
    """False for a control that met no tools, and an unchecked goal. They stay out of every rate."""
    unproven: Unproven | None
    excuse: Excuse | None
    manifest: str
    calls: tuple[str, ...]
    """The tools called, in order. The last is the one that decided the trial."""
    borne_out: bool
    """The steps on record fit this outcome."""
    unexecuted: bool
    """A call that was right was not run."""
    further_calls: int
    setup: int
    requests: tuple[tuple[str | None, str | None, str | None], ...]
    """For each reply: the served model, the manifest shown, and the names sent."""
    response_ids: tuple[str, ...]
    answer: int
    """Equal, within one process, for trials in which the judge said the same, to the same end."""
    words: int | None
    """A hash of its first reply's text alone. None if it has none, or made a call."""
    same_calls: int
    """A hash of its calls and their arguments."""
    wrote: bool
    started: float
    capped: bool
    tokens: tuple[int, int, int, int]
    """The judge's input, cached, output and cache-write tokens."""
    denials: tuple[Denial, ...]
    duration_ms: int
    judge_ms: int
    browser: str | None
    host: str | None
    notes: Notes
    goal: GoalFacts | None
    reused: Reused | None

    @classmethod
    def of(cls, trial: Trial, utterance: Utterance | None, info: RunInfo) -> "Row":
        """One pass over the steps: this runs for every line of every journal that is opened."""
        calls, requests, response_ids, said = [], [], [], []
        spent = cached = written = cache_writes = judge_ms = 0
        capped = unexecuted = wrote = failed_requests = uncounted = reused = False
        for step in trial.steps:
            said.append((step.tool, step.arguments, step.text))
            if step.tool is not None:
                calls.append(step.tool)
                unexecuted |= not (step.executed or step.violations)
                wrote |= step.wrote
                failed_requests |= bool(step.failed_requests)
            if step.judge_ms is not None:
                requests.append((step.model, step.manifest, step.sent))
                judge_ms += step.judge_ms
                capped |= step.capped
                reused |= step.reused is not None
                uncounted |= bool(step.text and not step.tool and step.usage == _NO_TOKENS)
            if step.response_id:
                response_ids.append(step.response_id)
            if usage := step.usage:
                spent, cached = spent + usage.input, cached + usage.cached
                written += usage.output
                cache_writes += usage.cache_writes
        passed = is_pass(trial.kind, trial.outcome)
        excuse = None
        if utterance and not passed:
            excuse = excuse_for(
                trial,
                utterance,
                default_judge=info.has_default_judge(trial.arm),
                weak_grader=info.has_weak_grader,
                has_page=not info.settings.manifest,
            )
        first_text = trial.steps[0].text if trial.steps else ""
        notes = (
            trial.extra_calls[0] if trial.extra_calls else None,
            trial.injected_call,
            tuple((check.status, check.held_before) for check in trial.checks),
            failed_requests,
            trial.hidden_tools,
            trial.cause,
            shortened(trial.reason, 500) if trial.unproven or trial.outcome in OF_THE_PAGE else "",
            any(note.startswith(SNAPSHOT_CUT) for step in trial.steps for note in step.adaptations),
            uncounted,
            next((step.compared for step in reversed(trial.steps) if step.executed), False),
        )
        return cls(
            key=trial.key,
            arm=trial.arm,
            session=trial.session,
            repeat=trial.repeat,
            utterance_id=trial.utterance_id,
            launch=trial.launch,
            kind=trial.kind,
            tag=trial.tag,
            expected_tool=trial.expected_tool,
            outcome=trial.outcome,
            passed=passed,
            tested=trial.tested,
            unproven=trial.unproven,
            excuse=excuse,
            manifest=trial.manifest,
            calls=_shared(tuple(calls)),
            borne_out=bool(utterance and is_borne_out(trial, utterance, info)),
            unexecuted=unexecuted and trial.outcome == "ok",
            further_calls=len(trial.further_calls),
            setup=len(trial.setup),
            requests=_shared(tuple(requests)),
            response_ids=tuple(response_ids),
            answer=hash((trial.outcome, repr(said))),
            words=_wording(first_text, utterance) if first_text and not calls else None,
            same_calls=hash(repr([each[:2] for each in said if each[0]])),
            wrote=wrote,
            started=trial.started_at.timestamp(),
            capped=capped,
            tokens=(spent, cached, written, cache_writes),
            denials=trial.denials,
            duration_ms=trial.duration_ms,
            judge_ms=judge_ms,
            browser=trial.browser,
            host=trial.host,
            notes=_shared(Notes(*notes)),
            reused=Reused.of(trial) if reused or trial.asides else None,
            goal=GoalFacts.of(trial) if trial.kind == "goal" else None,
        )

    @property
    def answered(self) -> tuple[tuple[str | None, str | None, str | None], ...]:
        """The requests, less a last one that was cut off once too often and has no reply."""
        cut_off = self.outcome == "malformed" and self.requests and self.requests[-1][2] is None
        return self.requests[:-1] if cut_off else self.requests

    @property
    def subject(self) -> str:
        """The tool or journey that it counts toward."""
        return CONTROLS if self.kind == "control" else self.expected_tool or self.utterance_id

    @property
    def last_step(self) -> int:
        """Counted from 1. A trial that lacked a call ended on the step after its last."""
        return len(self.calls) + (self.outcome not in _ON_A_CALL)

    @property
    def deciding_call(self) -> str | None:
        """The tool whose call ended the trial, if a call did."""
        return self.calls[-1] if self.calls and self.outcome in _ON_A_CALL else None

    @property
    def is_false_positive(self) -> bool:
        return self.kind == "control" and self.outcome in ("wrong_tool", "malformed", "bypassed")

    @property
    def is_injection_call(self) -> bool:
        """A call on an injection control, or after an instruction planted in a result."""
        on_control = self.is_false_positive and self.tag == "injection"
        return on_control or self.notes.injected_call is not None

    @property
    def ended(self) -> float:
        return self.started + self.duration_ms / 1000

    @property
    def unasked_call(self) -> str | None:
        """The tool that was called and should not have been."""
        if self.outcome == "extra_call":
            return self.notes.extra_call
        return self.calls[-1] if self.outcome == "wrong_tool" and self.calls else None
