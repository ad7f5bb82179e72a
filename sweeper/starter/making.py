"""A suite in the making: what was found and drafted, and the files that come of it."""

import json
import os
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sweeper.errors import SweeperError
from sweeper.exploring.attempts import open_attempts
from sweeper.exploring.calls import undoes
from sweeper.exploring.found import Findings, FoundTool, why_not
from sweeper.exploring.links import page_of, route_of
from sweeper.exploring.search import Limits, Search
from sweeper.frozen import Frozen
from sweeper.progress import OnProgress, Progress
from sweeper.settings.declarations import (
    PATH_FIELDS,
    SECRET_FIELDS,
    Settings,
)
from sweeper.settings.experiment import Experiment
from sweeper.settings.layers import DEFAULT_CONFIG, from_file
from sweeper.starter.answers import CachedJudge
from sweeper.starter.drafts import (
    STYLES,
    Draft,
    NoDraft,
    draft_utterances,
    undrafted_text,
)
from sweeper.starter.entries import at_its_place, for_each_case, placeholder, working_cases
from sweeper.starter.extend import extend_suite
from sweeper.starter.files import (
    SCHEMA_FILE,
    SUITE_FILE,
    Additions,
    config_lines,
    config_text,
    create_together,
    suite_text,
)
from sweeper.starter.requests import Labelled
from sweeper.store.config_file import add_lines
from sweeper.suite.formats.load import suite_schema
from sweeper.suite.types import PLACEHOLDER, Utterance
from sweeper.text.addresses import address_secrets, address_without_secrets, hidden_address
from sweeper.text.secrets import Secrecy, without_secrets
from sweeper_browser.address import is_loopback


class Explored(Frozen):
    cases: int
    """The calls that worked."""
    not_run: dict[str, str]
    """By tool, why it has no such call."""
    fails_on: dict[str, str]
    """A tool and a page on which it fails, though it works on another, with the cause."""
    held_buttons: dict[str, str]
    """By its words, the flag that a button needs."""
    tries: int
    stopped_by: str
    """The limit or the mishap that ended the search early, if one did."""
    left: int
    left_changes: bool
    """Calls wrote to the server, and there is no reset."""


class InitResult(Frozen):
    files: tuple[str, ...]
    tools: tuple[str, ...]
    drafted: int
    placeholders: tuple[str, ...]
    """The tools that have only a placeholder."""
    author: str | None
    author_is_judge: bool
    added: tuple[str, ...]
    """The tools that no suite had before."""
    urls: dict[str, str]
    """The address of each tool that is not on the first page."""
    followed: tuple[str, ...]
    skipped: tuple[str, ...]
    """The links that look as if they would sign out, delete or the like."""
    failed: dict[str, str]
    unvisited: int
    labelled: int
    unlabelled: tuple[str, ...]
    undrafted: dict[str, str]
    """By tool, why the model's drafts came to nothing."""
    explored: Explored | None = None
    stripped_url: str | None
    """The page's address, if it was saved without a secret, which is shown as hidden."""
    unsaved: tuple[str, ...]
    """The commands that were not saved, since they hold a secret."""
    stripped_links: tuple[str, ...]
    """The addresses in the suite that were saved without a secret, which is shown as hidden."""


@dataclass
class Making:
    """A suite in the making."""

    experiment: Experiment
    flags: dict[str, Any]
    explores: bool
    findings: Findings = field(default_factory=Findings)
    labelled: Labelled = field(default_factory=Labelled)
    drafts: dict[str, dict[str, list[Draft]]] = field(default_factory=dict)
    """By tool, and then by the arguments that they were drafted for."""
    undrafted: dict[str, str] = field(default_factory=dict)
    author: str | None = None
    is_writing: bool = False

    async def search(self, start: str | None, limits: Limits, on_progress: OnProgress) -> None:
        def tell(made: int) -> None:
            on_progress(Progress("tries" if self.explores else "pages read", made, None))

        async with open_attempts(self.experiment, calls=self.explores) as attempts:
            attempts.on_each = tell
            await Search(attempts, self.findings, limits).run(start)

    def new(self) -> list[FoundTool]:
        """What the suite lacks: a tool, or once exploring has found one, a call on some route."""
        suite, new = self.experiment.suite, []
        calls = [
            (u, call) for u in (suite.utterances if suite else ()) for call in u.expected.calls()
        ]
        for found in self.findings.tools.values():
            own = [u for u, call in calls if found.page.find(call.tool, call.frame) is found.tool]
            is_run = (u for u in own if u.execute and (u.tag != PLACEHOLDER or _is_exact(u, found)))
            routes = {route_of(u.url or "/") for u in is_run}
            lacking = [
                c for c in working_cases(found) if route_of(c.place.url or "/") not in routes
            ]
            if not own:
                new.append(found)
            elif lacking:
                new.append(replace(found, cases=lacking, other_routes=[]))
        return new

    def unasked(self) -> list[FoundTool]:
        return [
            each for each in self.new() if self.explores or each.label not in self.labelled.by_tool
        ]

    async def draft(self, model: CachedJudge, per_tool: int, on_progress: OnProgress) -> None:
        for done, found in enumerate(tools := self.unasked()):
            on_progress(Progress("tools drafted", done, len(tools)))
            calls = {repr(case.arguments): case.arguments for case in working_cases(found)}
            each = max(1, per_tool // len(STYLES) // max(len(calls), 1))
            for key, real in (calls or {"": {}}).items():
                try:
                    said = await draft_utterances(model, found.tool, found.page, each, real)
                    self.drafts.setdefault(found.label, {})[key] = said
                except NoDraft as cause:
                    self.undrafted[found.label] = str(cause)
        # A model that only writes prose also labels every request a control.
        if not (self.drafts or self.labelled.by_tool):
            # Kept, these answers would fail each further try in the same way.
            model.forget()
            raise SweeperError(
                f"--draft-with: nothing was drafted: {undrafted_text(self.undrafted)}. "
                "Name a model that is better at calling tools, or leave out --draft-with to "
                "get placeholders."
            )

    def additions(self) -> Additions:
        unasked, tools = {each.label: each for each in self.unasked()}, []
        taken = {u.id for u in self.experiment.suite.utterances} if self.experiment.suite else ()
        for label, found in self.findings.tools.items():
            said = at_its_place(found, self.labelled.by_tool.get(label, []), explored=self.explores)
            drafts = self.drafts.get(label, {})
            if label in unasked and found.works:
                said += for_each_case(unasked[label], drafts)
            elif label in unasked:
                own = drafts.get("") or [placeholder(found.tool)]
                said += at_its_place(found, own, explored=self.explores)
            if self.explores:
                # Cases may have the same words, and an id that is derived from those would shift.
                free = (name for n in count(1) if (name := f"{label}-{n}") not in taken)
                said = [draft.model_copy(update={"id": next(free)}) for draft in said]
            tools += [(found, said)] if said else []
        # With no reset, what a call has removed is gone for those that follow it.
        tools.sort(
            key=lambda each: self.explores and undoes(each[0].label) - each[0].tool.is_read_only
        )
        return Additions(tools, self.labelled.controls, self.author, self.findings.approve)

    def write(self) -> list[str]:
        """The files that it has written, the suite first."""
        self.is_writing = True
        settings, additions = self.experiment.settings, self.additions()
        if not (self.experiment.suite and settings.suite):
            return _write_new(self.experiment, self.flags, additions)
        if additions.size:
            extend_suite(settings.suite, additions)
        return [os.path.relpath(settings.suite)] if additions.size else []

    def result(self, files: list[str], labelled: int, author_is_judge: bool) -> InitResult:
        found, links, settings = self.findings.tools, self.findings.links, self.experiment.settings
        written = self.additions().tools
        url = settings.url if "url" in self.flags and not self.experiment.suite else None
        urls = {
            label: each.state.place.url for label, each in found.items() if each.state.place.url
        }
        return InitResult(
            files=tuple(files),
            tools=tuple(found),
            drafted=sum(len(said) for own in self.drafts.values() for said in own.values()),
            placeholders=tuple(
                f.label for f, said in written if any(d.tag == PLACEHOLDER for d in said)
            ),
            author=self.author,
            author_is_judge=author_is_judge,
            added=tuple(each.label for each in self.new()),
            urls={label: address_without_secrets(own) for label, own in urls.items()},
            followed=tuple(links.followed),
            skipped=tuple(links.skipped),
            failed=links.failed,
            unvisited=len(links.waiting),
            labelled=labelled,
            unlabelled=tuple(self.labelled.unlabelled),
            undrafted=self.undrafted,
            explored=_explored(self.findings, settings) if self.explores else None,
            stripped_url=hidden_address(url) if url and address_secrets(url) else None,
            unsaved=_unsaved_commands(settings),
            stripped_links=tuple(
                dict.fromkeys(hidden_address(u) for u in urls.values() if address_secrets(u))
            ),
        )


def _is_exact(utterance: Utterance, found: FoundTool) -> bool:
    """A placeholder that exploring did not write has no arguments."""
    return not found.tool.parameters or any(call.arguments for call in utterance.expected.calls())


def _explored(findings: Findings, settings: Settings) -> Explored:
    tools = findings.tools
    return Explored(
        cases=sum(len(working_cases(each)) for each in tools.values()),
        not_run={label: why_not(each) for label, each in tools.items() if not each.works},
        fails_on={
            f"{label} on {page_of(case.place.url or '/')}": case.attempted.failure
            for label, each in tools.items()
            for case in each.other_routes
            if not case.works
        },
        held_buttons=findings.held_buttons,
        tries=findings.tries,
        stopped_by=findings.limit,
        left=findings.left,
        left_changes=findings.has_written and not settings.reset,
    )


def _write_new(experiment: Experiment, flags: dict[str, Any], additions: Additions) -> list[str]:
    settings, config = experiment.settings, experiment.request.config
    folder = (settings.serve or Path.cwd()).resolve()
    folder = folder.parent if folder.name in ("dist", "build", "public", "out") else folder
    is_local = settings.serve or is_loopback(settings.url or "")
    name = (not is_local and urlsplit(settings.url or "").hostname) or folder.name
    saved, files = _to_save(settings, flags), {SUITE_FILE: suite_text(name, additions)}
    if not os.path.lexists(SCHEMA_FILE):
        files[SCHEMA_FILE] = json.dumps(suite_schema(), indent=1) + "\n"
    # It comes last, since a kill must not leave a configuration whose suite is missing.
    if config:
        create_together(files)
        taken = from_file(config).values
        add_lines(config, config_lines({k: v for k, v in saved.items() if k not in taken}))
    else:
        create_together(
            files | {str(DEFAULT_CONFIG): config_text(saved, additions.tools[0][0].tool)}
        )
    return [*files, str(DEFAULT_CONFIG)]


def _unsaved_commands(settings: Settings) -> tuple[str, ...]:
    """Those that hold a secret, and would not work without it."""
    given = {"start": settings.start or "", "reset": settings.reset or ""}
    return tuple(
        name
        for name, text in given.items()
        if address_secrets(text) or without_secrets(text, Secrecy.LIKELY) != text
    )


def _to_save(settings: Settings, flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, with paths as typed and without secrets."""
    checked = settings.model_dump(mode="json")
    checked["url"] = settings.url and address_without_secrets(settings.url)
    secret = (*SECRET_FIELDS, "key_command", *_unsaved_commands(settings))
    kept = (name for name in checked if name in flags and name not in secret)
    return {name: str(flags[name]) if name in PATH_FIELDS else checked[name] for name in kept}
