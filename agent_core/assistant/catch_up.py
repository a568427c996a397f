"""Finding the messages that were sent while Footnote was not listening."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from agent_core.assistant.limits import HOUR
from agent_core.assistant.services import Services
from agent_core.conversation import Message, PlatformBusy, PlatformError, ThreadId
from agent_core.conversation.codec import decode, encode
from agent_core.store import StoreError

log = logging.getLogger(__name__)

ACTIVE_HOURS = 24
MOST_THREADS = 500
OLDEST = HOUR
HISTORY_SECONDS = 10  # a new message may be waiting; past three seconds Slack sends it again, which is harmless


async def mark_active(services: Services, message: Message) -> None:
    threads = {thread.key: encode(thread) for thread in (message.thread, message.offshoot) if thread}
    await services.store.put(_active_key(message.thread.platform, 0), threads, (ACTIVE_HOURS + 1) * HOUR)


async def mark_handled(services: Services, message: Message) -> bool:
    """For a message that ends outside the inbox, so that it is not taken later. False if it was marked before."""
    return await services.store.claim(f"handled:{message.turn}", "handled", "yes", 48 * HOUR)


def _active_key(platform: str, hours_ago: int) -> str:
    return f"active:{platform}:{int(time.time() // HOUR) - hours_ago}"


class CatchUp:
    """One pass over a platform's recently active threads, the latest first.

    What it finds is admitted like any message, so whatever was heard before is dropped as a repeat.
    """

    def __init__(self, services: Services, platform: str, admit: Callable[[Message], Awaitable[bool]]) -> None:
        self._services = services
        self._platform = platform
        self._admit = admit
        self._after = time.time() - OLDEST
        self._listed = asyncio.Event()
        self._behind: dict[ThreadId, asyncio.Lock] = {}

    async def run(self) -> None:
        while self._behind or not self._listed.is_set():
            try:
                await (self._replay(next(iter(self._behind))) if self._behind else self._list())
            except (PlatformBusy, StoreError) as error:
                await asyncio.sleep(getattr(error, "retry_after", 0) or 2)

    async def ahead_of(self, message: Message) -> None:
        """Catch up on a new message's thread first, if that is quick, so that the thread stays in order."""
        if message.opens_thread or (self._listed.is_set() and message.thread not in self._behind):
            return
        with suppress(TimeoutError, PlatformBusy):
            async with asyncio.timeout(AHEAD_SECONDS):
                await self._listed.wait()
                await self._replay(message.thread)

    async def _list(self) -> None:
        keys = [_active_key(self._platform, hours_ago) for hours_ago in range(ACTIVE_HOURS + 1)]
        records = await asyncio.gather(*map(self._services.store.read, keys))
        texts = list(dict.fromkeys(text for record in records for text in sorted(record.values(), reverse=True)))
        if len(texts) > MOST_THREADS:
            log.warning("Catching up on the latest %d of %d active threads.", MOST_THREADS, len(texts))
        self._behind = {decode(ThreadId, text): asyncio.Lock() for text in texts[:MOST_THREADS]}
        self._listed.set()

    async def _replay(self, thread: ThreadId) -> None:
        async with self._behind.get(thread) or asyncio.Lock():
            if thread not in self._behind:
                return
            try:
                for message in await self._services.platform_of(thread).history(thread, self._after):
                    if not await self._services.store.read(f"handled:{message.turn}"):
                        await self._admit(message)
            except PlatformBusy:
                raise
            except PlatformError as error:
                log.info("A thread could not be caught up on: %s", error)
            del self._behind[thread]
