"""`Kind` declares a kind of stored record, and `Records` and `Record` read and write it."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from agent_core.conversation.codec import decode, encode
from agent_core.store import Store

T = TypeVar("T")

HOUR = 3600
DAY = 24 * HOUR
YEAR = 365 * DAY
PAGE_PAUSE_SECONDS = 0.002
RETENTION = None  # as a lifetime: FOOTNOTE_RETENTION_DAYS


@dataclass(frozen=True, slots=True)
class ErasureTarget:
    """The person whom `forget me` is erasing, in every workspace or server of their platform."""

    platform: str
    author: str
    turns: set[str] = field(default_factory=set)  # their turns, filled in as their answers are erased

    def owns(self, name: str) -> bool:
        """Whether a name begins with their `Message.person`."""
        return name.split(":")[:3:2] == [self.platform, self.author]


@dataclass(frozen=True)
class Kind(Generic[T]):
    """One kind of record. A record is a key in the store, which holds named fields."""

    key: str  # with a `{}` for each part that varies
    shape: type[T]  # the type of each field's value. With mixed types it is `str`, and the kind's module parses them.
    lifetime: float | None  # seconds from a record's last write
    holds: str  # describes it on the privacy page
    # Erases one person from a record and returns how many things went. None if the kind holds only ids and counts.
    erase: Callable[["Record[T]", ErasureTarget], Awaitable[int]] | None
    noun: str = ""  # what a feature calls one, if `forget me` should say how many it erased

    def parts_of(self, key: str) -> tuple[str, ...] | None:
        """The varying parts of a key, or None for a key of another kind. Only the last may hold colons."""
        found = re.fullmatch(self.key.replace("{}", "([^:]*)", self.key.count("{}") - 1).replace("{}", "(.*)"), key)
        return found.groups() if found else None


class Record(Generic[T]):
    """One key in the store. It converts values to and from its kind's type, and writes with its kind's lifetime."""

    def __init__(self, records: "Records", kind: Kind[T], parts: tuple[str, ...], lifetime: float) -> None:
        self.records, self.parts, self.lifetime = records, parts, lifetime
        self._store, self._shape, self._key = records.store, kind.shape, kind.key.format(*parts)

    async def get(self, name: str) -> T | None:
        text = await self._store.get(self._key, name)
        return None if text is None else self._value(text)

    async def read(self, holding: str = "") -> dict[str, T]:
        """Return the fields by name. With `holding`, only those whose name or stored text contains that string."""
        return self._values(await self._store.read(self._key), holding)

    async def pages(self, holding: str = "") -> AsyncIterator[dict[str, T]]:
        """`read` for a record that may be huge, letting turns run between pages. A field may come twice."""
        cursor = ""
        while True:
            fields, cursor = await self._store.page(self._key, cursor)
            yield self._values(fields, holding)
            if not cursor:
                return
            await asyncio.sleep(PAGE_PAUSE_SECONDS)

    async def put(self, fields: Mapping[str, T]) -> None:
        await self._store.put(self._key, {name: _text(value) for name, value in fields.items()}, self.lifetime)

    async def claim(self, name: str, value: T) -> bool:
        return await self._store.claim(self._key, name, _text(value), self.lifetime)

    async def add(self: "Record[int]", name: str, amount: int) -> int:
        return await self._store.add(self._key, name, amount, self.lifetime)

    async def add_all(self: "Record[int]", amounts: Mapping[str, int]) -> dict[str, int]:
        return await self._store.add_all(self._key, amounts, self.lifetime)

    async def contribute(self: "Record[int]", ledger: "Record[str]", name: str, amounts: Mapping[str, int]) -> None:
        await self._store.contribute(self._key, ledger._key, name, amounts, self.lifetime)

    async def remove(self, *names: str) -> int:
        return await self._store.remove(self._key, *names) if names else 0

    async def delete(self) -> None:
        await self._store.delete(self._key)

    def _values(self, fields: Mapping[str, str], holding: str) -> dict[str, T]:
        return {name: self._value(text) for name, text in fields.items() if holding in name or holding in text}

    def _value(self, text: str) -> T:
        return cast(T, text) if self._shape is str else decode(self._shape, text)


def _text(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else encode(value)


@dataclass(frozen=True, slots=True)
class Records:
    store: Store
    retention: float

    def of(self, kind: Kind[T], *parts: object) -> Record[T]:
        return Record(self, kind, tuple(map(str, parts)), kind.lifetime or self.retention)

    async def all(self, kind: Kind[T], prefix: str = "") -> list[Record[T]]:
        """Return the records whose first key part begins with `prefix`.

        It may scan the whole store, so answering a question must not call it.
        """
        found = [kind.parts_of(key) async for key in self.store.keys(kind.key.partition("{")[0] + prefix)]
        return [self.of(kind, *parts) for parts in found if parts is not None]


async def erase_own(record: Record[Any], target: ErasureTarget) -> int:
    """`Kind.erase` for a kind whose key begins with a `Message.person`."""
    return await record.remove(*await record.read()) if target.owns(record.parts[0]) else 0
