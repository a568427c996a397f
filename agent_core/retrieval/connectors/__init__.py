"""Connectors, which fetch a collection's documents from its origin: a folder, a git repository or a website."""

import os
import re
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from agent_core.retrieval.connectors.base import FetchedDocument, OriginClosed, OriginDown
from agent_core.retrieval.connectors.crawler import normalize_url
from agent_core.retrieval.connectors.folder import folder_documents
from agent_core.retrieval.connectors.git import git_documents
from agent_core.retrieval.connectors.git_address import repository_at
from agent_core.retrieval.connectors.website import website_documents
from agent_core.retrieval.types import Collection, LibraryError, spelled_name, without_login
from agent_core.settings.field_types import strip_quotes

__all__ = ["FetchedDocument", "OriginClosed", "OriginDown", "collection_at", "documents_of"]


def collection_at(typed: str) -> Collection:
    """The collection for a path or an address that the operator typed, with a default name. Raises `LibraryError`."""
    text = str(strip_quotes(typed)).strip("<>")
    if text.lower().startswith("file://") and _is_plain_folder(local := unquote(text[7:])):
        text = local
    if text and _is_plain_folder(text):
        path = Path(text).expanduser().absolute()
        path = path.resolve() if ".." in path.parts else path
        return Collection(_named(path.stem if path.is_file() else path.name), "folder", str(path))
    if re.match(r"(?i)([\w-]+\.)+[a-z]{2,}(:\d+)?/|www\.", text) and not os.path.lexists(text.partition("#")[0]):
        text = f"https://{text}"
    if repository := repository_at(text):
        if text.startswith(repository.url) and os.path.lexists(repository.url):
            text = str(Path(repository.url).absolute()) + text.removeprefix(repository.url)
        return Collection(_named(repository.name), "git", text)
    if url := normalize_url(text):
        parts = urlsplit(url)
        path_words = PurePosixPath(unquote(parts.path)).parts[1:2]
        return Collection(_named("-".join([str(parts.hostname).removeprefix("www."), *path_words])), "website", text)
    raise LibraryError(
        f"{without_login(text) or 'That'} is no file or folder here. "
        "A website's address begins with https://, and a repository's ends with .git."
    )


def documents_of(collection: Collection, known: Sequence[str], contact: str | None) -> AsyncGenerator[FetchedDocument]:
    """Fetch every document at the origin. `known` holds the names from the last sync. Raises `OriginDown`."""
    match collection.kind:
        case "folder":
            return folder_documents(Path(collection.origin), collection.base_url, known)
        case "git":
            return git_documents(collection.origin, collection.base_url, known)
        case "website":
            return website_documents(collection, known, contact)


def _is_plain_folder(text: str) -> bool:
    """Whether it is the path of an existing file or folder, other than a bare git repository."""
    try:
        path = Path(text).expanduser()
        return path.exists() and not ((path / "HEAD").is_file() and (path / "objects").is_dir())
    except (OSError, RuntimeError, ValueError):
        return False


def _named(text: str) -> str:
    return spelled_name(text)[:60] or "documents"
