"""`sweeper init --add` and `--from`. The requests here are model-written."""

import json

import pytest

from sweeper.errors import SweeperError
from sweeper.exploring.found import FoundTool, Place, State
from sweeper.scoring.facts import Survey
from sweeper.starter.drafts import Draft
from sweeper.starter.entries import at_its_place, placeholder
from sweeper.starter.extend import check_extendable, extend_suite
from sweeper.starter.files import Additions
from sweeper.starter.requests import read_requests
from sweeper.suite.formats.load import load_suite
from sweeper.suite.manifest import Manifest
from tests.support.fakes import FakeLauncher, FakeTool

ODD = '=Pays "now", # or\n- never\u2028; é'
TOOL = FakeTool("pay", ODD).listed()
FOUND = FoundTool(TOOL, State(Place("/#/cart"), Manifest(tools=(TOOL,)), Survey()))
BLOCK = """\
# Ours
tools:   # all of them
    - name: ping  # é
      utterances:
        - |
          Hello
          # not a comment

# The rest
controls:
    utterances:
    - Hi
"""
DOCUMENT = {"tools": [{"name": "ping", "utterances": ["é\x85😀"]}], "controls": []}
WRITTEN = {
    "block.yaml": BLOCK,
    "windows.yaml": "\ufeff" + BLOCK.replace("\n", "\r\n").rstrip(),
    "flush.yaml": "---\nTools:\n- {name: ping, utterances: [A]}\ncontrols: [Hi,]\nauthoring: {note: x}\n...\n",
    "empty.yaml": "authoring:\ntools: # none yet\ncontrols:\n  - Hi\n",
    "absent.yaml": "journeys:\n  - {text: A, expectedCall: [{functionName: a}]}\nauthoring:\n  note: x\n# End\n",
    "tabs.json": json.dumps(DOCUMENT, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    "bare.json": '{"controls":{"utterances":["Hi"]}}',
    "shop.csv": '\ufeffOur suite\r\nTool;Text;note\r\nping;"A\nB";x',
}


def is_within(old, new):
    rest = iter(new)
    return all(char in rest for char in old)


@pytest.mark.parametrize("name", WRITTEN)
def test_adding_only_inserts_and_keeps_the_line_endings_mode_and_link(tmp_path, name):
    real, path, by_a_model = tmp_path / "real", tmp_path / name, not name.endswith("csv")
    real.write_bytes(WRITTEN[name].encode())
    real.chmod(0o600)
    path.symlink_to(real)
    before = load_suite(path).utterances
    controls = [Draft(text=ODD, tag="model-labelled")] * by_a_model
    extend_suite(
        path,
        Additions(
            [(FOUND, at_its_place(FOUND, [placeholder(TOOL)], explored=False))],
            controls,
            "m" if by_a_model else None,
        ),
    )
    after, text = load_suite(path), real.read_bytes().decode()
    assert is_within(WRITTEN[name], text)
    assert [(u.tool, u.url, u.tag) for u in after.utterances if u not in before] == [
        ("pay", "/#/cart", "placeholder"),
        *[(None, None, "model-labelled")] * by_a_model,
    ]
    assert after.author_model == ("m" if by_a_model else None)
    assert real.stat().st_mode & 0o777 == 0o600
    if "\r" in text:
        assert text.replace("\r\n", "").count("\n") == WRITTEN[name].replace("\r\n", "").count("\n")
    if name == "block.yaml":
        assert "\n\n# The rest\ncontrols:" in text


def test_a_file_that_cannot_take_an_addition_is_left_alone(tmp_path):
    text = "shared: &list\n  - {name: a, utterances: [A]}\ntools: *list\ncontrols: [Hi]\n"
    (path := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SweeperError, match="is left as it was"):
        extend_suite(path, Additions([(FOUND, [Draft(text=" ", tag="plain")])], [], None))
    assert path.read_text() == text
    (tmp_path / "evals.json").write_text("[]")
    for name in ("evals.json", "a.csv"):
        with pytest.raises(SweeperError, match='Name it under "include"'):
            check_extendable(tmp_path / name, by_a_model=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", '\ufeffHats, "red"; two\r\n\r\n  Hi \r\nhi\r\nOld'),
        ("a.csv", 'Export\nQuery\n"Hats, ""red""; two"\nHi'),
        ("a.csv", 'text\nHats, "red"; two\nHi'),
        ("a.tsv", 'when\tText\tmessage\n1\tHats, "red"; two\tx\n2\t\tx\n3\tHi\tx'),
    ],
)
def test_requests_are_read_once_each_from_lines_or_a_sheet(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_requests(tmp_path / name, ["old"]) == ['Hats, "red"; two', "Hi"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "\n \n", "no requests"),
        ("a.csv", "Hats\nHi", 'the column "text"'),
        ("a.csv", "query,message\na,b", 'Call just one column "text"'),
        pytest.param("a.txt", "\n".join(map(str, range(1001))), "limit is 1,000", id="many"),
    ],
)
def test_unusable_requests_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(SweeperError, match=message):
        read_requests(tmp_path / name)


def labels(path):
    return [
        (u.text, [(call.tool, call.arguments) for call in u.expected.calls()])
        for u in load_suite(path).utterances
        if u.tag == "model-labelled"
    ]


def test_requests_become_a_model_labelled_draft_that_its_labeller_cannot_judge(project):
    project.launcher = FakeLauncher([FakeTool("add", properties={"n": {}}), FakeTool("pay")])
    requests = ['call add {"n": 2}', "Nice site: thanks", "call add and pay", "call other"]
    (project.path / "asked.txt").write_text("\n".join(requests))
    done = project.sweeper("init", project.site.url, "--from", "asked.txt", *project.judge.flags)
    suite = project.path / "suite.yaml"
    assert labels(suite) == [(requests[0], [("add", {"n": 2})]), (requests[1], [])]
    assert '"call add and pay", "call other"' in done.out
    assert "placeholder for pay" in done.out
    assert "also wrote the suite" in project.sweeper("run", expect=2).err

    (project.path / "asked.txt").write_text(f"{requests[0]}\ncall pay")
    project.sweeper("init", "--add", "--from", "asked.txt", "--draft-with", "openai-chat:second")
    assert labels(suite)[1:] == [("call pay", [("pay", {})]), (requests[1], [])]
    assert load_suite(suite).author_model == "scripted and second"


def test_add_follows_the_configuration_and_adds_only_what_no_file_has(project):
    project.launcher = FakeLauncher([FakeTool(name) for name in ("ping", "pay", "ask")])
    assert "no suite to add to" in project.sweeper("init", "--add", expect=2).err
    (home := project.path / "qa").mkdir()
    (home / "qa.toml").write_text(f'suite = "all.yaml"\nurl = "{project.site.url}"')
    (home / "all.yaml").write_text("include: [../suite.json]\n")
    project.env["SWEEPER_CONFIG"] = "qa/qa.toml"
    done = project.sweeper("init", "--add", project.site.url + "#/cart", "--crawl", 3)
    assert "New to the suite: pay, ask." in done.out
    assert "--explore" in done.out
    starts = {u.tool: u.url for u in load_suite(home / "all.yaml").utterances}
    assert starts == {"pay": "/#/cart", "ask": "/#/cart", "ping": None}
    assert "nothing to add" in project.sweeper("init", "--add").out
    assert not (project.path / "sweeper.toml").exists()
