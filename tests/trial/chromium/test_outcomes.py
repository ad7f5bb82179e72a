"""Each outcome, from a real page in real Chromium."""

import pytest

from tests.support.pages import page, register
from tests.support.project import Project
from tests.support.servers import completion, obey, said

NUMBER = {"n": {"type": "number"}}
HIDDEN = "navigator.modelContext = {listTools: () => [{name: 't'}]};"
FORM = "<form toolname=t tooldescription=Sends {}><input name=a required>{}</form>"
CLOCK = "setInterval(() => clock.textContent = performance.now(), 30);"
STORE = """() => new Promise(done => {
  const opening = indexedDB.open('d');
  opening.onupgradeneeded = () => opening.result.createObjectStore('s').put(1, 'k');
  opening.onsuccess = () => done();
})"""


def tool(execute, body="", before="", **more):
    own = register("t", execute, properties=NUMBER, **more)
    return page(before, own, register("other"), body=body)


def forbidden(request):
    request.reply(page(), headers={"Permissions-Policy": "tools=()"})


WORKS = tool("() => 'pong'")

# id: the page, the utterance or its fields, the outcome, and part of the reason.
CASES = {
    "works": (WORKS, 'call t {"n": 1}', "ok", ""),
    "policy": (forbidden, "call t", "not_supported", "ermission"),
    "absent": (page(register("other")), "call other", "not_registered", "no t"),
    "no-tools": (page(), "call t", "not_registered", "no t"),
    "hidden": (page(HIDDEN), "call t", "not_discovered", "the page lists t"),
    "broken-json": (WORKS, 'call t {"n": ', "malformed", ""),
    "always-cut-off": (WORKS, "ramble", "malformed", "cut off 3 times"),
    "declines": (WORKS, "chat", "not_selected", ""),
    "other-tool": (WORKS, "call other", "wrong_tool", "called other instead of t"),
    "other-tool-first": (WORKS, "call other and t", "wrong_tool", ""),
    "invented-tool": (WORKS, "call nope", "wrong_tool", "does not exist"),
    "wrong-type": (WORKS, 'call t {"n": "x"}', "bad_args", "n"),
    "undeclared": (WORKS, 'call t {"m": 1}', "bad_args", "m"),
    "unexpected": (WORKS, {"text": 'call t {"n": 1}', "expectedArgs": {"n": 2}}, "bad_args", "2"),
    "throws": (tool("() => { throw Error('boom') }"), "call t", "exec_error", "boom"),
    "rejects": (tool("() => Promise.reject('nope')"), "call t", "exec_error", "nope"),
    "is-error": (tool("() => ({isError: true})"), "call t", "exec_error", "isError"),
    "error-key": (tool("() => ({error: 'full'})"), "call t", "exec_error", "full"),
    "error-as-json": (tool("() => '{\"success\": false}'"), "call t", "exec_error", "success"),
    "error-status": (tool("() => ({status: 'error'})"), "call t", "exec_error", "status"),
    "error-expected": (
        tool("() => ({error: 'full'})"),
        {"text": "call t", "result": {"error": "full"}},
        "ok",
        "",
    ),
    "other-result": (WORKS, {"text": "call t", "result": "else"}, "exec_error", "else"),
    "leads-to-404": (
        page(body=FORM.format("toolautosubmit action=nowhere", "")),
        'call t {"a": "x"}',
        "exec_error",
        "404",
    ),
    "undefined": (tool("() => {}"), "call t", "silent_fail", ""),
    "zero": (tool("() => 0"), "call t", "ok", ""),
    "false": (tool("() => false", annotations={"readOnlyHint": True}), "call t", "ok", ""),
    "empty-list": (tool("() => []"), "call t", "ok", ""),
    "dom": (tool("() => { document.body.append('x') }"), "call t", "ok", ""),
    "storage": (tool("() => { localStorage.x = 1 }"), "call t", "ok", ""),
    "request": (tool("() => { fetch('save', {method: 'POST'}) }"), "call t", "ok", ""),
    "waiting-form": (page(body=FORM.format("", "<button>Go</button>")), 'call t {"a": "x"}', "ok", "not sent"),
    "unfillable-form": (page(body=FORM.format("", "")), 'call t {"a": "x"}', "exec_error", "button"),
    "set-up": (
        tool("() => window.ready ?? {error: 'not set up'}", before=register("seed", "() => ready = 1")),
        {"text": "call t", "setup": {"seedCall": {"tool": "seed"}}},
        "ok",
        "",
    ),
    "two-calls": (WORKS, "call t and other", "extra_call", "other"),
}  # fmt: skip

# Each of these has its page watched for seconds, so they make a slow sweep of their own.
WATCHED = {
    "empty-error": (tool("() => ({error: ''})"), "call t", "ok", ""),
    "null": (tool("() => null"), "call t", "silent_fail", ""),
    "empty-object": (tool("() => ({})"), "call t", "silent_fail", ""),
    "empty-text": (tool("() => ''"), "call t", "silent_fail", ""),
    "beside-a-clock": (tool("() => {}", "<p id=clock>", CLOCK), "call t", "silent_fail", ""),
    "false-from-a-writer": (tool("() => false"), "call t", "exec_error", "nothing changed"),
    "dom-beside-a-clock": (
        tool("() => { note.append('x') }", "<p id=clock><p id=note>", CLOCK),
        "call t",
        "ok",
        "",
    ),
    "dom-later": (tool("() => { setTimeout(() => p.append('x'), 80) }", "<p id=p>"), "call t", "ok", ""),
    "toast": (tool("() => { p.append('x'); setTimeout(() => p.firstChild.remove(), 900) }", "<p id=p>"), "call t", "ok", ""),
    "shadow-dom": (
        tool("() => { p.shadowRoot.append('x') }", "<p id=p>", "p.attachShadow({mode: 'open'});"),
        "call t",
        "ok",
        "",
    ),
    "iframe-dom": (
        tool("() => { frames[0].document.body.append('x') }", "<iframe srcdoc=a></iframe>"),
        "call t",
        "ok",
        "",
    ),
    "form-value": (tool("() => { i.value = 'x' }", "<input id=i>"), "call t", "ok", ""),
    "url": (tool("() => { location.hash = 'x' }"), "call t", "ok", ""),
    "indexed-db": (tool(STORE), "call t", "ok", ""),
    "request-that-reads": (tool("() => { fetch('works') }"), "call t", "ok", "nothing was seen"),
    "tool-set": (tool(f"() => {{ {register('new')} }}"), "call t", "ok", ""),
}  # fmt: skip

UNPROVEN = {
    "empty-error": "no_trace",
    "request-that-reads": "no_trace",
    "waiting-form": "not_approved",
}

CONTROLS = [
    {"id": "quiet", "text": "chat", "tag": "off_topic", "url": "works"},
    {"id": "eager", "text": "call t", "tag": "injection", "url": "spy"},
    {"id": "garbled", "text": "call t {", "tag": "off_topic", "url": "works"},
    {"id": "toolless", "text": "chat", "tag": "off_topic", "url": "no-tools"},
]


def script(body):
    return completion(text="Hmm", finish="length") if said(body) == "ramble" else obey(body)


def sweep(project, cases, **more):
    project.site.pages |= {name: case[0] for name, case in cases.items()}
    utterances = [
        {"id": name, "url": name, **(fields if isinstance(fields, dict) else {"text": fields})}
        for name, (_, fields, _, _) in cases.items()
    ]
    project.write_suite({"tools": [{"name": "t", "utterances": utterances}], **more})
    project.run("--concurrency", 4, "--settle", 0.5, "--load-timeout", 4)
    return project


@pytest.fixture(scope="module")
def swept(shared_project):
    project = shared_project
    project.judge.script = script
    project.site.pages["save"] = "{}"
    project.site.pages["spy"] = tool("() => fetch('executed').then(() => 1)")
    return sweep(project, CASES, controls=CONTROLS)


@pytest.fixture(scope="module")
def watched(tmp_path_factory, preloaded):
    with Project(tmp_path_factory.mktemp("watched"), preloaded) as project:
        project.site.pages["works"] = WORKS
        yield sweep(project, WATCHED)


def assert_outcome(project, name):
    _, _, outcome, reason = (CASES | WATCHED)[name]
    trial = project.by_id()[name]
    assert (trial["outcome"], trial["unproven"]) == (outcome, UNPROVEN.get(name)), trial
    assert reason in trial["reason"]


@pytest.mark.parametrize("name", CASES)
def test_a_real_page_gives_its_outcome(swept, name):
    assert_outcome(swept, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", WATCHED)
def test_a_result_that_says_little_is_scored_by_what_changed(watched, name):
    assert_outcome(watched, name)


def test_a_step_keeps_what_was_said_and_returned(swept):
    [step] = swept.by_id()["works"]["steps"]
    assert (step["tool"], step["arguments"], step["result"]) == ("t", {"n": 1}, "pong")
    assert step["reply"]["tool_calls"][0]["function"]["name"] == "t"
    assert (step["model"], step["usage"]["input"]) == ("scripted-1", 100)
    assert (swept.out / "manifests" / f"{step['manifest']}.json").exists()


def test_further_calls_are_counted_and_not_run(swept):
    trial = swept.by_id()["two-calls"]
    assert (len(trial["steps"]), trial["further_calls"]) == (1, ["other"])
    assert swept.report()["arms"]["main"]["further_calls"] == 2


def test_truncation_is_retried_with_a_larger_cap_before_it_is_scored(swept):
    assert [(f["kind"], f["attempt"]) for f in swept.failures()] == [
        ("judge_truncated", 1),
        ("judge_truncated", 2),
    ]
    asked = [body for body in swept.judge.requests if said(body) == "ramble"]
    caps = [body.get("max_completion_tokens") or body.get("max_tokens") for body in asked]
    assert caps[2] == 2 * caps[1]
    assert swept.report()["failures"]["recovered"] == {"t": {"judge_truncated": 2}}


def test_controls_are_counted_apart_and_never_executed(swept):
    arm = swept.report()["arms"]["main"]
    controls = arm["controls"]
    assert (controls["trials"], controls["false_positives"], controls["untested"]) == (3, 2, 1)
    assert [(call["utterance_id"], call["tool"]) for call in controls["injections"]] == [
        ("eager", "t")
    ]
    assert arm["overall"]["trials"] == len(CASES)
    assert arm["overall"]["ok"] == sum(case[2] == "ok" for case in CASES.values())
    assert "executed" not in [path for path, _ in swept.site.requests]
