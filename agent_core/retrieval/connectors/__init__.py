"""Connectors fetch a collection's documents from its origin. Each has one folder here, and implements `Connector`."""

import os
import re
from collections.abc import Mapping
from types import MappingProxyType

from agent_core.retrieval.connectors.base import Connector
from agent_core.retrieval.connectors.confluence import ConfluenceConnector
from agent_core.retrieval.connectors.drive import DriveConnector
from agent_core.retrieval.connectors.folder import FolderConnector
from agent_core.retrieval.connectors.git import GitConnector
from agent_core.retrieval.connectors.github import GitHubConnector
from agent_core.retrieval.connectors.notion import NotionConnector
from agent_core.retrieval.connectors.website import WebsiteConnector
from agent_core.retrieval.types import Collection, CollectionKind, LibraryError, without_login
from agent_core.settings import Settings
from agent_core.settings.field_types import strip_quotes

# In the order in which they are asked about an address. Any web address could be a website, so that comes last.
CONNECTORS: Mapping[CollectionKind, type[Connector]] = MappingProxyType(
    {
        "folder": FolderConnector,
        "drive": DriveConnector,
        "confluence": ConfluenceConnector,
        "notion": NotionConnector,
        "github": GitHubConnector,
        "git": GitConnector,
        "website": WebsiteConnector,
    }
)


def collection_at(typed: str, settings: Settings) -> Collection:
    """The collection for a path or an address that the operator typed, with a default name. Raises `LibraryError`."""
    text = str(strip_quotes(typed)).strip("<>")
    if re.match(r"(?i)([\w-]+\.)+[a-z]{2,}(:\d+)?/|www\.", text) and not os.path.lexists(text.partition("#")[0]):
        text = f"https://{text}"
    for connector in CONNECTORS.values():
        if collection := connector.collection_at(text, settings):
            return collection
    raise LibraryError(
        f"{without_login(text) or 'That'} is no file or folder here. "
        "A website's address begins with https://, and a repository's ends with .git."
    )
