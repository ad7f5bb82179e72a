"""A different secret enters in each way, and the page, the server and the judge echo them all."""

import json
import shlex
import socket
import sys

import pytest

from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.pages import page, register
from tests.support.servers import completion, said

SECRETS = {
    "address": "addr-51f0c2/d9+a",
    "arm address": "armaddr-77c1e09b",
    "utterance address": "uttaddr-3e9a1f44",
    "header": "head-8c27b1e6f0",
    "cookie": "cook-4d1e9a7720",
    "local storage": "local-b93c02aa15",
    "database": "idb-e7701c5d3a",
    "key": "key-19aa04c7e2b6",
    "key command": "cmd-6b3f8e10d9c4",
    "judge header": "jhead-0d52a9f3b7e1",
    "field": "field 9&x<2b7",
    "short field": "hunter2",
    "spoken password": "spoken-a41c77",
    "invented password": "made-up-5f02e8",
    "set-up password": "setup-90bd31",
    "form password": "form-2c88f1",
}
FOR_THE_JUDGE = ("spoken password", "invented password", "set-up password", "form password")
SERVER = """
import os, sys, urllib.parse
from http.server import *
class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        print(self.path, self.headers, body, os.environ.get("OPENAI_API_KEY"), open(".env").read(), flush=True)
        text = open("page.html").read() if self.command == "GET" else f"{self.path} {self.headers} {body}"
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())
    do_POST = do_GET
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Echo).serve_forever()
"""
EVERYTHING = """
const kept = () => new Promise(done => { indexedDB.open('app').onsuccess = ({target}) => {
  target.result.transaction('users').objectStore('users').getAll().onsuccess = e => done(e.target.result) } });
const everything = async args => {
  const own = {args, at: location.href, cookie: document.cookie, local: {...localStorage}, kept: await kept(), typed: [pw.value, pin.value]};
  const heard = await (await fetch('echo' + location.search, {method: 'POST', body: JSON.stringify(own)})).text();
  console.error(JSON.stringify(own));
  out.textContent = location.href + ' ' + pw.value;
  return {...own, heard};
};"""
WORD = {"word": {"type": "string", "format": "password"}}
PAGE = page(
    EVERYTHING,
    register("unlock", "everything", properties=WORD),
    register("fail", "async a => { throw Error(JSON.stringify(await everything(a))) }"),
    body=f"""<input id=pw type=password value="{SECRETS["field"]}"><p id=out></p>
    <input id=pin type=password value={SECRETS["short field"]}>
    <form toolname=sign_in tooldescription=Signs toolautosubmit method=post action=echo><input type=password name=p></form>""",
)


def unlock(name, tool="unlock", key="word"):
    return f"call {tool} {json.dumps({key: SECRETS[name]})}"


def saved_state(origin):
    cookie = {"name": "session", "value": SECRETS["cookie"], "url": origin}
    record = {"key": "me", "value": {"user": {"accessToken": SECRETS["database"]}}}
    store = {"name": "users", "autoIncrement": False, "records": [record], "indexes": []}
    local = {"name": "auth", "value": json.dumps({"token": SECRETS["local storage"]})}
    database = {"name": "app", "version": 1, "stores": [store]}
    own = {"origin": origin, "localStorage": [local], "indexedDB": [database]}
    return {"cookies": [cookie], "origins": [own]}


def echoing_judge(body):
    def answer(request):
        text, asked = f"I was sent {request.headers}", said(body)
        reply = completion(text=text)
        if not any(message["role"] == "tool" for message in body["messages"]):
            name, _, arguments = asked.removeprefix("call ").partition(" ")
            if asked == "think of one":
                reply = completion(("unlock", {"word": SECRETS["invented password"]}), text=text)
            elif asked.startswith("call "):
                reply = completion((name, arguments or "{}"), text=text)
        request.reply(json.dumps(reply), 200, "application/json")

    return answer


@pytest.fixture(scope="module")
def swept(shared_project):
    project = shared_project
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    origin = f"http://127.0.0.1:{port}"
    setup = [{"tool": "unlock", "args": {"word": SECRETS["set-up password"]}}]
    own_page = f"/?jwt={SECRETS['utterance address']}"
    unlocks = [unlock("spoken password"), "think of one"]
    unlocks += [{"text": "call unlock", "setup": setup, "url": own_page}]
    tools = [
        {"name": "unlock", "utterances": unlocks},
        {"name": "fail", "utterances": ["call fail"]},
    ]
    tools += [{"name": "sign_in", "utterances": [unlock("form password", "sign_in", "p")]}]
    goal = {"text": "call fail", "verify": [{"selector": "#out", "text": "never"}]}
    project.write_suite({"tools": tools, "goals": [goal]})
    files = {
        "server.py": SERVER,
        "page.html": PAGE,
        "state.json": json.dumps(saved_state(origin)),
        ".env": f"ANTHROPIC_API_KEY={SECRETS['key']}",
        "sweeper.toml": f"[arms.plain]\n[arms.other]\nview = 'page'\nurl = '/?sig={SECRETS['arm address']}'",
    }
    for name, text in files.items():
        (project.path / name).write_text(text)
    project.judge.script = echoing_judge
    project.url = f"{origin}/?page=2&access_token=addr-51f0c2%2Fd9%2Ba"
    project.again = [
        *("--header", f"Authorization: Bearer {SECRETS['header']}"),
        *("--judge-header", f"X-Api-Key: {SECRETS['judge header']}"),
        *("--key-command", f"echo {SECRETS['key command']}"),
        *("--start", shlex.join([sys.executable, "server.py", str(port)])),
    ]
    more = ["--storage-state", "state.json", "--env-file", ".env", "--config", "sweeper.toml"]
    more += ["--url", project.url, "--finish", "--log-format", "json"]
    project.done = [project.run(*project.again, *more, expect=None)]
    project.done += [project.sweeper(*words, expect=None) for words in (
        ("trial", unlock("spoken password"), "--suite", "suite.json", "--settle", 0.3, *project.judge.flags, *project.again, *more[:-2]),
        ("report", "run", "--csv", "trials.csv"),
        ("status", "run"),
        ("history", "."),
    )]  # fmt: skip
    project.given = {*files, "suite.json"}
    return project


def holders(project, secret):
    written = (p for p in project.path.rglob("*") if p.is_file())
    texts = {
        p: p.read_text() for p in written if str(p.relative_to(project.path)) not in project.given
    }
    texts |= {f"terminal {at}": done.out + done.err for at, done in enumerate(project.done)}
    return [str(place) for place, text in texts.items() if mark_of(secret) in text]


def mark_of(secret):
    """A part of it that is the same in every spelling."""
    return {"addr-51f0c2/d9+a": "51f0c2", "field 9&x<2b7": "field 9"}.get(secret, secret)


@pytest.mark.slow
def test_every_trial_was_measured_and_echoed_what_it_was_given(swept):
    swept.assert_each_key_once(12)
    assert swept.report()["validity"]["verdict"] == "VALID"
    passed = [trial for trial in swept.trials() if trial["expected_tool"] == "unlock"]
    assert {trial["outcome"] for trial in passed} == {"ok"}
    result = passed[0]["steps"][0]["result"]
    assert result["typed"] == ["[hidden]"] * 2
    assert result["kept"] == [{"user": {"accessToken": "[hidden]"}}]
    assert "Authorization: [hidden]" in (swept.out / "logs/site.log").read_text()
    assert "?page=2&access_token=[hidden]" in swept.report()["run"]["page"]
    assert "unlock" in swept.done[1].out


@pytest.mark.slow
@pytest.mark.parametrize("way", SECRETS)
def test_it_is_in_no_file_and_not_on_the_terminal(swept, way):
    assert holders(swept, SECRETS[way]) == []


@pytest.mark.slow
@pytest.mark.parametrize("way", [way for way in SECRETS if way not in FOR_THE_JUDGE])
def test_the_page_cannot_hand_it_to_the_judge(swept, way):
    from_the_page = [
        message
        for body in swept.judge.requests
        for message in body["messages"]
        if message["role"] != "assistant"
    ]
    assert any("The open page" in message["content"] for message in from_the_page)
    assert mark_of(SECRETS[way]) not in json.dumps(from_the_page)


@pytest.mark.slow
def test_a_judge_is_told_what_a_tool_threw_and_not_where(swept):
    answers = [
        m["content"] for b in swept.judge.requests for m in b["messages"] if m["role"] == "tool"
    ]
    [thrown, *_] = [answer for answer in answers if answer.startswith('{"error"')]
    assert "Error: " in thrown
    assert "    at " not in thrown


@pytest.mark.slow
def test_a_resume_needs_the_address_again_and_finds_the_rest_in_the_files(swept):
    assert "Give --url again" in swept.resume(*swept.again, "--sessions", 2, expect=2).err
    swept.done += [swept.resume(*swept.again, "--sessions", 2, "--url", swept.url, expect=None)]
    swept.assert_each_key_once(24)
    assert swept.report()["validity"]["verdict"] == "VALID"
    assert [way for way in SECRETS if holders(swept, SECRETS[way])] == []


def test_runs_whose_suite_has_a_hidden_password_can_be_compared(faked):
    faked.launcher = FakeLauncher([FakeTool("ping", properties={"password": {"type": "string"}})])
    said = [{"text": f'call ping {{"password": "pw-{n}-c41f"}}', "expectedArgs": {"password": f"pw-{n}-c41f"}} for n in range(3)]  # fmt: skip
    faked.write_suite({"tools": [{"name": "ping", "utterances": said}]})
    faked.run("--out", "before", "--sessions", 2)
    faked.run("--baseline", "before", "--sessions", 2)
    assert "c41f" not in (faked.out / "run.json").read_text()
    assert faked.report()["gate"]["exit_code"] == 0
