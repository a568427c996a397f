"""Keeps a running bot's library current. Each worker polls, and the one that gets a lock does the work."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from importlib import import_module

from agent_core.offload import threaded
from agent_core.retrieval.library import Library
from agent_core.retrieval.types import Collection, LibraryError

log = logging.getLogger(__name__)

POLL_SECONDS = 60
PERMISSIONS_SECONDS = 600  # between refreshes, whether or not content is synced
WEBSITE_FACTOR = 6  # a crawl is work for someone else's server, so it is rarer

load_module = threaded(1)(import_module)  # the connectors are slow to import, so that happens off the event loop


async def keep_current(library: Library) -> None:
    """Sync until cancelled. A slow round does not delay the next one, which skips collections that are being synced."""
    if interval := library.settings.library_sync_minutes * 60:
        await SyncScheduler(library, interval).run(min(interval, POLL_SECONDS))


async def keep_permissions_current(library: Library) -> None:
    """Refresh permissions until cancelled. Each collection has its own task, so a slow service holds up no other."""
    interval = min(PERMISSIONS_SECONDS, library.settings.library_sync_minutes * 60 or PERMISSIONS_SECONDS)
    await PermissionScheduler(library, interval * 0.9).run(min(interval / 10, POLL_SECONDS))


class _Scheduler(ABC):
    def __init__(self, library: Library, interval: float) -> None:
        self._library, self._interval = library, interval
        # Kept in memory, so a failure delays only this worker: another may be able to reach the folder or the site.
        self._tried_at: dict[str, float] = {}
        self._complaint = ""

    async def run(self, poll_seconds: float) -> None:
        async with asyncio.TaskGroup() as rounds:
            while True:
                rounds.create_task(self.run_once())
                await asyncio.sleep(poll_seconds)

    async def run_once(self) -> None:
        """Do what is due. It logs failures, and raises none."""
        await self._reporting(self._round())

    @abstractmethod
    async def _round(self) -> None: ...

    async def _reporting(self, work: Awaitable[None]) -> None:
        try:
            await work
        except LibraryError as error:
            if str(error) != self._complaint:
                log.warning("The library's sync stopped. %s", error)
            self._complaint = str(error)
        except Exception:
            log.exception("The library's sync failed, and will be tried again.")


class PermissionScheduler(_Scheduler):
    async def _round(self) -> None:
        if due := [each.name for each in await self._library.collections() if self._is_due(each)]:
            await load_module("agent_core.retrieval.sync")
            await asyncio.gather(*(self._reporting(self._refresh(name)) for name in due))

    async def _refresh(self, name: str) -> None:
        from agent_core.retrieval.sync import permissions_lock, writing

        async with writing(self._library, permissions_lock(name), wait=False) as writer:
            if not writer:
                return
            for collection in await self._library.collections():  # another worker may have just done it
                if collection.name == name and self._is_due(collection):
                    self._tried_at[name] = time.time()
                    if failure := await writer.refresh(collection):
                        log.warning("The permissions of %s could not be read. %s", name, failure)

    def _is_due(self, collection: Collection) -> bool:
        last = max(collection.permissions_at, self._tried_at.get(collection.name, 0))
        return collection.audience.is_source and time.time() >= last + self._interval


class SyncScheduler(_Scheduler):
    _embedded_at = 0.0

    async def _round(self) -> None:
        collections = await self._library.collections()
        due = [each.name for each in collections if self._is_due(each)]
        if not collections or not (due or time.time() > self._embedded_at + self._interval):
            return
        await load_module("agent_core.retrieval.sync")
        for name in (await self._library.listing()).in_sync_order(due):
            await self._reporting(self._sync(name, is_guard=name not in due))
        await self._embed()

    async def _sync(self, name: str, *, is_guard: bool) -> None:
        from agent_core.retrieval.sync import writing

        async with writing(self._library, name, wait=False) as writer:
            if not writer:
                return
            for collection in await self._library.collections():  # another worker may have just done it
                if collection.name == name and (is_guard or self._is_due(collection)):
                    self._tried_at[name] = time.time()
                    changes = await writer.read(collection)
                    if failure := changes.collection.failure:
                        log.warning("The collection %s was not synced. %s", name, failure)
                    else:
                        log.info("Synced the collection %s: %s.", name, changes)

    async def _embed(self) -> None:
        from agent_core.retrieval.sync import writing

        async with writing(self._library, wait=False) as writer:
            if writer:
                self._embedded_at = time.time()
                await writer.embed()

    def _is_due(self, collection: Collection) -> bool:
        interval = self._interval * (WEBSITE_FACTOR if collection.kind == "website" else 1)
        return time.time() >= max(collection.synced_at, self._tried_at.get(collection.name, 0)) + interval
