"""The search index, which stores passages and their vectors in a SQLite file or in Postgres with pgvector."""

from agent_core.retrieval.index.base import Index
from agent_core.retrieval.index.sql import Scores
from agent_core.retrieval.types import LibraryError
from agent_core.settings import Settings

__all__ = ["Index", "Scores", "index_of"]


def index_of(settings: Settings) -> Index:
    """The index that the settings name. It connects when it is first used."""
    if not settings.library_url:
        from agent_core.retrieval.index.sqlite import SqliteIndex

        return SqliteIndex(settings.data_dir / "library.db")
    try:
        from agent_core.retrieval.index.postgres import PostgresIndex
    except ImportError:
        raise LibraryError("FOOTNOTE_LIBRARY_URL needs an extra: pip install 'footnote-bot[postgres]'") from None
    return PostgresIndex(settings.library_url.get_secret_value())
