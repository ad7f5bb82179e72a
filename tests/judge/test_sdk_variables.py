"""The variables that the providers' SDKs read, and which hosts get them."""

import pytest

from sweeper.errors import SweeperError
from sweeper.settings.judge import at_its_endpoint, resolve_judge
from sweeper.settings.roles import Role
from sweeper_judge import client
from sweeper_judge.config import find_key, resolve
from sweeper_judge.connection import connect
from sweeper_judge.protocol import Question, Said
from tests.support.servers import completion

AZURE = "https://shop.openai.azure.com"
OPENAI = "https://api.openai.com/v1"
GATEWAY = "https://gateway.example/v1"
ENVIRON = {
    "GOOGLE_API_KEY": "google",
    "GEMINI_API_KEY": "gemini",
    "OLLAMA_API_KEY": "ollama",
    "OPENAI_API_KEY": "openai",
    "OPENAI_ORG_ID": " org-1\n",
    "OPENAI_PROJECT_ID": "proj_1",
}


@pytest.fixture
def headers_for(server, monkeypatch):
    """What a judge would send to its address. The loopback server gets it instead."""
    monkeypatch.setattr(client, "connect", lambda _, headers: connect(server.url, headers))
    server.script = [completion(text="Hi")]

    async def headers_for(judge, address, **settings):
        async with client.open_judge(resolve(judge, address, **settings), ENVIRON) as opened:
            await opened.choose(Question([Said("Hello")], ()))
        return server.requests[-1].headers

    return headers_for


@pytest.mark.parametrize(
    ("judge", "address", "key"),
    [
        ("gemini:m", None, "google"),
        ("gemini:m", GATEWAY, "gemini"),
        ("ollama:m", "https://ollama.com", "ollama"),
        ("ollama:m", "http://ollama.com", None),
        ("ollama:m", "https://ollama.com.shop.example", None),
        ("ollama:m", None, None),
    ],
)
async def test_a_key_goes_only_to_the_host_that_it_is_for(headers_for, judge, address, key):
    assert (await headers_for(judge, address))["Authorization"] == (key and f"Bearer {key}")


@pytest.mark.parametrize(
    ("judge", "address", "variable"),
    [
        ("gemini:m", None, "GEMINI_API_KEY"),
        ("ollama:m", "https://ollama.com", "OLLAMA_API_KEY"),
        ("openai:m", AZURE, "AZURE_OPENAI_API_KEY"),
    ],
)
def test_a_missing_key_is_named_and_then_suffices(judge, address, variable):
    resolved = resolve(judge, address)
    with pytest.raises(ValueError, match=f"^{variable} is not set"):
        find_key(resolved, {})
    assert find_key(resolved, {variable: "key"}) == "key"


def test_ollama_gets_no_key_that_openai_issued():
    resolved = resolve("openai:m", "https://ollama.com/v1")
    with pytest.raises(ValueError, match="must not be sent"):
        find_key(resolved, {"OPENAI_API_KEY": "sk-proj-1"})


@pytest.mark.parametrize(
    ("address", "sent"),
    [(None, True), ("https://eu.api.openai.com/v1", True), (GATEWAY, False), (AZURE, False)],
)
async def test_the_organization_and_project_go_to_openai_alone(headers_for, address, sent):
    headers = await headers_for("openai-chat:m", address)
    account = headers["OpenAI-Organization"], headers["OpenAI-Project"]
    assert account == (("org-1", "proj_1") if sent else (None, None))


async def test_a_header_wins_over_the_projects_variable(headers_for):
    headers = await headers_for("openai-chat:m", None, headers={"OPENAI-PROJECT": "proj_2"})
    assert headers.get_all("OpenAI-Project") == ["proj_2"]


def test_an_unusable_organization_is_named_before_any_request():
    role = Role(judge="openai:m", key_command="true")
    with pytest.raises(SweeperError, match="OPENAI_ORG_ID holds"):
        role.check_key({"OPENAI_ORG_ID": "org\n1"})


@pytest.mark.parametrize(
    ("environ", "address"),
    [
        ({"AZURE_OPENAI_API_KEY": "a"}, f"{AZURE}/openai/v1"),
        ({"AZURE_OPENAI_AD_TOKEN": "a"}, f"{AZURE}/openai/v1"),
        ({"OPENAI_API_TYPE": "azure"}, f"{AZURE}/openai/v1"),
        ({"AZURE_OPENAI_API_KEY": "a", "OPENAI_API_TYPE": "openai"}, OPENAI),
        ({"AZURE_OPENAI_API_KEY": "a", "OPENAI_API_KEY": "o"}, OPENAI),
        ({"AZURE_OPENAI_API_KEY": "a", "OPENAI_BASE_URL": GATEWAY}, GATEWAY),
        ({}, OPENAI),
    ],
)
def test_azures_endpoint_is_used_when_the_variables_mean_azure(environ, address):
    environ = environ | {"AZURE_OPENAI_ENDPOINT": f"{AZURE}/"}
    assert resolve_judge(at_its_endpoint(Role(judge="openai:m"), environ)).base_url == address
    assert at_its_endpoint(Role(judge="anthropic:m"), environ).base_url is None


@pytest.mark.parametrize("endpoint", [GATEWAY, "shop", "https://[", f"{AZURE}?key=hunter2"])
def test_an_unusable_azure_endpoint_is_named_and_not_quoted(endpoint):
    environ = {"AZURE_OPENAI_ENDPOINT": endpoint, "AZURE_OPENAI_API_KEY": "a"}
    with pytest.raises(SweeperError, match=r"^AZURE_OPENAI_ENDPOINT") as caught:
        at_its_endpoint(Role(judge="openai:m"), environ)
    assert "hunter2" not in str(caught.value)
