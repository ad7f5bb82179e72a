"""A run that a cluster cannot take ends with one message."""

import socket
import sys

import pytest

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.supervisor.planning import open_launcher
from tests.supervisor.cluster.dask_cluster import Cluster
from tests.support.project import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as made:
        yield made


def refusal(project, *flags):
    done = project.run(*flags, expect=2)
    assert len(done.err.splitlines()) == 1, done.err
    assert not project.out.exists()
    return done.err


async def refused(**settings):
    with pytest.raises(SweeperError) as raised:
        async with open_launcher(Settings(**settings), {}):
            pass
    return str(raised.value)


async def test_a_missing_extra_is_named(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "`dask` extra" in await refused(scheduler=cluster.address)


@pytest.mark.parametrize("address", ["127.0.0.1", "tcp://:1", "inproc://x", "http://127.0.0.1:1"])
async def test_a_mistyped_address_is_refused(address):
    assert "is not an address" in await refused(scheduler=address)


async def test_an_own_model_file_is_refused(cluster, tmp_path):
    (tmp_path / "own.gguf").write_bytes(b"GGUF")
    judge = f"embedded:{tmp_path / 'own.gguf'}"
    assert "does not travel" in await refused(scheduler=cluster.address, judge=judge)


async def test_a_site_past_the_limit_is_refused(cluster, tmp_path):
    with (tmp_path / "film.mp4").open("wb") as file:
        file.truncate(100 * 10**6 + 1)
    assert "The limit is 100 MB" in await refused(scheduler=cluster.address, serve=tmp_path)


def test_an_unreachable_scheduler_is_named(cluster, project):
    project.env |= cluster.guard | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"{address} cannot be reached" in refusal(project, "--scheduler", address)


def test_a_cluster_scaled_to_zero_is_asked_for_a_worker_and_waited_for(cluster, project):
    project.env |= cluster.guard
    flags = [*project.listing("ping"), "--scheduler", f" {cluster.address.upper()}/ "]
    running = project.start(*project.arguments(*flags))
    wanted = "client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.adaptive_target())"
    wait_for(lambda: running.poll() is not None or cluster.ask(wanted))
    [host] = cluster.add()
    project.finish(running)
    cluster.retire(host)
    assert {trial["outcome"] for trial in project.trials()} == {"ok"}


async def test_a_host_that_is_set_up_for_another_gateway_is_named(cluster, project):
    [host] = cluster.add(env={"OPENAI_BASE_URL": f"{project.judge.url}v1"})
    said = await refused(scheduler=cluster.address, judge="openai:m")
    cluster.retire(host)
    assert f"key is meant for {project.judge.url}v1" in said


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("sweeper.py", "raise ModuleNotFoundError('no sweeper')", "cannot import sweeper"),
        (
            "webmcp_sweeper-9.dist-info/METADATA",
            "Name: webmcp-sweeper\nVersion: 9\n",
            "has sweeper 9.",
        ),
    ],
)
async def test_a_host_without_this_sweeper_is_named(cluster, tmp_path, file, content, message):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(content)
    [host] = cluster.add(env={"PYTHONPATH": str(tmp_path)})
    said = await refused(scheduler=cluster.address)
    cluster.retire(host)
    assert said.startswith(f"{host.address}: this Dask worker {message}")


async def test_a_host_with_a_bad_key_or_no_free_slot_ends_the_run(cluster, project):
    [host] = cluster.add(env={"ANTHROPIC_API_KEY": "two words"}, flags=["--nthreads", "1"])
    elsewhere = {"judge": "anthropic:scripted", "base_url": project.judge.url}
    said = await refused(scheduler=cluster.address, **elsewhere)
    assert said.startswith(f"{host.address}: ANTHROPIC_API_KEY holds")

    sleeper = "client.submit(__import__('time').sleep, 600)"
    cluster.ask(f"__import__('distributed').fire_and_forget({sleeper})")
    project.env |= cluster.guard
    done = project.run(*cluster.flags, "--max-outage", 1, "--stall-timeout", 1, expect=2)
    assert "was free within --max-outage" in done.err
    assert project.failures() == []
    cluster.assert_nothing_left()
