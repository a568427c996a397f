"""The library: the team's documents, synced from folders, websites and services, with keyword and vector search."""

from agent_core.retrieval.auto_sync import keep_current, keep_permissions_current
from agent_core.retrieval.checks import check_library
from agent_core.retrieval.embedding import Embedder
from agent_core.retrieval.library import Library
from agent_core.retrieval.types import Collection, Extract, LibraryError, Scope

__all__ = [
    "Collection",
    "Embedder",
    "Extract",
    "Library",
    "LibraryError",
    "Scope",
    "check_library",
    "keep_current",
    "keep_permissions_current",
]
