"""Runs on a healthy cluster of two workers, which logs all that it can."""

import json
import signal
import threading

import pytest

from tests.supervisor.cluster.dask_cluster import Cluster
from tests.support import pages
from tests.support.project import wait_for
from tests.support.servers import obey
from tests.trial.chromium.test_steps_and_login import PASSWORD, Desk

HOST_KEY = "sk-the-key-of-the-host"
STORED = """client.run_on_scheduler(lambda dask_scheduler: [
    *map(str, dask_scheduler.tasks),
    *dask_scheduler.extensions["queues"].queues,
    *dask_scheduler.extensions["variables"].variables,
])"""


pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), {"DASK_LOGGING__DISTRIBUTED": "debug"}) as it:
        it.add(2, env={"OPENAI_API_KEY": HOST_KEY})
        yield it


def test_files_and_headers_travel_but_keys_do_not_and_nothing_stays(cluster, project):
    site = project.path / "site"
    (site / "real").mkdir(parents=True)
    (site / "linked").symlink_to("real")
    (site / "real/cycle").symlink_to("..")
    (site / "real/tools.js").write_text(pages.register("ping", "() => 'as ' + localStorage.user"))
    (site / "index.html").write_text("<script src=linked/tools.js></script>")
    (site / ".env").write_text("A=hidden")
    (site / "keys.env").write_text("OPENAI_API_KEY=sk-the-key-of-the-supervisor")
    stored = [{"name": "user", "value": "ada"}, {"name": "token", "value": "secret-of-the-state"}]
    state = {"origins": [{"origin": "http://localhost:3000", "localStorage": stored}]}
    (project.path / "state.json").write_text(json.dumps(state))
    heard, copies, both = [], set(), threading.Event()

    def answer(body):
        def reply(request):
            heard.append((request.headers["Authorization"], request.headers["X-Team"]))
            for folder in (f for h in cluster.hosts for f in h.project.tmp.glob("sweeper-files-*")):
                copies.update(str(p.relative_to(folder)) for p in folder.rglob("*") if p.is_file())
            if all(host.project.find("worker") for host in cluster.hosts):
                both.set()
            request.reply(json.dumps(obey(body)), content_type="application/json")

        if len(project.judge.requests) > 1:
            wait_for(lambda: both.is_set() or all(h.project.find("worker") for h in cluster.hosts))
        return reply

    project.judge.script = answer
    project.env |= cluster.guard
    done = project.run(
        *(*cluster.flags, "--serve", "site", "--sessions", 2, "--storage-state", "state.json"),
        *("--env-file", "site/keys.env", "--browser", "/only/on/the/supervisor"),
        *("--header", "X-Pass: secret-of-the-page", "--judge-header", "X-Team: secret-of-a-team"),
    )

    project.assert_each_key_once(8)
    assert {(t["outcome"], t["steps"][0]["result"]) for t in project.trials()} == {("ok", "as ada")}
    assert both.is_set()
    assert set(heard) == {(f"Bearer {HOST_KEY}", "secret-of-a-team")}
    assert copies == {"state.json", "site/index.html", "site/real/tools.js", "site/linked/tools.js"}
    assert "--browser is not on this host" in done.err
    assert "distributed" not in done.err
    assert "pw:browser" in (project.out / "logs/session-1.log").read_text()
    for log in (cluster.log, *(host.log for host in cluster.hosts)):
        assert "sweeper_relay" in log.read_text()
        assert "secret-of" not in log.read_text()
    cluster.assert_nothing_left()
    assert cluster.ask(STORED) == []


def test_sigterm_stops_the_hosts_and_the_run_resumes_locally(cluster, project):
    project.judge.script = lambda b: (
        obey(b) if len(project.judge.requests) < 4 else project.judge.hang
    )
    project.env |= cluster.guard
    supervisor = project.start(*project.arguments(*cluster.flags, "--concurrency", 1))
    wait_for(lambda: len(project.trials()) == 2, 180)
    supervisor.send_signal(signal.SIGTERM)
    project.finish(supervisor, expect=143)
    cluster.assert_nothing_left()

    project.judge.script = obey
    assert "session placed" not in project.resume().err
    project.assert_each_key_once(4)


def test_a_task_that_dask_runs_again_starts_nothing_and_frees_its_slot(cluster):
    task = "__import__('pkgutil').resolve_name('sweeper.supervisor.cluster.host:run_task')"
    assert cluster.ask(f"client.submit({task}, 'of a lost launch').result(60)") is None
    cluster.assert_nothing_left()


def test_a_key_command_runs_here_and_its_key_reaches_each_host_and_no_log(cluster, project):
    heard = set()

    def reply(request):
        heard.add(request.headers["Authorization"])
        request.reply(json.dumps(obey(json.loads(request.body))))

    project.judge.script = lambda _: reply
    project.env |= cluster.guard
    command = ["--key-command", "echo >> runs; echo issued-token-of-the-command"]
    project.run(*project.listing("ping"), *cluster.flags, "--sessions", 2, *command)
    assert heard == {"Bearer issued-token-of-the-command"}
    assert (project.path / "runs").read_text() == "\n"
    for log in (cluster.log, *(host.log for host in cluster.hosts)):
        assert "issued-token" not in log.read_text()


def test_stored_replies_reach_each_host(cluster, project):
    project.env |= cluster.guard
    flags = (*project.listing("ping"), "--sessions", 2)
    project.run(*flags, "--out", "night")
    project.judge.requests.clear()
    project.run(*flags, *cluster.flags, "--reuse", "night")
    assert (project.judge.requests, project.report()["reuse"]["reused"]) == ([], 8)


def test_a_host_logs_in_with_a_password_that_only_the_supervisor_has(cluster, project):
    desk = Desk(project)
    project.env |= cluster.guard
    project.run(*cluster.flags)
    assert ({t["outcome"] for t in project.trials()}, desk.logins) == ({"ok"}, 1)
    files = (p for folder in (project.out, cluster.path) for p in folder.rglob("*") if p.is_file())
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]
