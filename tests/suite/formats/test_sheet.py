"""A spreadsheet as a suite."""

import re

import pytest

from sweeper.errors import SweeperError
from sweeper.suite.formats.load import load_suite

SHEET = 'text,tool,tag,url,args.size\n"A hat, please",add,plain,/shop,007\nGrüß dich,,off_topic,,\n'
SAVED = {
    "excel.csv": "\ufeff" + SHEET.replace("\n", "\r\n"),
    "mac.CSV": SHEET.replace("\n", "\r"),
    "german.csv": "sep=;\ntext;tool;tag;url;args.size\nA hat, please;add;plain;/shop;007\nGrüß dich;;off_topic",
    "sheets.tsv": "text\ttool\ttag\turl\targs.size\nA hat, please\tadd\tplain\t/shop\t007\nGrüß dich\t\toff_topic",
    "titled.csv": '"Our suite; v2,\nby text",,\n,,\n'
    + SHEET.replace("\nG", "\n,,,,\n\nG")
    + ",,,,\n",
    "typed.csv": ', TAG , Text, Args.size, Tool, URL, Note\n, Plain, "A hat, please", 007, add, /shop, x\n,OFF_TOPIC,Grüß dich',
    "decomposed.csv": SHEET.replace("ü", "u\u0308"),
    "joined.csv": SHEET.replace("\nG", "\ntext,tool,tag,url,args.size\nG"),
}


def load(tmp_path, text, name="shop.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_suite(tmp_path / name)


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_suite(tmp_path, name):
    suite = load(tmp_path, SAVED[name], name)
    assert [
        (u.kind, u.text, u.tag, u.url, [(c.tool, c.cells) for c in u.expected.calls()])
        for u in suite.utterances
    ] == [
        ("tool", "A hat, please", "plain", "/shop", [("add", {"size": "007"})]),
        ("control", "Grüß dich", "off_topic", None, []),
    ]
    assert (suite.fingerprint(), suite.warnings) == (load(tmp_path, SHEET).fingerprint(), ())


def test_a_row_has_the_id_and_fingerprint_that_it_would_have_in_yaml(tmp_path):
    same = load(tmp_path, "tools: [{name: add, utterances: [A hat]}]\ncontrols: [Hi]", "a.yaml")
    assert load(tmp_path, "text,tool\nHi,\nA hat,add").fingerprint() == same.fingerprint()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SHEET.encode("utf-16"),
            'not UTF-8 text. Save the file as UTF-8; from a spreadsheet, as "CSV',
        ),
        (SHEET.encode("cp1252"), "not UTF-8 text"),
        ("text,function\nHi,add", 'no row is a header with the columns "text" and "tool"'),
        ("text,tool\n,\n", "there are no rows"),
        ("Title\n\ntext,tool\nHi,a\n,add", "row 5, column A (text): is blank"),
        ('text,tool\n"Two\nlines",a\nHi, you,add', "row 3, column C: this column has no heading"),
        ("text,tool,tag\nHi, you there,add", 'row 2, column B (tool): "you there" is not a tool'),
        ("text,tool\nHi,add\nHo,Add", 'row 3, column B (tool): "Add" is "add" above'),
        ("text,tool\nHi,-", "or nothing for a control"),
        ("text,tool\n#REF!,add", "row 2, column A (text): holds a formula's error"),
        ('text,tool\n"Hi,add\n"Ho",add', "row 2: a cell that starts with a quote"),
        ("text,tool,Tags\nHi,a,b", 'row 1, column C: unknown column "Tags". Did you mean "tag"?'),
        (
            "text,tool,arg.size\nHi,a,b",
            'row 1, column C: a sheet cannot have the column "arg.size"',
        ),
        ("text,tool,verify\nHi,a,b", 'cannot have the column "verify"'),
        ("text,tool,TEXT\nHi,a,b", "appears twice"),
        ("text,tool,args.n\nHi,,5", "row 2, column C (args.n): a row with no tool"),
        ("text,tool,args.n\nHi,a,{$gt: 1}", "operators are written in JSON"),
        ('text,tool,args.n\nHi,a,{"$gtt": 1}', 'row 2, column C (args.n): unknown operator "$gtt"'),
        ("text,tool,url\nHi,a,https://shop.example/", "is not a path from the root"),
        ("text,tool,url\nHi,a,//shop.example/", "is not a path from the root"),
        ("text,tool,tag\nHi,,prompt_injection", "row 2, column C (tag)"),
        ("text,tool,id\nHi,a,x\nHo,a,x", 'row 3, column C: the id "x" is also at row 2, column C.'),
        pytest.param("text,tool\n" + "a,b\n" * 100_001, "over 100,000 utterances", id="large"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(SweeperError, match=r"shop\.csv.*" + re.escape(message)):
        load(tmp_path, text)


def test_idle_columns_and_cells_that_a_spreadsheet_may_have_rewritten_get_a_warning(tmp_path):
    text = "text;tool;size;args.x\nA;a;1;3/1/2026\nB;a;1;1,23E+11\nC;a;1;1.250\nD;a;1;2026-03-01"
    idle, rewritten = load(tmp_path, text).warnings
    assert 'no effect: "size"' in idle
    assert re.findall(r"row (\d), column D", rewritten) == ["2", "3", "4"]
