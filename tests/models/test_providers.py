"""Which provider, API and key the settings lead to."""

import pytest

from agent_core.models import open_model, uses_builtin
from agent_core.models.providers import providers
from agent_core.settings import Settings, SetupError
from tests.models.asking import ask
from tests.standins.model import model_standin

OTHER = "https://models.example/v1"


def test_the_built_in_model_is_used_with_neither_key_nor_address():
    assert uses_builtin(Settings())
    assert not uses_builtin(Settings(openai_api_key="sk-1"))
    assert not uses_builtin(Settings(openai_base_url=OTHER))


@pytest.mark.parametrize(
    ("url", "api"),
    [
        (None, "responses"),
        ("https://API.openai.com/v1/", "responses"),
        ("https://eu.api.openai.com/v1", "responses"),
        ("https://api.openai.com.example/v1", "chat"),
        (OTHER, "chat"),
    ],
)
def test_responses_is_spoken_only_at_openai(url, api):
    [provider] = providers(Settings(openai_api_key="sk-1", openai_base_url=url, openai_model="m"))
    assert provider.api == api


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"openai_base_url": OTHER}, "OPENAI_MODEL"),
        ({"openai_base_url": "https://api.openai.com/v1"}, "OPENAI_API_KEY"),
        ({"openai_api_key": "sk-1", "fallback_base_url": OTHER}, "FOOTNOTE_FALLBACK_MODEL"),
    ],
)
def test_a_missing_setting_is_named(settings, named):
    with pytest.raises(SetupError, match=named):
        providers(Settings(**settings))


@pytest.mark.parametrize(("url", "key"), [(None, "sk-1"), ("https://api.openai.com/v2", "sk-1"), (OTHER, "")])
def test_the_fallback_shares_the_key_only_on_the_same_host(url, key):
    _, fallback = providers(Settings(openai_api_key="sk-1", fallback_model="m", fallback_base_url=url))
    assert fallback.key == key


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
async def test_an_address_needs_no_key_and_may_be_pasted_whole(ending, monkeypatch):
    async with model_standin(["42"], key=None) as provider:
        settings = Settings(openai_base_url=provider.url + ending, openai_model="m")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-host")
        async with open_model(settings) as model:
            assert (await ask(model)).shown == "42"
    assert "sk-for" not in str(provider.requests[0].headers)
