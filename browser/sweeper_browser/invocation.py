"""One call of a tool while it is open, and what a person can do about it."""

from contextlib import suppress

import anyio
from playwright.async_api import Error, Locator, Page

from sweeper_browser.protocol import BadSelector, PageTool, ToolResponse
from sweeper_browser.webmcp import Target

# A field may be named "elements", and hide the form's own property of that name.
_SUBMIT_BUTTON = """[...this.getRootNode().querySelectorAll("button, input")]
  .find(each => each.form === this && ["submit", "image"].includes(each.type))"""
_OBSTACLE = f"""function () {{
  const button = {_SUBMIT_BUTTON};
  const fields = Reflect.get(HTMLFormElement.prototype, "elements", this);
  const bad = [...fields].find(field => field.willValidate && !field.validity.valid);
  if (bad && !(this.noValidate || button?.formNoValidate)) {{
    const name = bad.name || bad.labels?.[0]?.textContent.trim() || bad.id;
    return `${{name ? `its field ${{name}}` : "a field with no name"}} is refused: ${{bad.validationMessage}}`;
  }}
  if (button?.matches(":disabled")) return "its submit button is disabled";
}}"""  # noqa: E501
_CANCEL_SECONDS = 1
_SEND = f"function () {{ ({_SUBMIT_BUTTON}).click() }}"


class Invocation:
    def __init__(self, target: Target, tool: PageTool, id: str) -> None:
        self._target, self._tool, self._id = target, tool, id

    @property
    def has_ended(self) -> bool:
        return self._target.has_ended(self._id)

    async def response(self, within: float) -> ToolResponse | None:
        with anyio.move_on_after(within):
            return await self._target.response(self._id)
        return None

    async def cancel(self) -> None:
        """Abort the tool's signal, as an agent that gives up does, and let its handlers run."""
        with suppress(Error), anyio.move_on_after(_CANCEL_SECONDS):
            await self._target.cdp.send("WebMCP.cancelInvocation", {"invocationId": self._id})
            await self._target.run_queued_tasks()

    async def is_a_filled_form(self) -> bool:
        """Whether it now waits for a person to send it."""
        if self._tool.waits_for_a_person:
            await self._target.await_filling(self._id)
        return self._tool.waits_for_a_person and not self.has_ended

    async def obstacle(self) -> str | None:
        """Why a person could not send the form as it stands."""
        found = await self._target.on_form(self._tool, _OBSTACLE)
        return str(found) if found else None

    async def send(self) -> None:
        await self._target.on_form(self._tool, _SEND)


async def visible_match(page: Page, selector: str) -> Locator | None:
    """In any frame. Raises BadSelector."""
    for frame in (frame for frame in page.frames if frame.url):
        match = frame.locator(f"css={selector}").filter(visible=True).first
        try:
            if await match.count():
                return match
        except Error as error:
            if "selector" in error.message.lower():
                raise BadSelector(selector) from None
    return None
