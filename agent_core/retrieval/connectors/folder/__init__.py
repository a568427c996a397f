"""The connector for a local folder or a single file."""

import os
from collections.abc import AsyncGenerator, Mapping
from pathlib import Path
from urllib.parse import unquote

from agent_core.retrieval.connectors.base import Connector, FetchedDocument, default_name
from agent_core.retrieval.connectors.folder.scan import folder_documents
from agent_core.retrieval.types import Collection
from agent_core.settings import Settings


class FolderConnector(Connector):
    @classmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        local = unquote(address[7:]) if address.lower().startswith("file://") else address
        if not (local and _is_plain_folder(local)):
            return None
        path = Path(local).expanduser().absolute()
        path = path.resolve() if ".." in path.parts else path
        return Collection(default_name(path.stem if path.is_file() else path.name), "folder", str(path))

    @classmethod
    def root_of(cls, origin: str) -> str:
        return os.path.realpath(origin).replace(os.sep, "/")

    def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        return folder_documents(Path(self.collection.origin), self.collection.base_url, known)


def _is_plain_folder(text: str) -> bool:
    """Whether it is the path of an existing file or folder, other than a bare git repository."""
    try:
        path = Path(text).expanduser()
        return path.exists() and not ((path / "HEAD").is_file() and (path / "objects").is_dir())
    except (OSError, RuntimeError, ValueError):
        return False
