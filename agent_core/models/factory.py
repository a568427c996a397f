"""Opens the model that the settings name."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from agent_core.models.protocol import Model
from agent_core.models.providers import providers
from agent_core.settings import Settings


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
            yield await stack.enter_async_context(BuiltinModel.open(settings))
        else:
            endpoints = [Endpoint(provider, settings) for provider in providers(settings)]
            for endpoint in endpoints:
                stack.push_async_callback(endpoint.close)
            yield RetryingModel(endpoints, portable=True)
