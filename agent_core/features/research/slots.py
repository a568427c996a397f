"""How much research one worker runs at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class Slots:
    """First come, first served, but nobody holds more than half of them."""

    def __init__(self, count: int) -> None:
        self._all = asyncio.Semaphore(count)
        self._each = max(count // 2, 1)
        self._own = WeakValueDictionary[str, asyncio.Semaphore]()

    @asynccontextmanager
    async def taken(self, asker: str) -> AsyncIterator[None]:
        own = self._own.setdefault(asker, asyncio.Semaphore(self._each))
        async with own, self._all:
            yield
