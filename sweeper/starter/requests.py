"""Reads what visitors really asked, and has a model label each request with a tool."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.exploring.found import FoundTool
from sweeper.files.documents import error_in
from sweeper.files.places import Mistake
from sweeper.files.sheets import Sheet, is_sheet, unfenced_lines
from sweeper.files.text import read_text
from sweeper.progress import OnProgress, Progress
from sweeper.starter.drafts import Draft, stated_arguments
from sweeper.text.storable import storable
from sweeper_judge.protocol import Judge, JudgeError, Question, Reply, Said, ToolSpec

LABELLER_PROMPT = (
    "You sort the messages of a web page's visitors. Call the one tool that would serve the "
    "message, even if details are missing, with only the arguments that the message states. "
    'If no tool would serve it, answer "none".'
)
MODEL_LABELLED = "model-labelled"
_HEADINGS = ("text", "utterance", "request", "query", "question", "prompt", "message")
_MOST_REQUESTS = 1000
_AT_ONCE = 4


@dataclass
class Labelled:
    by_tool: dict[str, list[Draft]] = field(default_factory=dict)
    controls: list[Draft] = field(default_factory=list)
    unlabelled: list[str] = field(default_factory=list)


def read_requests(path: Path, known: Iterable[str] = ()) -> list[str]:
    """Each distinct request that is not `known`, from a sheet's column or one a line."""
    text = read_text(path)
    try:
        if "\0" in text:
            raise Mistake("it is not UTF-8 text. Save the file as UTF-8.")
        lines = _column(text) if is_sheet(path) else unfenced_lines(text)
    except Mistake as mistake:
        raise error_in(path, (), str(mistake)) from None
    distinct: dict[str, str] = {}
    for request in filter(None, (" ".join(line.split()) for line in lines)):
        distinct.setdefault(request.casefold(), request)
    if not distinct:
        raise error_in(path, (), "there are no requests in it. Write one a line.")
    for request in known:
        distinct.pop(" ".join(request.split()).casefold(), None)
    if len(distinct) > _MOST_REQUESTS:
        raise SweeperError(
            f"{path} has {len(distinct):,} different requests, and the limit is "
            f"{_MOST_REQUESTS:,}, since each costs a call to the model. Take a sample."
        )
    return list(distinct.values())


def _column(text: str) -> list[str]:
    sheet = Sheet.of(text, lambda cells: not cells.isdisjoint(_HEADINGS), 'the column "text"')
    headings = [heading.lower() for heading in sheet.header]
    named = [at for at, heading in enumerate(headings) if heading == "text"]
    at, *others = named or [at for at, heading in enumerate(headings) if heading in _HEADINGS]
    if others:
        raise Mistake(
            f'row {sheet.header_row}: the requests may be under "{headings[at]}" or '
            f'"{headings[others[0]]}". Call just one column "text".'
        )
    return [cells.get(at, "") for _, cells in sheet.rows()]


async def label_requests(
    model: Judge, requests: list[str], found: Iterable[FoundTool], on_progress: OnProgress
) -> Labelled:
    tools = {each.tool.name: each for each in found}
    specs = [ToolSpec(name, f.tool.description, f.tool.object_schema) for name, f in tools.items()]
    labelled = Labelled()

    def take(text: str, reply: Reply) -> None:
        names = {call.name for call in reply.calls}
        if reply.malformed or len(reply.calls) > 1 or names - tools.keys():
            labelled.unlabelled.append(text)
        elif not reply.calls:
            labelled.controls.append(Draft(text=text, tag=MODEL_LABELLED))
        else:
            chosen = tools[names.pop()]
            given = storable(reply.calls[0].arguments)
            arguments = stated_arguments(chosen.tool, text, given)
            draft = Draft(text=text, tag=MODEL_LABELLED, arguments=arguments)
            labelled.by_tool.setdefault(chosen.label, []).append(draft)

    for done in range(0, len(requests), _AT_ONCE):
        on_progress(Progress("requests labelled", done, len(requests)))
        batch = requests[done : done + _AT_ONCE]
        asked = (model.choose(Question([Said(text)], specs)) for text in batch)
        replies = await asyncio.gather(*asked, return_exceptions=True)
        for text, reply in zip(batch, replies, strict=True):
            if isinstance(reply, Reply):
                take(text, reply)
            elif not isinstance(reply, JudgeError) or reply.kind in ("fatal", "unavailable"):
                raise reply
            elif len(labelled.unlabelled) == len(requests) - 1:
                raise SweeperError(f"--from: no request could be labelled. {reply}")
            else:
                labelled.unlabelled.append(text)
    return labelled
