"""The connector for a GitHub repository's issues or discussions. Its files are read by the git connector."""

from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing

from agent_core.access.document_permissions import Group
from agent_core.conversation import Check
from agent_core.retrieval.connectors.base import (
    Connector,
    FetchedDocument,
    FetchedPermissions,
    OriginDown,
    default_name,
)
from agent_core.retrieval.connectors.github.access import RepositoryAccess
from agent_core.retrieval.connectors.github.address import address_at, address_of
from agent_core.retrieval.connectors.github.client import GitHubApi
from agent_core.retrieval.connectors.github.discussions import Discussions
from agent_core.retrieval.connectors.github.issues import Issues
from agent_core.retrieval.connectors.github.repository import Repository, repository_at
from agent_core.retrieval.types import Collection
from agent_core.settings import Settings

_NO_TOKEN = "Without GITHUB_TOKEN, GitHub allows only 60 calls an hour, so a sync may take long."


class GitHubConnector(Connector):
    has_permissions = True

    def __init__(
        self, collection: Collection, settings: Settings, on_wait: Callable[[str], None] = lambda _: None
    ) -> None:
        super().__init__(collection, settings, on_wait)
        self._address = address_of(collection.origin)
        self._api = GitHubApi(self._address, settings, on_wait)
        self._opened: tuple[Repository, Issues | Discussions] | None = None

    @classmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        if not (found := address_at(address, settings.github_url)):
            return None
        return Collection(f"{default_name(found.name)[:48]}-{found.tab}", "github", str(found))

    @classmethod
    def root_of(cls, origin: str) -> str:
        return origin.partition("://")[2]

    async def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        _, threads = await self._open()
        async for document in threads.documents(known):
            yield document

    async def permissions(self) -> AsyncGenerator[FetchedPermissions | Group]:
        repository, threads = await self._open()
        access = RepositoryAccess(self._api, self._address, repository)
        async for group in access.groups():
            yield group
        async for name in threads.names():
            yield FetchedPermissions(name, access.permissions)

    async def check(self) -> list[Check]:
        try:
            repository, threads = await self._open()
            async with aclosing(threads.names()) as names:
                await anext(names, None)
            found = f"The {self._address.tab} of {repository.full_name} can be read."
            checks = [Check("GitHub", True, found if self._api.has_token else f"{found} {_NO_TOKEN}")]
            if self.collection.audience.is_source:
                access = RepositoryAccess(self._api, self._address, repository)
                async for _ in access.groups():
                    pass
                checks.append(Check("GitHub permissions", not access.permissions.problem, access.summary))
        except OriginDown as error:
            return [Check("GitHub", False, str(error))]
        return checks

    async def aclose(self) -> None:
        await self._api.aclose()

    async def _open(self) -> tuple[Repository, Issues | Discussions]:
        if not self._opened:
            repository = await repository_at(self._api, self._address)
            reader = Issues if self._address.tab == "issues" else Discussions
            self._opened = repository, reader(self._api, repository)
        return self._opened
