import subprocess
import sys

import pytest

from sweeper_judge.config import Endpoint, JudgeConfig, find_key, resolve


def stamp(judge="openai-chat:m", **settings):
    return resolve(JudgeConfig(judge, **settings)).stamp


def test_a_spec_as_typed_resolves_like_a_clean_one():
    typed = JudgeConfig(" OpenAI-Chat : Qwen:7b ", " HTTP://LocalHost:80/v1/chat/completions/ ")
    assert resolve(typed) == resolve(JudgeConfig("openai-chat:Qwen:7b", "http://localhost:80/v1"))
    assert (resolve(typed).model, resolve(typed).concurrency) == ("Qwen:7b", 8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"judge": "embeded"}, 'Did you mean "embedded"'),
        ({"judge": "openai_chat:m"}, 'Did you mean "openai-chat"'),
        ({"judge": "openai-chat: "}, "names no model"),
        ({"judge": "embedded:big"}, "no file at .*big"),
        ({"judge": "embedded", "base_url": "http://localhost"}, "no --base-url"),
        ({"base_url": "localhost:8000"}, "not an http"),
        ({"base_url": "http://localhost:hunter2"}, "not an http"),
        ({"base_url": "http://[::1"}, "not an http"),
        ({"base_url": "http://me:hunter2@localhost"}, "credentials"),
        ({"base_url": "http://localhost/v1?key=hunter2"}, "credentials"),
        ({"timeout": float("nan")}, "--judge-timeout"),
        ({"temperature": -1}, "--temperature"),
        ({"max_output_tokens": 0}, "--max-output-tokens"),
        ({"date": "1/2/2026"}, "YYYY-MM-DD"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(settings, message):
    with pytest.raises(ValueError, match=message) as caught:
        stamp(**settings)
    assert "hunter2" not in str(caught.value)


def test_the_stamp_changes_only_with_what_changes_answers():
    assert stamp(date="2026-01-01", timeout=5) == stamp()
    assert stamp(system_prompt="a\r\nb\r\n") == stamp(system_prompt="a\nb")
    assert stamp(base_url="http://127.0.0.1:1") == stamp(base_url="http://localhost:2")
    for change in (
        {"judge": "openai-chat:n"},
        {"system_prompt": ""},
        {"temperature": 0},
        {"max_output_tokens": 9},
        {"base_url": "https://judge.example/v1"},
    ):
        assert stamp(**change) != stamp()


def test_the_embedded_stamp_pins_the_revision_and_the_sampling():
    assert len(stamp("embedded")["revision"]) == 40
    assert stamp("embedded")["temperature"] > 0
    assert stamp("embedded", temperature=0)["temperature"] == 0


def test_a_key_is_trimmed_and_needed_only_off_loopback():
    hosted = resolve(JudgeConfig("openai-chat:m"))
    assert find_key(hosted, {"OPENAI_API_KEY": " sk-1\r\n"}) == "sk-1"
    assert find_key(resolve(JudgeConfig("openai-chat:m", "http://[::1]:8")), {}) is None
    assert find_key(resolve(JudgeConfig("embedded")), {"OPENAI_API_KEY": "sk-1"}) is None
    assert "sk-1" not in repr(Endpoint("http://localhost", "sk-1"))


@pytest.mark.parametrize("key", ["", " ", "hunter2\nx", "hunter2é", '"hunter2"', "Bearer hunter2"])
def test_an_unusable_key_names_its_variable_and_not_itself(key):
    with pytest.raises(ValueError, match="OPENAI_API_KEY") as caught:
        find_key(resolve(JudgeConfig("openai-chat:m")), {"OPENAI_API_KEY": key})
    assert "hunter2" not in str(caught.value)


def test_importing_the_config_loads_no_heavy_library():
    code = "import sys, sweeper_judge.config, sweeper_judge.protocol; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"httpx", "numpy", "anyio"} & set(loaded)
