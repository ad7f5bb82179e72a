"""`sweeper init` keeps what was paid for, leaves nothing half-made, and saves no secret."""

import resource
import signal

import pytest

from sweeper.suite.formats.load import load_suite
from tests.support.fakes import FakeLauncher, FakeTool
from tests.support.pages import page, register
from tests.support.project import wait_for
from tests.support.servers import completion, obey, said

DRAFT = ("--draft-with", "openai-chat:author")
FROM = ("--from", "asked.txt")
KEPT = "answers so far are kept"
REFUSAL = 401, {"error": {"message": "No."}}
PROSE = completion(text="Sure! Here are some messages: 1. Hello")


def answer(body):
    if "save_messages" not in str(body["tools"]):
        return obey(body)
    messages = [f"Wish {n} of {len(said(body))}" for n in range(2)]
    return completion(("save_messages", {"messages": messages}))


@pytest.fixture
def shop(project):
    project.launcher = FakeLauncher([FakeTool("pay"), FakeTool("refund")])
    project.judge.script = answer
    (project.path / "asked.txt").write_text("\n".join(f"call pay #{n}" for n in range(10)))
    return project


def command(project, *flags):
    return "init", project.site.url, "--base-url", f"{project.judge.url}v1", *flags


def answering_only(project, count, then):
    left = iter(range(count))
    project.judge.script = lambda body: then if next(left, None) is None else answer(body)


def journals(project):
    return list(project.path.glob("checkpoints/.init-answers/*"))


def kept(project):
    return sum(
        path.read_bytes().count(b"}\n") + bool(path.stat().st_size) for path in journals(project)
    )


def asked_by(project, *arguments):
    project.judge.script = answer
    project.judge.requests.clear()
    project.sweeper(*arguments)
    return len(project.judge.requests)


def names(project):
    return {path.name for path in project.path.iterdir()}


def on_a_full_disk(project, *flags):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    # Python would cut its cached bytecode short, and then fail to load it.
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    return project.sweeper(*command(project, *flags), expect=2, preexec_fn=limit).err


@pytest.mark.parametrize(
    ("flags", "answered", "rest"),
    [(DRAFT, 4, 2), ((*DRAFT, *FROM), 7, 6), ((*DRAFT, *FROM), 11, 2), ((*DRAFT, "--add"), 5, 1)],
)
def test_after_an_outage_only_the_rest_is_asked(shop, flags, answered, rest):
    if "--add" in flags:
        (shop.path / "suite.yaml").write_text("controls: [Hi]\n")
    answering_only(shop, answered, REFUSAL)
    assert KEPT in shop.sweeper(*command(shop, *flags), expect=2).err
    assert asked_by(shop, *command(shop, *flags)) == rest
    tags = [u.tag for u in load_suite(shop.path / "suite.yaml").utterances if u.tool]
    assert (len(tags), "placeholder" in tags) == (16 if "--from" in flags else 12, False)
    assert "checkpoints" not in names(shop)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_and_a_torn_line_lose_no_answer(shop, stop, code):
    answering_only(shop, 6, shop.judge.hang)
    process = shop.start(*command(shop, *DRAFT, *FROM))
    wait_for(lambda: kept(shop) == 6)
    process.send_signal(stop)
    assert (KEPT in shop.finish(process, code).err) == (stop == signal.SIGINT)
    with journals(shop)[0].open("ab") as file:
        file.write(b'\n{"request":"12\xc3')
    answering_only(shop, 2, REFUSAL)
    shop.sweeper(*command(shop, *DRAFT, *FROM), expect=2)
    assert asked_by(shop, *command(shop, *DRAFT, *FROM)) == 2 + 3


@pytest.mark.parametrize("change", ["model", "tools"])
def test_another_model_or_tool_list_is_asked_afresh(shop, change):
    answering_only(shop, 8, REFUSAL)
    shop.sweeper(*command(shop, *DRAFT, *FROM), expect=2)
    if change == "tools":
        shop.launcher = FakeLauncher([FakeTool("pay", "Pays."), FakeTool("refund")])
    model = "openai-chat:other" if change == "model" else DRAFT[1]
    assert asked_by(shop, *command(shop, "--draft-with", model, *FROM)) == 13


def test_a_repeated_request_gets_each_of_its_answers_back(shop):
    replies = iter([completion(("save_messages", {"messages": [t]})) for t in ("One", "Two")])
    shop.judge.script = lambda _: next(replies, REFUSAL)
    shop.sweeper(*command(shop, *DRAFT), expect=2)
    assert asked_by(shop, *command(shop, *DRAFT)) == 5
    assert [u.text for u in load_suite(shop.path / "suite.yaml").utterances[:2]] == ["One", "Two"]


def test_a_key_that_the_model_echoes_is_not_kept(shop):
    key = shop.env["OPENAI_API_KEY"] = "sk-made-up-for-this-test"
    replies = iter([completion(("save_messages", {"messages": [f"My key is {key}"]}), text=key)])
    shop.judge.script = lambda _: next(replies, REFUSAL)
    shop.sweeper(*command(shop, *DRAFT), expect=2)
    [text] = [path.read_text() for path in journals(shop)]
    assert ("My key is" in text, key in text) == (True, False)


def test_a_full_disk_leaves_no_file_and_costs_no_answer(shop):
    before = names(shop)
    assert "suite.schema.json: File too large" in on_a_full_disk(shop, *shop.judge.flags)
    assert names(shop) == before
    assert KEPT in on_a_full_disk(shop, *DRAFT)
    assert names(shop) == before | {"checkpoints"}
    assert asked_by(shop, *command(shop, *DRAFT)) == 0


def test_a_full_disk_leaves_the_suite_as_it_was(shop):
    (suite := shop.path / "suite.yaml").write_text(text := "controls: [Hi]\n" + "# Ours\n" * 280)
    assert "suite.yaml: File too large" in on_a_full_disk(shop, *DRAFT, "--add")
    assert (suite.read_text(), list(shop.path.glob(".*"))) == (text, [])
    assert asked_by(shop, *command(shop, *DRAFT, "--add")) == 0


def test_a_file_that_appears_meanwhile_stays_and_no_other_is_written(shop):
    before, config = names(shop), shop.path / "sweeper.toml"
    shop.judge.script = lambda body: config.write_text("# Mine") and answer(body)
    assert "has appeared" in shop.sweeper(*command(shop, *DRAFT), expect=2).err
    assert (config.read_text(), names(shop) - before) == ("# Mine", {config.name, "checkpoints"})


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (PROSE, "answered in prose"),
        (completion(text="Let me", finish="length"), "cut off"),
        (completion(("save_messages", {"messages": "Hi"})), "no readable list"),
        (completion(("save_messages", {"messages": ["Hi " * 200]})), "too long"),
    ],
)
def test_no_draft_at_all_is_an_error_and_the_next_try_asks_again(shop, reply, cause):
    before, shop.judge.script = names(shop), lambda _: reply
    error = shop.sweeper(*command(shop, *DRAFT), expect=2).err
    assert all(words in error for words in ("for pay, refund,", cause, "leave out --draft-with"))
    assert names(shop) == before
    assert asked_by(shop, *command(shop, *DRAFT)) == 6


def test_the_tools_without_a_draft_are_named_with_the_cause(shop):
    shop.judge.script = lambda body: PROSE if "feature: Runs pay" in said(body) else answer(body)
    out = shop.sweeper(*command(shop, *DRAFT)).out
    assert "no draft: for pay, the model answered in prose" in out
    assert "drafted 6 utterances" in out


def test_no_secret_of_an_address_is_saved_or_shown(project):
    def cart(request):
        request.reply(page(register("pay")) if "token=hush-two" in request.path else page())

    links = {"/cart?token=hush-two&tab=1": "Cart", "/gone?token=hush-3": "Old"}
    links["/logout?csrf_token=hush-4"] = "Bye"
    body = "".join(f'<a href="{href}">{words}</a>' for href, words in links.items())
    project.site.pages = {"": page(register("ping"), body=body), "cart": cart}
    query, quick = "?access_token=hush-one&page=2", ("--settle", 0.2)
    url = project.site.url + query
    runs = [project.sweeper("init", f"{project.site.url}gone{query}", *quick, expect=2)]
    runs.append(project.sweeper("init", url, "--crawl", 3, *quick))
    runs.append(project.sweeper("init", url, "--add", "--crawl", 3, "--json"))
    config, suite = ((project.path / name).read_text() for name in ("sweeper.toml", "suite.yaml"))
    assert "hush" not in config + suite + "".join(done.out + done.err for done in runs)
    assert f'url = "{project.site.url}?page=2"' in config
    assert 'url: "/cart?tab=1"' in suite
    assert "whole address in SWEEPER_URL or --url" in runs[1].out
    assert "/cart?token=[hidden]&tab=1" in runs[1].out
