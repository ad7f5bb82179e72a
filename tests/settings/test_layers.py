from pathlib import Path

import pytest

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.settings.layers import from_environment, from_file, from_flags, merge


def read(tmp_path, text):
    path = tmp_path / "sweeper.toml"
    path.write_bytes(text.encode())
    return merge(Settings, from_file(path))


def test_a_file_as_people_type_it_reads_like_a_clean_one(tmp_path):
    clean = 'fail_under = 0.57\ntools = ["a", "b"]\nisolation = "tab"\nmax_outage = 120\n'
    typed = '\ufeffFail-Under = " 57 % "\r\nTOOLS = "b, ,a,"\r\nisolation = " Tab"\r\nmaxOutage = "2m"\r\n'
    assert read(tmp_path, typed) == read(tmp_path, clean)


@pytest.mark.parametrize("name", ["url", "fail_under", "baseline", "judge"])
@pytest.mark.parametrize("blank", ["", " "])
def test_an_empty_value_is_refused_in_the_file_and_in_a_variable(tmp_path, name, blank):
    with pytest.raises(SweeperError, match=f"{name} is empty"):
        read(tmp_path, f'{name} = "{blank}"')
    with pytest.raises(SweeperError, match=f"SWEEPER_{name.upper()} is empty"):
        from_environment({f"SWEEPER_{name.upper()}": blank})


def test_a_path_in_the_file_is_relative_to_the_file(tmp_path):
    assert read(tmp_path, 'suite = "a/b.yaml"').suite == tmp_path / "a/b.yaml"
    assert read(tmp_path, 'browser = "bin/chrome"').browser == str(tmp_path / "bin/chrome")
    assert read(tmp_path, 'browser = "chromium"').browser == "chromium"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fail_undr = 0.9", 'Did you mean "fail_under"?'),
        ("fail_under = nan", "such as 0.9 or 90%"),
        ("fail_under = false", "such as 0.9 or 90%"),
        ("floor = 0.9\nfail_under = 0.1", "Keep one"),
        ("[run]\nfail_under = 0.9", 'unknown key "run"'),
        ('settle = "soon"', "such as 30, 90s"),
        ("sessions = ", "line 1|end of document"),
        ("[arms.b]\nfail_under = 0.9", 'arms.b: unknown key "fail_under"'),
        ("[arms.b.tools.t]\nsessions = 5", "move it above"),
        ("[arms]", "there is no arm"),
        ("auto-resume = true", "Pass --auto-resume"),
        ('sessions = "three"', "write a whole number"),
        ('date = "tomorrow"', "such as 2026-03-01"),
        ("judge_timeout = inf", "finite number"),
        ("temperature = -1", "greater than or equal to 0"),
        ("max_output_tokens = 0", "greater than or equal to 1"),
        ('tool_mode = "json"', "'native' or 'prompt'"),
        ("min_effect = 1", "less than 1"),
        ("viewport = 80", "such as 1280x720"),
        ('judge_body = "top_p"', "write a JSON object"),
        ("[arms.b.tools.t]\ndescripton = 'x'", 'Did you mean "description"?'),
    ],
)
def test_a_mistake_in_the_file_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(SweeperError, match=r"sweeper\.toml") as caught:
        read(tmp_path, text)
    assert any(part in str(caught.value) for part in message.split("|"))


def test_a_misspelt_variable_is_refused_and_an_unrelated_one_ignored():
    assert from_environment({"SWEEPER_PORT": "80"}).values == {}
    with pytest.raises(SweeperError, match="SWEEPER_FAIL_UNDER"):
        from_environment({"SWEEPER_FAILUNDER": "0.9"})


def test_a_bad_header_is_not_repeated_in_the_message():
    with pytest.raises(SweeperError) as caught:
        merge(Settings, from_flags({"header": ["Bearer secret-token"]}))
    assert "secret-token" not in str(caught.value)


def test_a_built_in_models_name_is_no_path_and_its_worker_may_be_silent_for_longer():
    def settings(judge, **flags):
        return merge(Settings, from_flags({"judge": judge, **flags}))

    larger = settings("embedded:SmolLM3-3B")
    assert larger.judge == "embedded:smollm3-3b"
    assert settings("embedded:./smollm3-3b").judge == f"embedded:{Path.cwd() / 'smollm3-3b'}"
    assert larger.silence > settings("embedded").silence + 1000
    assert settings("embedded", grader=larger.judge).silence == larger.silence
    assert settings(larger.judge, stall_timeout=5).silence == 5
