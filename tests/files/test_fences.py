"""A sheet or a list of requests that is copied from a chat, with its Markdown fence."""

import pytest

from sweeper.errors import SweeperError
from sweeper.starter.requests import read_requests
from sweeper.suite.formats.load import load_suite

ROWS = 'text,tool\n"Hats, please",ping\nHi,\n'
FENCED = [
    "```\n{}```",
    "```csv\n{}```\n",
    '~~~~ CSV title="ours"\n{}~~~~\n\n',
    "Sure, here it is:\n\n```csv\n{}```\nTell me if you want more, or fewer.\n",
    "```text\n{}",
    "```csv,\n{}```,\n,\n",
]


def rows_of(path):
    return [(u.text, u.tool) for u in load_suite(path).utterances]


@pytest.mark.parametrize("fence", FENCED)
def test_only_what_is_inside_the_fence_is_read(tmp_path, fence):
    (sheet := tmp_path / "a.csv").write_text(fence.format(ROWS), newline="\r\n")
    assert rows_of(sheet) == [("Hats, please", "ping"), ("Hi", None)]
    lines = "Hats, please\nHi\n"
    for name, text in {"b.csv": ROWS, "c.tsv": "text\n" + lines, "d.txt": lines}.items():
        (tmp_path / name).write_text(fence.format(text).removesuffix(",\n"))
        assert read_requests(tmp_path / name) == ["Hats, please", "Hi"]


@pytest.mark.parametrize("fence", ["{}", "````\n{}````"])
def test_a_fence_in_a_quoted_cell_is_text(tmp_path, fence):
    (sheet := tmp_path / "a.csv").write_text(
        fence.format('text,tool\n"Run\n```\nx\n```\n",a\nB,\n')
    )
    assert rows_of(sheet) == [("Run\n```\nx\n```", "a"), ("B", None)]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.csv", ROWS + "```", 4),
        ("a.csv", f"```\n{ROWS}```\nAnd:\n```\n{ROWS}```", 7),
        ("a.csv", f"```\n{ROWS}```\nMore hats,ping", 6),
        ("a.csv", "```\ntext\nA\n```\nB\nC\nD\nE", 1),
        ("a.txt", "A\nB\n```", 3),
        ("a.txt", "```\nA\n```\n```\nB\n```", 4),
        ("a.txt", "A\nB\nWhy does this fail?\n```js\npay()\n```\nC", 4),
    ],
)
def test_an_unclear_fence_is_refused_by_its_line(tmp_path, name, text, line):
    (tmp_path / name).write_text(text)
    with pytest.raises(SweeperError, match=rf"{name}: line {line} .*Markdown code fence"):
        read_requests(tmp_path / name)


def test_add_puts_its_rows_inside_the_fence(faked):
    (sheet := faked.path / "a.csv").write_text("Here:\n```csv\ntext,tool\nHi,\n```\nEnjoy!\n")
    faked.env["SWEEPER_SUITE"] = "a.csv"
    faked.sweeper("init", "--add", faked.site.url)
    assert sheet.read_text().endswith("Hi,\nRuns ping.,ping,placeholder\n```\nEnjoy!\n")
