"""Runs turns that are on their last attempt one at a time.

Otherwise a question that crashes its worker would also use up the last attempts of the turns running beside it.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

ALONE_SECONDS = 15
_POLL_SECONDS = 0.1


class LastAttempts:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def taken(self, is_waiting: Callable[[], bool]) -> AsyncIterator[None]:
        """Hold the lock for a last attempt.

        It is released when the block ends, after `ALONE_SECONDS`, or as soon as `is_waiting` says that the turn is
        waiting for a person.
        """

        async def hold() -> None:
            give_way = time.monotonic() + ALONE_SECONDS
            while time.monotonic() < give_way:
                await asyncio.sleep(_POLL_SECONDS)
                if is_waiting():
                    return

        await self._lock.acquire()
        holding = asyncio.create_task(hold())
        holding.add_done_callback(lambda _: self._lock.release())
        try:
            yield
        finally:
            holding.cancel()
