"""Fixtures that open the store and the inbox, on SQLite and on Redis."""

from contextlib import AsyncExitStack

import pytest

from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.standins.redis_server import RedisServer


@pytest.fixture
def redis_server(tmp_path):
    """Set up as docs/operations.md asks."""
    with RedisServer(tmp_path / "redis", "--appendfsync", "always") as server:
        yield server


@pytest.fixture
async def opened():
    """Opens storage until the test ends. Each call is another worker."""
    async with AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(open_storage(Settings(**settings)))


@pytest.fixture
def each_store(store_env, monkeypatch):
    for name, value in store_env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
async def store(each_store, opened):
    return (await opened())[0]


@pytest.fixture
async def inbox(each_store, opened):
    return (await opened(lease_seconds=600))[1]
