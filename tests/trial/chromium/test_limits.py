"""A page of any length is viewed at a bounded cost, and a tool that overruns is told to stop."""

import json
import re

import pytest

from tests.support.pages import page, register, suite
from tests.support.servers import completion

pytestmark = pytest.mark.slow

ROWS = """<table><script>for (let n = 0; n < ROWS; n++) document.write(`<tr><td>Row ${n}<td><button onclick="document.title = 'Pressed ${n}'">Open ${n}</button>`)</script></table>"""


def pages_shown(project):
    messages = (message for body in project.judge.requests for message in body["messages"])
    return [m["content"] for m in messages if "> Title: " in (m["content"] or "")]


def test_a_long_page_is_shown_as_a_shorter_one_is_and_can_be_worked(project):
    def press(body):
        if not (found := re.search(r'Open 3\\" \[ref=(\w+)', json.dumps(body))) or "Pressed" in str(
            body
        ):
            return completion(text="Done")
        return completion(("browser_click", {"ref": found[1]}))

    project.judge.script = press
    sizes = (200, 8000)
    project.site.pages |= {str(n): page(register("ping"), body=ROWS.replace("ROWS", str(n))) for n in sizes}  # fmt: skip
    check = {"script": "document.title + document.querySelector('table').rows[150].nextSibling.localName", "result": "Pressed 3tr"}  # fmt: skip
    goals = [{"id": str(n), "text": "Open it", "url": str(n), "verify": [check]} for n in sizes]
    project.write_suite({"goals": goals})
    project.run("--view", "page", "--concurrency", 1, "--allow-consequential")
    assert [trial["outcome"] for trial in project.trials()] == ["ok"] * 2
    trees = {text.partition("Title: Test")[2] for text in pages_shown(project)} - {""}
    assert len(trees) == 1
    assert trees.pop().endswith("(the rest is left out)")


def test_even_the_shortest_password_is_masked_in_a_view(project):
    fields = "<input aria-label=PIN type=password value=815><input aria-label=Room value=816>"
    project.site.pages[""] = page(register("ping"), body=fields)
    project.write_suite(suite(1))
    project.run("--view", "page")
    [shown, *_] = [text.partition("Title")[2] for text in pages_shown(project)]
    assert ("815" in shown, "816" in shown, "••••" in shown) == (False, True, True)


def test_a_tool_that_overruns_gets_its_abort_signal(project):
    hangs = "(_, {signal}) => new Promise(() => { signal.onabort = () => { const x = new XMLHttpRequest(); x.open('GET', 'aborted', false); x.send() } })"  # fmt: skip
    project.site.pages[""] = page(register("ping", hangs))
    project.write_suite(suite(1))
    project.run("--tool-timeout", 0.5)
    assert project.trials()[0]["outcome"] == "exec_error"
    assert "aborted" in [path for path, _ in project.site.requests]
