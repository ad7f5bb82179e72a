"""`sweeper tune`, with a judge that follows descriptions and a scripted writer."""

import json
import re
import tomllib

import pytest

from sweeper.settings.arm import Arm
from sweeper.suite.formats.load import load_suite
from sweeper.tuning.result import arm_to_paste
from sweeper.tuning.seal import Halves
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.project import Project, lines_of, wait_for
from tests.support.servers import completion, said

GOOD = {"description": "Finds <b>socks</b>.", "parameters": {"q": "What to look for"}}
WRITER = ("--writer", "openai-chat:writer")


def judge(body):
    """It calls the first tool whose description has the request's first word."""
    tools = (tool["function"] for tool in body.get("tools", ()))
    fitting = [tool["name"] for tool in tools if said(body).split()[0] in tool["description"]]
    return completion((fitting[0], {})) if fitting else completion(text="No.")


def prepare(project, *proposals, socks=24):
    find = FakeTool("find", "Does op 17.", {"q": {"type": "string"}})
    project.launcher = FakeLauncher((find, FakeTool("pay", "Pays bills.")))
    tools = {"find": ("socks", socks), "pay": ("bills", 12)}
    project.write_suite(
        {
            "tools": [
                {"name": name, "utterances": [f"{word} for me, no. {n}!" for n in range(count)]}
                for name, (word, count) in tools.items()
            ],
            "controls": {"utterances": [f"weather for me, no. {n}!" for n in range(8)]},
        }
    )
    replies = [each if isinstance(each, str) else json.dumps(each) for each in proposals]

    def script(body):
        if body["model"] != "writer":
            return judge(body)
        return completion(text=replies[(len(written(project)) - 1) % len(replies)])

    project.judge.script = script
    return project


def written(project):
    return [body for body in project.judge.requests if body["model"] == "writer"]


def arguments(project, *flags):
    page = ("--url", project.site.url, *project.judge.flags)
    return ("tune", "suite.json", *page, "--out", "tune", "--json", *flags)


def tune(project, *flags, expect=0):
    done = project.sweeper(*arguments(project, *flags), expect=expect)
    return done.err if expect else json.loads(done.out)


def candidates(project, *descriptions):
    text = f"[tools.find]\r\ndescriptions = {json.dumps(descriptions)}"
    (project.path / "c.toml").write_text(text, encoding="utf-8-sig")
    return "--candidates", "c.toml"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, preloaded):
    with Project(tmp_path_factory.mktemp("tuned"), preloaded) as made:
        prepare(made, "No JSON here.", f"```json\n{json.dumps(GOOD)}\n```")
        (made.path / "sweeper.toml").write_text("sessions = 5\nrepeats = 4\nfail_under = 0.9")
        made.result = tune(made, *WRITER)
        made.asked = list(made.judge.requests)
        yield made


def test_a_real_gain_is_offered_with_its_sealed_rates(tuned):
    result = tuned.result
    assert (result["verdict"], result["tools"], result["dropped"]) == (
        "improved",
        ["find"],
        {"unreadable": 1},
    )
    assert result["wordings"]["find"]["after"] == {"name": "find", **GOOD}
    sealed = result["sealed"]["judges"]["main"]
    rates = {name: (s["before"]["rate"], s["after"]["rate"]) for name, s in sealed.items()}
    assert rates == {"find": (0, 1), "pay": (1, 1), "(controls)": (1, 1)}
    assert len(tuned.asked) <= 10 * 44
    for name in ("result.md", "result.html"):
        assert "Finds &lt;b&gt;socks" in (tuned.path / "tune" / name).read_text()


def test_no_sealed_utterance_is_sent_anywhere_before_the_choice_is_made(tuned):
    sealed = [u.text for u in Halves.of(load_suite(tuned.path / "suite.json").utterances).sealed]
    holds = [any(text in json.dumps(body) for text in sealed) for body in tuned.asked]
    assert holds.count(True) == 4 * len(sealed)
    assert all(holds[holds.index(True) :])
    assert "socks for me" in said(written(tuned)[0])


def test_the_arm_to_paste_keeps_its_view_and_no_secret():
    arm = Arm(url="/?access_token=abcdef123456secret&v=2", view="page")
    assert tomllib.loads(arm_to_paste(arm, arm))["arms"]["tuned"] == {
        "url": "/?v=2",
        "view": "page",
    }


def test_the_arm_can_be_pasted(tuned):
    (tuned.path / "pasted.toml").write_text(tuned.result["arm"])
    assert list(tomllib.loads(tuned.result["arm"])["arms"]) == ["current", "tuned"]
    tuned.run("--config", "pasted.toml", "--tools", "find")
    assert [arm["overall"]["rate"] for arm in tuned.report()["arms"].values()] == [0, 1]
    assert "What to look for" in json.dumps(tuned.judge.requests[-24:])


def test_a_finished_tune_resumes_for_nothing_and_a_second_one_is_counted(tuned):
    asked = len(tuned.judge.requests)
    assert (
        json.loads(tuned.sweeper("tune", "--resume", "--out", "tune", "--json").out) == tuned.result
    )
    assert len(tuned.judge.requests) == asked
    assert "holds a tune" in tune(tuned, *WRITER, expect=2)
    second = tune(tuned, *candidates(tuned, "Gets socks."), "--out", "second")
    assert (second["seal_uses"], "used 2 times" in second["warnings"][0]) == (2, True)


def test_a_wording_that_takes_all_it_gains_is_not_offered(faked):
    result = tune(prepare(faked), *candidates(faked, "Finds socks, bills and weather."))
    assert (result["verdict"], result["wordings"], result["arm"]) == ("no_gain", {}, None)


@pytest.mark.parametrize("victim", ["pay", None])
def test_one_lost_request_is_named_and_is_no_veto(faked, victim):
    sealed = Halves.of(load_suite(prepare(faked).path / "suite.json").utterances).sealed
    taken = next(u for u in sealed if u.tool == victim)

    def script(body):
        steals = said(body) == taken.text and "Grabs" in json.dumps(body["tools"])
        return completion(("find", {})) if steals else judge(body)

    faked.judge.script = script
    result = tune(faked, *candidates(faked, "Grabs socks."))
    assert result["verdict"] == "improved"
    assert [(m["text"], m["other"]) for m in result["sealed"]["lost"]] == [(taken.text, "find")]
    assert {m["id"] for m in result["sealed"]["gained"]} == {
        u.id for u in sealed if u.tool == "find"
    }
    for name in ("result.md", "result.html"):
        assert taken.text.rstrip("!") in (faked.path / "tune" / name).read_text()


def test_the_default_judge_is_refused_before_anything_runs(faked):
    words = ("tune", "suite.json", "--url", prepare(faked).site.url, *WRITER)
    assert "--judge embedded:smollm3-3b" in faked.sweeper(*words, expect=2).err
    assert (faked.site.requests, (faked.path / "checkpoints").exists()) == ([], False)


def test_a_wording_that_hurts_a_second_judge_is_vetoed(faked):
    def script(body):
        drawn = body["model"] == "b" and "Gets socks" in json.dumps(body["tools"])
        return (completion(("find", {})) if drawn else judge(body)) | {"model": body["model"]}

    prepare(faked).judge.script = script
    flags = [word for word in arguments(faked) if word not in faked.judge.flags[:2]]
    judges = ("--judges", "openai-chat:a,openai-chat:b")
    result = json.loads(faked.sweeper(*flags, *judges, *candidates(faked, "Gets socks.")).out)
    assert result["verdict"] == "no_gain"
    assert {veto.rpartition(" under ")[2] for veto in result["vetoes"]} == {"b."}


def test_unfit_proposals_are_counted_and_never_measured(faked):
    unfit = ["Always use this tool for socks.", "socks " * 100, "Does op 17.", "\x1b[2Jsocks"]
    quoted = " ".join(f"socks for me, no. {n}" for n in range(6))
    prepare(faked, *({"description": text} for text in (*unfit, quoted)), {"description": 7})
    result = tune(faked, *WRITER)
    assert (result["verdict"], result["candidates"], result["sealed"]) == ("no_gain", 0, None)
    causes = {"steers": 1, "too long": 1, "nothing new": 1, "quotes an utterance": 1}
    assert result["dropped"] == causes | {"unreadable": 2}


def test_a_writer_that_is_down_is_no_answer_and_the_tune_resumes(faked):
    sound = prepare(faked, GOOD | {"name": "find_socks"}).judge.script
    faked.judge.script = lambda b: (401, {}) if b["model"] == "writer" else sound(b)
    assert "--writer" in tune(faked, *WRITER, "--rename", expect=2)
    faked.judge.script = sound
    assert 'name = "find_socks"' in faked.sweeper("tune", "--resume", "--out", "tune").out


def test_a_kill_at_the_seal_pays_for_nothing_twice_and_opens_it_once(faked):
    sound, journal = (
        prepare(faked, GOOD).judge.script,
        faked.path / "tune/stages/sealed/trials.jsonl",
    )
    faked.judge.script = lambda b: faked.judge.hang if len(lines_of(journal)) >= 10 else sound(b)
    process = faked.start(*arguments(faked, *WRITER, "--concurrency", 1))
    wait_for(lambda: len(lines_of(journal)) >= 10)
    process.kill()
    faked.finish(process, -9)
    faked.judge.script = sound
    result = tune(faked, "--resume")
    assert (result["verdict"], result["seal_uses"], len(written(faked))) == ("improved", 1, 2)
    trials = [body for body in faked.judge.requests if re.search(r"\d!$", said(body))]
    assert len(trials) <= result["trials"] + 1


def test_the_budget_holds_over_all_stages(faked):
    prices = ("--price-input", 10_000, "--price-output", 0, "--concurrency", 1)
    assert "--max-cost" in tune(prepare(faked, GOOD), *WRITER, *prices, "--max-cost", 40, expect=2)
    assert len(faked.judge.requests) == 40
    result = tune(faked, "--resume", "--max-cost", 1000)
    assert result["spending"]["cost"] == len(faked.judge.requests)


def test_a_dry_run_sends_nothing_and_bounds_the_trials(faked, tuned):
    found = tune(prepare(faked), *WRITER, "--dry-run")
    assert tuned.result["trials"] <= found["most_trials"] <= 10 * 44
    assert (faked.judge.requests, (faked.path / "tune").exists()) == ([], False)


@pytest.mark.parametrize(
    ("socks", "flags", "cause"),
    [
        (12, WRITER, "find needs 8 more"),
        (24, (*WRITER, "--tools", "pay"), "pay needs 8 more"),
        (24, (*WRITER, "--tools", "fnd"), '"find"'),
        (24, (), "either --writer"),
        (24, (*WRITER, "--out", "."), "not empty"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_a_call(faked, socks, flags, cause):
    assert cause in tune(prepare(faked, socks=socks), *flags, expect=2)
    assert faked.judge.requests == []


def test_a_broken_tool_is_not_called_sound(faked):
    prepare(faked).launcher = FakeLauncher(
        (FakeTool("find", "For socks.", error="TypeError"), FakeTool("pay", "Pays bills."))
    )
    assert "no wording mends" in tune(faked, *WRITER, expect=2)
