"""The process that fetches and serves the model, for as long as its stdin stays open.

It reads one JSON line with the key, the port, and a model or a file, and writes events as marked
JSON lines among whatever llama.cpp logs. Heavy imports wait until stdin is being watched.
"""

import fcntl
import json
import math
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from sweeper_judge.embedded import own_model
from sweeper_judge.embedded.fetch import fetch
from sweeper_judge.embedded.model import CONTEXT_TOKENS, DEFAULT, Model, PinnedFile
from sweeper_judge.protocol import JudgeError

EVENT_MARK = "sweeper-event "
_LOAD_SECONDS = 120
_SLOW_LOAD_SECONDS = 600
_MOST_THREADS = 8


class _Lifeline(threading.Thread):
    """Ends the process when stdin closes."""

    def run(self) -> None:
        while os.read(0, 1024):
            pass
        os._exit(0)

    def emit(self, **event: Any) -> None:
        try:
            os.write(1, f"\n{EVENT_MARK}{json.dumps(event)}\n".encode())
        except OSError:
            os._exit(0)

    def progress(self, label: str, done: int, total: int | None) -> None:
        self.emit(progress=[label, done, total])


def main() -> None:
    if not (line := sys.stdin.readline()):
        return
    order = json.loads(line)
    lifeline = _Lifeline(daemon=True)
    lifeline.start()
    try:
        if fields := order["model"]:
            model = Model(**fields | {"sources": tuple(PinnedFile(*s) for s in fields["sources"])})
            path = fetch(model, lifeline.progress, lambda text: lifeline.emit(notice=text))
        else:
            model, path = None, Path(order["path"])
        server = _serve(path, model, order["key"], order["port"])
    except JudgeError as error:
        lifeline.emit(error=str(error))
        return
    lifeline.emit(address=server.listening_address)
    lifeline.join()


def _serve(path: Path, model: Model | None, key: str, port: int) -> Any:
    """`model` is None for a file of the user's own."""
    # No Python thread runs while llama.cpp loads, so the kernel keeps watch: SIGIO ends the
    # process when stdin closes, and SIGALRM when loading hangs.
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)
    signal.alarm(_SLOW_LOAD_SECONDS if model and model.slow else _LOAD_SECONDS)
    from xllamacpp import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.model_alias = {model.name if model else own_model.SERVED_NAME}
    params.hostnames = ["127.0.0.1"]
    params.port = port
    params.api_keys = [key]
    params.ui = params.endpoint_slots = params.fit_params = False
    params.verbosity = 1
    params.n_ctx = CONTEXT_TOKENS
    # One slot keeps the manifest's prefix; the RAM cache keeps those of other arms and pages.
    params.n_parallel = 1
    params.cache_ram_mib = (model or DEFAULT).prompt_cache_mib
    if model:
        # Otherwise a prompt that shares half of the slot's overwrites it, and that one is lost.
        params.slot_prompt_similarity = 0
        params.chat_template = model.template or ""
        # Weights are repacked for the CPU, and a mapped file would stay resident beside them.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # An abandoned request is dropped only between batches.
    params.n_batch = 512
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    try:
        server = xllamacpp.Server(params)
    except RuntimeError as error:
        advice = (
            f"If {path} is damaged, delete it and it is downloaded again."
            if model
            else f"Check that {path} is a whole chat model that llama.cpp supports."
        )
        raise JudgeError("fatal", f"The embedded judge cannot start: {error}. {advice}") from None
    signal.alarm(0)
    return server


def _threads() -> int:
    """llama.cpp crawls with more threads than CPUs, so affinity and container quotas count."""
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cpus = min(cpus, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):
        pass
    return min(cpus, _MOST_THREADS)


if __name__ == "__main__":
    main()
