"""What a request comes to: its settings and the files that they name, each read once."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.settings.arm import MAIN, Arm
from sweeper.settings.certificates import load_certificates
from sweeper.settings.declarations import Settings
from sweeper.settings.layers import (
    DEFAULT_CONFIG,
)
from sweeper.settings.request import Request
from sweeper.settings.roles import with_an_arm_a_judge
from sweeper.settings.storage_state import load_storage_state
from sweeper.suite.formats.load import load_suite
from sweeper.suite.manifest import Manifest
from sweeper.suite.tool_list import load_tool_list
from sweeper.suite.types import Suite
from sweeper_fixtures import BAD_NAMES, BAD_URL, SITE, SUITES

_BAD_ARM = Arm(url=BAD_URL, page_names=BAD_NAMES)


_DEMO_ARMS = {
    "clean": {MAIN: Arm()},
    "bad": {MAIN: _BAD_ARM},
    "both": {"clean": Arm(), "bad": _BAD_ARM},
}


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    suite: Suite | None
    request: Request

    @cached_property
    def listed(self) -> Manifest | None:
        """The tools of `--manifest`."""
        return load_tool_list(self.settings.manifest) if self.settings.manifest else None


def resolve_request(
    request: Request, *, suite_needed: bool = True, demo_by_default: bool = False
) -> Experiment:
    """A job that lost its suite or its configuration must never go green on the demo."""
    request = request.with_default_config()
    settings = request.settings()
    if settings.suite and settings.demo:
        raise SweeperError("--demo brings its own suite. Leave out either it or yours.")
    if not (settings.suite or settings.demo):
        if settings.has_page and not suite_needed:
            return Experiment(with_an_arm_a_judge(settings), None, request)
        implied = demo_by_default or settings.model_fields_set & {"demo_suite", "demo_variant"}
        if settings.has_page or settings.has_threshold or request.config or not implied:
            raise SweeperError(
                "No suite was given. Name one, on the command line or as `suite` in "
                "sweeper.toml, or pass --demo to measure the bundled demo."
            )
        _refuse_below_a_project()
    if settings.suite is None:
        settings = with_an_arm_a_judge(as_demo(settings))
        return Experiment(settings, load_suite(SUITES[settings.demo_suite]), request)
    suite = load_suite(settings.suite)
    for warning in suite.warnings:
        log.warning(warning)
    if not settings.has_page:
        settings = settings.model_copy(update={"url": suite.url})
    return Experiment(with_an_arm_a_judge(settings), suite, request)


def _refuse_below_a_project() -> None:
    for folder in Path.cwd().parents:
        if (folder / DEFAULT_CONFIG).is_file():
            raise SweeperError(
                f"There is no {DEFAULT_CONFIG} here, but {folder} has one. Run sweeper there, or "
                "pass --demo to measure the bundled demo."
            )


def as_demo(settings: Settings) -> Settings:
    elsewhere = settings.serve or settings.manifest or "://" in (settings.url or "")
    changes: dict[str, Any] = {"demo": True} if elsewhere else {"demo": True, "serve": SITE}
    if settings.demo_variant != "clean":
        changes["arms"] = _DEMO_ARMS[settings.demo_variant]
    return settings.model_copy(update=changes)


def check_page(settings: Settings) -> None:
    if settings.serve and not settings.serve.is_dir():
        raise SweeperError(f"--serve: {settings.serve} is not a folder. Give the page's folder.")
    if settings.manifest and (settings.serve or settings.url):
        raise SweeperError("--manifest stands in for the page. Leave out --url and --serve, or it.")
    if settings.spa and not (settings.serve and (settings.serve / "index.html").is_file()):
        raise SweeperError("--spa needs --serve, with a folder that has an index.html.")
    if settings.start and (settings.serve or settings.manifest):
        raise SweeperError(
            "--start needs the site's --url. Leave out --serve or --manifest, or it."
        )
    if settings.ca_file:
        load_certificates(settings.ca_file)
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
