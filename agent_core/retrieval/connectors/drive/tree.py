"""Lists the files below a folder or shared drive, and those that its shortcuts lead to."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass

from agent_core.retrieval.connectors.api import Refused
from agent_core.retrieval.connectors.base import OriginClosed, OriginDown
from agent_core.retrieval.connectors.drive.address import HOW_TO_COPY, FolderAddress
from agent_core.retrieval.connectors.drive.client import DriveApi, is_denial
from agent_core.retrieval.connectors.drive.content import is_excluded
from agent_core.retrieval.connectors.drive.resources import File, Shortcut

_LIMITED = "This folder has limited access, so it is left out. To have it read, add the service account to it."
_NO_TARGET = "This shortcut leads to something that is deleted, or not shared with the service account."
_NOT_FOLLOWED = "This shortcut leads out of the folder. It is followed only if the audience is `source`."


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """A file or folder where it really lies, which is not where a shortcut to it lies."""

    file: File
    parent: "Item | None" = None  # None for the collection's folder, and if the service account cannot see it
    problem: str = ""  # why this folder or shortcut was not opened

    def lineage(self) -> Iterator["Item"]:
        """Itself, and then each folder above it."""
        item: Item | None = self
        while item:
            yield item
            item = item.parent


class FileTree:
    """Its methods raise `OriginDown`.

    Anyone who may edit a folder can put in it a shortcut to any file. So shortcuts must be followed only where each
    file keeps its own permissions, or they would expose whatever else the service account can read.
    """

    def __init__(self, api: DriveApi, address: FolderAddress, *, follows_shortcuts: bool) -> None:
        self._api, self.address, self._follows_shortcuts = api, address, follows_shortcuts
        self._finished: list[Item] | None = None
        self._placed: dict[str, Item | None] = {}  # by id. None if Drive does not show it.
        self._in_drive: dict[str, list[File]] = defaultdict(list)  # a whole shared drive's files, by their folder's id
        self.total = 0  # of the items found so far

    async def root(self) -> Item:
        file = await self._visible(self.address.id, self.address.resource_key)
        if file and file.trashed:
            raise OriginClosed("The folder is in Drive's trash. Restore it, or remove the collection.")
        if file and not file.is_folder:
            raise OriginDown(f"That is the address of one file or shortcut, not of a folder. {HOW_TO_COPY}")
        if not (file and file.capabilities.can_list_children):
            email = (await self._api.account.key()).email
            raise OriginClosed(f"The folder does not exist, or is not shared with {email}. Share it with that address.")
        return Item(file.model_copy(update={"resource_key": file.resource_key or self.address.resource_key}))

    async def items(self) -> AsyncGenerator[Item]:
        """Each file once, and each folder or shortcut that has a problem. Only the first complete pass calls Drive."""
        if self._finished is not None:
            for item in self._finished:
                await asyncio.sleep(0)  # a long run of unchanged files would otherwise hold up the event loop
                yield item
            return
        items = []
        async for item in self._walk():
            items.append(item)
            self.total = len(items)
            yield item
        self._finished = items

    async def _walk(self) -> AsyncGenerator[Item]:
        root = await self.root()
        if root.file.id == root.file.drive_id:
            await self._list_whole_drive(root.file)
        waiting, shortcuts, met = deque([root]), deque[tuple[Item, Shortcut]](), set[str]()
        while waiting or shortcuts:  # shortcuts come last, so that most of their targets are known by then
            await asyncio.sleep(0)
            item = waiting.popleft() if waiting else await self._target(*shortcuts.popleft())
            if not item or (item.file.id in met and not item.problem):
                continue
            file = item.file
            met.add(file.id)
            self._placed[file.id] = item
            if self._is_left_out(item):
                continue
            if item.problem or not (file.is_folder or file.shortcut_details):
                yield item
            elif file.shortcut_details:
                shortcuts.append((item, file.shortcut_details))
            elif file.capabilities.can_list_children:
                waiting += [Item(child, item) for child in await self._children(file)]
            else:
                yield Item(file, item.parent, _LIMITED)

    async def _list_whole_drive(self, drive: File) -> None:
        """That takes far fewer calls than asking for each folder."""
        for file in await self._api.whole_drive(drive):
            for parent in file.parents:
                self._in_drive[parent].append(file)

    async def _children(self, folder: File) -> list[File]:
        is_listed = folder.drive_id == self.address.id
        return self._in_drive.pop(folder.id, []) if is_listed else await self._api.children(folder)

    async def _target(self, item: Item, shortcut: Shortcut) -> Item | None:
        """What a shortcut leads to, or the shortcut itself with a problem. None if it leads into an excluded folder."""
        if not self._follows_shortcuts and shortcut.target_id not in self._placed:
            return Item(item.file, item.parent, _NOT_FOLLOWED)
        if not (target := await self._place(shortcut.target_id, shortcut.target_resource_key)):
            return Item(item.file, item.parent, _NO_TARGET)
        return None if any(map(self._is_left_out, target.lineage())) else target

    def _is_left_out(self, item: Item) -> bool:
        return item.file.trashed or (item.file.id != self.address.id and is_excluded(item.file))

    async def _place(self, id: str, resource_key: str | None = None) -> Item | None:
        """Fetch a file, with as many of the folders above it as the service account can see."""
        if id not in self._placed or (resource_key and not self._placed[id]):
            self._placed[id] = None  # this also ends a circle of parents
            if file := await self._visible(id, resource_key):
                self._placed[id] = Item(file, await self._place(file.parents[0]) if file.parents else None)
        return self._placed[id]

    async def _visible(self, id: str, resource_key: str | None) -> File | None:
        try:
            return await self._api.file(id, resource_key)
        except Refused as error:
            if is_denial(error):
                return None
            raise
