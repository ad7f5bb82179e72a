"""Start the embedded judge's process, and keep it running."""

import asyncio
import json
import logging
import os
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import structlog
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from sweeper_judge.config import Endpoint, ResolvedModel
from sweeper_judge.connection import connect, post
from sweeper_judge.embedded import child
from sweeper_judge.protocol import JudgeError, Said, ToolSpec
from sweeper_judge.providers import openai_chat
from sweeper_judge.providers.provider import NO_ARGUMENTS, ModelRequest, bearer

_RESTARTS = 3
_GRACE_SECONDS = 1
_PROBE_SECONDS = 60
_LONGEST_LINE = 2**20
# Threads that spin for long starve beside Chromium, and those that sleep at once are slow to wake.
_OPENMP = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "3000"}

log = structlog.wrap_logger(
    logging.getLogger("sweeper.judge"),
    wrapper_class=structlog.stdlib.BoundLogger,
    processors=[structlog.stdlib.render_to_log_kwargs],
)


@asynccontextmanager
async def serve_embedded(
    resolved: ResolvedModel, on_progress: Callable[[str, int, int | None], None]
) -> AsyncIterator[Endpoint]:
    """Serve the model on loopback, fetching it first if need be. Raises a `fatal` JudgeError."""
    if not resolved.embedded:
        raise ValueError(f'"{resolved.provider}:{resolved.model}" is not the embedded judge.')
    server = _Server(resolved, on_progress)
    keeper = None
    try:
        endpoint = await server.start()
        if resolved.model_path and resolved.tool_mode == "native":
            await _check_template(endpoint, resolved.model_path)
        # A task group would wrap the exceptions of the caller's block in an ExceptionGroup.
        keeper = asyncio.create_task(server.keep_alive())
        yield endpoint
    finally:
        with anyio.CancelScope(shield=True):
            if keeper:
                keeper.cancel()
                await asyncio.wait([keeper])
            await server.stop()


async def _check_template(endpoint: Endpoint, path: Path) -> None:
    """Some chat templates ignore tools, and a model that sees none passes every control."""
    probe = ToolSpec("sweeper_probe", "A tool.", NO_ARGUMENTS)
    body = json.dumps(openai_chat.write(ModelRequest("", "", [Said("Hello")], [probe], None, None)))
    with anyio.move_on_after(_PROBE_SECONDS):
        async with connect(endpoint.base_url.removesuffix("/v1"), bearer(endpoint.key)) as http:
            response, rendered = await post(http, "/apply-template", body.encode())
        if response.is_success and probe.name in str(rendered):
            return
        raise JudgeError(
            "fatal",
            f"The chat template in {path} does not show tools to the model. "
            "Use --tool-mode prompt, or a model that has tool calling.",
        )
    raise JudgeError("fatal", f"The chat template in {path} did not render. Use another model.")


class _Server:
    def __init__(
        self, resolved: ResolvedModel, on_progress: Callable[[str, int, int | None], None]
    ) -> None:
        self._model = resolved.built_in
        self._path = resolved.model_path and str(resolved.model_path)
        self._on_progress = on_progress
        self._key = secrets.token_hex(24)
        self._port = 0
        self._process: Process | None = None

    async def start(self) -> Endpoint:
        try:
            self._process = process = await anyio.open_process(
                [sys.executable, "-P", "-m", child.__name__],
                stderr=subprocess.STDOUT,
                env=os.environ | _OPENMP,
                start_new_session=True,
            )
        except OSError as error:
            raise JudgeError("fatal", f"Cannot start the embedded judge: {error}.") from None
        assert process.stdin
        # If the process is already gone, its output says why.
        with suppress(anyio.BrokenResourceError, OSError):
            model = self._model and asdict(self._model)
            order = {"key": self._key, "port": self._port, "model": model, "path": self._path}
            await process.stdin.send(json.dumps(order).encode() + b"\n")
        address = await self._await_address(process)
        self._port = urlsplit(address).port or 0
        return Endpoint(f"{address}/v1", self._key)

    async def keep_alive(self) -> None:
        await self._await_exit()
        for restart in range(1, _RESTARTS + 1):
            log.warning("the embedded judge died; restarting it", restart=restart)
            await self.stop()
            try:
                await self.start()
            except JudgeError as error:
                log.warning("the embedded judge did not restart", cause=str(error))
            else:
                await self._await_exit()
        log.error("the embedded judge keeps dying; check the free memory, then resume the run")

    async def stop(self) -> None:
        if (process := self._process) is None:
            return
        assert process.stdin
        try:
            with anyio.move_on_after(_GRACE_SECONDS), suppress(anyio.BrokenResourceError, OSError):
                await process.stdin.aclose()
                await process.wait()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
        await process.aclose()
        self._process = None

    async def _await_address(self, process: Process) -> str:
        assert process.stdout
        output = BufferedByteReceiveStream(process.stdout)
        last_words = ""
        with suppress(anyio.IncompleteRead, anyio.DelimiterNotFound):
            while True:
                line = (await output.receive_until(b"\n", _LONGEST_LINE)).decode(errors="replace")
                if not line.startswith(child.EVENT_MARK):
                    last_words = line.strip() or last_words
                    continue
                event = json.loads(line.removeprefix(child.EVENT_MARK))
                if "error" in event:
                    raise JudgeError("fatal", event["error"])
                if "address" in event:
                    return str(event["address"])
                if "notice" in event:
                    log.info(event["notice"])
                else:
                    self._on_progress(*event["progress"])
        await self.stop()
        memory = (
            f"about {self._model.memory_gb:g} GB of memory"
            if self._model
            else f"more memory than {self._path} is large"
        )
        raise JudgeError(
            "fatal",
            f"The embedded judge ended with status {process.returncode} while starting. It needs "
            f"{memory}; free some, or choose another --judge. "
            f"Its last output: {last_words[:300] or 'none'}",
        )

    async def _await_exit(self) -> None:
        # Reading also keeps the server from blocking on a full pipe.
        assert self._process
        assert self._process.stdout
        async for _ in self._process.stdout:
            pass
