"""Refuses a run that cannot give an answer, before anything is started or written."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from sweeper.analysis.gate import check_gateable
from sweeper.analysis.spending import cost_of
from sweeper.model.errors import SweeperError, did_you_mean
from sweeper.model.judging import is_same_model
from sweeper.model.manifest import Manifest
from sweeper.model.plan import Plan
from sweeper.model.records import Usage
from sweeper.model.run import RunInfo
from sweeper.model.settings import Settings
from sweeper.model.storage_state import load_storage_state


def check_request(info: RunInfo) -> Plan:
    plan = Plan(info.suite, info.settings)
    check_page(info.settings)
    _check_arms(info.settings)
    _check_author(info)
    _check_prices(info.settings)
    _check_paths(info.settings)
    check_gateable(plan, info.settings)
    return plan


def _check_arms(settings: Settings) -> None:
    for name, arm in settings.arms.items():
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise SweeperError(
                f'The arm name "{name}" may hold only letters, digits, - _ . and spaces.'
            )
        if arm.url and settings.manifest:
            raise SweeperError(f"Arm {name} has a url, and --manifest has no page. Remove one.")
        renamed = [override.name for override in arm.tools.values() if override.name]
        if len(set(renamed)) < len(renamed):
            raise SweeperError(f"Arm {name} gives two tools the same name. Rename one.")


def unknown_override(info: RunInfo, offered: Iterable[Manifest]) -> str | None:
    """A misspelt tool in an arm, found at the preflight rather than hours later."""
    known = {tool.suite_name for manifest in offered for tool in manifest.tools}
    known |= {
        call.tool for utterance in info.suite.utterances for call in utterance.expected.calls()
    }
    for name, arm in info.settings.arms.items():
        # With one arm, a tool that is withheld is in no manifest.
        unseen = arm.withheld if len(info.settings.arms) == 1 else set()
        for tool in sorted(arm.tools.keys() - known - unseen):
            hint = did_you_mean(tool, sorted(known))
            return f'Arm {name} overrides "{tool}", which neither page nor suite has. {hint}'
    return None


def _check_author(info: RunInfo) -> None:
    if (
        is_same_model(info.suite.author_model, info.judge["model"])
        and not info.settings.allow_author_judge
    ):
        raise SweeperError(
            f"The judge, {info.judge['model']}, also wrote the suite (authoring.modelId), and "
            "finds its own wording easy. Choose another --judge, or pass --allow-author-judge."
        )


def _check_prices(settings: Settings) -> None:
    wanted = (settings.max_cost, settings.price_input, settings.price_cached, settings.price_output)
    if any(value is not None for value in wanted) and cost_of(Usage(), settings) is None:
        raise SweeperError("A cost needs both --price-input and --price-output. Give them.")


def _check_paths(settings: Settings) -> None:
    if settings.metrics_file and settings.metrics_file.is_dir():
        raise SweeperError(
            f"--metrics-file: {settings.metrics_file} is a folder. Name a file in it, such as "
            "sweeper.prom."
        )
    if settings.runs_dir.is_file():
        raise SweeperError(f"--runs-dir: {settings.runs_dir} is a file. Name a folder.")


def check_page(settings: Settings) -> None:
    if settings.serve and not settings.serve.is_dir():
        raise SweeperError(f"--serve: {settings.serve} is not a folder. Give the page's folder.")
    if settings.manifest and (settings.serve or settings.url):
        raise SweeperError("--manifest stands in for the page. Leave out --url and --serve, or it.")
    if settings.storage_state:
        load_storage_state(settings.storage_state)
    for host in settings.allow_host:
        if not re.fullmatch(r"[\w.*-]+|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:]+", host, re.ASCII):
            raise SweeperError(
                f'--allow-host: "{host}" is not a host name. Write it like cdn.example.com or '
                "*.example.com, with no scheme, port or path."
            )
    for name, value in settings.header.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not value.isprintable():
            raise SweeperError("--header: a name or value holds a character that HTTP forbids.")
    for arm in settings.arms.values():
        try:
            parts = [urlsplit(url) for url in (settings.url, arm.url) if url]
            ports = [part.port for part in parts]
        except ValueError as error:
            raise SweeperError(f"--url is not an address: {error}.") from None
        if any(part.username or part.password for part in parts):
            raise SweeperError(
                "--url holds a user name or password, which would be saved with the run. "
                "Send it as --header 'Authorization: Basic ...' instead."
            )
        if settings.serve and settings.url and parts[0].scheme:
            raise SweeperError("With --serve, --url is a path in that folder, such as index.html.")
        if settings.serve or settings.manifest:
            continue
        if not parts:
            raise SweeperError(
                "There is no page. Pass --url or --serve, or set subject.url in the suite."
            )
        if parts[0].scheme not in ("http", "https") or not parts[0].hostname or 0 in ports:
            raise SweeperError(
                f'"{parts[0].geturl()}" is not an http or https address. Write it like '
                "http://localhost:3000/, or publish a folder with --serve DIR."
            )
