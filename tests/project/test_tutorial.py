"""The tutorial's own commands and edits, on its page in Chromium, print what it quotes."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.servers import completion, said

ROOT = Path(__file__).parents[2]
STEPS = re.compile(
    r"^```diff\n(?P<diff>(?s:.*?))^```|^```text\n(?P<quote>(?s:.*?))^```|^    (?P<command>\S.*)",
    re.M,
)


def shop(body):
    if wanted := re.search("milk|apples|coffee", said(body)):
        return completion(("add_item", {"item": wanted[0]}))
    return completion(("read_list", {}))


def apply(diff, path):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.slow
def test_the_tutorial_leads_from_a_page_to_a_gate_and_a_sweep(project):
    project.judge.script = shop
    project.env |= {
        "SWEEPER_JUDGE": "openai-chat:scripted",
        "SWEEPER_BASE_URL": f"{project.judge.url}v1",
        "SWEEPER_SETTLE": "0.2",
    }
    clone = project.path = project.path / "clone"
    shutil.copytree(ROOT / "examples", clone / "examples")
    text = (ROOT / "docs/tutorial.md").read_text()
    ran, printed = [], []
    for step in STEPS.finditer(text):
        if step["diff"]:
            last_named = re.findall(r"`([\w/.]+)`", text[: step.start()])[-1]
            apply(step["diff"], project.path / last_named)
        elif step["quote"]:
            for line in squeezed(step["quote"]):
                assert any(shown.startswith(line) for shown in printed), (line, printed)
        else:
            match shlex.split(step["command"], comments=True):
                case ["cp", "-r", source, target]:
                    shutil.copytree(project.path / source, project.path / target)
                case ["cd", folder]:
                    project.path = (project.path / folder).resolve()
                case ["sweeper", *words]:
                    code = int(step["command"].partition("# exits ")[2] or 0)
                    printed = squeezed(project.sweeper(*words, expect=code).out)
                    ran.append((words[0], code))
                case unknown:
                    pytest.fail(f"cannot run {unknown}")
    assert ran == [
        *(("init", 0), ("probe", 1), ("probe", 0), ("record", 0), ("smoke", 0)),
        *(("smoke", 1), ("smoke", 1), ("record", 0), ("run", 0)),
    ]
