"""Fixtures for the library: the real embedding model, and an index on SQLite or Postgres."""

import pytest

from agent_core.retrieval import Embedder, Library, embedding
from agent_core.retrieval.connectors.website import crawler
from agent_core.retrieval.embedding import Encoder
from agent_core.settings import Settings
from tests.bots.cli.conftest import cli, restored_logging  # noqa: F401
from tests.retrieval.handbook import HANDBOOK, write
from tests.retrieval.website import website
from tests.standins.postgres_server import PostgresServer


@pytest.fixture(scope="session")
def embedder():
    """The real model, downloaded and loaded once."""
    pytest.importorskip("onnxruntime", reason="onnxruntime has no build for this Python")
    embedder = Embedder(Settings(embedding_model=Settings.model_fields["embedding_model"].default))
    embedder.load_now()
    return embedder


@pytest.fixture(scope="session")
def model_folder(embedder):
    return Settings().model_dir / "embedding" / embedder.name


@pytest.fixture(autouse=True)
def local_model(clean_environment, monkeypatch, embedder, model_folder):
    """Every bot and command in this process shares the loaded model. One from any other folder is loaded as usual."""

    def encoder(weights, tokenizer):
        import onnxruntime  # noqa: F401  (it still fails if a test has taken the library away)

        return embedder.load_now() if weights.is_relative_to(model_folder) else Encoder(weights, tokenizer)

    monkeypatch.setenv("FOOTNOTE_EMBEDDING_MODEL", str(model_folder))
    monkeypatch.setattr(embedding, "Encoder", encoder)


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def on_postgres(local_model, postgres, monkeypatch):
    """On an emptied database, which is quicker to get than a new one."""
    postgres.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    monkeypatch.setenv("FOOTNOTE_LIBRARY_URL", postgres.url())
    return postgres


@pytest.fixture(params=["sqlite", "postgres"])
def library(request, local_model):
    """On each index."""
    if request.param == "postgres":
        request.getfixturevalue("on_postgres")
    return request.getfixturevalue("one_library")


@pytest.fixture
def one_library(local_model, embedder):
    with Library(Settings()) as library:
        library.embedder = embedder
        yield library


@pytest.fixture
async def site(monkeypatch):
    monkeypatch.setattr(crawler, "PAUSE_SECONDS", 0)
    async with website() as site:
        yield site


@pytest.fixture
def handbook(tmp_path):
    return write(tmp_path / "handbook", HANDBOOK)
