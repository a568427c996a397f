"""The connector for a folder or shared drive of Google Drive, which is shared with a service account."""

from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import replace
from functools import partial

from agent_core.access.document_permissions import Group
from agent_core.conversation import Check
from agent_core.retrieval.connectors.base import (
    Connector,
    FetchedDocument,
    FetchedPermissions,
    OriginDown,
    default_name,
)
from agent_core.retrieval.connectors.drive.address import FolderAddress, folder_at
from agent_core.retrieval.connectors.drive.auth import ServiceAccount
from agent_core.retrieval.connectors.drive.client import DriveApi
from agent_core.retrieval.connectors.drive.content import fetch_content, file_name, obstacle
from agent_core.retrieval.connectors.drive.directory import NO_ADMIN, Directory
from agent_core.retrieval.connectors.drive.resources import File
from agent_core.retrieval.connectors.drive.sharing import Sharing, groups_in
from agent_core.retrieval.connectors.drive.tree import FileTree, Item
from agent_core.retrieval.types import Collection
from agent_core.settings import Settings

_ID_IN_NAME = 8  # characters. A collection's name is shown to everyone, so it cannot be the folder's title.


class DriveConnector(Connector):
    has_permissions = True

    def __init__(
        self, collection: Collection, settings: Settings, on_wait: Callable[[str], None] = lambda _: None
    ) -> None:
        super().__init__(collection, settings, on_wait)
        self._account = ServiceAccount(settings, on_wait)
        self._api = DriveApi(self._account, settings, on_wait)
        self._directory = Directory(self._account, settings, on_wait)
        self._tree = FileTree(self._api, _folder(collection.origin), follows_shortcuts=collection.audience.is_source)

    @classmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        if not (folder := folder_at(address)):
            return None
        return Collection(default_name(f"drive-{folder.id[:_ID_IN_NAME]}"), "drive", folder.url)

    @classmethod
    def root_of(cls, origin: str) -> str:
        return _folder(origin).id

    async def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        async for item in self._tree.items():
            yield self._document(item)

    async def permissions(self) -> AsyncGenerator[FetchedPermissions | Group]:
        sharing, listed_groups = Sharing(self._api, await self._directory.suspended()), set[str]()
        async for item in self._tree.items():
            if item.problem:  # a folder or a shortcut, which gives only a note for the operator
                continue
            permissions = await sharing.permissions(item)
            for address in sorted(groups_in(permissions) - listed_groups):
                listed_groups.add(address)
                yield await self._directory.group(address)
            yield FetchedPermissions(item.file.id, permissions)

    async def check(self) -> list[Check]:
        try:
            root = await self._tree.root()
            checks = [Check("Google Drive", True, f"The folder is open to {(await self._account.key()).email}.")]
            return checks + (await self._check_sharing(root) if self.collection.audience.is_source else [])
        except OriginDown as error:
            return [Check("Google Drive", False, str(error))]

    async def aclose(self) -> None:
        for each in (self._api, self._directory, self._account):
            await each.aclose()

    def _document(self, item: Item) -> FetchedDocument:
        file = item.file
        ancestors = tuple(parent for each in item.lineage() if not self._is_root(each) for parent in each.file.parents)
        document = FetchedDocument(file.id, _link(file), title=file.name, total=self._tree.total, ancestors=ancestors)
        if problem := item.problem or obstacle(file):
            return replace(document, problem=problem, withdrawn=True)
        # Drive's own `version` also counts changes of sharing, which would cost a download each.
        revision = file.md5_checksum or file.modified_time
        return replace(
            document,
            read_as=file_name(file),
            date=file.modified_time.date() if file.modified_time else None,
            version=f"{revision} {document.url} {file.name}" if revision else "",
            download=partial(fetch_content, self._api, file),
        )

    def _is_root(self, item: Item) -> bool:
        """The folders above it are no ancestors: a collection that holds this one must not take its documents."""
        return item.file.id == self._tree.address.id

    async def _check_sharing(self, root: Item) -> list[Check]:
        permissions = await Sharing(self._api).permissions(root)
        check = Check("Google Drive permissions", not permissions.problem, permissions.problem or "They can be read.")
        if self.settings.google_admin:
            return [check, *await self._directory.check()]
        return [check, Check("Google Drive groups", not groups_in(permissions), NO_ADMIN)]


def _folder(origin: str) -> FolderAddress:
    folder = folder_at(origin)
    assert folder, "only `collection_at` makes an origin"
    return folder


def _link(file: File) -> str:
    """Drive's link without its query, which names the service account, and may hold the key for sharing by link."""
    link = file.web_view_link.partition("?")[0]
    return link if link.startswith("https://") else f"https://drive.google.com/file/d/{file.id}/view"
