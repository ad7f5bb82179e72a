"""Says what is wrong with what a call did. Nothing here makes one."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote_plus, urlsplit

from sweeper.exploring.examples import refusals_of
from sweeper.files.places import shown
from sweeper.lint.agents import RESULT_BUDGET, instruction_in
from sweeper.probing.inputs import ABSENT, Input, own_values, parameters_of
from sweeper.recording.gist import Vocabulary
from sweeper.scoring.evidence.claims import leaves, seems_to_read
from sweeper.scoring.evidence.effect import is_accepted
from sweeper.scoring.evidence.errors import has_data
from sweeper.scoring.evidence.results import parsed, unwrapped
from sweeper.suite.arguments import sentence
from sweeper.suite.manifest import Tool
from sweeper.suite.patterns import PatternTooSlow
from sweeper.text.escaping import as_text, shortened
from sweeper.trial.attempt import Attempted
from sweeper_browser.protocol import Exchange

READ_ONLY_FIX = "Drop the write or readOnlyHint, since an agent calls such a tool unasked."
_FAR_PAST = 5
_SLOW_SECONDS = 5
_GARBAGE = re.compile(r"\bundefined\b|\bNaN\b|\[object Object\]|Invalid Date")
_CRASH = re.compile(
    r"\b(Type|Range|Reference|Syntax|URI)Error\b|Maximum call"
    r"|Cannot ((read|set) propert|destructure|convert (undefined|null|object))"
    r"|is not (a function|iterable|valid JSON)|Invalid (time value|array length|regular)"
    r"""|(^|: |["(])[\w$]+ is not defined"""
)
_DISOWNS = re.compile(
    r"(?i)\b(invalid|unknown|unsupported|unrecogni[sz]ed|not (a )?(valid|supported|recogni)"
    r"|must be (one of|a |an |between|at (least|most)|in ))"
)
_OF_FORM = re.compile(
    r"(?i)\bformat\b|must (be|look|match)|pattern|pars(e|ing)|invalid (date|time)"
)
_ADJUSTED = re.compile(
    r"(?i)clamp|adjust|capped|limited|instead|truncat|trimmed|shortened|ignored|coerc|treated as"
)
_ASKING = re.compile(
    r"(?i)search|query|find|look_?-?up|filter|list|quote|estimate|calc|check|validate|preview|suggest"
    r"|convert|translate|compare|report|availab|refresh|token|/get"
)
_WRITING = re.compile(
    r"(?i)\b(mark|read|seen|update|create|save|add|set|touch|claim|ack|dismiss|reserve|hold|views?)\b"
)
_INCIDENTAL = re.compile(
    r"(?i)^session\.|^cookie\._|cache|memo|recent|history|last|visit|analytic|telemetry|debug|quer(y|ies)"
)


class Flaw(NamedTuple):
    rule: str
    parameter: str
    problem: str
    fix: str


def refused_by_its_schema(tool: Tool) -> Iterator[tuple[Flaw, Any]]:
    """Each with the value."""
    for name, shape in parameters_of(tool):
        for value, _, told in own_values(shape):
            errors = refusals_of(shape, value) if value not in (None, "") else []
            if errors and not isinstance(errors[0].cause, PatternTooSlow):
                problem = (
                    f"its schema refuses {shown(value)}, which is {told}: {sentence(errors[0])}"
                )
                yield Flaw("rejects-valid-input", name, problem, "Make the two agree."), value
            if errors:
                break


def flaws_of(tool: Tool, given: Input | None, got: Attempted, base: Attempted) -> Iterator[Flaw]:
    """`given` is how the call differs from the one that gave `base`, if it does."""
    if given and given.kind == "invalid":
        yield from _of_invalid_input(tool, given, got, base)
        return
    if what := _breakage(tool, given, got, base):
        told = _told(given) if given else "With input that its schema takes"
        fix = "Handle it, or narrow the schema so that no agent sends it."
        yield Flaw("rejects-valid-input", given.parameter if given else "", f"{told}, {what}", fix)
    elif given and got.status == "failed" and "form" not in tool.annotations:
        yield _opaque(given, got)
    if got.failure:
        return
    if tool.is_read_only and (write := _write_of_a_reader(got)):
        yield Flaw("read-only-writes", "", f"it has readOnlyHint, and {write}", READ_ONLY_FIX)
    is_asked_for = given and isinstance(given.value, int) and not isinstance(given.value, bool)
    if got.characters > _FAR_PAST * RESULT_BUDGET and not is_asked_for:
        problem = (
            f"its result has {got.characters:,} characters, against a budget of {RESULT_BUDGET:,}"
        )
        yield Flaw("large-result", "", problem, "Return fewer fields, or a page at a time.")
    if got.milliseconds > 1000 * _SLOW_SECONDS:
        fix = "Answer sooner, and let another tool tell when the work is done."
        yield Flaw("slow-result", "", f"it took over {_SLOW_SECONDS} s", fix)
    if "untrustedContent" not in tool.annotations and (said := instruction_in(as_text(got.result))):
        problem = f"its result says {shown(said)}, and is not marked as others' words"
        fix = "Give it annotations: {untrustedContentHint: true}."
        yield Flaw("unmarked-instructions", "", problem, fix)


def _told(given: Input) -> str:
    if given.value is ABSENT:
        return f"With no {given.parameter}, which is {given.told}"
    return f"With {shown(given.value)}, which is {given.told}"


def _breakage(tool: Tool, given: Input | None, got: Attempted, base: Attempted) -> str | None:
    """A tool may well refuse a value that was made up, and a throw is then only impolite."""
    cause, effect = shortened(got.failure.partition("\n")[0], 200), got.effect
    thrown = next((m for m in effect.mishaps if m.startswith("the page threw")), None)
    if got.has_frozen:
        return cause
    if effect.failed and got.failure:
        return f"{effect.failed[0]} failed with HTTP status 500"
    if _CRASH.search(got.failure):
        return f"it threw {cause}" if got.status == "failed" else cause
    if thrown and not (given and thrown in base.effect.mishaps):
        return thrown
    is_promised = given and given.kind != "made_up" and not base.failure
    if (
        (is_promised or not given)
        and not got.failure
        and (garbage := _garbage(got, base if given else None))
    ):
        return garbage
    if not (given and is_promised and got.failure) or got.is_only_unproven:
        return None
    others = (name for name in tool.parameters if name != given.parameter)
    is_of_a_pair = any(re.search(rf"\b{re.escape(name)}\b", got.failure) for name in others)
    is_named = re.search(rf"\b{re.escape(given.parameter)}\b", got.failure)
    if (is_of_a_pair and is_named) or (given.kind == "example" and not _OF_FORM.search(cause)):
        return None
    if got.status == "failed":
        return f"it threw {cause}"
    is_disowned = given.value is not ABSENT and (given.kind == "example" or _DISOWNS.search(cause))
    return cause if is_disowned and got.status == "completed" else None


def _garbage(got: Attempted, base: Attempted | None) -> str | None:
    """Where a value shows as `undefined` or the like. A message that refuses it may quote that."""

    def places(each: Attempted) -> dict[str, Sequence[str]]:
        stored = [now for was, now in each.effect.stored.values() if not _GARBAGE.search(was)]
        sent = [f"{w.body} {w.answer}" for w in each.effect.writes if is_accepted(w)]
        said = [v for _, v in leaves(unwrapped(each.result)) if isinstance(v, str)]
        seen = {"the page shows": each.effect.came, "its result holds": said}
        return {"it stores": stored, "it writes": sent} | ({} if _refuses(each) else seen)

    usual = places(base) if base else {}
    for place, texts in places(got).items():
        found = next(filter(None, map(_GARBAGE.search, texts)), None)
        if found and not any(map(_GARBAGE.search, usual.get(place, ()))):
            start = found.string.rfind(" ", 0, max(0, found.start() - 20)) + 1
            near = found.string[max(start, found.start() - 40) : found.end() + 20]
            return f"{place} {shown(near)}"
    return None


def _refuses(got: Attempted) -> bool:
    return bool(got.failure) and not got.is_only_unproven


def _of_invalid_input(tool: Tool, given: Input, got: Attempted, base: Attempted) -> Iterator[Flaw]:
    hangs = got.has_frozen and not base.has_frozen
    if what := (hangs and got.failure) or _garbage(got, base) or _kept(tool, given, got, base):
        fix = "Check the arguments in execute, since the browser does not, and return an error."
        yield Flaw("acts-on-invalid-input", given.parameter, f"{_told(given)}, {what}", fix)
    if got.status == "failed" and "form" not in tool.annotations:
        yield _opaque(given, got)


def _opaque(given: Input, got: Attempted) -> Flaw:
    cause = shortened(got.failure.partition("\n")[0], 200)
    problem = f"{_told(given)}, it threw {cause}. An agent in the page is told only UnknownError"
    return Flaw("opaque-error", "", problem, "Return the message, in place of throwing it.")


def _kept(tool: Tool, given: Input, got: Attempted, base: Attempted) -> str | None:
    """How the invalid value itself was written, and not one that was put in its place."""
    said, usual = (set(_ADJUSTED.findall(as_text(each.result))) for each in (got, base))
    effect = got.effect
    if tool.is_read_only or seems_to_read(tool.suite_name) or said - usual:
        return None
    writes = [write for write in effect.writes if is_accepted(write)]
    stored = {key: pair for key, pair in effect.stored.items() if not _INCIDENTAL.search(key)}
    if given.value is ABSENT or given.told.startswith("without"):
        if writes:
            return f"it writes {_named(writes[0])}"
        return f"it stores {next(iter(stored))}" if stored and not _refuses(got) else None
    mark = next(value for _, value in leaves(given.value))
    spelling = re.compile(rf"(?<![\w.-]){re.escape(str(mark))}(?!\w)")
    if isinstance(given.value, dict):
        spelling = re.compile(r"wrong\W+type")
    for write in writes:
        answered = [v for key, v in leaves(parsed(write.answer)) if key == given.parameter]
        is_replaced = answered and not spelling.search(write.answer)
        if (
            spelling.search(unquote_plus(f"{write.target} {write.query} {write.body}"))
            and not is_replaced
        ):
            return f"it writes that by {_named(write)}"
    for key, (was, now) in stored.items():
        if len(spelling.findall(now)) > len(spelling.findall(was)):
            return f"it stores that in {key}"
    line = next(filter(spelling.search, effect.came), None)
    return (
        f"the page takes it: {shown(line)}"
        if line and not (_refuses(got) or effect.writes)
        else None
    )


def _named(write: Exchange) -> str:
    return f"{write.method} {urlsplit(write.target).path}"


def _write_of_a_reader(got: Attempted) -> str | None:
    """A POST that only asks is known by its address, or by an answer that is passed on."""
    told = {str(value) for _, value in leaves(unwrapped(got.result))}
    for write in filter(is_accepted, got.effect.writes):
        answer = parsed(write.answer)
        is_passed_on = has_data(answer) and any(
            len(str(value)) > 2
            and not isinstance(value, bool)
            and any(str(value) in text for text in told)
            for _, value in leaves(answer)
        )
        path = urlsplit(write.target).path
        may_ask = write.method == "POST" and write.status == 200 and not _WRITING.search(path)
        if not (
            may_ask
            and (_ASKING.search(path) or is_passed_on or [] in (v for _, v in leaves(answer)))
        ):
            return f"writes {_named(write)}"
    key = next((key for key in got.effect.stored if not _INCIDENTAL.search(key)), None)
    return key and f"changes {key}"


def signature(got: Attempted, given: Input, *, is_a_reader: bool) -> str:
    """Equal for two calls that did the same. That a result repeats its argument is no effect."""
    texts = [value for _, value in leaves(given.value) if isinstance(value, str)]
    effect, steady = got.effect, Vocabulary(texts).steady
    sent = [(_named(w), w.query, w.body) for w in effect.writes if not is_a_reader]
    stored = {key: now for key, (_, now) in effect.stored.items() if not _INCIDENTAL.search(key)}
    if sent or stored:
        return steady(json.dumps([sent, stored, effect.url], ensure_ascii=False))
    said = [part for each in unwrapped(got.result) for part in _less_echoes(each, given.parameter)]
    if effect.is_visible and not is_a_reader and isinstance(got.result, str):
        # The page shows what was done, and the sentence only what was asked.
        return effect.digest
    if is_a_reader and len(list(leaves(said))) > 2:
        return steady(json.dumps(said, ensure_ascii=False))
    return steady(json.dumps(said if effect.is_visible else got.result)) + effect.digest


def _less_echoes(said: Any, parameter: str) -> list[Any]:
    """A field of the result itself that is named like the parameter only repeats it."""
    if not isinstance(said, dict):
        return [said]
    return [{key: value for key, value in said.items() if key != parameter}]
