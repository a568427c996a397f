"""The team's own documents: read from their origins, kept current, and searched by words and by meaning."""

from agent_core.library.checks import check_library
from agent_core.library.embedding import Embedder
from agent_core.library.library import Library
from agent_core.library.schedule import keep_current
from agent_core.library.values import Collection, Extract, LibraryError, Scope

__all__ = ["Collection", "Embedder", "Extract", "Library", "LibraryError", "Scope", "check_library", "keep_current"]
