import pytest

from tests.end_to_end.bot import PLATFORMS, running_bot


@pytest.fixture(params=PLATFORMS)
async def bot(request, monkeypatch):
    """On each platform."""
    async with running_bot(PLATFORMS[request.param], monkeypatch) as running:
        yield running


@pytest.fixture
async def stored_bot(monkeypatch, store_env):
    """On each store."""
    async with running_bot(PLATFORMS["slack"], monkeypatch, store_env) as running:
        yield running


@pytest.fixture
async def one_bot(monkeypatch):
    """For what depends on neither."""
    async with running_bot(PLATFORMS["slack"], monkeypatch) as running:
        yield running


@pytest.fixture
async def discord_bot(monkeypatch):
    """For what only Discord's slash commands can bring about."""
    async with running_bot(PLATFORMS["discord"], monkeypatch) as running:
        yield running
