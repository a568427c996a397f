"""A cache of services' replies. Callers that ask for the same key at the same time share one request."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

T = TypeVar("T")

_ENTRY_OVERHEAD = 400


@dataclass(frozen=True, slots=True)
class _Cached:
    value: Any
    expires: float
    size: int


@dataclass(slots=True)
class _Flight:
    task: asyncio.Task[Any]
    waiters: int = 0


class Cache:
    """Holds about `capacity` characters, and drops what was used least recently. Failures are not kept."""

    def __init__(self, capacity: int = 16_000_000, clock: Callable[[], float] = time.monotonic) -> None:
        self._room = capacity
        self._clock = clock
        self._entries: OrderedDict[Hashable, _Cached] = OrderedDict()
        self._flights: dict[Hashable, _Flight] = {}

    async def get(self, key: Hashable, seconds: float, fetch: Callable[[], Awaitable[T]]) -> T:
        """The value kept under `key`, or else that of `fetch()`, which is then kept for `seconds`."""
        if (entry := self._entries.get(key)) and entry.expires > self._clock():
            self._entries.move_to_end(key)
            return cast(T, entry.value)
        if not (flight := self._flights.get(key)):
            flight = self._flights[key] = _Flight(asyncio.create_task(self._fill(key, seconds, fetch)))
        flight.waiters += 1
        try:
            return cast(T, await asyncio.shield(flight.task))
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                del self._flights[key]
                flight.task.cancel()

    async def _fill(self, key: Hashable, seconds: float, fetch: Callable[[], Awaitable[T]]) -> T:
        value = await fetch()
        if stale := self._entries.pop(key, None):
            self._room += stale.size
        entry = self._entries[key] = _Cached(value, self._clock() + seconds, len(repr((key, value))) + _ENTRY_OVERHEAD)
        self._room -= entry.size
        while self._room < 0:
            self._room += self._entries.popitem(last=False)[1].size
        return value
