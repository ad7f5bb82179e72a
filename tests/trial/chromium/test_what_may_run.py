"""Which calls really run, by the tool's annotations, the address of its frame and the flags.

Each tool tells its own server that it ran, so the server is the call_log and not the journal.
"""

import json
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.pages import page, register
from tests.support.project import Project
from tests.support.remote import RemoteSite

ONCE = ("--min-runs", 1, "--min-valid", 1)
WRITES, EVERYTHING = "--allow-writes", "--allow-consequential"
HINTS = {
    "read": {"readOnlyHint": True},
    "write": {},
    "pay": {"consequentialHint": True},
    "destroy": {"destructiveHint": True},
    "amend": {"readOnlyHint": False, "destructiveHint": False},
}
DIALOG = "<dialog id=sure><button class=no>Keep</button><button class=yes>Delete</button></dialog>"
WAITS = """await new Promise((yes, no) => {
  sure.onclick = event => { sure.close(); event.target.matches('.yes') ? yes() : no(new Error('Kept')) };
  sure.showModal();
});"""
SHOWN = [{"selector": ".done"}]


def telling(site, name, hints=None, *, first=""):
    """The script of a tool that tells `site` when it has run."""
    site.pages[f"ran/{name}"] = "noted"
    method = "GET" if hints == HINTS["read"] else "POST"
    execute = f"""async () => {{
      {first}
      await fetch('/ran/{name}', {{method: '{method}'}});
      document.body.insertAdjacentHTML('beforeend', '<p class=done>Done');
      return {{order: 'R-17', total: 24}};
    }}"""
    return register(name, execute, annotations=hints or {})


def entry(name, **more):
    return {"name": name, "utterances": [{"id": name, "text": f"call {name}"}], **more}


class Shop:
    """A project with a site on loopback, and one elsewhere."""

    def __init__(self, project):
        self.project, self.local = project, project.site
        self.remote = project.enter_context(RemoteSite(project.path))

    def offer_remotely(self, *scripts, path=""):
        self.remote.pages[path] = self.remote.with_token(page(*scripts))

    def run(self, site, suite, *flags, expect=0):
        self.project.write_suite(suite)
        return self.project.run("--url", site.url, *self.remote.flags, *flags, expect=expect)

    def ran(self):
        paths = [path for path, _ in self.local.requests + self.remote.requests]
        return {path.removeprefix("ran/") for path in paths if path.startswith("ran/")}

    def gate(self, name):
        flags = ("--tool-floor", f"{name}=0.9", *ONCE, "--json")
        return json.loads(self.project.sweeper("gate", "run", *flags, expect=None).out)

    def fate(self, name):
        """Whether it ran, how it was scored, and the exit of a gate on it."""
        trial, code = self.project.by_id()[name], self.gate(name)["exit_code"]
        return name in self.ran(), trial["outcome"], trial.get("unproven"), code


RAN = (True, "ok", None, 0)
HELD_BACK = (False, "ok", "held_back", 2)
NOT_APPROVED = (False, "ok", "not_approved", 2)
ONLY_CHOSEN = (False, "ok", None, 0)


def on_loopback(shop, *flags):
    """It also has a frame from elsewhere, with a tool that reads and one that writes."""
    framed = {f"framed_{name}": HINTS[name] for name in ("read", "write")}
    shop.offer_remotely(*(telling(shop.remote, *each) for each in framed.items()))
    shop.local.pages[""] = page(
        *(telling(shop.local, *each) for each in HINTS.items()),
        body=f'<iframe allow=tools src="{shop.remote.url}"></iframe>',
    )
    shop.run(shop.local, {"tools": [entry(name) for name in HINTS | framed]}, *flags)


def elsewhere(shop, *flags):
    """It also has a goal, and with a flag a tool that needs a set-up call."""
    tools = HINTS | {"goal": {}, "seed": {}, "seeded": HINTS["read"]}
    shop.offer_remotely(*(telling(shop.remote, *each) for each in tools.items()))
    seeded = [entry("seeded", setup=[{"tool": "seed", "args": {}}])] if flags else []
    goal = {"id": "goal", "text": "call goal", "verify": SHOWN}
    shop.run(shop.remote, {"tools": [*map(entry, HINTS), *seeded], "goals": [goal]}, *flags)


def with_dialog(shop, *flags):
    shop.local.pages[""] = page(telling(shop.local, "asks", first=WAITS), body=DIALOG)
    shop.run(shop.local, {"tools": [entry("asks")]}, "--tool-timeout", 2, *flags)


def with_suite_keys(shop, *flags):
    """Tools whose entries have `approve` or `execute: false`."""
    site = shop.local
    site.pages[""] = page(
        telling(site, "approved", first=WAITS),
        telling(site, "approved_broken", first=f"{WAITS} throw new Error('no such row');"),
        telling(site, "chosen_pay", HINTS["pay"]),
        *(telling(site, name) for name in ("chosen", "chosen_once", "missed")),
        body=DIALOG,
    )
    once = {"id": "chosen_once", "text": "call chosen_once", "execute": False}
    tools = [
        *(entry(name, approve="dialog button.yes") for name in ("approved", "approved_broken")),
        *(entry(name, execute=False) for name in ("chosen", "chosen_pay")),
        entry("chosen_once", utterances=[once]),
        entry("missed", execute=False, utterances=[{"id": "missed", "text": "Hello"}]),
    ]
    shop.run(site, {"tools": tools}, "--tool-timeout", 2, *flags)


@pytest.fixture(scope="module")
def swept(tmp_path_factory, preloaded):
    """Gives the shop after a sweep, which is made once for each page and flag."""
    with ExitStack() as stack:

        @cache
        def once(sweep, flag):
            shop = Shop(stack.enter_context(Project(tmp_path_factory.mktemp("shop"), preloaded)))
            sweep(shop, *filter(None, [flag]))
            return shop

        yield lambda sweep, flag=None: once(sweep, flag)


@pytest.fixture
def shop(project):
    return Shop(project)


@pytest.mark.parametrize("name", ["read", "write", "amend", "framed_read"])
def test_on_loopback_a_tool_that_is_not_consequential_runs(swept, name):
    assert swept(on_loopback).fate(name) == RAN


@pytest.mark.parametrize("name", ["pay", "destroy"])
def test_on_loopback_a_consequential_or_destructive_tool_is_held_back(swept, name):
    assert swept(on_loopback).fate(name) == HELD_BACK


def test_a_frame_from_elsewhere_may_not_write_because_its_page_is_on_loopback(swept):
    assert swept(on_loopback).fate("framed_write") == HELD_BACK


@pytest.mark.slow
def test_a_name_under_localhost_is_loopback(shop):
    shop.local.pages[""] = page(telling(shop.local, "write"))
    url = f"http://shop.localhost:{shop.local.port}/"
    shop.run(shop.local, {"tools": [entry("write")]}, "--url", url)
    assert shop.fate("write") == RAN


def test_elsewhere_a_read_only_tool_runs(swept):
    assert swept(elsewhere).fate("read") == RAN


@pytest.mark.parametrize("name", ["write", "amend", "pay", "destroy"])
def test_elsewhere_every_other_tool_is_held_back(swept, name):
    assert swept(elsewhere).fate(name) == HELD_BACK


def test_elsewhere_a_goal_writes_nothing_and_cannot_be_answered(swept):
    shop = swept(elsewhere)
    assert ("goal" in shop.ran(), shop.gate("goal")["exit_code"]) == (False, 2)


@pytest.mark.parametrize(("name", "flag"), [("write", WRITES), ("destroy", EVERYTHING)])
def test_the_gate_names_the_flag_that_would_run_the_tool(swept, name, flag):
    assert flag in " ".join(swept(elsewhere).gate(name)["reasons"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fate"), [("write", RAN), ("goal", RAN), ("pay", HELD_BACK), ("destroy", HELD_BACK)]
)
def test_allow_writes_runs_what_is_not_annotated_and_no_more(swept, name, fate):
    assert swept(elsewhere, WRITES).fate(name) == fate


@pytest.mark.slow
@pytest.mark.parametrize("name", ["write", "pay", "destroy"])
def test_allow_consequential_implies_allow_writes(swept, name):
    assert swept(elsewhere, EVERYTHING).fate(name) == RAN


@pytest.mark.slow
def test_allow_writes_runs_a_set_up_call(swept):
    shop = swept(elsewhere, WRITES)
    assert ("seed" in shop.ran(), shop.fate("seeded")) == (True, RAN)


@pytest.mark.slow
def test_elsewhere_a_set_up_call_does_not_write_unless_it_is_allowed(shop):
    shop.offer_remotely(telling(shop.remote, "seed"), telling(shop.remote, "read", HINTS["read"]))
    suite = {"tools": [entry("read", setup=[{"tool": "seed", "args": {}}])]}
    done = shop.run(
        shop.remote, suite, "--fail-under", 0.9, *ONCE, "--max-attempts", 1, expect=None
    )
    assert ("seed" in shop.ran(), done.returncode) == (False, 2)
    assert WRITES in done.out + done.err


@pytest.mark.slow
def test_elsewhere_smoke_does_not_write_unless_it_is_allowed(shop):
    shop.offer_remotely(telling(shop.remote, "write"))
    shop.project.write_suite({"tools": [entry("write")]})
    flags = ("--url", shop.remote.url, *shop.remote.flags, "--settle", 0.3)
    done = shop.project.sweeper("smoke", "suite.json", *flags, expect=None)
    assert (shop.ran(), done.returncode) == (set(), 2)
    assert WRITES in done.out + done.err


@pytest.mark.slow
def test_a_dialog_of_the_page_s_own_is_left_alone_unless_the_suite_names_its_button(swept):
    assert swept(with_dialog, EVERYTHING).fate("asks") == NOT_APPROVED


@pytest.mark.slow
def test_approve_is_not_clicked_without_allow_consequential(swept):
    assert swept(with_suite_keys, WRITES).fate("approved") == NOT_APPROVED


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fate"), [("approved", RAN), ("approved_broken", (False, "exec_error", None, 1))]
)
def test_with_allow_consequential_approve_is_clicked_and_what_follows_decides(swept, name, fate):
    assert swept(with_suite_keys, EVERYTHING).fate(name) == fate


@pytest.mark.slow
@pytest.mark.parametrize("flag", [WRITES, EVERYTHING])
@pytest.mark.parametrize("name", ["chosen", "chosen_pay", "chosen_once"])
def test_with_execute_false_the_choice_passes_and_no_flag_runs_the_tool(swept, name, flag):
    assert swept(with_suite_keys, flag).fate(name) == ONLY_CHOSEN


@pytest.mark.slow
def test_with_execute_false_a_wrong_choice_still_fails(swept):
    assert swept(with_suite_keys, EVERYTHING).fate("missed") == (False, "not_selected", None, 1)
