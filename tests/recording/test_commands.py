"""`record`, and the commands that compare with its file, on a page with no browser."""

import asyncio
import json
from itertools import cycle, repeat
from pathlib import Path

import pytest
from junitparser import JUnitXml

import sweeper
from sweeper.recording.file import read_recording, write_recording
from sweeper.recording.model import RecordedCall, Recording
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.pages import page, register

SAMPLE = Path(__file__).parents[1] / "formats/recording-1.yaml"
SUITE = {"tools": [{"name": n, "utterances": [f"call {n}"]} for n in ("price", "stock")]}
HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J"


def offer(project, *others, price=24, stock=3):
    tools = (FakeTool(name, result={name: n}, annotations=("readOnly",)) for name, n in (("price", price), ("stock", stock)))  # fmt: skip
    project.launcher = FakeLauncher((*tools, *others))


@pytest.fixture
def recorded(project):
    offer(project)
    project.write_suite(SUITE)
    settings = f"# Ours\r\nsuite = 'suite.json'\r\nurl = '{project.site.url}'\r\n[arms.main]\r\n"
    (project.path / "sweeper.toml").write_bytes(settings.encode())
    project.sweeper("record")
    project.file = project.path / "suite.recording.yaml"
    return project


def test_a_change_fails_in_every_output_until_it_is_recorded(recorded):
    first = recorded.file.read_text()
    recorded.sweeper("smoke")
    offer(recorded, price=HOSTILE)
    done, folder = recorded.sweeper("smoke", expect=1), recorded.path / "checkpoints/smoke"
    assert "price: result.price was 24, and is" in done.out
    assert "\x1b" not in done.out
    for name in ("summary.md", "report.html", "junit.xml"):
        text = (folder / name).read_text()
        assert ("was 24" in text, "<img src=x" in text) == (True, False)
    assert JUnitXml.fromfile(str(folder / "junit.xml")).failures == 2
    cases = json.loads((folder / "report.json").read_text())["cases"]
    assert [case["outcome"] for case in cases] == ["changed", "ok"]
    assert "result.price was 24" in recorded.sweeper("record").out
    recorded.sweeper("smoke")
    offer(recorded)
    recorded.sweeper("record")
    assert recorded.file.read_text() == first


def test_a_new_tool_or_case_needs_recording_and_a_lost_tool_fails(recorded):
    offer(recorded, FakeTool("other"))
    assert "lacks the tool other" in recorded.sweeper("smoke", expect=2).out
    recorded.sweeper("record")
    recorded.sweeper("smoke")
    recorded.write_suite({"tools": [{"name": "price", "url": "sale", "utterances": ["Hi"]}]})
    assert "lacks the call" in recorded.sweeper("smoke", expect=2).out
    recorded.write_suite(SUITE)
    offer(recorded)
    assert "other: is missing from the first page" in recorded.sweeper("smoke", expect=1).out


def test_a_tool_is_held_to_its_own_definition_on_each_page(project):
    def pages(*sizes):
        def price(*own):
            return FakeTool("price", properties={"size": {"enum": own}}, annotations=("readOnly",))

        project.launcher = FakeLauncher([price("S")], elsewhere={second: [price(*sizes)]})

    second = f"{project.site.url}shop"
    project.write_suite({"tools": SUITE["tools"][:1]})
    arms = f"[arms.home]\n[arms.shop]\nurl = '{second}'"
    (project.path / "sweeper.toml").write_text(f"suite = 'suite.json'\nurl = '{project.site.url}'\n{arms}")  # fmt: skip
    pages("S", "M")
    project.sweeper("record")
    pages("S")
    assert 'took "M" for size' in project.sweeper("smoke", expect=1).out
    assert 'took "M" for size' in project.sweeper("record").out
    project.sweeper("smoke")


def test_a_tool_with_no_case_that_is_lost_behind_a_set_up_fails(project):
    offer(project)
    project.write_suite({"tools": [SUITE["tools"][0] | {"setup": [{"tool": "price"}]}]})
    given = ["suite.json", "--url", project.site.url]
    project.sweeper("record", *given)
    project.launcher.tools = project.launcher.tools[:1]
    assert "stock: is gone" in project.sweeper("smoke", *given, expect=1).out


@pytest.mark.slow
def test_a_broken_tool_fails_though_it_is_also_a_set_up(project):
    project.site.pages[""] = page(register("price", "() => ({error: 'Down'})"), register("stock"))
    project.write_suite({"tools": [SUITE["tools"][0], SUITE["tools"][1] | {"setup": [{"tool": "price"}]}]})  # fmt: skip
    project.sweeper("smoke", "suite.json", "--url", project.site.url, "--settle", 0.3, expect=1)


def test_renewing_a_part_accepts_no_other_change(recorded):
    offer(recorded, price=25, stock=4)
    recorded.sweeper("record", "--tools", "price")
    [change] = json.loads(recorded.sweeper("smoke", "--json", expect=1).out)["changes"]
    assert change["subject"] == "stock"


def test_a_call_that_fails_keeps_the_recording_that_it_had(recorded):
    first = recorded.file.read_text()
    recorded.launcher = FakeLauncher((FakeTool("price", error="Boom", annotations=("readOnly",)), recorded.launcher.tools[1]))  # fmt: skip
    recorded.sweeper("record", expect=1)
    assert recorded.file.read_text() == first


def test_a_lost_file_exits_2_and_leaves_no_green_report(recorded):
    recorded.sweeper("smoke")
    recorded.file.unlink()
    assert "is missing" in recorded.sweeper("smoke", expect=2).err
    assert not (recorded.path / "checkpoints/smoke/summary.md").exists()
    recorded.run(expect=2)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text.replace("calls:", "<<<<<<< HEAD\ncalls:"), "a merge marker"),
        (lambda text: text.replace("format: 1", "format: 2"), "Upgrade sweeper"),
        (lambda text: text.rpartition("  - call")[0], "not whole"),
        (lambda text: text.replace("does:", "dose:", 1), "calls[0]"),
        (lambda text: text.replace("result.price", "reslt.price"), "no such part"),
        (lambda text: text.replace("call: stock", "call: price"), "twice"),
    ],
)
def test_a_damaged_file_exits_2_and_is_left_as_it_is(recorded, damage, words):
    recorded.file.write_text(text := damage(recorded.file.read_text()))
    for command in ("smoke", "record"):
        assert words in recorded.sweeper(command, expect=2).err
    assert recorded.file.read_text() == text


def test_a_run_applies_the_recording_and_cannot_resume_with_another(recorded):
    recorded.file.write_bytes(b"\xef\xbb\xbf" + recorded.file.read_bytes().replace(b"\n", b"\r\n"))
    offer(recorded, price=25)
    recorded.run("--sessions", 2, "--fail-under", 0.9, expect=1)
    assert {(t["expected_tool"], t["outcome"]) for t in recorded.trials()} == {("price", "changed"), ("stock", "ok")}  # fmt: skip
    recorded.sweeper("record")
    assert "the recording changed" in recorded.resume("--sessions", 3, expect=2).err


def test_a_run_names_the_passes_that_the_recording_did_not_check(recorded):
    recorded.write_suite({"tools": [SUITE["tools"][0], {"name": "stock", "url": "sale", "utterances": [{"id": "new", "text": "call stock"}]}]})  # fmt: skip
    recorded.run("--sessions", 2, "--fail-under", 0.9)
    [note] = (f for f in recorded.report()["gate"]["findings"] if f["code"] == "not_recorded")
    assert "did the right thing: new." in note["text"]


@pytest.mark.parametrize(("ignoring", "code"), [(["price"], 0), (["price", "stock"], 2)])
def test_a_case_of_which_all_is_ignored_is_named_and_proves_nothing(recorded, ignoring, code):
    tools = [t | {"ignore": ["result"] * (t["name"] in ignoring)} for t in SUITE["tools"]]
    recorded.write_suite({"tools": tools})
    offer(recorded, price=25)
    told = recorded.sweeper("smoke", expect=code).out
    assert ("Narrow `ignore`" in told, "PASS ×2, but" in told) == (True, bool(code))


def test_a_difference_late_in_a_long_text_is_shown(recorded):
    told = "Thank you for asking about this. " * 6
    offer(recorded, price=f"{told}It costs 24 now.")
    recorded.sweeper("record")
    offer(recorded, price=f"{told}It costs 25 now.")
    [change] = json.loads(recorded.sweeper("smoke", "--json", expect=1).out)["changes"]
    assert ("costs 24" in change["text"], "costs 25" in change["text"]) == (True, True)


def test_a_made_up_value_stays_the_same_and_a_password_is_not_stored(project):
    properties = {"day": {"type": "string", "format": "date"}, "password": {"type": "string"}}
    project.launcher = FakeLauncher([FakeTool("book", properties=properties, result={"n": 1}, changes=("dom",))])  # fmt: skip
    said = {"text": "Book", "expectedArgs": {"password": "s3cret-77a1"}, "requiredArgKeys": ["day"]}
    project.write_suite({"tools": [{"name": "book", "utterances": [said]}]})
    page = ["suite.json", "--url", project.site.url]
    project.sweeper("record", *page, "--date", "2026-01-01")
    first = (project.path / "suite.recording.yaml").read_text()
    assert ("made_up" in first, "s3cret" in first) == (True, False)
    project.sweeper("smoke", *page, "--date", "2026-01-08")
    project.sweeper("record", *page, "--date", "2026-01-08")
    assert (project.path / "suite.recording.yaml").read_text() == first


@pytest.mark.parametrize(
    "text",
    ["null", "1.0", "No", "a: b", "- x", "#", "'\"", "<<<<<<< x", "a\nb", "\x00\x7f\x85\u2028\ufeff", "😀", " a ", "*a", "~", "", "a[0]"],
)  # fmt: skip
def test_any_text_comes_back_from_the_file_as_it_went_in(tmp_path, text):
    call = RecordedCall(
        call="t", after=(text,), does={f"result.{text}": text, "shown.came": [text]}
    )
    write_recording(tmp_path / "r.yaml", Recording(calls=(call,)))
    assert read_recording(tmp_path / "r.yaml").calls == (call,)


def test_the_sample_of_format_1_opens_whole(tmp_path):
    write_recording(tmp_path / "again.yaml", recording := read_recording(SAMPLE))
    assert recording.calls
    assert read_recording(tmp_path / "again.yaml") == recording


def test_an_answer_that_names_another_choice_has_changed(project):
    seats = {"seat": {"enum": ["Terrace", "Bar"]}}

    def seating(words):
        project.launcher = FakeLauncher([FakeTool("book", properties=seats, result=words, changes=("dom",))])  # fmt: skip
        return ["suite.json", "--url", project.site.url]

    project.write_suite({"tools": [{"name": "book", "utterances": ["A table"]}]})
    project.sweeper("record", *seating("You sit on the terrace"))
    project.sweeper("smoke", *seating("Your table is on the Terrace"))
    project.sweeper("smoke", *seating("You sit at the bar"), expect=1)


def test_a_value_on_which_three_plays_agree_by_chance_is_learnt_to_vary(project):
    def looking(size):
        seen = [{"door": door, "size": size} for door in ["south"] * 3 + ["east", "east", "south"] * 9]  # fmt: skip
        look = FakeTool("look", results=iter(seen), annotations=("readOnly",))
        project.launcher = FakeLauncher([look])
        return ["suite.json", "--url", project.site.url]

    project.write_suite({"tools": [{"name": "look", "utterances": ["Look"]}]})
    project.sweeper("record", *looking(10))
    (call,) = read_recording(project.path / "suite.recording.yaml").calls
    assert call.does == {"result.door": "<string>", "result.size": 10}
    project.sweeper("smoke", *looking(9), expect=1)


@pytest.mark.slow
def test_a_break_that_comes_and_goes_is_not_cleared_by_one_good_play(project):
    price = "async () => ({price: await (await fetch('price')).json()})"
    project.site.pages[""] = page(register("price", price, annotations={"readOnlyHint": True}))
    project.site.pages["price"] = lambda request: request.reply(str(next(prices)))
    project.write_suite({"tools": SUITE["tools"][:1]})
    given = ["suite.json", "--url", project.site.url, "--settle", 0.3]
    prices = repeat(24)
    project.sweeper("record", *given)
    prices = cycle([0, 24])
    assert "was 24, and is 0" in project.sweeper("smoke", *given, expect=1).out


@pytest.mark.slow
def test_the_python_api_records_and_compares(project):
    suite, terms = project.path / "suite.json", {"url": project.site.url, "settle": 0.3}
    assert asyncio.run(sweeper.record(suite, **terms)).calls == 1
    project.site.pages[""] = project.site.pages[""].replace("pong", "pang")
    assert asyncio.run(sweeper.smoke(suite, out=project.out, **terms)).exit_code == 1
