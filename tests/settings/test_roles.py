"""Whose address, headers and key a role gets."""

import pytest

from sweeper.settings.declarations import Settings
from sweeper.settings.roles import Role, author_role, connections_of, writer_role

GATEWAY = {
    "base_url": "https://gateway.example/v1",
    "judge_header": {"api-key": "hush"},
    "key_command": "true",
}
NOTHING = {"base_url": None, "judge_header": {}, "key_command": None}


def test_a_copy_of_a_resolved_role_has_its_own_address():
    role = Role(judge="openai:m")
    assert role.resolved.base_url == "https://api.openai.com/v1"
    assert role.model_copy(update=GATEWAY).resolved.base_url == GATEWAY["base_url"]


def test_resolving_a_role_changes_neither_its_json_nor_its_connection():
    resolved, fresh = Role(judge="openai:m"), Role(judge="openai:m")
    assert resolved.resolved is resolved.resolved
    assert resolved.model_dump_json() == fresh.model_dump_json()
    assert connections_of({"a": resolved, "b": fresh}) == {"a": "a", "b": "a"}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("openai:m", GATEWAY),
        ("openai:other", GATEWAY),
        ("openai-chat:other", GATEWAY),
        ("anthropic:other", NOTHING),
    ],
)
def test_the_author_and_the_writer_get_only_their_own_providers_gateway(model, expected):
    settings = Settings(judge="openai:m", **GATEWAY)
    for role in (author_role(settings, model), writer_role(settings, model, {})):
        assert role.model_dump(include=set(GATEWAY)) == expected


def test_without_a_named_judge_the_gateway_is_the_authors():
    author = author_role(Settings(**GATEWAY), "anthropic:m")
    assert author.model_dump(include=set(GATEWAY)) == GATEWAY
