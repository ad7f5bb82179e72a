"""Times one Dask worker against four, and finds how many trials a second the writer accepts.

    python -m benchmarks.cluster [--trials 100] [--writer-trials 5000] [--hosts 4] [--folder DIR]

Scaling: whole `sweeper run` commands, start-up included, with real Chromium, a judge that takes
1 s, `--concurrency 1` and one session for each of `--hosts`.
Writer: the real session loop, ledger and fsync, fed by stand-in workers that answer at once; first
in this process, then on the Dask workers behind the relay. Timed from the first trial to the last.
"""

import argparse
import asyncio
import json
import tempfile
import time
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from sweeper.store.folder import RunFolder
from sweeper.store.records import Trial
from sweeper.supervisor.cluster import relay
from sweeper.supervisor.planning import open_launcher
from sweeper.supervisor.sweep import sweep
from sweeper.verdicts.rows import read_run
from sweeper.worker.messages import Assign, Measured, Probe, Probed, Ready
from tests.supervisor.cluster.dask_cluster import Cluster
from tests.support import pages
from tests.support.project import Project, lines_of
from tests.support.runs import FakeRun
from tests.support.servers import obey

ROOT = Path(__file__).resolve().parent.parent


class StandIn:
    """A launcher whose workers pass every trial at once."""

    def __init__(self, _environ=None):
        self.hosts = 1

    @asynccontextmanager
    async def launch(self, start, on_log):
        yield StandInWorker()


class StandInWorker:
    def __init__(self):
        run = FakeRun(tools=("ping",), each=1)
        self._trial = Trial(**run.where(kind="tool")[0])
        self._manifests = tuple(run.manifests.values())
        self._events = asyncio.Queue()
        self._events.put_nowait(Ready(browser=None, processes=()))

    async def send(self, order):
        if isinstance(order, Probe):
            self._events.put_nowait(Probed(manifests=self._manifests))
        elif isinstance(order, Assign):
            trial = self._trial.model_copy(update=order.key._asdict())
            self._events.put_nowait(Measured(trial=trial, manifests=self._manifests))
            self._manifests = ()

    async def receive(self):
        return await self._events.get()


def use_stand_ins():
    relay.LocalLauncher = StandIn


def seconds_for_a_run(cluster: Cluster, sessions: int, trials: int) -> float:
    with Project(Path(tempfile.mkdtemp(dir=cluster.path))) as project:
        project.env |= cluster.guard
        project.write_suite(pages.suite(trials))
        project.judge.script = lambda body: time.sleep(1) or obey(body)
        arguments = project.arguments(*cluster.flags, "--sessions", sessions, "--concurrency", 1)
        started = time.perf_counter()
        project.finish(project.start(*arguments), seconds=None)
        seconds = time.perf_counter() - started
        project.assert_each_key_once(sessions * trials)
        assert not project.failures()
    return seconds


async def trials_a_second(parent: Path, sessions: int, trials: int, **settings) -> int:
    size = {"sessions": sessions, "parallel_sessions": sessions, "repeats": 1}
    judge = {"base_url": "http://127.0.0.1/never-asked"}
    each = max(2, trials // sessions)
    info = FakeRun(tools=("ping",), each=each, **size, **judge, **settings).info
    folder, times = RunFolder(Path(tempfile.mkdtemp(dir=parent))), []

    def note(progress):
        if progress.done > len(times):
            times.append(time.perf_counter())

    opening = (
        open_launcher(info.settings, {}) if info.settings.scheduler else nullcontext(StandIn())
    )
    async with opening as launcher:
        with folder.locked():
            await sweep(folder, read_run(folder, info), launcher, None, note)
    assert len(lines_of(folder.path / "trials.jsonl")) == len(times) >= each * sessions
    return round((len(times) - 1) / (times[-1] - times[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100, help="in all, for the scaling")
    parser.add_argument("--writer-trials", type=int, default=5000)
    parser.add_argument("--hosts", type=int, default=4)
    parser.add_argument("--folder", help="on the disk to measure; default: the temporary one")
    options = parser.parse_args()
    hosts, each = options.hosts, max(1, options.trials // options.hosts)
    with (
        tempfile.TemporaryDirectory(dir=options.folder) as name,
        Cluster(Path(name).resolve()) as cluster,
    ):

        def rate(trials: int, **settings) -> int:
            return asyncio.run(trials_a_second(cluster.path, hosts, trials, **settings))

        importable = {"PYTHONPATH": str(ROOT)}
        cluster.add(1, importable)
        one = seconds_for_a_run(cluster, hosts, each)
        cluster.add(hosts - 1, importable)
        many = seconds_for_a_run(cluster, hosts, each)
        cluster.assert_nothing_left()
        cluster.ask("client.run(exec, 'import benchmarks.cluster as b; b.use_stand_ins()', {})")
        trials, relayed = options.writer_trials, {"scheduler": cluster.address}
        result = {
            "seconds": {"1 worker": round(one, 1), f"{hosts} workers": round(many, 1)},
            "speed_up": round(one / many, 2),
            "trials_a_second": {
                "writer alone": rate(trials, concurrency=8),
                "through Dask, concurrency 8": rate(trials, concurrency=8, **relayed),
                "through Dask, concurrency 1": rate(trials // 5, concurrency=1, **relayed),
            },
        }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
