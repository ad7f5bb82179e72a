"""Reads and gates promptfoo's results. A real failure is scored even if it has an error message."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sweeper.errors import SweeperError
from sweeper.files.text import read_text
from sweeper.settings.declarations import Thresholds
from sweeper.text.storable import storable
from sweeper.verdicts.findings import Finding, conclude, finding, note
from sweeper.verdicts.gate.floors import (
    ScenarioCounts,
    findings_of,
    idle_limits,
    judge_scenario,
    refusals,
    unknown_floors,
    unlimited,
)
from sweeper.verdicts.gate.result import Gate

_ROW_KEYS = {"success", "failureReason", "gradingResult", "error"}
_AGAIN = "Write the file again with `promptfoo eval --output FILE`."
ResultRow = dict[str, Any]
_ONLY_THINK_TAGS = re.compile(r"\s*(?:</?think>\s*)+")


@dataclass(frozen=True)
class Results:
    rows: list[dict[str, Any]]
    counted: int | None = None
    """How many rows the file's own statistics speak of."""


def load_results(path: Path) -> Results:
    """Anything unreadable refuses the whole file, since it may be the row that failed."""
    text = read_text(path, megabytes=500)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        return Results([])
    if len(lines) > 1 and _is_whole(lines[0][1]):
        return Results([_row(_parse(path, line, n), f"{path}: line {n}") for n, line in lines])
    document = _parse(path, text, 1)
    if isinstance(document, dict) and "results" not in document and document.keys() & _ROW_KEYS:
        return Results([document])
    return _from_document(path, document)


def _from_document(path: Path, document: Any) -> Results:
    summary = document.get("results") if isinstance(document, dict) else None
    rows = summary.get("results") if isinstance(summary, dict) else None
    if not isinstance(summary, dict) or not isinstance(rows, list):
        raise SweeperError(
            f"{path} has no results.results, so it is not from promptfoo. Give a run's folder, "
            "or the file that `promptfoo eval --output FILE` wrote."
        )
    stats = summary["stats"] if isinstance(summary.get("stats"), dict) else {}
    counts = [stats.get(name) for name in ("successes", "failures", "errors")]
    return Results(
        [_row(row, f"{path}: results.results[{at}]") for at, row in enumerate(rows)],
        sum(count for count in counts if isinstance(count, int)) or None,
    )


def _is_whole(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise SweeperError(f"{path}: {place}: not valid JSON: {error.msg}. {_AGAIN}") from None
    except (ValueError, RecursionError):
        cause = "a value is too long or too deeply nested"
        raise SweeperError(f"{path}: from line {first_line}: {cause}. {_AGAIN}") from None


def _row(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not value.keys() & _ROW_KEYS:
        raise SweeperError(f'{place} is not a promptfoo result, an object with "success". {_AGAIN}')
    return value


class _Group(NamedTuple):
    test: str
    provider: str
    prompt: str
    column: str
    """Tells apart providers or prompts that have the same label."""


def classify(row: ResultRow) -> Literal["PASS", "FAIL", "FAULT"]:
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
    groups: defaultdict[_Group, list[ResultRow]] = defaultdict(list)
    for row in results.rows:
        groups[_group_of(row)].append(row)
    scenarios, floorless, found = [], [], refusals(_obstacles(groups, limits))
    for group, name in _names(list(groups)).items():
        floor = limits.tool_floor.get(group.test, limits.fail_under)
        if floor is None:
            floorless.append(name)
            continue
        rows = _independent(groups[group])
        counts = Counter(map(classify, rows))
        unasserted = sum(classify(row) == "PASS" and _lacks_assertions(row) for row in rows)
        tally = ScenarioCounts(
            counts["PASS"], counts["FAIL"], counts["FAULT"], Counter({name: len(rows)})
        )
        tally.doubts += Counter({"they passed with no assertions. Give the test one": unasserted})
        scenarios.append(judge_scenario(name, tally, floor, limits))
        found += (*findings_of(scenarios[-1], tally), *_doubts(name, groups[group], rows, floor))
    if results.counted and results.counted > len(results.rows):
        lost = f"The file counts {results.counted} rows and holds {len(results.rows)}. {_AGAIN}"
        found.append(finding("incomplete", "unusable", lost))
    verdict = conclude([*found, *idle_limits(limits), *unlimited(floorless)])
    return Gate(**dict(verdict), scenarios=tuple(scenarios))


def _independent(rows: list[ResultRow]) -> list[ResultRow]:
    """A row that is written twice counts once, and so does an output with its cached copies."""
    # Where two copies disagree, the one that did not pass stands.
    distinct: dict[object, ResultRow] = {}
    for row in sorted(rows, key=lambda row: classify(row) == "PASS"):
        distinct.setdefault(_text(row.get("id")) or id(row), row)
    kept, seen = [], set()
    for row in sorted(distinct.values(), key=_is_cached):
        answer = (
            classify(row),
            _text(_at(row, "response", "output")),
            _text(row.get("repeatGroupId")),
        )
        if not (_is_cached(row) and answer in seen):
            kept.append(row)
        seen.add(answer)
    return kept


def _is_cached(row: ResultRow) -> bool:
    return _at(row, "response", "cached") is True


def _obstacles(groups: Iterable[_Group], limits: Thresholds) -> Iterator[str]:
    if tests := sorted({group.test for group in groups}):
        yield from unknown_floors(limits, tests, "the file")
    else:
        yield "The file has no rows, so nothing was tested. Check that promptfoo ran."
    if limits.max_false_positives is not None:
        yield "--max-false-positives needs controls, and promptfoo has none. Remove it."
    if limits.baseline:
        yield "--baseline compares runs of sweeper, and this is promptfoo's file. Remove it."


def _doubts(
    name: str, written: list[ResultRow], rows: list[ResultRow], floor: float
) -> Iterator[Finding]:
    """`rows` are those of the `written` ones that count."""
    if copies := len(written) - len(rows):
        told = "repeat another row's id or came from a cache, so are no real repeats"
        yield note(
            "copies",
            f"{name}: {copies} of {len(written)} rows {told}. Run promptfoo with --no-cache.",
        )
    if odd := sum(not isinstance(row.get("success"), bool) for row in rows):
        told = 'have a "success" that is neither true nor false, which is no pass'
        yield note("odd_rows", f"{name}: {odd} of {len(rows)} rows {told}.")
    if 2 * (faults := sum(classify(row) == "FAULT" for row in rows)) > len(rows):
        text = (
            f"{name}: {faults} of {len(rows)} rows are faults. Mend their cause, and run it again."
        )
        yield finding("mostly_faults", "unproven", text, name)
    tests: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        tests[_text(row.get("repeatGroupId"))].append(classify(row))
    if len(pooled := [tests[test] for test in tests if test]) > 1:
        hides = any(
            each.count("PASS") < floor * (len(each) - each.count("FAULT")) for each in pooled
        )
        text = (
            f"{name}: {len(pooled)} tests share this description and are pooled; give each its own."
        )
        yield finding("pooled_tests", "unproven" if hides else "note", text, name)


def _lacks_assertions(row: ResultRow) -> bool:
    """Only where the row says so. One that has been trimmed to its `success` does not."""
    grading, case = row.get("gradingResult"), row.get("testCase")
    if _at(case, "assert") or _at(grading, "componentResults") or _at(grading, "assertion"):
        return False
    return _text(_at(grading, "reason")).lower() == "no assertions" or _at(case, "assert") == []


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


def _group_of(row: ResultRow) -> _Group:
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
        parts = [group.provider] if several_providers else []
        if several_prompts:
            parts.append(group.prompt[:60])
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
