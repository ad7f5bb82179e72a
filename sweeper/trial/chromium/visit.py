"""One tab on the site. It loads, settles and invokes, and tells an outage from a page's fault."""

import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import anyio

from sweeper.scoring.facts import Returned
from sweeper.settings.arm import Arm
from sweeper.settings.declarations import TrialSettings
from sweeper.store.records import Denial, is_declared
from sweeper.suite.manifest import is_in
from sweeper.suite.passwords import remember_arguments
from sweeper.suite.types import ExpectedCall, SetupStep
from sweeper.text.secrets import Secrecy, remember_passwords
from sweeper.trial.chromium.approval import Approval
from sweeper.trial.chromium.changes import Background
from sweeper.trial.chromium.login import address_of, login_in_place_of, names_a_login
from sweeper.trial.chromium.site import Site, load_state
from sweeper.trial.stages import LoginLost, Stages, TrialFailed
from sweeper_browser.address import is_loopback, origin_of
from sweeper_browser.protocol import Blocked, PageTool, Unreachable
from sweeper_browser.tab import Tab

WHY_HELD = {
    "--allow-consequential": "is consequential",
    "--allow-writes": "is not annotated read-only, and its page is not on loopback",
}
_NO_LOGIN = (
    "The login has expired, or was never given. Pass a fresh --storage-state, or give login in "
    "sweeper.toml."
)
_PASSWORDS_SECONDS = 1
_POLL = 0.05
_NEIGHBOURS = 0.25


class Visit:
    def __init__(
        self, tab: Tab, site: Site, arm: Arm, settings: TrialSettings, stages: Stages
    ) -> None:
        self.tab = tab
        self.site = site
        self.arm = arm
        self.settings = settings
        self.stages = stages
        self.url = ""
        self.start_url: str | None = None
        self.has_written = False
        self.may_lack_a_login = False
        self.origin = ""
        """The page's, when the last call began."""
        self._landed = ""
        self._refusals_before_call: int | None = None
        self._documents_before_call = 0

    async def load(self, start_url: str | None) -> None:
        self.start_url, self.url = start_url, self.site.address(self.arm, start_url)
        self.stages.current = "load"
        try:
            await self._load(self.tab)
        except TrialFailed:
            self.may_lack_a_login = any(e.status in (401, 403) for e in self.tab.exchanges)
            raise
        if self.site.logins and names_a_login(self.tab.inspector.url, self.url):
            await self._confirm_signed_in(self.tab, self.url)

    async def go_to(self, url: str) -> None:
        """On from the start page."""
        with self.loading():
            await self.tab.load(self.site.address(self.arm, url))
            await self.tab.confirm_served()

    async def settle(self, setup: Sequence[SetupStep], needed: list[ExpectedCall]) -> None:
        """Wait for the tools to rest, after the set-up so far."""
        self.stages.current = "settle"
        tab, settled, start = self.tab, self.site.settled, (self.url, repr(setup))

        def ready() -> bool:
            state = load_state(tab.tools(), tab.navigations)
            return settled.has(start, state) and self.offers_any(needed)

        with self.loading():
            await tab.settle(self.settings.settle, ready)
        settled.add(start, load_state(tab.tools(), tab.navigations))
        self.site.arrivals[start].note({tool.name: 0 for tool in tab.tools()})
        if not setup:
            self._landed = tab.inspector.url
            # A suite may mean to test the tools of the login page itself.
            meant = self.offers_any(needed) if needed else tab.tools() and not self.site.signed_in
            if not meant:
                await self._confirm_signed_in(tab, self.url)

    async def await_late(self, start: Hashable, needed: list[ExpectedCall]) -> None:
        """Give a tool up to `--load-timeout`, or any tool if none is named."""
        tab, arrivals = self.tab, self.site.arrivals[self.url, start]
        names = [self.arm.page_names.get(call.tool, call.tool) for call in needed]
        began, came = time.monotonic(), dict[str, float]()
        self.stages.current = "settle"
        with self.stages.paused(), tab.time_limit(self.settings.load_timeout) as limit:
            while True:
                waited = time.monotonic() - began
                came = {tool.name: waited for tool in tab.tools()} | came
                arrivals.note(came)
                if came and self.offers_any(needed):
                    break
                if not arrivals.may_come(names, waited, working=bool(tab.activity.pending)):
                    return
                await anyio.sleep(_POLL)
        if limit.cancelled_caught:
            arrivals.waited_out = True
            return
        # Its neighbours come with it.
        with self.loading():
            await tab.settle(min(self.settings.settle, _NEIGHBOURS))
        self.site.settled.add((self.url, start), load_state(tab.tools(), tab.navigations))

    @contextmanager
    def loading(self, tab: Tab | None = None) -> Iterator[None]:
        """The deadline for anything that waits for a page to load or to answer."""
        settling = 0 if self.stages.current == "load" else 6 * self.settings.settle
        seconds = self.settings.load_timeout + settling
        try:
            with (tab or self.tab).time_limit(seconds) as scope:
                yield
        except Unreachable as error:
            raise TrialFailed("page_unreachable", str(error)) from error
        if scope.cancelled_caught:
            raise TrialFailed("page_unreachable", f"the page did not load in {seconds:g} s")

    def offers_any(self, needed: list[ExpectedCall]) -> bool:
        return not needed or any(self.page_tool(call.tool, call.frame) for call in needed)

    def page_tool(self, suite_name: str, frame: str | None = None) -> PageTool | None:
        name = self.arm.page_names.get(suite_name, suite_name)
        twins = (tool for tool in self.tab.tools() if tool.name == name)
        return next((t for t in twins if is_in(frame, self.site.described(t).frame)), None)

    async def mark(self, *, graded: bool) -> None:
        """Note how things stand before a call."""
        if graded:
            self.confirm_own_requests()
            self._refusals_before_call = len(self.tab.activity.refusals)
        self._documents_before_call = self.tab.navigations
        self.origin = origin_of(self.tab.inspector.url)
        with self.loading():
            await self.tab.mark()
        if self.tab.has_password_field:
            await self.note_passwords()

    async def note_passwords(self) -> list[str]:
        """Remember what the page's password fields hold, and give their names."""
        fields = []
        with self.tab.time_limit(_PASSWORDS_SECONDS):
            fields = await self.tab.inspector.password_fields()
        remember_passwords((value, Secrecy.CERTAIN) for _, value in fields)
        return [name for name, _ in fields]

    def note_a_write(self) -> None:
        """What was known of the back end may be out of date."""
        self.has_written = True
        self.site.first_visits.clear()

    def flag_lacking(self, tool: PageTool | None) -> str | None:
        """The flag without which the tool, or with None a click, may not run here."""
        urls = [self.tab.inspector.url, *([tool.frame_url] if tool else [])]
        on_loopback = self.site.trusts_loopback and all(map(is_loopback, urls))
        return self.settings.flag_lacking(tool.annotations if tool else (), on_loopback=on_loopback)

    async def invoke(
        self, tool: PageTool, arguments: dict[str, Any], approve: str | None = None
    ) -> Returned:
        tab, settings = self.tab, self.settings
        seconds, documents = settings.tool_timeout, tab.navigations
        approval = Approval(tab, settings.allow_consequential, approve, settings.settle)
        returned = invocation = None
        if "form" in tool.annotations and tab.has_password_field:
            remember_arguments(None, arguments, fields=await self.note_passwords())
        with tab.time_limit(seconds):
            if not (invocation := await tab.invoke(tool, arguments)):
                # A page that renders again takes its tools down and puts them back.
                await tab.settle(settings.settle, lambda: bool(self._again(tool)))
                invocation = await tab.invoke(self._again(tool) or tool, arguments)
            answer = Returned("gone", error=f"the page removed {tool.name} before the call")
            if invocation:
                answer = await approval.answer_to(invocation)
            # A new document is the tool's answer, and Chromium gives an error page as [].
            cause = answer.status == "completed" and await self.error_page(documents)
            returned = Returned("failed", error=cause) if cause else answer
        overran = Returned("overran", error=f"the tool did not answer in {seconds:g} s")
        if (returned := returned or approval.waiting or overran).status != "completed":
            await self.site.browser.confirm_alive()
        if invocation and returned.status == "overran":
            await invocation.cancel()
        elif tab.has_password_field:
            await self.note_passwords()
        return returned

    @property
    def has_navigated(self) -> bool:
        """Since the last call began."""
        return self.tab.navigations > self._documents_before_call

    async def error_page(self, documents: int | None = None) -> str | None:
        """Why the document that has come since the call, if one has, is no page."""
        if self.tab.navigations > (self._documents_before_call if documents is None else documents):
            try:
                await self.tab.confirm_served()
            except Unreachable as error:
                if not isinstance(error, Blocked):
                    return self.site.portless(str(error))
        return None

    async def background(self) -> Background:
        site = self.site
        async with site.studying[self.url]:
            if self.url not in site.background:
                async with site.fresh_tab(self.arm) as tab:
                    await self._load(tab)
                    with self.loading(tab):
                        site.background[self.url] = await Background.of(tab)
        return site.background[self.url]

    def denials(self) -> tuple[Denial, ...]:
        before = self._refusals_before_call
        return tuple(
            Denial(
                kind=refusal.kind,
                target=self.site.portless(refusal.target),
                after_call=before is not None and index >= before,
            )
            for index, refusal in enumerate(self.tab.activity.refusals)
        )

    def confirm_own_requests(self) -> None:
        """A page that could not reach its own server before the graded call was not measured."""
        own, declared = origin_of(self.url) + "/", self.site.expected_denials
        for refusal in self.tab.activity.refusals[: self._refusals_before_call]:
            lost = refusal.kind == "network" and refusal.target.startswith(own)
            if lost and not is_declared(self.site.portless(refusal.target), declared):
                raise TrialFailed("page_unreachable", f"{refusal.target} failed on the network")

    async def confirm_served(self, *, scripts: bool = False) -> None:
        """A script may send the page on to an error. After a call, that is the call's doing."""
        if self._refusals_before_call is None and (scripts or self.tab.navigations > 1):
            with self.loading():
                await self.tab.confirm_served(scripts=scripts)

    async def confirm_no_outage(self) -> None:
        """A call that went wrong is a miss only if the site is up, and still takes the login."""
        asked = self._refusals_before_call is not None and self.tab.has_requested(
            origin_of(self.url)
        )
        at_login = names_a_login(self.tab.inspector.url, self._landed)
        if not (asked or at_login):
            return
        self.stages.current = "execute"
        with self.loading():
            if await self.tab.met_outage():
                raise Unreachable("the site went down during the call")
        async with self.site.fresh_tab(self.arm) as tab:
            await self._load(tab)
            if at_login:
                with self.loading(tab):
                    await tab.settle(self.settings.settle)
            if names_a_login(tab.inspector.url, self._landed):
                await self._confirm_signed_in(tab, self._landed)

    async def _confirm_signed_in(self, tab: Tab, url: str) -> None:
        with self.loading(tab):
            login = await login_in_place_of(url, tab, signed_in=self.site.signed_in)
        if login:
            cure = "The steps of login do not open it." if self.site.logins else _NO_LOGIN
            detail = f"{address_of(self.url)} asks for a login, at {login}. {cure}"
            raise LoginLost(detail)

    async def _load(self, tab: Tab) -> None:
        with self.loading(tab):
            await tab.load(self.url)
            await tab.confirm_served()

    def _again(self, tool: PageTool) -> PageTool | None:
        same = (t for t in self.tab.tools() if (t.name, t.top) == (tool.name, tool.top))
        return next((t for t in same if t.top or t.frame_url == tool.frame_url), None)
