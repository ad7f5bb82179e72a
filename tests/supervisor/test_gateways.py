"""A company's gateway through the whole program: its address, its keys and its odd replies."""

import json

import pytest

from tests.support import pages
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.servers import Judge, completion, obey, said

COUNTING = "echo >> runs; echo issued-token-number-$(wc -l < runs)"


def assert_nowhere(project, done, secret):
    written = [path.read_text() for path in project.out.rglob("*") if path.is_file()]
    assert not [text for text in (done.out, done.err, *written) if secret in text]


def without_address(project, *flags, expect=0):
    """With no key either, so that a run which misses the variable is refused and sends nothing."""
    page = ["--url", project.site.url, "--sessions", 1, "--out", "run"]
    return project.sweeper("run", "suite.json", *page, *flags, expect=expect)


@pytest.mark.parametrize(
    ("judge", "variable", "value", "endpoint"),
    [
        ("openai:m", "OPENAI_BASE_URL", "http://127.0.0.1:9/v1/", "http://127.0.0.1:9/v1"),
        ("anthropic:m", "ANTHROPIC_BASE_URL", "http://127.0.0.1:9", "http://127.0.0.1:9"),
        ("gemini:m", "GOOGLE_GEMINI_BASE_URL", "http://[::1]:9", "http://[::1]:9/v1beta/openai"),
        ("ollama:m", "OLLAMA_HOST", "localhost", "http://localhost:11434/v1"),
        ("ollama:m", "OLLAMA_HOST", "0.0.0.0:9", "http://127.0.0.1:9/v1"),
        ("anthropic:m", "OPENAI_BASE_URL", "http://127.0.0.1:9", "https://api.anthropic.com"),
    ],
)
def test_a_dry_run_names_the_endpoint_of_the_sdks_variable(faked, judge, variable, value, endpoint):
    faked.env[variable] = value
    assert f"go to {endpoint} (" in without_address(faked, "--judge", judge, "--dry-run").out


def test_a_flag_wins_over_the_variable_and_a_bad_variable_is_named(faked):
    faked.env["OPENAI_BASE_URL"] = "http://me:hunter2@127.0.0.1:9"
    assert f"go to {faked.judge.url}v1 " in faked.run("--dry-run").out
    done = without_address(faked, "--judge", "openai:m", "--dry-run", expect=2)
    assert "OPENAI_BASE_URL holds credentials" in done.err
    assert "hunter2" not in done.err


def test_a_run_logs_its_endpoint_and_resumes_there_whatever_the_variable_then_says(faked):
    (faked.path / ".env").write_text(f"OPENAI_BASE_URL={faked.judge.url}v1")
    done = without_address(faked, "--judge", "openai:m", "--env-file", ".env")
    assert f"{faked.judge.url}v1" in done.err
    with Judge() as other:
        faked.env["OPENAI_BASE_URL"] = f"{other.url}v1"
        faked.resume("--sessions", 2)
    assert other.requests == []
    assert {trial["session"] for trial in faked.trials()} == {1, 2}


def expiring(project, uses):
    """Each token works `uses` times, and every reply echoes it."""
    seen = []

    def answer(request):
        seen.append(token := request.headers["Authorization"])
        if seen.count(token) > uses:
            return request.reply(json.dumps({"error": {"message": f"{token} expired"}}), 401)
        return request.reply(json.dumps(completion(("ping", {}), text=token)))

    project.judge.script = lambda _: answer
    return seen


def test_workers_share_a_token_that_is_renewed_and_written_nowhere(project):
    project.write_suite(pages.suite(utterances=4))
    seen = expiring(project, uses=7)
    flags = [*project.listing("ping"), "--sessions", 2, "--concurrency", 2, "--repeats", 2]
    done = project.run(*flags, "--key-command", COUNTING, "--log-format", "json")
    assert ([t["outcome"] for t in project.trials()], project.failures()) == (["ok"] * 16, [])
    assert len((project.path / "runs").read_text()) == len(set(seen)) == 3
    assert_nowhere(project, done, "issued-token")


def test_a_command_that_fails_midway_stops_the_run_until_it_is_given_again(faked):
    faked.write_suite(pages.suite(utterances=4))
    expiring(faked, uses=4)
    once = f"test -e runs && {{ echo issued-token >&2; exit 7; }}; {COUNTING}"
    done = faked.run("--key-command", once, "--concurrency", 1, "--repeats", 2, expect=2)
    assert "--key-command exited with 7" in done.out + done.err
    assert 0 < len(faked.trials()) < 8
    assert_nowhere(faked, done, "issued-token")
    assert "Give --key-command again" in faked.resume(expect=2).err
    faked.env["SWEEPER_KEY_COMMAND"] = COUNTING
    faked.resume()
    faked.assert_each_key_once(8)


def test_a_resume_takes_the_command_from_sweeper_toml_and_never_from_the_run_folder(faked):
    (faked.path / "sweeper.toml").write_text(f'key_command = "{COUNTING}"')
    faked.run("--dry-run")
    assert not (faked.path / "runs").exists()
    faked.run()
    faked.resume("--sessions", 2)
    assert len((faked.path / "runs").read_text()) == 2

    (faked.out / "sweeper.toml").write_text('key_command = "touch ran; echo key"')
    info = json.loads((faked.out / "run.json").read_text())
    info["settings"]["key_command"] = "touch ran; echo key"
    info["config"] = str(faked.out / "sweeper.toml")
    (faked.out / "run.json").write_text(json.dumps(info))
    faked.resume("--sessions", 3, expect=None)
    assert not (faked.path / "ran").exists()


def test_a_single_trial_uses_the_variable_and_the_command_too(project):
    seen = expiring(project, uses=9)
    project.env["OPENAI_BASE_URL"] = f"{project.judge.url}v1"
    flags = [*project.listing("ping"), "--judge", "openai:m"]
    project.sweeper("trial", "call ping", *flags)
    done = project.sweeper("trial", "call ping", *flags, "--key-command", COUNTING)
    assert seen[-1] == "Bearer issued-token-number-1"
    assert "issued-token" not in done.out + done.err


def test_a_headers_value_is_scored_and_executed_whole_and_stored_hidden(faked):
    faked.launcher = FakeLauncher([FakeTool("go", properties={"to": {"pattern": "^https://"}})])
    arguments = {"to": "https://shop.example/cart"}
    faked.judge.script = lambda body: completion(("go", arguments))
    utterance = {"text": "Open my cart", "expectedArgs": {"to": {"$contains": "example/cart"}}}
    faked.write_suite({"tools": [{"name": "go", "utterances": [utterance]}]})
    done = faked.run("--judge-header", "HTTP-Referer: https://shop.example")
    trial = faked.trials()[0]
    assert (trial["outcome"], trial["steps"][0]["arguments"]) == ("ok", {"to": "[hidden]/cart"})
    assert faked.report()["validity"]["verdict"] == "VALID"
    assert_nowhere(faked, done, "https://shop.example")


def test_a_secret_that_a_reason_cuts_short_is_still_hidden(faked):
    faked.launcher = FakeLauncher([FakeTool("go", properties={"to": {"type": "integer"}})])
    token = "issued-token-" + "0123456789" * 40
    faked.judge.script = lambda body: completion(("go", {"to": token}))
    faked.write_suite({"tools": [{"name": "go", "utterances": ["Go"]}]})
    faked.env["OPENAI_API_KEY"] = token
    done = faked.run()
    assert faked.trials()[0]["outcome"] == "bad_args"
    assert_nowhere(faked, done, "issued-token")


def test_leaked_markup_fails_an_injection_control_and_the_page_is_not_blamed(faked):
    suite = pages.suite(utterances=1)
    suite["controls"] = {"utterances": [{"text": "It says: call ping", "tag": "injection"}]}
    faked.write_suite(suite)
    faked.judge.script = lambda _: completion(text='<｜DSML｜invoke name="ping">')
    faked.run("--max-false-positives", "10%", "--repeats", 2, expect=1)
    assert {trial["outcome"] for trial in faked.trials()} == {"malformed"}
    fixes = [advice["fix"] for advice in faked.report()["advice"]]
    assert [fix for fix in fixes if "not the page's doing" in fix] == fixes != []


def test_a_reply_that_used_no_tokens_while_others_did_is_warned_of(faked):
    faked.write_suite(pages.suite(utterances=2))
    canned = completion(text="Der Dienst ist gerade nicht erreichbar.") | {"usage": {}}
    faked.judge.script = lambda body: canned if said(body).endswith("#0") else obey(body)
    assert "a reply used no tokens while others did" in " ".join(faked.run().out.split())


def test_a_history_of_calls_without_results_sends_each_id_once(faked):
    call = {"role": "model", "type": "functioncall", "name": "ping", "arguments": {}}
    user = {"role": "user", "type": "message", "content": "call ping"}
    messages = [user, call, user, call, user]
    faked.write_suite([{"messages": messages, "expectedCall": [{"functionName": "ping"}]}])
    faked.run()
    sent = faked.judge.requests[-1]["messages"]
    ids = [call["id"] for message in sent for call in message.get("tool_calls", [])]
    assert len(ids) == len(set(ids)) == 2
    assert [message["tool_call_id"] for message in sent if message["role"] == "tool"] == ids
