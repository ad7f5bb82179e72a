"""Questions that are put to a loaded page. None of them changes it."""

import asyncio
import json
from contextlib import suppress
from importlib.resources import files
from typing import Any

import anyio
from playwright.async_api import Error, Frame, Page

from sweeper_browser.protocol import NO_TOKEN, Button, Evaluated, FormField
from sweeper_browser.webmcp import Target

_UNSUPPORTED = """(async () => {
  if (!isSecureContext) return `${origin} is not a secure origin; WebMCP needs https or loopback`;
  const waited = window[Symbol.for("sweeper.wait")](1000);
  try { await Promise.race([document.modelContext.getTools(), waited]); } catch (error) {
    if (error instanceof DOMException) return error.message;
  }
})()"""
# In the page's own world, where a polyfill that hides its tools from the browser is seen too.
_LISTED = """(async () => {
  const lists = [document.modelContext, navigator.modelContext, navigator.modelContextTesting]
    .map(async api => (await (api.getTools ?? api.listTools).call(api)).map(tool => `${tool.name}`));
  const stuck = window[Symbol.for("sweeper.wait")]?.(1000).then(() => [null]) ?? new Promise(() => {});
  const bounded = lists.map(list => Promise.race([list, stuck]));
  return (await Promise.allSettled(bounded)).flatMap(list => list.value ?? []);
})()"""  # noqa: E501
_IFRAME_SECONDS = 2
_SELECT, _CONTROLS = (
    (files("sweeper_browser") / f"scripts/{name}.js").read_text(encoding="utf-8")
    for name in ("select", "controls")
)
_UNDESCRIBED_FORMS = """[...document.querySelectorAll("form[toolname]")]
  .filter(form => !form.getAttribute("tooldescription")).map(form => form.getAttribute("toolname"))"""  # noqa: E501
_OPEN_DIALOG = """[...document.querySelectorAll(`dialog, [role$=dialog], [aria-modal=true],
    [id*=consent i], [class*=consent i], [id*=cookie i], [class*=cookie i]`)]
  .find(each => each.checkVisibility({visibilityProperty: true}) && each.querySelector("button, [role=button]"))
  ?.innerText.trim().replace(/\\s+/g, " ").slice(0, 200)"""  # noqa: E501
_RESOLVE = """async function () {
  let value = await this;
  if (typeof value === "function") value = await value();
  return value instanceof Node ? value.textContent : JSON.parse(JSON.stringify(value) ?? "null");
}"""
_PASSWORD = """[...document.querySelectorAll("input[type=password]")]
  .some(field => field.checkVisibility())"""
_PASSWORD_FIELDS = """(function within(root) {
  const fields = [...root.querySelectorAll("input:is([type=password], [autocomplete$=-password])")];
  const hosts = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
  const found = fields.map(field => [field.name, field.value]);
  for (let left = 20000; left-- && hosts.nextNode(); )
    if (hosts.currentNode.shadowRoot) found.push(...within(hosts.currentNode.shadowRoot));
  return found.slice(0, 100);
})(document)"""
# A fragment is a route, unless it is a place on a page. Rails and htmx mark links that act.
_LINKS = """(() => {
  const within = root => [...root.querySelectorAll("*")].flatMap(each => [
    ...each.matches("a[href], area[href]") ? [each] : [],
    ...each.shadowRoot ? within(each.shadowRoot) : []]);
  const acts = "[download], [data-method], [data-turbo-method], [hx-post], [hx-delete]";
  const links = within(document).filter(a => a.origin === origin && a.href.startsWith(origin));
  return links.filter(a => !a.matches(acts)).slice(0, 5000).map(a => {
    const here = a.pathname === location.pathname && a.search === location.search;
    const place = document.getElementById(a.hash.slice(1))?.checkVisibility();
    const route = /^#[!/]/.test(a.hash) || (here && !place && a.hash !== "#top");
    const words = [a.textContent, a.ariaLabel, a.title, a.querySelector("img")?.alt];
    return [origin + a.pathname + a.search + (route ? a.hash : ""),
      words.map(text => text?.trim().slice(0, 100)).join(" ")];
  });
})()"""
_OLD_API = r"""navigator\)?\??\.modelContext\b|modelContext["'`]\s*in\s*(window\.)?navigator"""
_CURRENT_API = r"""document\)?\??\.modelContext\b|modelContext["'`]\s*in\s*document"""
# A script that sets a form's two attributes in turn raises an issue that no longer holds.
_ELEMENT = """function (kind) {
  const get = (node, name) => Element.prototype.getAttribute.call(node, name);
  const lacking = {MissingToolName: "toolname", MissingToolDescription: "tooldescription"}[kind];
  if (!this.isConnected || (lacking && get(this, lacking))) return "";
  const named = node => ["toolname", "name", "id", "placeholder", "action"].map(name => get(node, name)).find(Boolean);
  const own = node => `${node.localName} ${named(node) ?? "with no name"}`.slice(0, 100);
  return this instanceof HTMLFormElement || !this.form ? own(this) : `${own(this.form)}, ${own(this)}`;
}"""  # noqa: E501
_MOST_ISSUES = 200
_MOST_SCRIPTS = 200
_TOKEN_TROUBLES = {
    "Expired": "its origin-trial token has expired",
    "WrongOrigin": "its origin-trial token is for {origin}",
}


class Inspector:
    def __init__(self, page: Page, target: Target) -> None:
        self._page = page
        self._target = target

    @property
    def url(self) -> str:
        return self._page.url

    async def unsupported(self) -> str | None:
        """Why this page may not use WebMCP, if it may not."""
        cause = await self._target.evaluate(_UNSUPPORTED)
        return str(cause) if cause else None

    async def shares_an_agent_cluster(self) -> bool:
        """As `Origin-Agent-Cluster: ?0` asks, which turns WebMCP off."""
        return bool(await self._target.evaluate("isSecureContext && !originAgentCluster"))

    async def undescribed_forms(self) -> set[str]:
        """The `toolname` of each form that is no tool, for want of a `tooldescription`."""
        found = await self.in_every_frame(_UNDESCRIBED_FORMS)
        return {str(name) for names in found for name in names or ()}

    async def form_issues(self) -> list[tuple[str, str]]:
        """The kind of each, and its element. Chromium tells of earlier ones once it is asked."""
        cdp, issues, found = self._target.cdp, list[Any](), list[tuple[str, str]]()
        cdp.on("Audits.issueAdded", lambda event: issues.append(event["issue"]["details"]))
        await cdp.send("Audits.enable")
        await self._target.run_queued_tasks()
        for issue in [each.get("genericIssueDetails", {}) for each in issues][:_MOST_ISSUES]:
            _, is_ours, kind = issue.get("errorType", "").partition("FormModelContext")
            with suppress(Error, KeyError):
                node = {"backendNodeId": issue["violatingNodeId"]}
                held = (await cdp.send("DOM.resolveNode", node))["object"]["objectId"]
                asking = {
                    "objectId": held,
                    "functionDeclaration": _ELEMENT,
                    "arguments": [{"value": kind}],
                }
                element = (await cdp.send("Runtime.callFunctionOn", asking))["result"]["value"]
                found += [(kind, element)] if is_ours and element else []
        return found

    async def open_dialog(self) -> str | None:
        """The words of a dialog or consent banner that waits for the visitor."""
        return next(filter(None, await self.in_every_frame(_OPEN_DIALOG)), None)

    async def listed(self) -> set[str | None]:
        """The names of the tools that the page believes it has, and None if it does not answer."""
        return {name for names in await self.in_every_frame(_LISTED) for name in names or ()}

    async def in_every_frame(self, expression: str) -> list[Any]:
        async def in_iframe(frame: Frame) -> Any:
            # An advert that spins, or a lazy frame with no document, must not hold up the trial.
            with suppress(Error), anyio.move_on_after(_IFRAME_SECONDS):
                return await frame.evaluate(expression)

        iframes = [frame for frame in self._page.frames if frame.parent_frame and frame.url]
        return await asyncio.gather(self._target.evaluate(expression), *map(in_iframe, iframes))

    async def links(self) -> list[tuple[str, str]]:
        """The address and the words of each link to the top frame's own origin."""
        return [(str(url), str(words)) for url, words in await self._target.evaluate(_LINKS) or ()]

    async def controls(self) -> tuple[list[Button], list[tuple[str, str, str]]]:
        """The top frame's buttons, and the context, name and content of each of its values."""
        found = await self._target.evaluate(_CONTROLS) or {"buttons": [], "values": []}
        buttons = [
            Button(**each | {"fields": [FormField(**field) for field in each["fields"]]})
            for each in found["buttons"]
        ]
        return buttons, [(str(a), str(b), str(c)) for a, b, c in found["values"]]

    async def password_fields(self) -> list[tuple[str, str]]:
        """The name and the content of each."""
        frames = await self.in_every_frame(_PASSWORD_FIELDS)
        return [(str(name), str(value)) for fields in frames for name, value in fields or ()]

    async def asks_for_password(self) -> bool:
        return any(await self.in_every_frame(_PASSWORD))

    async def uses_only_the_removed_api(self) -> bool:
        """Whether its scripts name `navigator.modelContext`, and never `document.modelContext`."""
        tree = (await self._target.cdp.send("Page.getResourceTree"))["frameTree"]
        scripts = [each["url"] for each in tree["resources"] if each["type"] == "Script"]

        async def names(api: str, url: str) -> bool:
            search = {"frameId": self._target.root, "url": url, "query": api, "isRegex": True}
            with suppress(Error):
                return bool(
                    (await self._target.cdp.send("Page.searchInResource", search))["result"]
                )
            return False

        async def any_names(api: str) -> bool:
            urls = (tree["frame"]["url"], *scripts[:_MOST_SCRIPTS])
            return any(await asyncio.gather(*(names(api, url) for url in urls)))

        return await any_names(_OLD_API) and not await any_names(_CURRENT_API)

    async def why_no_webmcp(self) -> str | None:
        """None if the browser itself, and not a polyfill, gives this page WebMCP."""
        send, frame = self._target.cdp.send, {"frameId": self._target.root}
        world = (await send("Page.createIsolatedWorld", frame))["executionContextId"]
        question = {"expression": "'modelContext' in document", "contextId": world}
        if (await send("Runtime.evaluate", question))["result"].get("value"):
            return None
        for trial in (await send("Page.getOriginTrials", frame))["originTrials"]:
            for token in trial["tokensWithStatus"]:
                if trial["trialName"] == "WebMCP" and token["status"] == "Success":
                    return None
                if trial["trialName"] == "WebMCP" or "parsedToken" not in token:
                    other = "Chromium refuses its origin-trial token as {status}"
                    trouble = _TOKEN_TROUBLES.get(token["status"], other)
                    return trouble.format(**token.get("parsedToken", {}), status=token["status"])
        return NO_TOKEN

    async def select(self, selector: str, attribute: str, reading: str) -> Evaluated:
        """The `count` of matches, and the first one's `text` and `attribute`.

        Open shadow roots are searched, and frames too if any of them offers a tool.
        """
        expression = f"({_SELECT})(...{json.dumps([selector, attribute, reading])})"
        if all(tool.top for tool in self._target.tools()):
            top, frames = await self._target.evaluate(expression), []
        else:
            top, *frames = await self.in_every_frame(expression)
        if top is None:
            return Evaluated("interrupted")
        if "error" in top:
            return Evaluated("invalid", error="it is not a valid CSS selector")
        found = [each for each in (top, *frames) if each and each["count"]]
        return Evaluated("value", (*found, top)[0] | {"count": sum(f["count"] for f in found)})

    async def run_script(self, source: str, seconds: float) -> Evaluated:
        """As in the console, but a promise is awaited, a function called, and a spin ended."""
        send = self._target.cdp.send
        options = {"awaitPromise": True, "replMode": True, "timeout": 1000 * seconds}
        try:
            answer = await send("Runtime.evaluate", {"expression": source, **options})
            thrown = answer.get("exceptionDetails")
            if not thrown and (held := answer["result"].get("objectId")):
                resolving = {"functionDeclaration": _RESOLVE, "objectId": held}
                resolving |= {"awaitPromise": True, "returnByValue": True}
                answer = await send("Runtime.callFunctionOn", resolving)
                thrown = answer.get("exceptionDetails")
        except Error:
            return Evaluated("interrupted")
        if not thrown:
            return Evaluated("value", answer["result"].get("value"))
        error = thrown.get("exception", {})
        cause, _, stack = str(error.get("description", error.get("value"))).partition("\n")
        unparsed = error.get("className") == "SyntaxError" and not stack
        return Evaluated("invalid" if unparsed else "threw", error=cause)
