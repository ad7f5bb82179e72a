"""Tools as real code writes them, half broken and half sound, in real Chromium."""

import json
import time

import pytest

from tests.support.pages import page, register
from tests.trial.chromium.real_tools import BROKEN, SOUND

pytestmark = pytest.mark.slow

TOOLS = {f"broken-{name}": tool for name, tool in BROKEN.items()}
TOOLS |= {f"sound-{name}": tool for name, tool in SOUND.items()}


def answering(status, delay=0):
    def answer(request):
        time.sleep(delay)
        body = {"items": [1]} if status == 200 else {"message": "It did not work out"}
        request.reply(json.dumps(body), status, "application/json")

    return answer


@pytest.fixture(scope="module")
def swept(shared_project):
    project, site = shared_project, shared_project.site.pages
    site |= {
        name: page(f"{first};", register("t", js), body=body)
        for name, (js, body, first) in TOOLS.items()
    }
    site |= {f"api/{status}": answering(status) for status in (400, 401, 404, 500)}
    site |= {"api/ok": answering(200), "api/slow500": answering(500, 0.1), "thanks": "<h1>Thanks"}
    site["crash"] = lambda request: request.reply("<h1>Oops", 500)
    utterances = [{"id": name, "url": name, "text": "call t"} for name in TOOLS]
    project.write_suite({"tools": [{"name": "t", "utterances": utterances}]})
    project.run("--settle", 0.5)
    return project


def test_the_table_is_half_broken_and_half_sound():
    assert len(BROKEN) == len(SOUND) >= 30


@pytest.mark.parametrize("name", TOOLS)
def test_a_real_tool_is_scored_for_what_it_did(swept, name):
    trial = swept.by_id()[name]
    wanted = ("ok",) if name.startswith("sound") else ("exec_error", "silent_fail")
    assert trial["outcome"] in wanted, trial
    assert trial["unproven"] is None, trial


@pytest.mark.parametrize(
    ("name", "evidence"),
    [
        ("broken-swallows-500", "/api/500 failed with HTTP status 500"),
        ("broken-goes-to-404-late", "/missing gave HTTP status 404"),
        ("broken-alerts-failure", "you are signed out"),
    ],
)
def test_the_reason_names_what_the_browser_saw(swept, name, evidence):
    assert evidence in swept.by_id()[name]["reason"]


def test_a_failed_side_request_is_on_record_and_in_the_report(swept):
    [step] = swept.by_id()["sound-falls-back-to-cache"]["steps"]
    assert step["failed_requests"] == [f"GET {swept.site.url}api/500 failed with HTTP status 500"]
    assert "A request failed beside a result that passed: t." in swept.report()["run"]["caveats"]
