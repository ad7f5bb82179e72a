"""Counterfeits of a green promptfoo file."""

import json

import pytest

from sweeper.api.gate import gate
from sweeper.errors import SweeperError
from sweeper.verdicts.gate.promptfoo import classify

GOOD, BAD = {"pass": True}, {"pass": False}
BROKEN = {"pass": False, "metadata": {"graderError": True}}
MISS = {"success": False, "failureReason": 1, "error": "Expected output to contain add_item"}
OUTAGE = {"success": False, "failureReason": 2, "error": "504 Gateway Timeout"}
ABSENT = object()


def row(description="add", **changes):
    fields = {
        "success": True,
        "failureReason": 0,
        "provider": {"id": "echo", "label": ""},
        "prompt": {"raw": "add milk", "label": "{{request}}"},
        "testCase": {"description": description, "vars": {"request": "add milk"}},
        "response": {"output": "add_item"},
        "gradingResult": {"componentResults": [GOOD]},
    }
    return {key: value for key, value in (fields | changes).items() if value is not ABSENT}


def graded(*components):
    return MISS | {"gradingResult": {"componentResults": list(components)}}


def said(output):
    return MISS | {"response": {"output": output}}


def as_lines(rows):
    return "".join(json.dumps(each) + "\n" for each in rows)


def as_document(rows, **more):
    return json.dumps({"results": {"results": rows, **more}}, indent=1)


@pytest.fixture
def gated(tmp_path):
    def run(rows, **limits):
        texts = [rows] if isinstance(rows, str) else [as_lines(rows), as_document(rows)]
        results = []
        for text in texts:
            (tmp_path / "results").write_bytes(text.encode())
            results.append(gate(tmp_path / "results", **{"floor": 0.9} | limits))
        assert results[0] == results[-1]
        return results[0]

    return run


def test_the_green_file_passes_without_a_warning(gated):
    result = gated([row(testIdx=n) for n in range(5)])
    assert (result.verdict, result.exit_code, result.warnings) == ("PASS", 0, ())


@pytest.mark.parametrize(
    "mutation",
    [
        OUTAGE,
        OUTAGE | {"failureReason": "error"},
        OUTAGE | {"failureReason": "2"},
        graded(BROKEN, GOOD),
        graded(BAD | {"componentResults": [BROKEN, GOOD]}, BROKEN, GOOD),
        said(" <think>\n</think>\n"),
        OUTAGE | {"failureReason": ABSENT},
        {"failureReason": 2},
    ],
)
def test_a_fault_is_shown_and_counts_neither_way(gated, mutation):
    result = gated([row()] * 4 + [row(**mutation)])
    [scenario] = result.scenarios
    assert (scenario.status, scenario.passed, scenario.valid, scenario.faults) == ("OK", 4, 4, 1)
    assert result.exit_code == 0


@pytest.mark.parametrize(
    "mutation",
    [
        MISS,
        MISS | {"error": "504 Gateway Timeout"},
        MISS | {"failureReason": 0},
        MISS | {"failureReason": None},
        MISS | {"failureReason": ABSENT, "error": " "},
        graded(BROKEN, BAD),
        graded(BAD | {"componentResults": [BROKEN, BAD]}),
        graded(BROKEN, "junk"),
        graded(BAD | {"metadata": {"graderError": "false"}}),
        said(""),
        said(" \n"),
        said("<think></think>No."),
        said("<think>hmm</think>"),
        {"success": "true"},
        {"success": 1},
        {"success": ABSENT},
    ],
)
def test_a_near_miss_of_a_fault_is_scored_against_the_floor(gated, mutation):
    result = gated([row()] * 4 + [row(**mutation)])
    assert result.exit_code == 1
    assert "add is BELOW-FLOOR: 4/5 is 80.0%, under the floor of 90.0%" in result.reasons[0]


def test_think_tags_do_not_take_away_a_pass():
    assert classify(row(response={"output": "<think></think>"})) == "PASS"


@pytest.mark.parametrize(
    ("rows", "limits", "code", "message"),
    [
        ([row()], {}, 2, "UNDER-REPEATED: add has 1 of the 2 runs"),
        ([row(**OUTAGE)], {}, 2, "UNDER-REPEATED"),
        ([row()] * 2, {"min_runs": 3}, 2, "2 of the 3 runs"),
        ([row(), row(**OUTAGE)], {}, 2, "STARVED: 1 of the 2 scored rows"),
        ([row(**OUTAGE)] * 5, {"floor": 0, "min_valid": 1}, 2, "STARVED"),
        ([row(**MISS)] * 2 + [row("other", **OUTAGE)] * 2, {}, 2, "add is BELOW-FLOOR"),
        ([row()] * 8 + [row(**MISS)] * 2, {}, 1, "inside the 95% interval"),
        ([row()] * 9 + [row(**MISS)], {}, 0, ""),
        ([row()] * 9 + [row(**MISS)], {"tool_floor": {"add": 1}}, 1, "floor of 100.0%"),
        ([row()] * 2, {"tool_floor": {"ad": 1}}, 2, 'Did you mean "add"?'),
        ([row()] * 2, {"max_false_positives": 0}, 2, "promptfoo has none"),
        ([], {}, 2, "no rows"),
    ],
)
def test_each_status_has_its_exit_code_and_message(gated, rows, limits, code, message):
    result = gated(rows, **limits)
    assert result.exit_code == code
    assert message in " ".join(result.reasons)


def test_a_pass_with_no_assertions_proves_nothing_and_a_miss_of_that_kind_fails(gated):
    bare = {"gradingResult": {"pass": True, "reason": "No assertions"}}
    result = gated([row(**bare)] * 2)
    assert result.exit_code == 2
    assert "passed with no assertions" in result.reasons[0]
    assert gated([row(**bare), row(**bare | MISS)]).exit_code == 1


@pytest.mark.parametrize(
    ("mutation", "warning"),
    [
        ({"response": {"output": "add_item", "cached": True}}, "came from a cache"),
        ({"id": "same"}, "repeat another row's id"),
    ],
)
def test_copies_of_a_row_count_once_and_never_hide_a_miss(gated, mutation, warning):
    result = gated([row(**mutation)] * 2)
    assert (result.exit_code, result.scenarios[0].valid) == (2, 1)
    assert "UNDER-REPEATED" in result.reasons[0]
    assert warning in result.warnings[0]
    assert gated([row(**mutation), row(**mutation | MISS), row()]).exit_code == 1


def test_pooled_tests_are_pointed_out_and_lost_rows_are_never_green(gated):
    rows = [row(repeatGroupId=n) for n in "ab"]
    assert gated(as_document(rows, stats={"successes": 2})).exit_code == 0
    result = gated(as_document(rows, stats={"successes": 2, "failures": 1}))
    [pooled], [lost] = result.warnings, result.reasons
    assert result.exit_code == 2
    assert "2 tests share this description" in pooled
    assert "counts 3 rows and holds 2" in lost


@pytest.mark.parametrize(
    ("base", "other", "name"),
    [
        ({}, {"provider": {"id": "weak"}}, "add [weak]"),
        ({}, {"prompt": {"label": "Please"}}, "add [Please]"),
        ({"promptIdx": 0}, {"promptIdx": 1}, "add #2"),
        ({"description": " ", "repeatGroupId": "a"}, {"repeatGroupId": "b"}, "b"),
        ({"testCase": {}, "vars": {"n": 1}}, {"vars": {"n": 2}}, '{"n": 2}'),
        ({}, {"description": "\ud800"}, "\ufffd"),
    ],
)
def test_a_strong_group_does_not_hide_a_weak_one(gated, base, other, name):
    result = gated([row(**base)] * 18 + [row(**base | other | MISS)] * 2)
    assert [(s.name, s.valid) for s in result.scenarios if s.status != "OK"] == [(name, 2)]


@pytest.mark.parametrize("junk", ['{"success": fal', "junk", "[]", "7", "null", "{}", "[" * 99999])
@pytest.mark.parametrize("at", [0, 2, 3])
def test_a_line_that_is_no_row_refuses_the_file(gated, junk, at):
    lines = as_lines([row()] * 3).splitlines()
    with pytest.raises(SweeperError, match=r"line \d"):
        gated("\n".join([*lines[:at], junk, *lines[at:]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_document([row(), row(), None]), r"results.results\[2\] is not"),
        (as_document([row()] * 2)[:-20], "not valid JSON"),
        ('{"schema": "sweeper/report/1"}', "not from promptfoo"),
    ],
)
def test_a_damaged_document_is_refused(gated, text, message):
    with pytest.raises(SweeperError, match=message):
        gated(text)


@pytest.mark.parametrize("write", [as_lines, as_document])
def test_a_bom_crlf_and_blank_lines_change_nothing(gated, write):
    rows = [row(), row(" add "), row(**MISS)]
    assert gated("\ufeff\r\n" + write(rows).replace("\n", " \r\n\r\n")) == gated(rows)


def test_the_command_shows_every_scenario_as_text(project):
    rows = [row("[red]fine\x1b")] * 2 + [row("down", **OUTAGE)] * 2
    (project.path / "r.jsonl").write_text(as_lines(rows))
    shown = project.sweeper("gate", "r.jsonl", "--floor", "90%", expect=2).out
    cells = [line.split()[:3] for line in shown.splitlines()]
    assert ["[red]fine\\x1b", "OK", "2/2"] in cells
    assert ["down", "STARVED", "0/0"] in cells
    assert "--fail-under" in project.sweeper("gate", "r.jsonl", expect=2).err


def test_a_pass_on_a_few_rows_among_many_faults_is_inconclusive(gated):
    result = gated([row()] * 2 + [row(success=False, failureReason=2)] * 8)
    assert result.exit_code == 2
    assert "8 of 10 rows are faults" in result.reasons[0]


def test_a_baseline_is_not_passed_over(gated, monkeypatch):
    monkeypatch.setenv("SWEEPER_BASELINE", "before")
    assert gated([row()] * 2).exit_code == 2
