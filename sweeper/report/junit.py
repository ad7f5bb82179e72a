"""`junit.xml`: the verdicts, then one case for each arm and utterance."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sweeper.store.records import Failure
from sweeper.suite.types import Utterance
from sweeper.text.escaping import counted, printable
from sweeper.verdicts.figures.result import Report
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.smoke import Smoke

_LONGEST_LINE = 1000
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


@dataclass(slots=True)
class _Cell:
    """The trials of one utterance in one arm."""

    measured: int = 0
    skipped: int = 0
    tested: int = 0
    milliseconds: int = 0
    misses: Counter[str] = field(default_factory=Counter)
    doubts: Counter[str] = field(default_factory=Counter)
    outstanding: list[Failure] = field(default_factory=list)


def junit_xml(run: RunData, report: Report) -> str:
    cells = _cells(run)
    root = Element("testsuites", name=printable(f"sweeper: {report.run.suite}"))
    verdicts = SubElement(root, "testsuite", name="verdict")
    verdicts.extend(_verdict_cases(report))
    SubElement(verdicts, "system-out").text = _lines(report.gate.headline, *report.gate.notes)
    for arm in run.plan.arms:
        SubElement(root, "testsuite", name=printable(f"arm {arm}")).extend(
            _utterance_case(arm, utterance, cells[arm, utterance.id], run.plan.runs_each)
            for utterance in run.plan.utterances.values()
        )
    return _counted(root)


def smoke_junit_xml(smoke: Smoke) -> str:
    root = Element("testsuites", name="sweeper smoke")
    gate = _case("verdict", "gate")
    if smoke.exit_code:
        tag = "failure" if smoke.exit_code == 1 else "error"
        _mark(gate, tag, f"Smoke: {smoke.verdict}", *smoke.reasons)
    SubElement(root, "testsuite", name="verdict").append(gate)
    cases = SubElement(root, "testsuite", name="calls")
    for each in smoke.cases:
        cases.append(case := _case(f"{each.arm}.{each.name}", each.utterance_id))
        if tag := {"FAIL": "failure", "FAULT": "error", "UNTESTED": "skipped"}.get(each.status, ""):
            _mark(case, tag, f"{each.unproven or each.outcome}: {each.detail}")
        elif each.recorded is False:
            _mark(case, "skipped", "The recording lacks this call")
    return _counted(root)


def _counted(root: Element) -> str:
    for group in (root, *root):
        cases = list(group.iter("testcase"))
        group.set("tests", str(len(cases)))
        group.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
        for name, tag in _COUNTS.items():
            group.set(name, str(sum(1 for _ in group.iter(tag))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _cells(run: RunData) -> defaultdict[tuple[str, str], _Cell]:
    cells: defaultdict[tuple[str, str], _Cell] = defaultdict(_Cell)
    for row in run.measured.values():
        cell = cells[row.arm, row.utterance_id]
        cell.measured += 1
        cell.tested += row.tested
        cell.milliseconds += row.duration_ms
        if row.unproven:
            cell.doubts[f"{row.unproven}: {row.notes.reason}"] += 1
        if row.tested and not row.passed:
            called = f" ({row.unasked_call})" if row.unasked_call else ""
            cell.misses[row.outcome + called] += 1
    for key in run.skipped:
        cells[key.arm, key.utterance_id].skipped += 1
    for key, failure in run.outstanding.items():
        cells[key.arm, key.utterance_id].outstanding.append(failure)
    return cells


def _verdict_cases(report: Report) -> Iterator[Element]:
    """A run can be invalid or under its floor while every utterance passes."""
    validity = _case("verdict", "validity")
    if broken := report.validity.objections():
        _mark(validity, "error", "The run is INVALID", *broken)
    yield validity
    gate = _case("verdict", "gate")
    if report.gate.exit_code:
        tag = "failure" if report.gate.exit_code == 1 else "error"
        _mark(gate, tag, f"Gate: {report.gate.verdict}", *report.gate.reasons)
    elif not report.gate.gated:
        _mark(gate, "skipped", "No threshold was set")
    yield gate


def _utterance_case(arm: str, utterance: Utterance, cell: _Cell, planned: int) -> Element:
    subject = f"({utterance.kind}s)" if utterance.kind in ("journey", "goal") else utterance.subject
    case = _case(f"{arm}.{subject}", utterance.id, cell.milliseconds)
    said = f"Utterance: {utterance.text}"
    missed = f"{cell.misses.total()} of {cell.tested} trials missed: {counted(cell.misses)}"
    # One result a case, as some readers take only the first. An error outranks a failure.
    if missing := planned - cell.measured - cell.skipped:
        kinds: Counter[str] = Counter(failure.kind for failure in cell.outstanding)
        kinds += Counter({"not run": missing - kinds.total()})
        details = [f"Last failure: {failure.detail}" for failure in cell.outstanding[-1:]]
        message = f"{missing} of {planned} trials are missing: {counted(kinds)}"
        _mark(case, "error", message, said, *details, *([missed] if cell.misses else []))
    elif cell.misses:
        _mark(case, "failure", missed, said)
    elif cell.doubts:
        _mark(
            case,
            "skipped",
            f"{cell.doubts.total()} of {cell.measured} trials are unproven",
            said,
            *cell.doubts,
        )
    elif not cell.tested:
        _mark(case, "skipped", "The page offered no tools, so this control tested nothing", said)
    return case


def _case(classname: str, name: str, milliseconds: int = 0) -> Element:
    seconds = f"{milliseconds / 1000:.3f}"
    return Element("testcase", classname=printable(classname), name=printable(name), time=seconds)


def _mark(case: Element, tag: str, message: str, *details: str) -> None:
    SubElement(case, tag, message=_lines(message)).text = _lines(message, *details)


def _lines(*lines: str) -> str:
    return "\n".join(printable(line[:_LONGEST_LINE]) for line in lines)
