"""Reads how a page stands around a recorded call, and what it knows of the back end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import anyio

from sweeper.recording.facts import said_by
from sweeper.recording.model import split_call
from sweeper.recording.requests import is_a_query, is_own_write, source_of
from sweeper.scoring.evidence.claims import reads
from sweeper.scoring.evidence.effect import is_side_request
from sweeper.scoring.evidence.results import parsed
from sweeper.scoring.facts import PageState, Survey, Visited
from sweeper.suite.passwords import remember_arguments
from sweeper.text.addresses import HIDDEN, hidden_address
from sweeper.text.secrets import without_secrets
from sweeper.trial.chromium.changes import (
    Background,
    await_pending,
    await_requests,
    wait_while_busy,
)
from sweeper.trial.chromium.visit import Visit
from sweeper_browser.protocol import in_frame

_QUIET = 0.3
_SPINNER = 5
_MOST_READERS = 3
_MOST_ANSWERS = 30


async def state_of(visit: Visit, *, patient: bool, after_a_call: bool) -> PageState:
    """`patient` also waits for what nothing announces, and leaves out what moves by itself."""
    tab, noise = visit.tab, await visit.background() if patient else Background()
    visit.stages.current = "observe"
    if patient or after_a_call:
        await _await_rest(visit, patient=patient)
    with visit.loading():
        frames = await tab.frames()
    texts = [
        (text, is_notice)
        for frame in frames
        for path, text, is_notice in frame.lines
        if in_frame(f"dom {path}", frame.number) not in noise
    ]
    storage = {
        name.replace("Storage ", ".").replace(" ", "."): value
        for frame in frames
        for name, value in frame.stored
        if in_frame(f"storage {name}", frame.number) not in noise
    }
    for cookie in filter(None, storage.pop("cookies", "").split("; ")):
        storage[f"cookie.{cookie.partition('=')[0]}"] = cookie.partition("=")[2]
    changes = {in_frame(k, f.number): v for f in frames for k, v in f.changes}
    drawn = ("dom ", "field ", "canvas ", "media ", "document")
    exchanges = [e for e in tab.exchanges if e.awaited or e.label not in noise]
    if any(is_own_write(each, tab.inspector.url) for each in exchanges) and after_a_call:
        visit.note_a_write()
    return PageState(
        url=hidden_address(tab.inspector.url),
        lines=tuple(text for text, is_notice in texts if not is_notice),
        notices=tuple(text for text, is_notice in texts if is_notice),
        looks=tuple(
            (kind, value)
            for frame in frames
            for path, kind, value in frame.looks
            if in_frame(f"dom {path}", frame.number) not in noise
        ),
        storage=storage,
        tools=tuple(tool.name for tool in tab.tools()),
        exchanges=tuple(exchanges),
        is_redrawn=any(label.startswith(drawn) for label in noise.left_of(changes)),
        redrawn=tuple((label, changes[label]) for label in sorted(noise.left_of(changes))),
    )


async def _await_rest(visit: Visit, *, patient: bool) -> None:
    tab, settings = visit.tab, visit.settings
    with tab.time_limit(settings.tool_timeout):
        await await_requests(tab)
    if patient:
        # Its requests are answered, and what still looks like a spinner may be an ornament.
        await wait_while_busy(tab, min(settings.tool_timeout, max(settings.settle, _SPINNER)))
    with tab.time_limit(max(settings.settle, 2)):
        for pause in (_QUIET, 0) if patient else (0,):
            await await_pending(tab)
            await anyio.sleep(pause)
    with visit.loading():
        await tab.await_loading()


async def first_visit(visit: Visit, readers: Sequence[str], *, patient: bool) -> Visited:
    """In a tab of its own, before the call. It holds until some call writes to the server."""
    site, key = visit.site, (visit.url, tuple(readers), patient)
    if found := site.first_visits.get(key):
        return found
    with visit.stages.paused():
        async with site.fresh_tab(visit.arm) as tab:
            own = Visit(tab, site, visit.arm, visit.settings, visit.stages)
            found = await _with_readers(own, await _load(own, visit.start_url, patient), readers)
    # A reset may undo this trial's set-up before the next one begins.
    if not visit.has_written:
        site.first_visits[key] = found
    return found


async def last_visit(
    visit: Visit, readers: Sequence[str], *, reload: bool, patient: bool
) -> Visited:
    """The readers go first, since one that answers from a stale copy is right after a reload."""
    read = await _with_readers(visit, Visited(), readers)
    if not reload:
        return read
    loaded = await _load(visit, visit.start_url, patient)
    left = [call for call in readers if call not in read.readers]
    return await _with_readers(visit, replace(loaded, data=loaded.data | read.data), left)


async def _load(visit: Visit, start: str | None, patient: bool) -> Visited:
    tab = visit.tab
    if tab.navigations:
        # Going to the address that it has would only move to its fragment.
        with visit.loading():
            await tab.load("about:blank")
        tab.activity.mark()
    await visit.load(start)
    await visit.settle((), [])
    if not patient:
        await _await_rest(visit, patient=False)
    lines = (await state_of(visit, patient=patient, after_a_call=False)).lines
    return Visited(await _fetched(visit), lines)


async def _fetched(visit: Visit) -> dict[str, Any]:
    tab = visit.tab
    with visit.loading():
        await tab.await_bodies()
        await tab.activity.read_answers(_MOST_ANSWERS)
    fetched = (e for e in tab.exchanges if (not e.is_write or is_a_query(e)) and e.answer)
    return {source_of(each): parsed(each.answer) for each in fetched if not is_side_request(each)}


async def survey_of(visit: Visit) -> Survey:
    inspector, fetched = visit.tab.inspector, await _fetched(visit)
    with visit.loading():
        links, (buttons, named) = await inspector.links(), await inspector.controls()
    values = (*fetched.items(), *((context, {key: value}) for context, key, value in named))
    return Survey(inspector.url, tuple(links), tuple(buttons), values)


async def _with_readers(visit: Visit, visited: Visited, calls: Sequence[str]) -> Visited:
    results: dict[str, object] = {}
    for call in calls:
        name, arguments = split_call(call)
        tool = visit.page_tool(name)
        if not tool or visit.flag_lacking(tool) or len(results) == _MOST_READERS:
            continue
        remember_arguments(visit.site.described(tool), arguments)
        if HIDDEN in without_secrets(call):
            # The file could not hold it.
            continue
        if "readOnly" in tool.annotations or (reads(name) and "form" not in tool.annotations):
            await visit.mark(graded=False)
            returned = await visit.invoke(tool, arguments)
            wrote = any(is_own_write(each, visit.url) for each in visit.tab.exchanges)
            if wrote and "readOnly" not in tool.annotations:
                visit.note_a_write()
            else:
                results[call] = "<failed>" if returned.error else said_by(returned.result)
    return replace(visited, data=visited.data | results, readers=tuple(results))
