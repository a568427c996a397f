"""Keeps what was worked out from the database, for as long as the database stays as it was."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class VersionedCache(Generic[V]):
    """Read the version in the transaction that would make the value. Then no process is ever served a stale one."""

    def __init__(self, size: int = 1) -> None:
        self._size, self._lock = size, threading.Lock()
        self._version: object = None
        self._values: dict[Hashable, V] = {}

    def get(self, version: object, make: Callable[[], V], key: Hashable = None) -> V:
        with self._lock:
            if version != self._version:
                self._version, self._values = version, {}  # first, so that two copies are never held
            if key not in self._values:
                if len(self._values) == self._size:
                    del self._values[next(iter(self._values))]
                self._values[key] = make()
            return self._values[key]
