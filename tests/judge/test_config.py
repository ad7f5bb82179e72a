import subprocess
import sys
from datetime import date

import pytest

from sweeper_judge import prompts
from sweeper_judge.config import Endpoint, find_key, resolve


def stamp(judge="openai-chat:m", **settings):
    return resolve(judge, **settings).stamp


def test_a_spec_as_typed_resolves_like_a_clean_one():
    typed = resolve(" OpenAI-Chat : Qwen:7b ", " HTTP://LocalHost:80/v1/chat/completions/ ")
    assert typed == resolve("openai-chat:Qwen:7b", "http://localhost:80/v1")
    assert (typed.model, typed.concurrency) == ("Qwen:7b", 8)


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
        ({"judge": f"embedded:{__file__}"}, "not a GGUF"),
        *(
            ({"body": {name: 1}}, name)
            for name in ("model", "input", "Messages", "tools", "tool_choice", "stream")
        ),
        ({"body": {"top_p": float("nan")}}, "not plain JSON"),
        ({"headers": {"Bearer hunter2": ""}}, "invalid name"),
        ({"headers": {"X-Key": "hunter2\nx"}}, "line break"),
        ({"headers": {"Host": "hunter2"}}, "sets Host"),
        ({"base_url": "https://API.anthropic.com./v1"}, "Use --judge anthropic"),
        (
            {"judge": "openai:m", "base_url": "https://generativelanguage.googleapis.com"},
            "Use --judge gemini",
        ),
        (
            {"judge": "gemini:m", "base_url": "https://api.openai.com/v1"},
            "not be sent GEMINI_API_KEY",
        ),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(settings, message):
    with pytest.raises(ValueError, match=message) as caught:
        stamp(**settings)
    assert "hunter2" not in str(caught.value)


def test_the_stamp_changes_only_with_what_changes_answers():
    assert stamp(date=date(2026, 1, 1), timeout=5, headers={"X-Key": "hunter2"}) == stamp()
    assert stamp(system_prompt="a\r\nb\r\n") == stamp(system_prompt="a\nb")
    assert stamp(base_url="http://127.0.0.1:1") == stamp(base_url="http://localhost:2")
    for change in (
        {"judge": "openai-chat:n"},
        {"system_prompt": ""},
        {"temperature": 0},
        {"tool_mode": "prompt"},
        {"reasoning_effort": "low"},
        {"body": {"top_p": 1}},
        {"max_output_tokens": 9},
        {"base_url": "https://judge.example/v1"},
    ):
        assert stamp(**change) != stamp()


def test_each_built_in_model_has_a_stamp_of_its_own():
    small, larger = stamp("embedded"), stamp(" Embedded: SmolLM3-3B")
    assert (small["model"], larger["model"]) == ("granite-4.0-350m-q8_0", "smollm3-3b-q4_0")
    assert small["revision"] != larger["revision"]
    assert larger.keys() - small.keys() == {"chat_template", "call_bias"}


def test_the_embedded_stamp_pins_the_revision_and_the_sampling():
    assert len(stamp("embedded")["revision"]) == 40
    assert stamp("embedded")["temperature"] > 0
    assert stamp("embedded", temperature=0)["temperature"] == 0


def test_a_key_is_trimmed_and_needed_only_off_loopback():
    hosted = resolve("openai-chat:m")
    assert find_key(hosted, {"OPENAI_API_KEY": " sk-1\r\n"}) == "sk-1"
    assert find_key(resolve("openai-chat:m", "http://[::1]:8"), {}) is None
    assert find_key(resolve("embedded"), {"OPENAI_API_KEY": "sk-1"}) is None
    assert "sk-1" not in repr(Endpoint("http://localhost", "sk-1"))


@pytest.mark.parametrize("key", ["", " ", "hunter2\nx", "hunter2é", '"hunter2"', "Bearer hunter2"])
def test_an_unusable_key_names_its_variable_and_not_itself(key):
    with pytest.raises(ValueError, match="OPENAI_API_KEY") as caught:
        find_key(resolve("openai-chat:m"), {"OPENAI_API_KEY": key})
    assert "hunter2" not in str(caught.value)


def test_importing_the_config_loads_no_heavy_library():
    code = "import sys, sweeper_judge.config, sweeper_judge.protocol; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"httpx", "numpy", "anyio"} & set(loaded)


def test_openai_is_stamped_as_the_protocol_it_resolves_to():
    assert stamp("openai:m") == stamp("openai-responses:m")
    assert stamp("openai:m", base_url="https://api.openai.com/v1/") == stamp("openai:m")
    assert stamp("openai:m", base_url="http://localhost") == stamp(base_url="http://localhost")


@pytest.mark.parametrize(
    ("judge", "typed", "meant"),
    [
        ("anthropic:m", "/v1/", ""),
        ("anthropic:m", "/v1/messages", ""),
        ("ollama:m", "/", "/v1"),
        ("openai-responses:m", "/v1/responses", "/v1"),
    ],
)
def test_a_base_url_is_read_as_its_provider_means_it(judge, typed, meant):
    assert resolve(judge, f"http://localhost{typed}").base_url == f"http://localhost{meant}"


def test_the_prompt_mode_template_is_fingerprinted(monkeypatch):
    native, prompt = stamp(), stamp(tool_mode="prompt")
    monkeypatch.setattr(prompts, "TOOLS", "{tools}")
    assert stamp() == native
    assert stamp(tool_mode="prompt") != prompt


def test_a_model_file_is_stamped_by_its_content(tmp_path):
    for name, content in {"a": b"GGUF1", "b": b"GGUF1", "c": b"GGUF2"}.items():
        (tmp_path / f"{name}.gguf").write_bytes(content)
    a, b, c = (stamp(f"embedded:{tmp_path / name}.gguf") for name in "abc")
    assert a == b != c


def test_a_key_that_another_provider_issued_is_not_sent():
    router = resolve("openai-chat:m", "https://openrouter.ai/api/v1")
    assert find_key(router, {"OPENAI_API_KEY": "sk-or-1"}) == "sk-or-1"
    with pytest.raises(ValueError, match="must not be sent") as caught:
        find_key(router, {"OPENAI_API_KEY": "sk-proj-hunter2"})
    assert "hunter2" not in f"{caught.value} {resolve('openai:m', headers={'A': 'hunter2'})}"
