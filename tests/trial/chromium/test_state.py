"""What a trial starts with, and what it may reach."""

import json

import pytest

from tests.support import pages
from tests.support.pages import page, register
from tests.support.servers import Site, obey

pytestmark = pytest.mark.slow

COUNT = """async () => {
  const done = request => new Promise(resolve => request.onsuccess = () => resolve(request.result));
  localStorage.n = +(localStorage.n ?? 0) + 1;
  document.cookie = `n=${+(document.cookie.split('=')[1] ?? 0) + 1}`;
  const opening = indexedDB.open('d');
  opening.onupgradeneeded = () => opening.result.createObjectStore('s', {autoIncrement: true});
  const key = await done((await done(opening)).transaction('s', 'readwrite').objectStore('s').add(1));
  await navigator.serviceWorker.register('worker.js');
  const answer = new Promise(resolve => navigator.serviceWorker.onmessage = event => resolve(event.data));
  (await navigator.serviceWorker.ready).active.postMessage(0);
  return [+localStorage.n, +document.cookie.split('=')[1], key, await answer];
}"""
WORKER = "let n = 0; onmessage = event => event.source.postMessage(++n);"


def results(project):
    return [trial["steps"][0]["result"] for trial in project.trials()]


@pytest.mark.parametrize(
    ("isolation", "counts"), [("context", [1, 1, 1, 1]), ("tab", [1, 2, 3, 4])]
)
def test_counters_read_the_same_in_every_trial_unless_the_profile_is_shared(
    project, isolation, counts
):
    project.site.pages |= {"": page(register("ping", COUNT)), "worker.js": WORKER}
    project.run("--isolation", isolation, "--concurrency", 1)
    assert results(project) == [[count] * 4 for count in counts]
    assert project.report()["run"]["isolation"] == isolation


@pytest.fixture(scope="module")
def equipped(shared_project):
    """One sweep with a login, a header and an emulated device, and a tool to look at each."""
    project = shared_project
    project.other = other = project.enter_context(Site({"direct": "", "redirected": ""}))
    cookie = {"name": "sid", "value": "cookie-secret-1", "domain": "127.0.0.1", "path": "/"}
    stored = {"name": "auth", "value": json.dumps({"token": "storage-secret-0123456789"})}
    state = {
        "cookies": [cookie],
        "origins": [{"origin": project.site.url[:-1], "localStorage": [stored]}],
    }
    (project.path / "state.json").write_text("\ufeff" + json.dumps(state))
    echo = "() => { console.error(document.cookie); return [document.cookie, JSON.parse(localStorage.auth).token] }"
    fetches = f"['api', 'away', '{other.url}direct'].map(url => fetch(url, {{mode: 'no-cors'}}))"
    seen = (
        "() => [navigator.language, Intl.DateTimeFormat().resolvedOptions().timeZone, innerWidth]"
    )
    project.site.pages[""] = page(
        register("login", echo, description="Knows cookie-secret-1"),
        register("fetch", f"() => Promise.all({fetches}).then(() => 1)"),
        register("device", seen),
    )
    project.site.pages |= {
        "api": "",
        "away": lambda request: request.reply(
            "", 302, headers={"Location": other.url + "redirected"}
        ),
    }
    results = {"login": {"result": [{"$contains": "sid=cookie"}, {"$contains": "storage"}]}}
    tools = [
        {
            "name": name,
            "utterances": [{"id": name, "text": f"call {name}", **results.get(name, {})}],
        }
        for name in ("login", "fetch", "device")
    ]
    project.write_suite({"tools": tools})
    project.run(
        *("--storage-state", "state.json", "--header", "X-Token: header-secret"),
        *("--locale", "de-DE", "--timezone", "Asia/Tokyo", "--viewport", "390x800"),
    )
    return project


def test_a_saved_login_reaches_the_page_and_stays_out_of_the_run_folder(equipped):
    assert equipped.by_id()["login"]["outcome"] == "ok"
    for path in filter(lambda path: path.is_file(), equipped.out.rglob("*")):
        assert "-secret-" not in path.read_text(), path


def test_extra_headers_go_to_the_pages_origin_only_even_through_a_redirect(equipped):
    requests = equipped.site.requests + equipped.other.requests
    sent = {path: headers.get("X-Token") for path, headers in requests}
    sent.pop("favicon.ico", None)
    assert sent == dict.fromkeys(["", "api", "away"], "header-secret") | {
        "direct": None,
        "redirected": None,
    }
    assert "header-secret" not in (equipped.out / "run.json").read_text()


def test_locale_time_zone_and_viewport_are_set(equipped):
    assert equipped.by_id()["device"]["steps"][0]["result"] == ["de-DE", "Asia/Tokyo", 390]


def test_an_unknown_time_zone_is_refused(project):
    assert "--timezone" in project.run("--timezone", "Mars/Base", expect=2).err


def test_a_broken_storage_state_is_refused_without_repeating_it(project):
    (project.path / "state.json").write_text('{"cookies": [{"value": "secret-1"}]}')
    done = project.run("--storage-state", "state.json", expect=2)
    assert "not a Playwright storage state" in done.err
    assert "secret-1" not in done.err


def test_allow_host_blocks_and_records_every_way_out(project):
    other = project.enter_context(Site())
    away = f"localhost:{other.port}"
    escape = f"""async () => {{
      const socket = new Promise(done => new WebSocket('ws://{away}/socket').onclose = done);
      const worker = new Promise(done => new Worker('worker.js').onmessage = done);
      await Promise.allSettled([fetch('http://{away}/direct?q=1'), fetch('away'), fetch('http://127.0.0.2:{other.port}/literal'), socket, worker]);
      return 1;
    }}"""
    project.site.pages |= {
        "": page(register("ping", escape), body=f"<img src=http://{away}/early>"),
        "away": lambda request: request.reply(
            "", 302, headers={"Location": f"http://{away}/redirected"}
        ),
        "worker.js": f"fetch('http://{away}/worker').catch(() => postMessage(0))",
    }
    project.write_suite(pages.suite(utterances=1))
    project.run("--allow-host", "cdn.example")
    assert other.requests == []
    denials = project.trials()[0]["denials"]
    assert {denial["kind"] for denial in denials} == {"blocked"}
    # A worker may be refused before Playwright has attached to it, and then leaves no record.
    recorded = {d["target"].rpartition("/")[2]: d["after_call"] for d in denials}
    assert {"worker": True} | recorded == {
        "early": False,
        **dict.fromkeys(["direct", "redirected", "literal", "socket", "worker"], True),
    }


def test_a_lost_request_to_the_pages_own_origin_is_a_failure_unless_declared(project):
    project.site.pages |= {
        "": page(register("ping"), body="<img src=dropped>"),
        "dropped": lambda request: setattr(request, "close_connection", True),
    }
    assert "dropped failed on the network" in project.run(expect=2).err
    project.write_suite(pages.suite(utterances=1) | {"expectedDenials": ["*/dropped"]})
    project.run()


def test_refused_permissions_and_policies_are_recorded_as_denials(project):
    asks = "navigator.geolocation.getCurrentPosition(() => {}); navigator.mediaDevices.getUserMedia({video: true}).catch(() => {});"
    ignored = "fetch('missing'); const stop = new AbortController(); fetch('hangs', {signal: stop.signal}).catch(() => {}); stop.abort();"
    html = page(register("ping"), asks, ignored)
    project.site.pages[""] = lambda request: request.reply(
        html, headers={"Permissions-Policy": "camera=()"}
    )
    project.write_suite(pages.suite(utterances=1))
    project.judge.script = lambda body: project.judge.closing.wait(0.5) or obey(body)
    project.run()
    denials = {(denial["kind"], denial["target"]) for denial in project.trials()[0]["denials"]}
    assert denials == {("permission", "geolocation"), ("permission", "media"), ("policy", "camera")}
