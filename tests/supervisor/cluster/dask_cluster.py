"""A real Dask scheduler and real Dask workers, each a process, all on loopback."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.project import Project, wait_for

# Dask's address discovery opens a socket to a public address. This refuses it, and tells.
_GUARD = """
import sys

def loopback_only(event, args):
    if event in ("socket.connect", "socket.bind") and isinstance(args[1], tuple):
        if args[1][0] not in ("127.0.0.1", "::1"):
            with open({path!r}, "a") as file:
                print(event, args[1], file=file)
            raise PermissionError("not a loopback address")

sys.addaudithook(loopback_only)
"""
_LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
_ASK = """
import json, sys
from distributed import Client
with Client(sys.argv[1], timeout=60) as client:
    print(json.dumps(eval(sys.argv[2])))
"""


class Host:
    """One Dask worker, with a working folder and a temporary directory of its own."""

    def __init__(self, cluster, env, flags):
        self.folder = Path(tempfile.mkdtemp(prefix="host", dir=cluster.path))
        self.project = cluster.enter_context(Project(self.folder))
        self.log = self.folder / "dask.log"
        command = ["dask_worker", cluster.address, "--no-nanny", "--nthreads", "2", *flags]
        command += ["--memory-limit", "0", "--local-directory", str(self.folder)]
        self.process = cluster.spawn(command, self.log, self.project.env | env)

    def await_joining(self):
        wait_for(lambda: "Registered to:" in self.log.read_text(), 180)
        self.address = self.log.read_text().partition("Start worker at:")[2].split()[0]

    def assert_nothing_left(self, seconds=60):
        def left():
            started = [p for p in self.project.processes() if p.pid != self.process.pid]
            return started + list(self.project.tmp.iterdir())

        with suppress(AssertionError):
            wait_for(lambda: not left(), seconds)
        assert left() == []


class Cluster(ExitStack):
    def __init__(self, path, env=None):
        super().__init__()
        self.path = path
        self.hosts = []
        self._outward = path / "outward"
        (path / "guard").mkdir(parents=True)
        (path / "guard/sitecustomize.py").write_text(_GUARD.format(path=str(self._outward)))
        self._guard_folder = str(path / "guard")
        # The inherited path may be what selects the checkout under test.
        paths = filter(None, [self._guard_folder, os.getenv("PYTHONPATH")])
        self.guard = {"PYTHONPATH": os.pathsep.join(paths)}
        self._env = env or {}
        self.log, found = path / "scheduler.log", path / "scheduler.json"
        command = ["dask_scheduler", "--port", "0", "--scheduler-file", str(found)]
        self.scheduler = self.spawn(command, self.log, os.environ | {"TMPDIR": str(path)})
        wait_for(lambda: found.exists() and found.read_text().endswith("}"), 180)
        self.address = json.loads(found.read_text())["address"]
        self.flags = ["--scheduler", self.address]

    def spawn(self, command, log, env):
        module, *arguments = command
        paths = filter(None, [self._guard_folder, env.get("PYTHONPATH")])
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"distributed.cli.{module}", *arguments, *_LOOPBACK],
                cwd=log.parent,
                env=env | self._env | {"PYTHONPATH": os.pathsep.join(paths)},
                stdout=output,
                stderr=output,
            )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def add(self, count=1, env=None, flags=()):
        added = [Host(self, env or {}, flags) for _ in range(count)]
        self.hosts += added
        for host in added:
            host.await_joining()
        return added

    def ask(self, expression):
        """The value of `expression`, which may use `client`, a Dask client of this cluster."""
        command = [sys.executable, "-c", _ASK, self.address, expression]
        return json.loads(subprocess.check_output(command, env=os.environ | self.guard))

    def assert_nothing_left(self):
        for host in self.hosts:
            host.assert_nothing_left()
        assert not self._outward.exists(), self._outward.read_text()

    def retire(self, host):
        host.process.kill()
        host.process.wait()
        self.hosts.remove(host)
