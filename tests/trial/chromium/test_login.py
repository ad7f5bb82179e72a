"""A login that expires is our trouble. A page that moves and has lost its tool is the page's."""

import json

import pytest

from tests.support import pages
from tests.support.pages import page, register
from tests.support.servers import obey

pytestmark = pytest.mark.slow


def save_login(project, name, value):
    cookie = {"name": "sid", "value": value, "domain": "127.0.0.1", "path": "/"}
    (project.path / name).write_text(json.dumps({"cookies": [cookie]}))


def test_an_expired_login_stops_the_run_by_address_and_a_fresh_one_finishes_it(project):
    valid = {"sid=first"}

    def home(request):
        if request.headers.get("Cookie") in valid:
            request.reply(page(register("ping")))
        else:
            request.reply("", 302, headers={"Location": "/login?next=secret"})

    def script(body):
        if len(project.judge.requests) == 3:
            valid.clear()
        return obey(body)

    project.site.pages |= {"": home, "login": page(register("sign_in"))}
    project.judge.script = script
    save_login(project, "old.json", "first")
    done = project.run("--storage-state", "old.json", "--concurrency", 1, expect=2)
    assert f"asks for a login, at {project.site.url}login. " in done.err
    assert [trial["outcome"] for trial in project.trials()] == ["ok", "ok"]
    valid.add("sid=second")
    save_login(project, "new.json", "second")
    project.resume("--storage-state", "new.json")
    assert [trial["outcome"] for trial in project.trials()] == ["ok"] * 4


def test_a_script_that_sends_the_page_to_a_password_field_fails_the_preflight(project):
    project.site.pages |= {"": page("location = 'door'"), "door": "<input type=password>"}
    assert f"{project.site.url}door" in project.run(expect=2).err
    assert project.trials() == []


def test_a_redirect_to_a_page_that_lacks_the_tool_is_still_a_miss(project):
    project.site.pages[""] = lambda request: request.reply(
        "", 302, headers={"Location": "/authors"}
    )
    project.site.pages["authors"] = page()
    project.write_suite(pages.suite(utterances=1))
    save_login(project, "state.json", "first")
    project.run("--storage-state", "state.json", "--load-timeout", 3)
    assert [trial["outcome"] for trial in project.trials()] == ["not_registered"]
