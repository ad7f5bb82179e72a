"""Keeps a model's answers until the suite is written, so that `init` pays for none twice."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sweeper.errors import SweeperError, naming_file_errors
from sweeper.frozen import Frozen, fingerprint
from sweeper.log import log
from sweeper.settings.declarations import Settings
from sweeper.settings.roles import Role
from sweeper.text.storable import storable
from sweeper_judge.protocol import Call, Judge, JudgeError, Question, Reply

# Its dot keeps it out of a site that --serve publishes.
_FOLDER = ".init-answers"
_KEPT = "The model's answers so far are kept, and the same command asks only for the rest."


class _Answer(Frozen):
    """As much of a reply as `init` reads. Of the request there is only a hash."""

    request: str
    calls: list[tuple[str, dict[str, Any]]] = []
    malformed: str | None = None
    truncated: str | None = None


class CachedJudge:
    """Asks the model only what its journal has no answer to."""

    def __init__(self, model: Judge, path: Path) -> None:
        self._model, self._path = model, path
        self._times = Counter[str]()
        self._answers: dict[str, _Answer] = {}
        # A folder that takes no file is found out before anything is paid for.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        for line in path.read_bytes().split(b"\n"):
            with suppress(ValidationError):
                answer = _Answer.model_validate_json(line)
                self._answers[answer.request] = answer

    async def choose(self, question: Question) -> Reply:
        asked = fingerprint([[*map(asdict, question.turns)], [*map(asdict, question.tools)]])
        # A request is repeated to get a different answer.
        self._times[asked] += 1
        request = f"{asked}-{self._times[asked]}"
        answer = self._answers.get(request) or await self._ask(question, request)
        if answer.truncated is not None:
            raise JudgeError("truncated", answer.truncated)
        calls = tuple(Call(name, arguments, "") for name, arguments in answer.calls)
        return Reply(calls=calls, malformed=answer.malformed)

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    async def _ask(self, question: Question, request: str) -> _Answer:
        fields: dict[str, Any]
        try:
            reply = await self._model.choose(question)
            calls = [(call.name, call.arguments) for call in reply.calls]
            fields = {"calls": calls, "malformed": reply.malformed}
        except JudgeError as error:
            if error.kind != "truncated":
                raise
            fields = {"truncated": str(error)}
        answer = _Answer(request=request, **storable(fields, math.inf))
        # Nothing is awaited, so Ctrl-C cannot come between an answer and its line.
        try:
            with self._path.open("ab") as file:
                # The newline comes first, to end a line that a kill or a full disk has torn.
                file.write(b"\n" + answer.model_dump_json(exclude_defaults=True).encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error
        return answer


class Answers:
    """A journal for each model and prompt, under the runs directory."""

    def __init__(self, runs_dir: Path) -> None:
        self.folder = runs_dir / _FOLDER
        self.used = False

    def keeping(self, model: Judge, role: Role) -> CachedJudge:
        self.used, resolved = True, role.resolved
        name = fingerprint([resolved.stamp, resolved.base_url])
        return CachedJudge(model, self.folder / f"{name}.jsonl")

    def journals(self) -> list[Path]:
        return list(self.folder.glob("*.jsonl")) if self.used else []


@contextmanager
def kept_answers(runs_dir: Path) -> Iterator[Answers]:
    """The cache of answers. It is removed if the block ends well; else the user is told of it."""
    answers, done = Answers(runs_dir), False
    try:
        with naming_file_errors():
            yield answers
        done = True
    except BaseException as error:
        if any(path.stat().st_size for path in answers.journals()):
            if isinstance(error, SweeperError):
                raise SweeperError(f"{error} {_KEPT}") from None
            log.warning(_KEPT)
        raise
    finally:
        with suppress(OSError):
            for path in answers.journals():
                if done or not path.stat().st_size:
                    path.unlink()
            answers.folder.rmdir()
            # One that the user names may be theirs, with its own permissions.
            if runs_dir == Settings.model_fields["runs_dir"].default:
                runs_dir.rmdir()
