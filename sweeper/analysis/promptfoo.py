"""Gates promptfoo's rows. A real failure is scored even if it carries an error message."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sweeper.analysis.gate import Gate, Tally, conclude, judge_scenario, unknown_floors, unlimited
from sweeper.model.promptfoo import Results
from sweeper.model.settings import Thresholds
from sweeper.model.storable import storable

Row = dict[str, Any]

_ONLY_THINK_TAGS = re.compile(r"\s*(?:</?think>\s*)+")


class _Group(NamedTuple):
    test: str
    provider: str
    prompt: str
    column: str
    """Tells apart providers or prompts that have the same label."""


def classify(row: Row) -> Literal["PASS", "FAIL", "FAULT"]:
    reason, passed = row.get("failureReason"), row.get("success") is True
    if reason == 2 or _text(reason).lower() in ("2", "error"):
        return "FAULT"
    components = list(_components(row.get("gradingResult")))
    graded = [c for c in components if _at(c, "metadata", "graderError") is not True]
    if len(graded) < len(components) and all(_at(c, "pass") is True for c in graded):
        return "FAULT"
    output = _at(row, "response", "output")
    if not passed and isinstance(output, str) and _ONLY_THINK_TAGS.fullmatch(output):
        return "FAULT"
    if "failureReason" not in row and row.get("error") and _text(row["error"]):
        return "FAULT"
    return "PASS" if passed else "FAIL"


def gate_results(results: Results, limits: Thresholds) -> Gate:
    groups: defaultdict[_Group, list[Row]] = defaultdict(list)
    for row in results.rows:
        groups[_group_of(row)].append(row)
    scenarios, floorless = [], []
    warnings: list[str] = []
    for group, name in _names(list(groups)).items():
        floor = limits.tool_floor.get(group.test, limits.fail_under)
        if floor is None:
            floorless.append(name)
            continue
        rows = groups[group]
        classes = [classify(row) for row in rows]
        counts = Counter(classes)
        tally = Tally(counts["PASS"], counts["FAIL"], counts["FAULT"], Counter({name: len(rows)}))
        scenarios.append(judge_scenario(name, tally, floor, limits))
        warnings += (f"{name}: {doubt}." for doubt in _doubts(rows, classes))
    if results.counted and results.counted > len(results.rows):
        warnings.append(f"The file counts {results.counted} rows and holds {len(results.rows)}.")
    return conclude(scenarios, _obstacles(groups, limits), [*warnings, *unlimited(floorless)])


def _obstacles(groups: Iterable[_Group], limits: Thresholds) -> Iterator[str]:
    if tests := sorted({group.test for group in groups}):
        yield from unknown_floors(limits, tests, "the file")
    else:
        yield "The file has no rows, so nothing was tested. Check that promptfoo ran."
    if limits.max_false_positives is not None:
        yield "--max-false-positives needs controls, and promptfoo has none. Remove it."
    if limits.baseline:
        yield "--baseline compares runs of sweeper, and this is promptfoo's file. Remove it."


def _doubts(rows: list[Row], classes: Sequence[str]) -> Iterator[str]:
    ids = [_text(row["id"]) for row in rows if row.get("id")]
    faults = classes.count("FAULT")
    counts = {
        "passed with no assertions": sum(
            kind == "PASS" and not _has_assertions(row)
            for row, kind in zip(rows, classes, strict=True)
        ),
        "came from a cache, so are no real repeats; run promptfoo with --no-cache": sum(
            _at(row, "response", "cached") is True for row in rows
        ),
        "are faults, and count neither way": faults if 2 * faults > len(rows) else 0,
        "repeat another row's id": len(ids) - len(set(ids)),
        'have a "success" that is neither true nor false, which is no pass': sum(
            not isinstance(row.get("success"), bool) for row in rows
        ),
    }
    yield from (f"{n} of {len(rows)} rows {what}" for what, n in counts.items() if n)
    if (tests := len({_text(row.get("repeatGroupId")) for row in rows} - {""})) > 1:
        yield f"{tests} tests share this description and are pooled; give each its own"


def _has_assertions(row: Row) -> bool:
    grading = row.get("gradingResult")
    return bool(
        _at(row, "testCase", "assert")
        or _at(grading, "componentResults")
        or _at(grading, "assertion")
    )


def _components(grading: Any) -> Iterator[Any]:
    """Only the leaves: a set of assertions fails whenever a grader in it breaks down."""
    pending = [grading] if grading else []
    while pending:
        component = pending.pop()
        inner = _at(component, "componentResults")
        if isinstance(inner, list) and inner:
            pending += inner
        else:
            yield component


def _group_of(row: Row) -> _Group:
    variables = _at(row, "testCase", "vars") or row.get("vars")
    provider, prompt = row.get("provider"), row.get("prompt")
    return _Group(
        test=_first(_at(row, "testCase", "description"), row.get("repeatGroupId"), variables)
        or "(unnamed)",
        provider=_first(_at(provider, "label"), _at(provider, "id"), provider),
        prompt=_first(_at(prompt, "label"), _at(prompt, "display")),
        column=_text([_at(provider, "id"), row.get("promptId"), row.get("promptIdx")]),
    )


def _names(groups: list[_Group]) -> dict[_Group, str]:
    """The test, with its provider and its prompt where the file has several."""
    several_providers = len({group.provider for group in groups}) > 1
    several_prompts = len({group.prompt for group in groups}) > 1
    names, uses = {}, Counter[str]()
    for group in groups:
        parts = [group.provider] * several_providers + [group.prompt[:60]] * several_prompts
        name = f"{group.test} [{', '.join(parts)}]" if parts else group.test
        uses[name] += 1
        names[group] = name if uses[name] == 1 else f"{name} #{uses[name]}"
    return names


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _first(*values: Any) -> str:
    return next(filter(None, map(_text, values)), "")


def _text(value: Any) -> str:
    if value is None or value == {}:
        return ""
    clean = storable(value, float("inf"))
    if isinstance(clean, str):
        return clean.strip()
    return json.dumps(clean, sort_keys=True, ensure_ascii=False)
