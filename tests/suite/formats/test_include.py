"""`include`."""

import json
import re

import pytest

from sweeper.errors import SweeperError
from sweeper.suite.formats.load import holds_a_suite, load_suite

EVALS = json.dumps(
    [{"name": "e", "messages": [{"role": "user", "content": "Hi"}], "expectedCall": None}]
)


def load(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return load_suite(tmp_path / next(iter(files)))


def test_files_of_any_format_are_joined_once_each_and_keep_their_ids(tmp_path):
    suite = load(
        tmp_path,
        {
            "all.yaml": "Include: [more/b.yaml, evals.json, more/c.csv]",
            "more/b.yaml": "include: [c.csv]\nexpectedDenials: [x]\nsubject: {url: 'http://b/'}\n"
            "tools: [{name: b, verify: [{selector: p}], utterances: [{id: b, text: B}]}]",
            "more/c.csv": "text,tool,args.n\nC,c,1",
            "evals.json": EVALS,
        },
    )
    b, c, e = suite.utterances
    assert (b.id, c.id, e.id) == ("b", load_suite(tmp_path / "more/c.csv").utterances[0].id, "e")
    assert (b.verify[0].place, c.place) == ("more/b.yaml: tools[0].verify[0]", "more/c.csv: row 2")
    assert (suite.name, suite.url, suite.expected_denials) == ("all", None, ("x",))
    assert suite.warnings == ("more/b.yaml: its url has no effect, since it is part of all.yaml.",)
    assert holds_a_suite(tmp_path / "all.yaml")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            "include: [x/../a.yaml]",
            "b.yaml: include[0]: a.yaml includes b.yaml includes x/../a.yaml",
        ),
        ("include: ['', gone.csv]", "b.yaml: include[1]: DIR/gone.csv: cannot be read"),
        ("controls: [{txt: Hi}]", 'b.yaml: controls[0]: unknown key "txt"'),
        ("subject: {name: b}", "b.yaml: the suite has no utterances"),
        (
            "controls: [Ho, {id: x, text: Hi}]",
            'b.yaml: controls[1]: the id "x" is also at controls[0] of DIR/a.yaml',
        ),
    ],
)
def test_a_mistake_names_its_own_file(tmp_path, other, message):
    with pytest.raises(SweeperError, match=re.escape(message.replace("DIR", str(tmp_path)))):
        load(
            tmp_path, {"a.yaml": "include: [b.yaml]\ncontrols: [{id: x, text: A}]", "b.yaml": other}
        )


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("suite.formats.parts.MAX_UTTERANCES", 3, "over 3 utterances"),
        ("suite.formats.load.MAX_MEGABYTES", 70 / 2**20, "MB"),
        ("files.yaml_text._MAX_ENTRIES", 3, "list entries"),
        ("files.yaml_text._MAX_ALIASED_BYTES", 15, "aliases expand"),
    ],
)
def test_the_limits_hold_for_the_sum(tmp_path, monkeypatch, limit, value, message):
    monkeypatch.setattr(f"sweeper.{limit}", value)
    two = "controls:\n- &hi Hi\n- *hi\n#" + "x" * 10
    assert len(load(tmp_path, {"b.yaml": two}).utterances) == 2
    with pytest.raises(SweeperError, match=rf"b\.yaml.*{message}"):
        load(tmp_path, {"a.yaml": f"include: [b.yaml]\n{two}"})


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("includes: [b.csv]", 'unknown key "includes". Did you mean "include"'),
        ("inlcude: [b.csv]", 'unknown key "inlcude". Did you mean "include"'),
        ("include: [{a: 1}]", r"include\[0\]: must be text"),
    ],
)
def test_a_near_miss_or_another_shape_is_refused_by_name(tmp_path, line, told):
    with pytest.raises(SweeperError, match=told):
        load(tmp_path, {"a.yaml": f"{line}\ncontrols: [Hi]"})


def test_one_file_is_included_without_a_list(tmp_path):
    suite = load(
        tmp_path, {"a.yaml": "include: b.yaml\ncontrols: [Hi]", "b.yaml": "controls: [Yo]"}
    )
    assert (sorted(said.text for said in suite.utterances), suite.warnings) == (["Hi", "Yo"], ())


def test_the_author_of_an_included_file_cannot_be_the_judge(faked):
    faked.write_suite({"include": ["b.yaml"], "authoring": {"modelId": "another"}})
    (faked.path / "b.yaml").write_text("authoring: {modelId: Scripted by Ann}\ncontrols: [Hi]")
    assert "also wrote the suite" in faked.run(expect=2).err


def test_a_generic_name_is_titled_by_its_folder_and_stays_in_its_series(faked):
    assert load(faked.path, {"shop/evals/evals.json": EVALS}).title == "shop"
    assert load(faked.path, {"shop/cart.json": EVALS}).title == ""
    faked.run("--out", "checkpoints/old")
    saved = faked.path / "checkpoints/old/run.json"
    info = json.loads(saved.read_text())
    del info["suite"]["title"]
    saved.write_text(json.dumps(info))
    faked.sweeper("run", "suite.json", "--resume", "--out", "checkpoints/old", "--repeats", 2)
    assert f"sweeper: {faked.path.name}" in faked.run("--out", "checkpoints/new").out
    [series] = json.loads(faked.sweeper("history", "--json").out)["series"]
    assert (series["suite"], series["title"], len(series["points"])) == (
        "suite",
        faked.path.name,
        2,
    )
