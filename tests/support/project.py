"""Runs the real `sweeper` command in a folder of its own, as a user would."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.support import pages
from tests.support.preloaded import python_with
from tests.support.servers import Judge, Site

SWEEPER = [sys.executable, "-P", "-m", "sweeper"]


def wait_for(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, f"still waiting for {condition}"
        time.sleep(0.02)
    return found


def lines_of(path):
    whole = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in whole]


def _checked(done, expect):
    assert "Traceback" not in (done.err or ""), done.err
    assert expect in (None, done.returncode), f"{done.out}\n{done.err}"
    return done


class Project(ExitStack):
    """A working folder with `suite.json`, a site, a scripted judge and a temporary directory.

    `start` gives a new process. `sweeper`, `run` and `resume` use a fork of `preloaded` if they can.
    Set `launcher` to a `FakeLauncher` for sessions with no process and no browser.
    """

    def __init__(self, path, preloaded=None):
        super().__init__()
        self.launcher = None
        self._preloaded = preloaded
        self.path = path
        self.out = path / "run"
        self.site = self.enter_context(Site({"": pages.page(pages.register("ping"))}))
        self.judge = self.enter_context(Judge())
        # Short, because Chromium puts a socket in it.
        self.tmp = Path(tempfile.mkdtemp(prefix="t"))
        self.callback(shutil.rmtree, self.tmp, ignore_errors=True)
        self.callback(self._kill_leftovers)
        inherited = {k: v for k, v in os.environ.items() if not k.endswith("_API_KEY")}
        # Compiling sweeper again for each of its processes would double their start-up.
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)
        self.env = inherited | {"TMPDIR": str(self.tmp)}
        self.write_suite(pages.suite())

    def write_suite(self, suite):
        (self.path / "suite.json").write_text(json.dumps(suite))

    def listing(self, *names):
        """The flags for a run with real workers and no browser, on tools of these names."""
        (self.path / "tools.json").write_text(json.dumps([{"name": name} for name in names]))
        return ["--manifest", "tools.json"]

    def arguments(self, *flags):
        """A quick run of the suite. A later flag overrides an earlier one."""
        page = [] if {"--serve", "--manifest"} & set(flags) else ["--url", self.site.url]
        quick = ["--sessions", "1", "--settle", "0.3", "--out", "run"]
        return ["run", "suite.json", *page, *self.judge.flags, *quick, *map(str, flags)]

    def start(self, *arguments, prefix=(), **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        program = python_with(self.launcher) if self.launcher else SWEEPER
        command = [*prefix, *program, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.path, env=self.env, **(pipes | options))

    def finish(self, process, expect=0, seconds=240):
        process.out, process.err = process.communicate(timeout=seconds)
        return _checked(process, expect)

    def sweeper(self, *arguments, expect=0, **options):
        # Only an interpreter that is starting reads PYTHONPATH.
        if options or not self._preloaded or self.env.get("PYTHONPATH") != os.getenv("PYTHONPATH"):
            return self.finish(self.start(*arguments, **options), expect)
        words = list(map(str, arguments))
        return _checked(self._preloaded.run(words, self.path, self.env, self.launcher), expect)

    def run(self, *flags, expect=0):
        return self.sweeper(*self.arguments(*flags), expect=expect)

    def resume(self, *flags, expect=0):
        return self.sweeper("run", "--resume", "--out", "run", *flags, expect=expect)

    def trials(self):
        return lines_of(self.out / "trials.jsonl")

    def by_id(self):
        return {trial["utterance_id"]: trial for trial in self.trials()}

    def failures(self):
        return lines_of(self.out / "failures.jsonl")

    def report(self):
        return json.loads((self.out / "report.json").read_text())

    def assert_each_key_once(self, planned):
        keys = [(t["arm"], t["session"], t["repeat"], t["utterance_id"]) for t in self.trials()]
        assert len(keys) == len(set(keys)) == planned

    def processes(self):
        """What this project's commands started, known by the temporary directory it was given."""
        found, children = [], defaultdict(list)
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.status() == psutil.STATUS_ZOMBIE:
                    continue
                children[process.ppid()].append(process)
                # Chromium's children overwrite their environment, and keep their working folder.
                ours = process.environ().get("TMPDIR", "").startswith(str(self.tmp))
                if ours or (process.pid != os.getpid() and process.cwd() == str(self.path)):
                    found.append(process)
        # In the sandbox they show neither, and are known by their parents.
        for process in found:
            found += [child for child in children[process.pid] if child not in found]
        return found

    def find(self, role):
        """The live processes that play `role`: worker, driver, browser or renderer."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                line, name = " ".join(process.cmdline()), process.name()
                roles = {
                    "worker": "sweeper.worker" in line,
                    "driver": "run-driver" in line,
                    "renderer": "--type=renderer" in line,
                    "browser": "--remote-debugging-pipe" in line
                    and "--type=" not in line
                    and name != "sh"
                    and not line.startswith("/bin/sh"),
                }
                if roles[role]:
                    found.append(process)
        return found

    def assert_nothing_left(self, seconds=5):
        with suppress(AssertionError):
            wait_for(lambda: not self.processes(), seconds)
        assert self.processes() == []
        assert list(self.tmp.iterdir()) == []

    def _kill_leftovers(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
