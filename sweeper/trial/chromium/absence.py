"""Finds out why a page does not offer a tool."""

from sweeper.files.places import shown
from sweeper.scoring.facts import Absent
from sweeper_browser.tab import Tab

_REMOVED_API = (
    "its scripts use navigator.modelContext, which Chrome 152 removed; use document.modelContext"
)
_NO_AGENT_CLUSTER = "the header Origin-Agent-Cluster: ?0 turns WebMCP off"


async def why_absent(tab: Tab, names: set[str]) -> Absent:
    """`names` are the page's own. With none, why it offers no tool at all."""
    inspector, offered = tab.inspector, {tool.name for tool in tab.tools()}
    if cause := await inspector.unsupported():
        if await inspector.shares_an_agent_cluster():
            return Absent("unsupported", _NO_AGENT_CLUSTER, "no_agent_cluster")
        return Absent("unsupported", cause)
    if names & (unseen := await inspector.listed() - offered):
        return Absent("undiscovered")
    forms = await inspector.undescribed_forms()
    if undescribed := sorted(forms & names if names else forms):
        detail = f"the form {undescribed[0]} has no tooldescription"
        return Absent("missing", detail, "undescribed_form")
    # One that throws uncaught also keeps the tools after it from being registered.
    thrown = {text.partition(": ")[0]: text for text in tab.activity.failed_registrations}
    if lost := sorted(thrown.keys() - offered, key=lambda name: (name not in names, name)):
        return Absent("missing", f"registerTool threw for {thrown[lost[0]]}", "registration_threw")
    if not offered and await inspector.uses_only_the_removed_api():
        return Absent("missing", _REMOVED_API, "removed_api")
    if None in unseen:
        return Absent("missing", "its getTools() does not answer")
    if words := await inspector.open_dialog():
        return Absent("missing", f"a dialog waits for the visitor: {shown(words)}", "dialog")
    return Absent()


def may_yet_come(absent: Absent, tab: Tab, names: set[str]) -> bool:
    if absent.cause == "registration_threw":
        return not any(
            text.partition(": ")[0] in names for text in tab.activity.failed_registrations
        )
    return absent.kind == "missing" and absent.cause in (None, "dialog")
