"""A sheet's cells take the types of the tool's schema."""

import json

import pytest

from sweeper.suite.arguments import violations
from sweeper.suite.cells import unreadable_cells, with_typed_cells
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Group, Utterance
from tests.support.fakes import FakeLauncher, FakeTool

TEXT, WHOLE, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}


def list_of(items):
    return {"type": "array", "items": items}


def call_and_schema(cell, described):
    schema = {"properties": {"itemCount": described}, "$defs": {"whole": WHOLE}}
    return ExpectedCall(tool="add", cells={"ITEMCOUNT": cell}), schema


@pytest.mark.parametrize(
    ("cell", "described", "value"),
    [
        *((cell, TEXT, cell) for cell in ("5", "007", "TRUE", "1,234", "[1]", "null")),
        ("007", WHOLE, 7),
        ("5.00", WHOLE, 5),
        ("9007199254740993", WHOLE, 9007199254740993),
        ("-1,5", NUMBER, -1.5),
        ("48.856", NUMBER, 48.856),
        ("TRUE", {"type": "boolean"}, True),
        ("no", {"type": "boolean"}, False),
        ("TRUE", {"enum": ["true", "false"]}, "true"),
        ("2", {"enum": ["auto", 2]}, 2),
        ("5", {"anyOf": [{"$ref": "#/$defs/whole"}, {"type": "null"}]}, 5),
        ("null", {"type": ["integer", "null"]}, None),
        ("5", {"$ref": "#/nowhere"}, "5"),
        ("007", list_of(TEXT), ["007"]),
        ('["a, b", "c"]', list_of(TEXT), ["a, b", "c"]),
        ("1, 2; 3", list_of(WHOLE), [1, 2, 3]),
        ("Spa,gym", list_of({"enum": ["spa", "gym"]}), ["spa", "gym"]),
        ('{"city": "Oslo"}', {"type": "object"}, {"city": "Oslo"}),
        ('{"$GTE": 2}', WHOLE, {"$gte": 2}),
    ],
)
def test_a_cell_takes_its_arguments_type(cell, described, value):
    typed = with_typed_cells(*call_and_schema(cell, described))
    assert json.dumps(typed.arguments) == json.dumps({"itemCount": value})


@pytest.mark.parametrize(
    ("cell", "described", "right", "wrong"),
    [
        ("5", {}, [5, "5"], [6, True]),
        ("007", {"type": ["string", "integer"]}, ["007"], [7, "7"]),
        ("5", WHOLE, [5, 5.0], ["5"]),
    ],
)
def test_any_reading_that_the_schema_allows_is_right(cell, described, right, wrong):
    call, schema = call_and_schema(cell, described)
    assert [v for v in right + wrong if not violations(call, schema, {"itemCount": v})] == right


@pytest.mark.parametrize(
    ("cell", "described", "message"),
    [
        ("1,234", NUMBER, "Write 1234 or 1.234"),
        ("1.000", WHOLE, "Write 1000 or 1"),
        ("2.5", WHOLE, "a whole number"),
        ("$5", NUMBER, "a number"),
        ("WAHR", {"type": "boolean"}, "TRUE or FALSE"),
        ("Paris, France", list_of(TEXT), "one item or several"),
        ("1,5", list_of(NUMBER), "one item or several"),
        ("[a, b]", list_of(TEXT), '["a", "b"]'),
        ("3/1/2026", TEXT | {"format": "date"}, "2026-03-01"),
    ],
)
def test_a_cell_that_is_ambiguous_or_of_another_type_is_named(cell, described, message):
    call, schema = call_and_schema(cell, described)
    row = Utterance(id="", kind="tool", messages=(), expected=Group(items=(call,)), place="row 2")
    manifest = Manifest(tools=(Tool(name="add", suite_name="add", input_schema=schema),))
    [problem] = unreadable_cells(row, manifest)
    assert problem.startswith("row 2, column args.ITEMCOUNT: ")
    assert message in problem


def test_run_validate_smoke_trial_and_lint_agree_on_a_sheet(project):
    properties = {"n": WHOLE, "code": TEXT, "gift": {"type": "boolean"}}
    project.launcher = FakeLauncher([FakeTool("add", properties=properties, changes=("dom",))])
    sheet = project.path / "shop.tsv"
    sheet.write_text(
        "id\ttext\ttool\targs.N\targs.code\targs.gift\n"
        'right\tcall add {"n": 5, "code": "007", "gift": true}\tadd\t5\t007\tTRUE\n'
        'wrong\tcall add {"code": "7"}\tadd\t\t007\n'
    )
    page = ["--url", project.site.url]
    run = ["run", "shop.tsv", *page, *project.judge.flags, "--sessions", 1]
    project.sweeper(*run, "--out", "run")
    outcomes = {name: trial["outcome"] for name, trial in project.by_id().items()}
    assert outcomes == {"right": "ok", "wrong": "bad_args"}
    project.sweeper("validate", "run")
    assert project.sweeper("smoke", "shop.tsv", *page).out.count("PASS") >= 2
    project.sweeper("trial", "right", "--suite", "shop.tsv", *page, *project.judge.flags)
    assert "undeclared-key" not in project.sweeper("lint", "shop.tsv", *page, expect=None).out

    sheet.write_text("text\ttool\targs.n\ncall add\tadd\t1,234\n")
    project.judge.requests.clear()
    said = ["trial", "call add", "--suite", "shop.tsv", *page, *project.judge.flags]
    for words, code in ((run, 2), (said, 2), (["lint", "shop.tsv", *page], 1)):
        done = project.sweeper(*words, expect=code)
        assert "shop.tsv: row 2, column args.n" in " ".join((done.out + done.err).split())
    assert project.judge.requests == []
