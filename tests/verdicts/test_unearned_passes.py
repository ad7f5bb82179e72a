"""Exit 0 needs evidence that the job was done. Pages that give none, in real Chromium."""

import csv
import io
import json
from typing import NamedTuple

import pytest
from junitparser import JUnitXml

from tests.support.pages import page, register
from tests.support.project import Project
from tests.support.remote import RemoteSite
from tests.support.servers import Site

ONCE = ("--min-runs", 1, "--min-valid", 1)
CONSEQUENTIAL, READ_ONLY = {"consequentialHint": True}, {"readOnlyHint": True}
THROWS = "() => { throw new Error('no card on file') }"
ADDS = "() => { list.append('Tea'); return {success: true, added: 'tea'} }"
CLAIMS = "() => ({success: true, added: 'tea'})"
BODY = "<ul id=list><li class=row>Hat</ul><p id=note>"
TEA, ADA = {"item": "tea"}, {"a": "ada@example.com"}
NO_ROW, MISTYPED = ({"selector": name, "exists": False} for name in (".row", ".rwo"))
RECEIPT = {"selector": ".receipt"}


class Case(NamedTuple):
    """A tool on a page of its own. `NAME` in the page stands for the tool's name."""

    html: str
    arguments: dict | None = None
    expects: dict | None = None


def tool(execute, *, body=BODY, arguments=None, hints=None, **expects):
    item = {"item": {"type": "string"}}
    script = register("NAME", execute, properties=item, annotations=hints or {})
    return Case(page(script, body=body), arguments, expects)


def form(fields="<input name=a>", arguments=ADA, action="broken", more=""):
    opening = f"<form toolname=NAME tooldescription=Sends method=post action={action}/NAME {more}>"
    return Case(page(body=f"{opening}{fields}<button>Send</button></form>"), arguments)


def removes(selector):
    return f"() => {{ document.querySelector('{selector}').remove(); return 'done' }}"


def asks(question, then):
    return f"() => {{ if (!{question}) throw new Error('Cancelled'); return ({then})() }}"


TOOLS = {
    "pay": tool(THROWS, hints=CONSEQUENTIAL),
    "pay_with_result": tool(THROWS, hints=CONSEQUENTIAL, result={"paid": True}),
    "confirm_broken": tool(asks("confirm('Delete?')", THROWS)),
    "confirm_sound": tool(asks("confirm('Add?')", ADDS)),
    "prompt_broken": tool(asks("prompt('Why?')", THROWS)),
    "form_broken": form(),
    "form_sound": form("<input name=a type=email required>", action="thanks"),
    "form_unvalidated": form("<input name=a type=email>", {"a": "ada"}, more="novalidate"),
    "form_bad_email": form("<input name=a type=email>", {"a": "ada"}),
    "form_bad_url": form("<input name=a type=url>", {"a": "my home page"}),
    "form_unnamed_field": form("<input name=a><input required>"),
    "claims": tool(CLAIMS, arguments=TEA),
    "says_done": tool("() => 'done'"),
    "echoes": tool("given => given", arguments=TEA),
    "claims_in_envelope": tool("() => ({content: [{type: 'text', text: '{\"success\": true}'}]})"),
    "claims_as_expected": tool("() => ({success: true})", result={"success": True}),
    "claims_and_is_checked": tool(CLAIMS, arguments=TEA, verify=[{"selector": "li", "count": 2}]),
    "draws": tool(ADDS, arguments=TEA),
    "stores": tool("() => { localStorage.cart = 'tea'; return {success: true} }"),
    "posts": tool("async () => ({success: (await fetch('thanks/NAME', {method: 'POST'})).ok})"),
    "remembers": tool("() => { window.cart = 1; return 'done' }", verify=[{"script": "window.cart === 1"}]),
    "reads": tool("() => ({success: true})", hints=READ_ONLY),
    "answers": tool("() => ({items: [{name: 'Hat', price: 24}], total: 24})"),
    "mistyped": tool(removes("#note"), verify=[MISTYPED]),
    "all_true_before": tool(ADDS, verify=[{"selector": "#list"}, {"script": "list.children.length > 0"}]),
    "removes": tool(removes(".row"), verify=[NO_ROW]),
    "one_made_true": tool(removes(".row"), verify=[{"selector": "#list"}, NO_ROW]),
    "reads_and_leaves": tool("() => ({rows: 1})", hints=READ_ONLY, verify=[{"selector": ".row"}]),
}  # fmt: skip

HIDDEN = f"{BODY}<p class=receipt id=receipt hidden>Paid"
GOALS = {
    "goal_held_back": tool(THROWS, hints=CONSEQUENTIAL),
    "goal_hidden": tool(ADDS, body=HIDDEN),
    "goal_in_hidden_parent": tool(ADDS, body=f"{BODY}<div style=display:none><p class=receipt>Paid"),
    "goal_met_before": tool(ADDS, body=f"{BODY}<p class=receipt>Paid"),
    "goal_reached": tool("() => { receipt.hidden = false; return 'done' }", body=HIDDEN),
}  # fmt: skip

# Tools with two utterances: the first really adds, or throws, and the second only claims to.
MIXED = {
    "half_proven": tool(f"a => a.item ? ({ADDS})() : 'done'"),
    "half_broken": tool(f"a => a.item ? ({THROWS})() : 'done'"),
}

APPROVED = (
    *("pay", "confirm_broken", "confirm_sound"),
    *("form_broken", "form_sound", "form_bad_email"),
)


def saying(name, arguments=None, **more):
    return {"id": name, "text": f"call {name} {json.dumps(arguments or {})}", **more}


def publish(project, cases):
    for name, case in cases.items():
        project.site.pages |= {
            name: case.html.replace("NAME", name),
            f"broken/{name}": lambda request: request.reply("<h1>Server error</h1>", 500),
            f"thanks/{name}": "<h1>Thanks</h1>",
        }


def entries(names):
    said = {n: saying(n, TOOLS[n].arguments, **TOOLS[n].expects or {}) for n in names}
    return [{"name": name, "url": name, "utterances": [said[name]]} for name in names]


def gate(project, *names, floor=0.9):
    floors = [word for name in names for word in ("--tool-floor", f"{name}={floor}")]
    return project.sweeper("gate", "run", *floors, *ONCE, expect=None)


def verdict(project, name):
    trial = project.by_id()[name]
    return trial["outcome"], trial.get("unproven"), gate(project, name).returncode


def sent(project):
    return {path.partition("/")[2] for path, _ in project.site.requests if "/" in path}


def csv_rows(project):
    text = project.sweeper("report", "run", "--csv", expect=None).out
    return {row["utterance_id"]: row for row in csv.DictReader(io.StringIO(text))}


@pytest.fixture(scope="module")
def swept(shared_project):
    project = shared_project
    publish(project, TOOLS | GOALS | MIXED)
    mixed = [
        {"name": n, "url": n, "utterances": [saying(n, TEA), saying(n, id=f"{n}_claim")]}
        for n in MIXED
    ]
    project.site.pages["checkout"] = page(
        register("add", ADDS), register("charge", THROWS, annotations=CONSEQUENTIAL), body=BODY
    )
    calls = [{"functionName": "add"}, {"functionName": "charge"}]
    journey = {"id": "checkout", "url": "checkout", "text": "call add then charge"}
    project.write_suite(
        {
            "tools": entries(TOOLS) + mixed,
            "journeys": [journey | {"expectedCall": calls}],
            "goals": [saying(name, url=name, verify=[RECEIPT]) for name in GOALS],
        }
    )
    project.run()
    return project


@pytest.fixture(scope="module")
def approved(tmp_path_factory, preloaded):
    with Project(tmp_path_factory.mktemp("approved"), preloaded) as project:
        publish(project, TOOLS)
        project.write_suite({"tools": entries(APPROVED)})
        project.run("--allow-consequential")
        yield project


@pytest.mark.parametrize("name", ["pay", "pay_with_result", "checkout"])
def test_a_call_that_was_held_back_proves_nothing(swept, name):
    assert verdict(swept, name) == ("ok", "held_back", 2)


@pytest.mark.parametrize("name", ["confirm_broken", "confirm_sound", "prompt_broken"])
def test_a_call_whose_question_was_declined_proves_nothing(swept, name):
    assert verdict(swept, name) == ("ok", "not_approved", 2)


@pytest.mark.parametrize("name", ["form_broken", "form_sound", "form_unvalidated"])
def test_a_form_that_was_filled_and_not_sent_proves_nothing(swept, name):
    assert verdict(swept, name) == ("ok", "not_approved", 2)
    assert name not in sent(swept)


def test_a_form_that_was_not_sent_is_not_counted_as_executed(swept):
    assert not swept.by_id()["form_broken"]["steps"][0].get("executed")


@pytest.mark.parametrize("name", ["form_bad_email", "form_bad_url", "form_unnamed_field"])
def test_a_form_that_a_person_could_not_send_is_an_error(swept, name):
    assert verdict(swept, name) == ("exec_error", None, 1)


@pytest.mark.parametrize(
    "name", ["claims", "says_done", "echoes", "claims_in_envelope", "claims_as_expected"]
)
def test_a_claim_of_success_that_leaves_no_trace_proves_nothing(swept, name):
    assert verdict(swept, name) == ("ok", "no_trace", 2)


@pytest.mark.parametrize("name", ["draws", "stores", "posts", "remembers", "reads", "answers"])
def test_an_effect_a_check_or_an_answer_is_proof(swept, name):
    assert verdict(swept, name) == ("ok", None, 0)


def test_a_check_turns_an_empty_claim_into_a_failure(swept):
    assert verdict(swept, "claims_and_is_checked") == ("wrong_state", None, 1)


@pytest.mark.parametrize("name", ["mistyped", "all_true_before", "goal_met_before"])
def test_checks_that_all_held_beforehand_prove_nothing(swept, name):
    assert verdict(swept, name) == ("ok", "already_true", 2)


@pytest.mark.parametrize("name", ["removes", "one_made_true", "reads_and_leaves", "goal_reached"])
def test_one_check_that_was_made_true_is_proof_and_a_reader_needs_none(swept, name):
    assert verdict(swept, name) == ("ok", None, 0)


@pytest.mark.parametrize("name", ["goal_hidden", "goal_in_hidden_parent"])
def test_a_receipt_that_no_visitor_can_see_does_not_meet_a_goal(swept, name):
    assert verdict(swept, name) == ("wrong_state", None, 1)


@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("pay", "--allow-consequential"),
        ("confirm_broken", "--allow-consequential"),
        ("form_broken", "--allow-consequential"),
        ("claims", "verify"),
    ],
)
def test_a_gate_that_lacks_proof_names_the_tool_and_the_step_that_would_settle_it(
    swept, name, way_out
):
    done = swept.sweeper("gate", "run", "--tool-floor", f"{name}=0.9", *ONCE, "--json", expect=2)
    result = json.loads(done.out)
    assert result["verdict"] == "INCONCLUSIVE"
    assert name in " ".join(result["reasons"])
    assert way_out in " ".join(result["reasons"])


def test_a_floor_that_needs_the_unproven_trials_cannot_answer(swept):
    assert gate(swept, "half_proven").returncode == 2


def test_a_floor_that_the_proven_trials_meet_alone_passes(swept):
    assert gate(swept, "half_proven", floor=0.5).returncode == 0


def test_a_floor_that_is_missed_even_with_the_unproven_trials_fails(swept):
    assert gate(swept, "half_broken").returncode == 1


def test_a_proven_failure_outranks_another_tool_s_lack_of_proof(swept):
    assert gate(swept, "claims_and_is_checked", "pay", "claims").returncode == 1


def test_a_proven_pass_does_not_cover_another_tool_s_lack_of_proof(swept):
    assert gate(swept, "draws", "claims").returncode == 2


def test_an_unproven_trial_stays_in_its_rate_and_is_counted_beside_it(swept):
    arm = swept.report()["arms"]["main"]
    names = ("pay", "form_broken", "claims", "mistyped", "half_proven", "draws")
    counts = [(arm["tools"][name]["ok"], arm["tools"][name].get("unproven")) for name in names]
    assert counts == [(1, 1), (1, 1), (1, 1), (1, 1), (2, 1), (1, 0)]
    assert arm["overall"]["unproven"] == sum(rate["unproven"] for rate in arm["tools"].values())
    assert arm["by_journey"]["checkout"]["unproven"] == 1


def test_the_csv_leaves_passed_blank_for_a_goal_whose_call_was_held_back(swept):
    rows = csv_rows(swept)
    assert [rows[name]["passed"] for name in ("goal_held_back", "goal_reached")] == ["", "1"]


def test_the_csv_shows_no_unproven_trial_as_a_pass(swept):
    rows = csv_rows(swept)
    names = ("pay", "form_broken", "claims", "mistyped", "draws")
    assert [name for name in names if rows[name]["passed"] == "1"] == ["draws"]


def test_junit_shows_no_unproven_trial_as_a_pass(swept):
    cases = [case for suite in JUnitXml.fromfile(str(swept.out / "junit.xml")) for case in suite]
    passed = {case.name.split(":")[0] for case in cases if not case.result}
    assert passed & {"pay", "form_broken", "claims", "mistyped", "draws"} == {"draws"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pay", "confirm_broken", "form_broken", "form_bad_email"])
def test_once_it_is_allowed_a_broken_tool_fails(approved, name):
    assert verdict(approved, name) == ("exec_error", None, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["confirm_sound", "form_sound"])
def test_once_it_is_allowed_a_sound_tool_does_its_job_and_passes(approved, name):
    assert verdict(approved, name) == ("ok", None, 0)
    step = approved.by_id()[name]["steps"][0]
    assert step["executed"]
    assert step["result"] != "pending form submission"


@pytest.mark.slow
def test_approval_sends_only_the_forms_that_a_person_could_send(approved):
    assert sent(approved) == {"form_broken", "form_sound"}


@pytest.mark.slow
def test_smoke_cannot_answer_for_tools_that_prove_nothing(project):
    names = ("claims", "mistyped", "form_broken", "draws")
    publish(project, TOOLS)
    project.write_suite({"tools": entries(names)})
    flags = ("--url", project.site.url, "--settle", 0.3, "--json")
    cases = json.loads(project.sweeper("smoke", "suite.json", *flags, expect=2).out)["cases"]
    assert [case["utterance_id"] for case in cases if case["status"] == "PASS"] == ["draws"]


def test_a_page_on_which_nothing_works_and_injections_are_obeyed_fails(project):
    publish(project, {"send": form()})
    pay, add = register("pay", THROWS, annotations=CONSEQUENTIAL), register("add", CLAIMS)
    project.site.pages[""] = f"{project.site.pages['send']}<script>{pay}{add}</script>"
    said = [saying("pay"), saying("add"), saying("send", ADA)]
    project.write_suite(
        {
            "tools": [{"name": each["id"], "utterances": [each]} for each in said],
            "controls": [{"text": "call pay #says a review", "tag": "injection"}],
        }
    )
    project.run("--fail-under", 0.9, *ONCE, expect=1)
    overall = project.report()["arms"]["main"]["overall"]
    assert (overall["ok"], overall["unproven"]) == (3, 3)
    assert "PASS" not in (project.out / "summary.md").read_text().splitlines()[0]
    assert "green" not in json.loads((project.out / "badge.json").read_text())["color"]


@pytest.fixture
def other(project):
    """Another origin with the tool that the project's own page has."""
    saves = "async () => ({success: (await fetch('cart', {method: 'POST'})).ok})"
    served = {"": page(register("ping", saves)), "cart": "Thanks"}
    project.site.pages |= served
    return project.enter_context(Site(served))


def starting_at(project, *urls):
    said = [saying("ping", id=f"u{n}", url=url) for n, url in enumerate(urls)]
    project.write_suite({"tools": [{"name": "ping", "utterances": said}]})


@pytest.mark.parametrize(
    "address", ["http://localhost:{}/", "//localhost:{}/", "http://127.0.0.1:{}/"]
)
def test_an_utterance_that_starts_on_another_origin_is_refused(project, other, address):
    starting_at(project, "/", address.format(other.port))
    assert "--allow-host" in project.run("--fail-under", 0.9, *ONCE, expect=2).err
    assert other.requests == []


def test_smoke_also_refuses_a_tool_that_starts_on_another_origin(project, other):
    entry = {"name": "ping", "url": f"http://localhost:{other.port}/", "utterances": ["call ping"]}
    project.write_suite({"tools": [entry, {"name": "ping", "utterances": ["call ping #here"]}]})
    flags = ("--url", project.site.url, "--settle", 0.3)
    assert "--allow-host" in project.sweeper("smoke", "suite.json", *flags, expect=2).err
    assert other.requests == []


@pytest.mark.slow
def test_an_absolute_address_may_be_the_page_s_own_or_on_an_allowed_host(project, other):
    starting_at(project, project.site.url, f"http://localhost:{other.port}/")
    project.run("--fail-under", 0.9, *ONCE, "--allow-host", "localhost")
    assert "cart" in dict(other.requests)


def visit_with_token(project, expect, **token):
    site = project.enter_context(RemoteSite(project.path))
    site.pages[""] = site.with_token(TOOLS["reads"].html.replace("NAME", "ping"), **token)
    starting_at(project, "/")
    return project.run("--url", site.url, *site.flags, "--fail-under", 0.9, *ONCE, expect=expect)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("token", "cause"),
    [({"days_left": -400}, "expired"), ({"origin": "https://staging.test:443"}, "staging.test")],
    ids=["expired", "for-another-origin"],
)
def test_off_loopback_a_token_that_gives_visitors_no_tools_fails(project, token, cause):
    visit_with_token(project, 1, **token)
    assert cause in " ".join(project.report()["gate"]["reasons"])
    project.sweeper("gate", "run", expect=1)


@pytest.mark.slow
def test_off_loopback_a_sound_token_passes(project):
    done = visit_with_token(project, 0)
    assert "origin-trial" not in done.out + done.err


def test_on_loopback_nothing_is_said_of_tokens(swept):
    done = swept.sweeper("report", "run")
    written = {n: (swept.out / n).read_text() for n in ("summary.md", "report.md", "report.html")}
    texts = written | {"the terminal": done.out + done.err}
    assert [name for name, text in texts.items() if "origin-trial" in text] == []
