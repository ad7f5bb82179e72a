"""The manual's commands run, its flags exist and its links lead somewhere."""

import datetime
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from sweeper.cli.main import cli
from sweeper.settings.declarations import Settings
from sweeper.settings.layers import from_file, merge
from sweeper.suite.formats.load import load_suite
from tests.support import pages
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.preloaded import python_with
from tests.support.runs import STARTED, FakeRun, manifest
from tests.support.servers import completion, obey, said

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
OTHER_PROGRAMS_FLAGS = {
    "--save-storage",
    "--repeat",
    "--no-cache",
    "--enable-features",
    "--disable-features",
}


def commands_of(name):
    text = PAGES[name].read_text().replace("\\\n", " ")
    lines = re.findall(
        r"^ *sweeper ([a-z]+\b.*)$",
        re.sub(r"(?m)^sweeper (?:is|tells|waits|cannot|fires)\b", "", text),
        re.M,
    )
    return [
        words
        for line in lines
        if (words := shlex.split(line.partition(" > ")[0], comments=True))[0]
        in cli.list_commands(None)
    ]


def blocks_of(language):
    fenced = (
        re.findall(rf"```{language}\n(.*?)```", path.read_text(), re.S) for path in PAGES.values()
    )
    return [block for blocks in fenced for block in blocks]


@pytest.fixture
def reader(project):
    """A folder that holds what the manual's examples assume."""
    described = "Answers with a short text, so that a caller can see that the page is alive."
    project.site.pages[""] = pages.page(pages.register("ping", description=described))
    project.launcher = FakeLauncher([FakeTool("ping", described)])
    project.judge.script = lambda body: (
        obey(body) if said(body).startswith("call ") else completion(text=f"Not {said(body)}")
    )
    suite = pages.suite(utterances=3, controls=1) | {"subject": {"url": project.site.url}}
    (project.path / "dist").mkdir()
    files = {
        "suite.yaml": json.dumps(suite),
        "dist/index.html": project.site.pages[""],
        ".env": "OPENAI_API_KEY=not-a-real-key",
        "tools.json": json.dumps([{"name": "ping", "description": described}]),
        "results.json": json.dumps(
            {"results": {"results": [{"success": True, "testCase": {"description": "t"}}] * 2}}
        ),
    }
    for name, text in files.items():
        (project.path / name).write_text(text)
    for name in ("before", "after", "nightly"):
        FakeRun().write(project.path / "checkpoints" / name)
    arms = {"current": {}, "reworded": {"tools": {"search": {"description": "Finds."}}}}
    reworded = {"reworded": manifest(search="Finds.", buy="Does buy.")}
    FakeRun(arms=arms, manifests=reworded, created_at=STARTED + datetime.timedelta(1)).write(
        project.path / "checkpoints/trial"
    )
    quick = {
        "JUDGE": "openai-chat:scripted",
        "BASE_URL": f"{project.judge.url}v1",
        "SETTLE": "0.2",
        "SESSIONS": "1",
        "REPEATS": "2",
    }
    project.env |= {f"SWEEPER_{name}": value for name, value in quick.items()}
    return project


def measure_nightly(reader):
    reader.sweeper("run", "suite.yaml", "--out", "checkpoints/real")
    (reader.path / "checkpoints/nightly").rename(reader.path / "checkpoints/fake")
    (reader.path / "checkpoints/real").rename(reader.path / "checkpoints/nightly")


# The tutorial has a page of its own, and test_tutorial.py.
@pytest.mark.parametrize("name", sorted(set(filter(commands_of, PAGES)) - {"tutorial.md"}))
def test_the_commands_on_a_page_run_in_order(reader, name):
    fake, env = reader.launcher, reader.env
    if name == "report.md":
        # The scripted judge misses the placeholders, which gives `--misses-of` something to run.
        (reader.path / "suite.yaml").unlink()
        reader.sweeper("init", reader.site.url)
    for words in commands_of(name):
        # The demo's tools exist only in a real browser.
        reader.launcher = None if "--demo" in words else fake
        words = [word.replace("http://localhost:3000", reader.site.url) for word in words]
        if words[0] == "init" and "--add" not in words:
            (reader.path / "suite.yaml").unlink()
        if words[0] == "run" and name == "README.md":
            # As the page says, the reader replaces the placeholders first.
            (reader.path / "suite.yaml").write_text(json.dumps(pages.suite()))
        if "--baseline" in words:
            measure_nightly(reader)
        if "--misses-of" in words:
            reader.sweeper("run", "--out", words[-1])
        words = [str(ROOT / word) if word.startswith("benchmarks/") else word for word in words]
        if words[0] == "tune" and not {"--demo", "--config"} & set(words):
            (reader.path / words[1]).write_text(json.dumps(pages.suite(40)))
            words += () if "--manifest" in words else ("--url", reader.site.url)
        if {"--judge", "--judges", "--grader", "--scheduler", "--writer"} & set(words):
            # These need a key or a server of the reader's own, so they only make their plan.
            words.append("--dry-run")
        # A reader who names an embedded model has not set the scripted judge's address.
        embedded = any(word.startswith("embedded:") for word in words)
        reader.env = {k: v for k, v in env.items() if not (embedded and k == "SWEEPER_BASE_URL")}
        # No crash came before it here, so there may be nothing to resume.
        done = reader.sweeper(*words, expect=None if "--resume" in words else 0)
        assert done.returncode == 0 or "there is nothing to resume" in done.err


def test_the_commands_of_the_gitlab_recipe_write_what_it_collects(reader):
    [recipe] = (YAML(typ="safe").load(b) for b in blocks_of("yaml") if b.startswith(".sweeper:"))
    (reader.path / "sweeper.toml").write_text("suite = 'suite.yaml'")
    for job in ("smoke", "nightly"):
        reader.sweeper(*shlex.split(recipe[job]["script"][0])[1:])
        assert (reader.path / recipe[".sweeper"]["artifacts"]["reports"]["junit"]).is_file()
        shutil.rmtree(reader.path / "sweeper-out")


def test_the_python_example_runs(reader):
    measure_nightly(reader)
    [example] = blocks_of("python")
    done = subprocess.run(
        python_with(reader.launcher, example),
        cwd=reader.path,
        env=reader.env,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines()[-2:] == ["PASS", "no_detectable_change"], done.stderr


@pytest.mark.parametrize("block", blocks_of("toml"))
def test_a_toml_example_is_a_valid_configuration(tmp_path, block):
    (tmp_path / "sweeper.toml").write_text(block)
    assert merge(Settings, from_file(tmp_path / "sweeper.toml")) != Settings()


@pytest.mark.parametrize(
    "block", [block for block in blocks_of("yaml") if re.match("tools:|journeys:|goals:", block)]
)
def test_a_suite_example_loads(tmp_path, block):
    (tmp_path / "suite.yaml").write_text(block)
    assert load_suite(tmp_path / "suite.yaml").utterances


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\((?:docs/)?([\w-]+\.md)", PAGES["README.md"].read_text()))
    assert set(PAGES) - linked == {"README.md"}


@pytest.mark.parametrize("name", sorted(PAGES))
def test_each_flag_in_the_text_exists_and_each_link_resolves(name):
    commands = [cli, *(cli.get_command(None, command) for command in cli.list_commands(None))]
    known = {
        flag for command in commands for parameter in command.params for flag in parameter.opts
    }
    text = PAGES[name].read_text()
    assert set(re.findall(r"`(--[a-z-]+)", text)) <= known | OTHER_PROGRAMS_FLAGS | {"--help"}
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = PAGES[name].parent / (target or name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
