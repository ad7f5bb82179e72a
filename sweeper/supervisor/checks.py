"""Refuses a run that cannot give an answer, before anything is started or written."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from urllib.parse import urljoin, urlsplit

from sweeper.errors import SweeperError, did_you_mean
from sweeper.report.metrics import METRICS_MARK
from sweeper.settings.arm import Arm, Override
from sweeper.settings.declarations import JudgeSettings, Settings, is_program
from sweeper.settings.experiment import check_page
from sweeper.settings.judge import is_same_model, resolve_judge
from sweeper.settings.login import login_steps
from sweeper.settings.option import flag
from sweeper.settings.roles import roles_of
from sweeper.store.atomic import refuse_foreign
from sweeper.store.plan import Plan
from sweeper.store.records import Usage
from sweeper.store.run_info import RunInfo
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import EVERY_TOOL, Suite, Utterance
from sweeper.verdicts.gate.runs import check_gateable
from sweeper.verdicts.spending import cost_of
from sweeper_browser.address import origin_of

_WITHHELD = Override(withhold=True)


def check_request(info: RunInfo) -> None:
    plan = Plan(info.suite, info.settings)
    check_measurable(info.settings, plan.utterances.values(), info.suite.url)
    check_roles(info.settings, plan.utterances.values())
    check_author(info.suite, info.settings)
    _check_prices(info.settings)
    _check_paths(info.settings)
    if info.settings.start and info.settings.scheduler:
        raise SweeperError(
            "--start cannot be used with --scheduler, whose hosts would not reach a site on this "
            "one. Deploy it and give its --url, or publish a folder with --serve."
        )
    check_gateable(plan, info.settings)


def check_measurable(
    settings: Settings, utterances: Collection[Utterance], home: str | None
) -> None:
    """The guards of every command that opens the page. `home` is the suite's own address."""
    check_page(settings)
    for name, arm in settings.arms.items():
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise SweeperError(
                f'The arm name "{name}" may hold only letters, digits, - _ . and spaces.'
            )
        if arm.url and settings.manifest:
            raise SweeperError(f"Arm {name} has a url, and --manifest has no page. Remove one.")
        if arm.tools.get(EVERY_TOOL, _WITHHELD) != _WITHHELD:
            raise SweeperError(
                f'In arm {name}, the tool "{EVERY_TOOL}" takes only withhold = true.'
            )
        renamed = [override.name for override in arm.tools.values() if override.name]
        if any(len(set(names)) < len(names) for names in (renamed, [*arm.page_names.values()])):
            raise SweeperError(f"Arm {name} gives two tools the same name. Rename one.")
    login_steps(settings)
    for start in {url for utterance in utterances for url in utterance.addresses() if url}:
        try:
            _check_variants(settings, start)
        except ValueError as error:
            raise SweeperError(f'The suite\'s url "{start}" is not an address: {error}.') from None
    if not settings.manifest:
        _check_site(settings, {url for each in utterances for url in each.addresses()}, home)


def _check_site(settings: Settings, starts: set[str | None], home: str | None) -> None:
    """A whole address in a suite would take the check of a preview to the live site."""
    pages = [arm.address(settings.page_address, None) for arm in settings.arms.values()]
    own = set(map(origin_of, pages))
    origins = {origin_of(urljoin(pages[0], start or "")) for start in starts}
    for origin in sorted(origins - own):
        host = urlsplit(origin).hostname or ""
        if not origins & own or origin == origin_of(home or ""):
            raise SweeperError(
                f"The suite has whole addresses on {origin}, so the page would not be what is "
                "measured. Write each url as a path, such as /cart."
            )
        if not any(fnmatch(host, allowed.lower()) for allowed in settings.allow_host):
            raise SweeperError(
                f"The suite has a url on {origin}, which is not the page's origin. Write it as a "
                f"path, such as /cart, or pass --allow-host {host} to measure that site too."
            )


def _check_variants(settings: Settings, start: str) -> None:
    """An utterance's own `url` must not lead away from the variant that an arm names."""
    page = settings.page_address
    plain = Arm().address(page, start)
    homes: dict[str, str] = {}
    for name, arm in settings.arms.items():
        home, address = arm.address(page, None), arm.address(page, start)
        ignored = home != page and address == plain and not address.startswith(home)
        if homes.setdefault(address, home) != home or ignored:
            raise SweeperError(
                f'The suite\'s url "{start}" leads out of the variant of arm {name}, which would '
                "not be measured. Choose the variant by a query or a host, or write the suite's "
                "url relative to the arm's folder."
            )


def unknown_override(arms: dict[str, Arm], suite: Suite, offered: Iterable[Manifest]) -> str | None:
    """A misspelt tool in an arm, found at the preflight rather than hours later."""
    known = {tool.suite_name for manifest in offered for tool in manifest.tools}
    known |= {call.tool for utterance in suite.utterances for call in utterance.expected.calls()}
    for name, arm in arms.items():
        # With one arm, a tool that is withheld is in no manifest.
        unseen = arm.withheld if len(arms) == 1 else {EVERY_TOOL}
        for tool in sorted(arm.tools.keys() - known - unseen):
            hint = did_you_mean(tool, sorted(known))
            return f'Arm {name} overrides "{tool}", which neither page nor suite has. {hint}'
    return None


def check_author(suite: Suite, settings: Settings) -> None:
    roles, authors = roles_of(settings), (suite.author_model, *suite.included_authors)
    for model in (roles[arm].resolved.model for arm in settings.arms):
        if any(is_same_model(each, model) for each in authors) and not settings.allow_author_judge:
            raise SweeperError(
                f"The judge, {model}, also wrote the suite (authoring.modelId), and "
                "finds its own wording easy. Choose another --judge, or pass --allow-author-judge."
            )


def check_roles(settings: Settings, utterances: Collection[Utterance]) -> None:
    """Whether the judges and their helpers can play these utterances."""
    for name, key in (("user_model", "scenario"), ("grader", "criteria")):
        needing = next((u.id for u in utterances if getattr(u, key)), None)
        if (needing and not getattr(settings, name)) or is_program(getattr(settings, name)):
            raise SweeperError(
                f'A goal with "{key}" needs a model. Give {flag(name)} PROVIDER:MODEL.'
            )
    for name, arm in settings.arms.items():
        own = settings.for_arm(name)
        if own.view == "page" and settings.manifest:
            raise SweeperError("--view page needs a page, and --manifest has none. Remove one.")
        if not is_program(own.judge):
            continue
        unplayable = (
            u.id
            for u in utterances
            if u.scenario or u.replies or u.says or u.inject_result or u.messages[1:]
        )
        first = next(unplayable, None)
        obstacles = {
            "needs --allow-consequential: no call can be held back": not own.allow_consequential,
            "works a real page, so leave out --manifest and --no-execute": not own.executes,
            "cannot be kept from a call, so remove execute: false": not all(
                u.execute for u in utterances
            ),
            "has no replies to store, so leave out --reuse": own.reuse,
            "runs on this machine, so leave out --scheduler": own.scheduler,
            "sees the page as it is, so leave out --view and the arm's tools": arm.tools
            or own.view != "tools",
            f"is told one message and no more, so it cannot play {first}": first,
        }
        for obstacle in filter(obstacles.get, obstacles):
            raise SweeperError(f"A command: judge {obstacle}.")


def _check_prices(settings: Settings) -> None:
    """A model on this machine may go without a price beside others that have one."""
    arms = [settings.for_arm(name) for name in settings.arms]
    wanted = (v for a in arms for v in (a.max_cost, a.price_input, a.price_cached, a.price_output))
    unpriced = [arm for arm in arms if cost_of(Usage(), arm) is None]
    hosted = any(resolve_judge(JudgeSettings(judge=arm.judge)).base_url for arm in unpriced)
    if any(value is not None for value in wanted) and (hosted or len(unpriced) == len(arms)):
        raise SweeperError(
            "A cost needs both --price-input and --price-output, for each arm. Give them."
        )


def _check_paths(settings: Settings) -> None:
    if settings.metrics_file and settings.metrics_file.is_dir():
        raise SweeperError(
            f"--metrics-file: {settings.metrics_file} is a folder. Name a file in it, such as "
            "sweeper.prom."
        )
    if settings.metrics_file:
        refuse_foreign(settings.metrics_file, METRICS_MARK, "--metrics-file")
    if settings.runs_dir.is_file():
        raise SweeperError(f"--runs-dir: {settings.runs_dir} is a file. Name a folder.")
