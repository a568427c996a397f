"""Copies a collection's permissions from its service into the index, apart from its content.

A refresh can stop at any point. So whatever takes access away is saved as it arrives, and a group gains members only at
the end. Otherwise a new member could read a document that was taken from the group, and has not been looked at yet.
"""

import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace

from agent_core.access.document_permissions import Group, Permissions
from agent_core.retrieval.connectors.base import Connector, OriginClosed, OriginDown
from agent_core.retrieval.index.permissions import PermissionStore
from agent_core.retrieval.locks import blocking

_BATCH = 200


async def refresh_permissions(store: PermissionStore, connector: Connector, on_count: Callable[[int], None]) -> None:
    """Call it with the collection's permissions lock held. It records a failure, and then raises that `OriginDown`."""
    name = connector.collection.name
    try:
        await _Refresh(store, name, *await blocking(store.current, name)).run(connector, on_count)
    except OriginDown as error:
        if isinstance(error, OriginClosed):
            await blocking(store.erase, name)
        await blocking(store.note_failure, name, str(error))
        raise


class _Refresh:
    def __init__(
        self, store: PermissionStore, collection: str, documents: dict[str, Permissions], groups: dict[str, Group]
    ) -> None:
        self._store, self._collection = store, collection
        self._stored_documents, self._stored_groups = documents, groups
        self._listed: set[str] = set()
        self._groups: dict[str, Group] = {}
        self._unsaved_documents: dict[str, Permissions] = {}
        self._unsaved_groups: list[Group] = []

    async def run(self, connector: Connector, on_count: Callable[[int], None]) -> None:
        began_at = time.time()
        async with aclosing(connector.permissions()) as fetched:
            async for each in fetched:
                if isinstance(each, Group):
                    await self._take_group(each)
                else:
                    await self._take_document(each.name, each.permissions)
                    on_count(len(self._listed))
        await self._save()
        await blocking(
            self._store.complete,
            self._collection,
            began_at,
            unlisted=self._stored_documents.keys() - self._listed,
            groups=[group for name, group in self._groups.items() if group != self._stored_groups.get(name)],
            gone=self._stored_groups.keys() - self._groups.keys(),
        )

    async def _take_group(self, group: Group) -> None:
        self._groups[group.name] = group
        if (stored := self._stored_groups.get(group.name)) and stored.members - group.members:
            self._unsaved_groups.append(replace(group, members=stored.members & group.members))
            await self._save()

    async def _take_document(self, name: str, permissions: Permissions) -> None:
        self._listed.add(name)
        if permissions != (stored := self._stored_documents.get(name)):
            self._unsaved_documents[name] = permissions
            if stored or len(self._unsaved_documents) >= _BATCH:  # one that had none is withheld, so it can wait
                await self._save()

    async def _save(self) -> None:
        if self._unsaved_documents or self._unsaved_groups:
            await blocking(self._store.save, self._collection, self._unsaved_documents, self._unsaved_groups)
            self._unsaved_documents, self._unsaved_groups = {}, []
