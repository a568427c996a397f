"""The connector for a git repository."""

import os
import re
from collections.abc import AsyncGenerator, Mapping
from pathlib import Path

from agent_core.retrieval.connectors.base import Connector, FetchedDocument, default_name
from agent_core.retrieval.connectors.git.address import Repository, repository_at
from agent_core.retrieval.connectors.git.clone import git_documents
from agent_core.retrieval.types import Collection
from agent_core.settings import Settings


class GitConnector(Connector):
    @classmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        if not (repository := repository_at(address)):
            return None
        if address.startswith(repository.url) and os.path.lexists(repository.url):
            address = str(Path(repository.url).absolute()) + address.removeprefix(repository.url)
        return Collection(default_name(repository.name), "git", address)

    @classmethod
    def root_of(cls, origin: str) -> str:
        repository = repository_at(origin) or Repository(origin)
        address = re.sub(r"^(\w+://)?([^/]*@)?", "", repository.url)
        address = re.sub(r"^([^/:]+):(?:\d+/)?", r"\1/", address).rstrip("/").removesuffix(".git")
        return f"{address.lower()}/{repository.folder or repository.place.partition('/')[2]}"

    def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        return git_documents(self.collection, known)
