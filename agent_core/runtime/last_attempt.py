"""Runs last attempts one at a time, so that a question which crashes its worker uses up no other's last attempt."""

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
        """The next may start when this block ends, or before that once it is slow or `is_waiting` for a person."""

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
