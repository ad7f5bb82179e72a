"""Runs `sweeper` commands in forks of a process that has its modules and templates ready: 1 s saved each.

A fork has its own folder, environment, output and exit code, and calls the real `main`.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

_ROOT = str(Path(__file__).parents[2])
_LONGEST_SECONDS = 240


def _calling(code):
    imports = f"import sys; sys.path.append({_ROOT!r}); from {__name__} import *"
    return [sys.executable, "-P", "-c", f"{imports}; {code}"]


def python_with(launcher, code="import sweeper.__main__"):
    """A new process that runs `code`, by default `sweeper`, with `launcher` for its sessions."""
    loading = f"pickle.loads({pickle.dumps(launcher)!r})"
    return _calling(f"use_launcher({loading}); exec({code!r}, {{'__name__': '__main__'}})")


def use_launcher(launcher, assign=setattr):
    """Put `launcher` in the place of the local one. A test passes `monkeypatch.setattr`."""
    for user in ("planning", "unsaved"):
        assign(import_module(f"sweeper.supervisor.{user}"), "LocalLauncher", lambda _: launcher)


class Preloaded:
    """Runs one command at a time."""

    def __init__(self):
        self._server = None

    def run(self, arguments, cwd, env, launcher):
        if not self._server:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._server = subprocess.Popen(_calling("serve()"), cwd=_ROOT, **pipes)
        with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
            try:
                pickle.dump((arguments, cwd, env, launcher, out.name, err.name), self._server.stdin)
                self._server.stdin.flush()
                done = subprocess.CompletedProcess(arguments, int(self._server.stdout.readline()))
            except BaseException:
                # Its late answer would be taken for the next command's.
                self.close()
                raise
            done.out, done.err = out.read(), err.read()
        return done

    def close(self):
        if self._server:
            with self._server as server:
                server.kill()
            self._server = None


def _build(model):
    model.model_rebuild(raise_errors=False)
    for subclass in model.__subclasses__():
        _build(subclass)


def _preload():
    commands = import_module("sweeper.cli.main").cli
    for name in commands.list_commands(None):
        commands.get_command(None, name)
    for name in ("tests.support.fakes", "anyio._backends._asyncio", "httpcore", "numpy"):
        import_module(name)
    _build(import_module("sweeper.frozen").Frozen)
    templates = import_module("sweeper.report.html.render").templates()
    for name in templates.list_templates():
        templates.get_template(name)
    gc.freeze()


def serve():
    _preload()
    while sys.stdin.buffer.peek():
        request = pickle.load(sys.stdin.buffer)
        if not (child := os.fork()):
            _become(*request)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _become(arguments, cwd, env, launcher, out, err):
    signal.alarm(_LONGEST_SECONDS)
    for number, path in enumerate((os.devnull, out, err)):
        os.dup2(os.open(path, os.O_RDWR), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv = ["sweeper", *arguments]
    if launcher:
        use_launcher(launcher)
    import_module("sweeper.cli.main").main()
