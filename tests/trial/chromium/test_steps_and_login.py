"""Page steps in a set-up, and `login`, against a real server with sessions."""

import json
import secrets
from urllib.parse import parse_qsl

import pytest

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.settings.login import login_steps
from sweeper.suite.formats.load import load_suite
from sweeper.text.secrets import Secrecy, without_secrets
from tests.support.pages import page, register

PASSWORD = "correct-horse-9"
LOGIN = """login = [
  {goto = "/login"}, {fill = "[name=user]", text = "ann"},
  {fill = "[name=password]", env = "TEST_PW"}, {click = "button"},
]
"""
FORM = """<form method=post action=/login><input name=user><input name=password type=password>
<button>Enter</button></form>"""
ASKS = "async () => { const r = await fetch('/me'); if (!r.ok) throw Error('No'); return r.json() }"
ME = register("ping", ASKS, annotations={"readOnlyHint": True})


class Desk:
    """`stranger` is what a visitor with no session gets. A session lasts `lasts` answers."""

    def __init__(self, project, stranger=None, lasts=1000):
        self.sessions, self.logins, self.minted = {}, 0, []
        self._stranger, self._lasts = stranger, lasts
        project.site.pages = {
            "": self.home,
            "login": self.login,
            "me": self.me,
            "reset": self.reset,
        }
        project.env["TEST_PW"] = PASSWORD
        (project.path / "sweeper.toml").write_text(LOGIN)

    def _session(self, request):
        sid = request.headers.get("Cookie", "").removeprefix("sid=")
        return sid if self.sessions.get(sid) else None

    def home(self, request):
        if self._session(request) or self._stranger:
            return request.reply(page(ME) if self._session(request) else self._stranger)
        return request.reply("", 302, headers={"Location": "/login"})

    def login(self, request):
        if request.command == "GET":
            return request.reply(FORM)
        self.logins += 1
        if dict(parse_qsl(request.body.decode())) != {"user": "ann", "password": PASSWORD}:
            return request.reply(f"<p>Invalid password</p>{FORM}")
        self.minted.append(sid := secrets.token_hex(16))
        self.sessions[sid] = self._lasts
        return request.reply("", 303, headers={"Location": "/", "Set-Cookie": f"sid={sid}"})

    def me(self, request):
        if not (sid := self._session(request)):
            return request.reply("{}", 401)
        self.sessions[sid] -= 1
        return request.reply(json.dumps({"name": "Ann", "echo": [sid, PASSWORD]}))

    def reset(self, request):
        self.sessions.clear()
        request.reply("Done")


def test_a_login_serves_a_whole_session_and_reaches_no_file_or_judge(project):
    desk = Desk(project)
    done = project.run("--min-runs", 1, "--fail-under", 1, "--finish")
    assert desk.logins == 1
    files = [path.read_text() for path in project.out.rglob("*") if path.is_file()]
    everything = "".join([*files, done.out, done.err, json.dumps(project.judge.requests)])
    assert ("Ann" in everything, PASSWORD in everything, desk.minted[0] in everything) == (True, False, False)  # fmt: skip
    (project.path / "sweeper.toml").write_text("")
    assert "Give login in sweeper.toml" in project.resume("--sessions", 2, expect=2).err


@pytest.mark.parametrize(
    ("variable", "is_kept_back"), [("TEST_USER", False), ("TEST_USER_PASS", True)]
)
def test_only_a_variable_that_names_the_person_may_reach_a_judge(
    monkeypatch, variable, is_kept_back
):
    monkeypatch.setenv(variable, value := f"of-{variable}-77")
    login_steps(Settings(login=[{"fill": "#a", "env": variable}]))
    assert (without_secrets(value, Secrecy.CERTAIN) != value) == is_kept_back


@pytest.mark.parametrize("end", ["]", '{goto = "/"}]'], ids=["a click", "a goto"])
def test_a_wrong_password_is_tried_once(project, end):
    desk = Desk(project, stranger=page(ME))
    (project.path / "sweeper.toml").write_text(LOGIN.removesuffix("]\n") + end)
    project.env["TEST_PW"] = "wrong-horse-1"
    assert (
        "Invalid password" in project.run("--sessions", 3, "--parallel-sessions", 3, expect=2).err
    )
    assert desk.logins == 1


@pytest.mark.slow
@pytest.mark.parametrize("stranger", [None, page(ME), page(register("browse"))], ids=["redirect", "same page", "other tools"])  # fmt: skip
@pytest.mark.parametrize("ended_by", ["expiry", "reset"])
def test_a_lost_login_is_renewed_and_costs_no_trial(project, stranger, ended_by):
    desk = Desk(project, stranger, lasts=2 if ended_by == "expiry" else 1000)
    reset = ["--reset", f"{project.site.url}reset"] if ended_by == "reset" else []
    project.run("--min-runs", 1, "--fail-under", 1, "--concurrency", 1, "--load-timeout", 3, *reset)
    assert (project.failures(), 2 <= desk.logins <= 5) == ([], True)


@pytest.mark.slow
def test_a_tool_that_is_always_refused_fails_without_a_login_for_each_trial(project):
    desk = Desk(project)
    project.site.pages["me"] = lambda request: request.reply("{}", 403)
    project.run("--min-runs", 1, "--fail-under", 0.5, "--concurrency", 1, expect=1)
    assert desk.logins == 2


@pytest.mark.slow
def test_a_login_that_lives_in_the_tabs_own_storage_is_carried_along(project):
    enter = "sessionStorage.token = 'abc'; location.reload()"
    form = f'<input type=password><button onclick="{enter}">Go</button>'
    script = f"if (sessionStorage.token) {{ {register('ping')} }} else document.write(`{form}`)"
    project.site.pages[""] = page(script)
    steps = "login = [{fill = 'input', text = 'opensesame1'}, {click = 'button'}]"
    (project.path / "sweeper.toml").write_text(steps)
    project.run("--min-runs", 1, "--fail-under", 1)
    assert "opensesame1" not in (project.out / "run.json").read_text()


@pytest.mark.parametrize(
    ("login", "words"),
    [
        ("[{fill = 'input', env = 'NOT_SET_ANYWHERE'}]", "NOT_SET_ANYWHERE is empty or not set"),
        ("[{fill = 'input'}]", "needs text or env"),
        ("[{clik = 'a'}]", 'Did you mean "click"'),
        ("[{goto = '/', click = 'a'}]", "exactly one of"),
        ("'/login'", "write a list"),
    ],
)
def test_a_mistake_in_the_login_is_named(project, login, words):
    (project.path / "sweeper.toml").write_text(f"login = {login}")
    assert words in project.run(expect=2).err


def with_steps(project, *steps):
    project.write_suite({"tools": [{"name": "ping", "setup": steps, "utterances": ["call ping"]}]})


def test_steps_open_the_way_to_a_tool(project):
    opens = f"ok.onclick = () => {{ if (q.value + size.value == 'hatL') {{ {register('ping')} }} }}"
    banner = "setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<a id=no href=/shop>Agree</a>'), 900)"
    fields = "<input id=q><select id=size><option>S<option>L</select><button id=ok>Go</button>"
    project.site.pages |= {"": page(), "consent": page(banner), "shop": page(opens, body=fields)}
    fills = {"fill": "#q", "text": "hat"}, {"fill": "#size", "text": "L"}
    with_steps(project, {"goto": "/consent"}, {"click": "#no"}, *fills, {"click": "#ok"})
    project.run("--min-runs", 1, "--fail-under", 1, "--min-valid", 1)
    assert project.trials()[0]["setup"] == ["goto", "click", "fill", "fill", "click"]


def test_a_step_that_finds_nothing_names_its_selector(project):
    with_steps(project, {"click": "#gone"})
    done = project.sweeper("smoke", "suite.json", "--url", project.site.url, "--load-timeout", 3, "--settle", 0.2, "--json", expect=2)  # fmt: skip
    [case] = json.loads(done.out)["cases"]
    assert (case["outcome"], 'click "#gone"' in case["detail"]) == ("setup_failed", True)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("{fill: input, env: SECRET}", "a suite reads no variable"),
        ("{fill: input}", "needs text"),
        ("click: #accept", "Put a selector in quotes"),
        ("{click: a, args: {n: 1}}", 'only with "tool"'),
    ],
)
def test_a_mistake_in_a_step_is_named(tmp_path, step, words):
    path = tmp_path / "suite.yaml"
    path.write_text(f"tools:\n- name: a\n  utterances: [Hi]\n  setup:\n  - {step}\n")
    with pytest.raises(SweeperError, match=words):
        load_suite(path)


def test_a_step_may_not_go_to_another_site(project):
    with_steps(project, {"goto": "https://shop.example/cart"})
    assert "shop.example" in project.run(expect=2).err
