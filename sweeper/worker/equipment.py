"""Opens what a session needs: the served folder, the browser and the judge."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper.settings.declarations import is_program
from sweeper.settings.roles import connections_of
from sweeper.settings.secrets import remember_keys, remember_secrets
from sweeper.settings.storage_state import load_storage_state
from sweeper.text.secrets import remember_passwords
from sweeper.trial.page import FreshPage, Page, StaticPage
from sweeper.trial.play import SessionResources
from sweeper.trial.record import SessionStamp
from sweeper.trial.stages import Stages
from sweeper.worker.messages import Start
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint
from sweeper_judge.keyring import KeySource
from sweeper_judge.protocol import Judge

if TYPE_CHECKING:
    from sweeper.worker.chromium import SessionBrowser
    from sweeper_browser.chromium import Driver


@asynccontextmanager
async def equip(
    start: Start,
    driver: "Driver | None",
    scratch: Path,
    permit: Callable[[str], Awaitable[None]] | None,
    key_source: KeySource,
) -> AsyncIterator[tuple[SessionResources, "SessionBrowser | None"]]:
    """There is a driver unless the tools come from `--manifest`."""
    state = load_storage_state(start.page.storage_state) if start.page.storage_state else None
    remember_secrets(start.page, start.arms.values(), start.roles.values(), os.environ)
    remember_keys(key for _, key in start.embedded.values())
    remember_passwords(start.passwords)

    def static_page(arm: str, _: Stages) -> AbstractAsyncContextManager[Page]:
        assert start.listed
        return nullcontext(StaticPage(start.listed, start.arms[arm]))

    async with AsyncExitStack() as stack:
        browser = None
        fresh_page: FreshPage = static_page
        judges: dict[str, Judge] = {}
        for name, connection in connections_of(start.roles).items():
            role = start.roles[name]
            if connection in judges:
                judges[name] = judges[connection]
            elif not is_program(role.judge):
                role.check_key(os.environ)
                served = start.embedded.get(role.judge)
                opening = open_judge(
                    role.resolved,
                    role.keys_in(os.environ),
                    served and Endpoint(*served),
                    permit and partial(permit, connection),
                    key_source if role.key_command else None,
                )
                judges[name] = await stack.enter_async_context(opening)
        if driver:
            from sweeper.worker.chromium import open_browser

            browser = await stack.enter_async_context(open_browser(start, state, driver, scratch))
            fresh_page = browser.fresh_page
        stamp = SessionStamp(start.launch, browser.site.browser.version if browser else None)
        yield SessionResources(fresh_page, judges, start.trial, stamp), browser
