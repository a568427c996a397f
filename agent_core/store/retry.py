"""`RetryingStore` retries while the store is restarting or full, so that an outage delays a turn without ending it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import TypeVar

from agent_core.store import Store, StoreError

log = logging.getLogger(__name__)
T = TypeVar("T")

LOG_SECONDS = 30


class RetryingStore:
    """A `Store` that retries each call until it succeeds."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._logged_at: float | None = None

    async def retry(self, call: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await call()
            except StoreError as error:
                if self._logged_at is None or time.monotonic() > self._logged_at + LOG_SECONDS:
                    self._logged_at = time.monotonic()
                    log.error("Turns are waiting for the store. %s", error)
                await asyncio.sleep(0.5)

    async def get(self, key: str, field: str) -> str | None:
        return await self.retry(lambda: self._store.get(key, field))

    async def read(self, key: str) -> dict[str, str]:
        return await self.retry(lambda: self._store.read(key))

    async def put(self, key: str, fields: Mapping[str, str], lifetime: float) -> None:
        await self.retry(lambda: self._store.put(key, fields, lifetime))

    async def claim(self, key: str, field: str, value: str, lifetime: float) -> bool:
        return await self.retry(lambda: self._store.claim(key, field, value, lifetime))

    async def add(self, key: str, field: str, amount: int, lifetime: float) -> int:
        return await self.retry(lambda: self._store.add(key, field, amount, lifetime))

    async def add_all(self, key: str, amounts: Mapping[str, int], lifetime: float) -> dict[str, int]:
        return await self.retry(lambda: self._store.add_all(key, amounts, lifetime))

    async def contribute(self, key: str, ledger: str, name: str, amounts: Mapping[str, int], lifetime: float) -> None:
        await self.retry(lambda: self._store.contribute(key, ledger, name, amounts, lifetime))

    async def page(self, key: str, cursor: str = "") -> tuple[dict[str, str], str]:
        return await self.retry(lambda: self._store.page(key, cursor))

    async def remove(self, key: str, *fields: str) -> int:
        return await self.retry(lambda: self._store.remove(key, *fields))

    async def delete(self, *keys: str) -> None:
        await self.retry(lambda: self._store.delete(*keys))

    async def keys(self, prefix: str) -> AsyncIterator[str]:
        async def walk() -> list[str]:
            return [key async for key in self._store.keys(prefix)]

        for key in await self.retry(walk):
            yield key
