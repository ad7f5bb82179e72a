"""Finds out what there is to lint, and reads it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError, naming_file_errors
from sweeper.lint import verdict
from sweeper.lint.rules import rules_to_disable
from sweeper.lint.verdict import Lint, LintedPage
from sweeper.settings.arm import Arm
from sweeper.settings.experiment import Experiment, check_page, resolve_request
from sweeper.settings.option import flag
from sweeper.settings.request import Request, StrPath
from sweeper.suite.formats.load import holds_a_suite
from sweeper.supervisor.unsaved import unsaved_session


async def lint(
    target: StrPath | None = None,
    *,
    suite: StrPath | None = None,
    config: StrPath | None = None,
    arm: str | None = None,
    **settings: Any,
) -> Lint:
    """`target` is a page's address, a tool list or a suite. A page that cannot load raises."""
    with naming_file_errors():
        given = {"suite": suite, "config": config, **settings}
        if target is not None:
            role = _role_of(str(target).strip())
            if given.get(role):
                raise SweeperError(f"{target} and {flag(role)} name the same thing. Keep one.")
            given[role] = str(target).strip()
        request = Request.of(given.pop("suite"), given.pop("config"), given)
        experiment = _resolve(request)
        chosen = experiment.settings
        disabled = rules_to_disable(chosen.lint_disable)
        pages = await _pages(experiment, arm := chosen.arm_named(arm))
    return verdict.lint(
        pages, experiment.suite, disabled, chosen.fail_on, chosen.arms[arm].withheld
    )


def _role_of(target: str) -> str:
    path = Path(target)
    if "://" in target:
        return "url"
    if path.suffix.lower() == ".toml":
        return "config"
    if path.is_dir() or path.suffix.lower() in (".html", ".htm"):
        raise SweeperError(f'"{target}" is no tool list or suite. For a site, pass --serve DIR.')
    if not path.exists():
        raise SweeperError(
            f"There is no file {target}. For a page, start with http:// or https://."
        )
    return "suite" if holds_a_suite(path) else "manifest"


def _resolve(request: Request) -> Experiment:
    if any(request.flags.get(name) for name in ("demo_suite", "demo_variant")):
        request = replace(request, flags={"demo": True, **request.flags})
    named = request.with_default_config().settings()
    if not (named.has_page or named.suite or named.demo):
        raise SweeperError("There is nothing to lint. Give a URL, a tool list, a suite or --demo.")
    return resolve_request(request, suite_needed=False)


async def _pages(experiment: Experiment, arm: str) -> list[LintedPage]:
    settings, suite = experiment.settings, experiment.suite
    if not (settings.has_page or settings.arms[arm].url):
        return []
    starts = list(dict.fromkeys(u.url for u in suite.utterances)) if suite else [None]
    if settings.manifest and settings.arms[arm] == Arm():
        check_page(settings)
        assert experiment.listed
        return [LintedPage(experiment.listed, url) for url in starts]
    pages = []
    async with unsaved_session(experiment, judged=False) as session:
        for url in starts:
            probed = await session.read_page(url, arm, forms=True)
            if probed.fault:
                raise SweeperError(probed.fault.explained)
            [manifest] = probed.manifests
            seen = (probed.failed_registrations, probed.unsupported, probed.form_issues)
            pages.append(LintedPage(manifest, url, *seen))
    return pages
