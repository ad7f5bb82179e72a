"""Dask workers, the supervisor and the scheduler die or freeze in the middle of a run."""

import signal
import threading

import pytest

from tests.supervisor.cluster.dask_cluster import Cluster
from tests.support import pages
from tests.support.project import wait_for
from tests.support.servers import obey

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Each test leaves one worker alive, until the last ends the scheduler."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as made:
        made.add()
        yield made


def start_rationed(project, cluster, *flags):
    """The judge answers the preflight and two trials, and then one trial for each release."""
    ration = threading.Semaphore(3)
    project.judge.script = lambda body: ration.acquire(timeout=240) and obey(body)
    project.callback(ration.release, 100)
    project.env |= cluster.guard
    project.write_suite(pages.suite(8))
    (project.path / "site").mkdir()
    (project.path / "site/index.html").write_text(pages.page(pages.register("ping")))
    pace = ["--serve", "site", "--concurrency", 1, "--judge-timeout", 170]
    supervisor = project.start(*project.arguments(*cluster.flags, *pace, *flags))
    wait_for(lambda: len(project.trials()) == 2 and len(project.judge.requests) >= 4, 180)
    return supervisor, ration


def busy_host(cluster):
    return next(host for host in cluster.hosts if host.project.find("browser"))


def test_killing_a_dask_worker_then_the_supervisor_loses_and_leaves_nothing(cluster, project):
    cluster.add()
    supervisor, ration = start_rationed(project, cluster)
    victim = busy_host(cluster)
    cluster.retire(victim)
    victim.assert_nothing_left()
    ration.release(3)
    wait_for(lambda: len(project.trials()) == 4, 180)
    assert [trial["launch"] for trial in project.trials()] == [1, 1, 2, 2]
    assert [failure["kind"] for failure in project.failures()] == ["session_died"]

    assert busy_host(cluster)
    supervisor.kill()
    project.finish(supervisor, expect=-signal.SIGKILL)
    cluster.assert_nothing_left()

    ration.release(100)
    project.resume(*cluster.flags, "--sessions", 2)
    project.assert_each_key_once(16)
    cluster.assert_nothing_left()


def test_a_frozen_dask_worker_loses_its_session_and_cleans_up_on_waking(cluster, project):
    supervisor, ration = start_rationed(project, cluster)
    victim = busy_host(cluster)
    victim.process.send_signal(signal.SIGSTOP)
    cluster.add()
    ration.release(100)
    project.finish(supervisor)
    project.assert_each_key_once(8)
    assert "no answer in 10 s" in project.failures()[0]["detail"]

    asked = len(project.judge.requests)
    victim.process.send_signal(signal.SIGCONT)
    cluster.assert_nothing_left()
    assert len(project.judge.requests) == asked
    cluster.retire(victim)


def test_a_lost_scheduler_ends_the_run_with_a_message_and_no_browser(cluster, project):
    supervisor, _ = start_rationed(project, cluster)
    cluster.scheduler.kill()
    done = project.finish(supervisor, expect=2)
    assert f"The scheduler at {cluster.address} was lost" in done.err
    assert "distributed." not in done.err
    assert len(project.trials()) == 2
    cluster.assert_nothing_left()
