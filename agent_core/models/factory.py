"""Opens the model that the settings name."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from agent_core.models.protocol import Model
from agent_core.models.providers import providers, verifying_provider
from agent_core.settings import Settings, SetupError


def uses_builtin(settings: Settings) -> bool:
    return not (settings.openai_api_key or settings.openai_base_url)


@asynccontextmanager
async def open_model(settings: Settings) -> AsyncIterator[Model]:
    """The model that the settings name, with its fallback. Raises `SetupError`."""
    # These import openai, which takes a second.
    from agent_core.models.builtin.model import BuiltinModel
    from agent_core.models.endpoint import Endpoint
    from agent_core.models.retry import RetryingModel

    async with AsyncExitStack() as stack:
        if uses_builtin(settings):
            if settings.verify_model:
                raise SetupError("FOOTNOTE_VERIFY_MODEL needs a provider. Set OPENAI_API_KEY or OPENAI_BASE_URL first.")
            yield await stack.enter_async_context(BuiltinModel.open(settings))
        else:
            endpoints = [Endpoint(provider, settings) for provider in providers(settings)]
            verifying = [Endpoint(provider, settings)] if (provider := verifying_provider(settings)) else []
            for endpoint in (*endpoints, *verifying):
                stack.push_async_callback(endpoint.close)
            others = [RetryingModel([each, *endpoints[1:]], portable=True) for each in verifying]
            yield RetryingModel(endpoints, portable=True, others=others)
