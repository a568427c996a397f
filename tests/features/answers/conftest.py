import pytest

from agent_core.retrieval.embedding import Embedder
from tests.retrieval.conftest import *  # noqa: F403


@pytest.fixture(autouse=True)
def loaded_model(embedder, monkeypatch):
    """Each start of the bot would otherwise load the embedding model again."""
    encoder = embedder.load_now()
    monkeypatch.setattr(Embedder, "load", lambda self: _ready(encoder))


async def _ready(encoder):
    return encoder
