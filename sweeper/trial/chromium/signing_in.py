"""Takes the steps of `login`, and takes them again when the site has forgotten them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import anyio

from sweeper.files.places import shown
from sweeper.scoring.evidence.error_text import is_complaint
from sweeper.settings.arm import Arm
from sweeper.settings.declarations import TrialSettings
from sweeper.settings.secrets import remember_login
from sweeper.settings.storage_state import StorageState
from sweeper.suite.types import PageStep
from sweeper.trial.chromium.changes import await_pending, wait_while_busy
from sweeper.trial.chromium.login import address_of, login_in_place_of, names_a_login
from sweeper.trial.chromium.site import Site
from sweeper.trial.chromium.steps import take_step
from sweeper.trial.chromium.visit import Visit
from sweeper.trial.stages import LoginLost, Stages, TrialFailed
from sweeper_browser.tab import Tab

_REFUSED = (401, 403, 419, 440)
_POLL = 0.1
_LEAST_WAIT = 2


@dataclass
class Login:
    """For the arms of one origin, in one session."""

    steps: Sequence[PageStep]
    site: Site
    arm: Arm
    settings: TrialSettings
    count: int = 0
    """How often it has logged in."""
    _lock: anyio.Lock = field(default_factory=anyio.Lock)
    _failure: str = ""
    _signed_in: Hashable = None
    """How the first page looked just after the last login."""
    _last_lost: int = 0
    _refused_anyway: set[str] = field(default_factory=set)
    _is_reset: bool = False
    _survives_a_reset: bool | None = None

    def note_a_reset(self) -> None:
        self._is_reset = True

    async def ensure(self) -> None:
        async with self._lock:
            if not self.count or (self._is_reset and self._survives_a_reset is False):
                await self._log_in()
            elif self._is_reset and self._survives_a_reset is None:
                self._survives_a_reset = not await self._renew(forced=False)
            self._is_reset = False

    async def was_lost(self, visit: Visit, count: int, failure: TrialFailed | None) -> bool:
        """Whether a trial that began after `count` logins went wrong for want of one."""
        refused = _refusals(visit.tab) | ({visit.url} if isinstance(failure, LoginLost) else set())
        async with self._lock:
            if count <= self._last_lost:
                return True
            if visit.stages.is_replay:
                self._refused_anyway |= refused
            forced = bool(refused - self._refused_anyway)
            if await self._renew(forced=forced):
                self._last_lost, self._survives_a_reset = self.count - 1, False
                return True
            return forced

    async def _renew(self, *, forced: bool) -> bool:
        """Whether a new login makes a difference. The page's data may have changed it too."""
        if (before := await self._look()) == self._signed_in and not forced:
            return False
        await self._log_in()
        return before != self._signed_in

    async def _log_in(self) -> None:
        # A second try with a wrong password might lock the account.
        if self._failure:
            raise TrialFailed("setup_failed", self._failure, fatal=True)
        async with self.site.browser.fresh_tab() as tab:
            await tab.forget_cookies()
            await self._take_steps(visit := self._visit(tab))
            with visit.loading():
                saved = await tab.saved_login()
        held = [{"name": name, "value": value} for name, value in saved.session_storage[1].items()]
        origins = [*saved.state["origins"], {"origin": "", "localStorage": held}]
        remember_login(StorageState.model_validate(saved.state | {"origins": origins}))
        self.site.logins[self.site.origin(self.arm)] = saved
        self.site.first_visits.clear()
        self.count += 1
        self._signed_in = await self._look(confirming=True)

    async def _take_steps(self, visit: Visit) -> None:
        visit.url = self.site.address(self.arm, None)
        first = [] if self.steps[0].action == "goto" else [PageStep(action="goto", target="")]
        steps = (*first, *self.steps)
        last = max((at for at, step in enumerate(steps) if step.action != "goto"), default=None)
        for at, step in enumerate(steps):
            asked_at = visit.tab.inspector.url
            if cause := await take_step(visit, step):
                self._fail(f"its step {step.label} failed: {cause}")
            if at in (last, len(steps) - 1):
                await wait_while_busy(visit.tab, self.settings.load_timeout)
            if at == last:
                await self._fail_if_refused(visit, asked_at)

    async def _fail_if_refused(self, visit: Visit, asked_at: str) -> None:
        tab = visit.tab

        async def is_still_asking() -> bool:
            return address_of(tab.inspector.url) == address_of(asked_at) and (
                await tab.inspector.asks_for_password()
            )

        with tab.time_limit(max(self.settings.settle, _LEAST_WAIT)):
            while await is_still_asking():  # noqa: ASYNC110
                await anyio.sleep(_POLL)
        with visit.loading():
            await tab.await_loading()
            at_login = names_a_login(tab.inspector.url, "")
            asks = await is_still_asking() or (at_login and await tab.inspector.asks_for_password())
            texts = [text for frame in await tab.frames() for _, text, _ in frame.lines]
        said = next((t for t in texts if len(t) < 200 and is_complaint(t)), None)
        if asks or (at_login and said):
            self._fail(f"the page says {shown(said)}" if said else "the page still asks for it")

    async def _look(self, *, confirming: bool = False) -> Hashable:
        """What tells the first page of a visitor who is logged in from that of a stranger."""
        async with self.site.fresh_tab(self.arm) as tab:
            visit = self._visit(tab)
            visit.url = self.site.address(self.arm, None)
            try:
                await visit.go_to("")
            except TrialFailed as failure:
                if confirming or not _refusals(tab):
                    raise
                return str(failure)
            await visit.settle([PageStep(action="goto", target="")], [])
            with tab.time_limit(max(self.settings.settle, _LEAST_WAIT)):
                await await_pending(tab, 0)
            with visit.loading():
                login = await login_in_place_of(visit.url, tab, signed_in=True)
                links = [url for url, _ in await tab.inspector.links() if names_a_login(url, "")]
            if login and confirming and not tab.tools():
                self._fail(f"a new tab is still asked to log in, at {login}")
            tools = frozenset(tool.name for tool in tab.tools())
            return login, tools, bool(links), frozenset(_refusals(tab))

    def _visit(self, tab: Tab) -> Visit:
        return Visit(tab, self.site, self.arm, self.settings, Stages())

    def _fail(self, cause: str) -> None:
        self._failure = f"The login failed: {cause}. Check its steps and its password."
        raise TrialFailed("setup_failed", self._failure, fatal=True)


def _refusals(tab: Tab) -> set[str]:
    """The requests that were turned away, or sent to a login."""
    return {
        each.label
        for each in tab.exchanges
        if each.status in _REFUSED or names_a_login(each.redirect, each.target)
    }
