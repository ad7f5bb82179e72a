"""Which model a judge setting names."""

import pytest

from sweeper.settings.judge import is_same_model


@pytest.mark.parametrize(
    ("author", "judge", "same"),
    [
        ("openai:gpt-5", "gpt-5", True),
        ("GPT 5", "openai/gpt-5", True),
        ("ollama:qwen3:8b", "qwen3:8b", True),
        ("llama3:8b", "qwen3:8b", False),
        ("gpt-5", "gpt-5-mini", False),
        (None, "gpt-5", False),
        ("deepseek v4 by Ann", "deepseek-v4", True),
        ("written by openai:gpt-5 (March), then qwen3:8b", "gpt-5", True),
        ("gpt-5 mini by Ann", "gpt-5", False),
    ],
)
def test_a_model_is_recognised_however_it_is_spelt(author, judge, same):
    assert is_same_model(author, judge) is same
