"""The `Store` on SQLite."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import TypeVar

from agent_core.store.sqlite.database import Database, Sql

T = TypeVar("T")

_PAGE = 200
_FIELDS_AT_ONCE = 20
_LIVE = "FROM records JOIN fields USING (key) WHERE key = ? AND expires > ?"
_EXTEND = "INSERT INTO records VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET expires = ?2 WHERE expires > ?3"
_OVERWRITE = "ON CONFLICT (key, name) DO UPDATE SET value = excluded.value"


class SqliteStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, key: str, field: str) -> str | None:
        rows = await self._database.rows(f"SELECT value {_LIVE} AND name = ?", key, time.time(), field)
        return rows[0][0] if rows else None

    async def read(self, key: str) -> dict[str, str]:
        return dict(await self._database.rows(f"SELECT name, value {_LIVE}", key, time.time()))

    async def put(self, key: str, fields: Mapping[str, str], lifetime: float) -> None:
        await self._database.write_batched(lambda sql: put_fields(sql, key, fields, lifetime))

    async def claim(self, key: str, field: str, value: str, lifetime: float) -> bool:
        def work(sql: Sql) -> bool:
            absent = get_field(sql, key, field) is None
            if absent:
                put_fields(sql, key, {field: value}, lifetime)
            return absent

        return await self._database.write_batched(work)

    async def add(self, key: str, field: str, amount: int, lifetime: float) -> int:
        def work(sql: Sql) -> int:
            total = int(get_field(sql, key, field) or 0) + amount
            put_fields(sql, key, {field: str(total)}, lifetime)
            return total

        return await self._database.write_batched(work)

    async def add_all(self, key: str, amounts: Mapping[str, int], lifetime: float) -> dict[str, int]:
        return await self._database.write_batched(lambda sql: _count(sql, key, amounts, lifetime))

    async def contribute(self, key: str, ledger: str, name: str, amounts: Mapping[str, int], lifetime: float) -> None:
        def work(sql: Sql) -> None:
            changes = Counter(amounts)
            changes.subtract(json.loads(get_field(sql, ledger, name) or "{}"))
            _count(sql, key, changes, lifetime)
            if amounts:
                put_fields(sql, ledger, {name: json.dumps(dict(amounts))}, lifetime)
            else:
                sql("DELETE FROM fields WHERE key = ? AND name = ?", ledger, name)
                _drop_if_empty(sql, ledger)

        await self._database.write_batched(work)

    async def page(self, key: str, cursor: str = "") -> tuple[dict[str, str], str]:
        statement = f"SELECT name, value {_LIVE} AND name >= ? ORDER BY name LIMIT ?"
        rows = await self._database.rows(statement, key, time.time(), cursor, _PAGE + 1)
        return dict(rows[:_PAGE]), rows[_PAGE][0] if len(rows) > _PAGE else ""

    async def remove(self, key: str, *fields: str) -> int:
        def work(sql: Sql) -> int:
            present = {field for field in fields if get_field(sql, key, field) is not None}
            for field in present:
                sql("DELETE FROM fields WHERE key = ? AND name = ?", key, field)
            _drop_if_empty(sql, key)
            return len(present)

        return await self._database.write_batched(work)

    async def delete(self, *keys: str) -> None:
        await self._database.write_batched(lambda sql: _drop(sql, *keys))

    async def keys(self, prefix: str) -> AsyncIterator[str]:
        start, end = prefix, prefix + "\U0010ffff"
        page = "SELECT key FROM records WHERE key >= ? AND key < ? AND expires > ? ORDER BY key LIMIT ?"
        while rows := await self._database.rows(page, start, end, time.time(), _PAGE):
            for (key,) in rows:
                yield key
            start = rows[-1][0] + "\0"
            await asyncio.sleep(0)  # the queries never yield to the event loop, so let turns run between pages

    async def expiry(self, key: str) -> float:
        rows = await self._database.rows("SELECT expires FROM records WHERE key = ?", key)
        return rows[0][0] if rows else 0.0


def get_field(sql: Sql, key: str, field: str) -> str | None:
    rows = sql(f"SELECT value {_LIVE} AND name = ?", key, time.time(), field)
    return rows[0][0] if rows else None


def put_fields(sql: Sql, key: str, fields: Mapping[str, str], lifetime: float) -> None:
    _extend(sql, key, lifetime)
    for some in _pages(fields.items()):
        rows = ", ".join(["(?1, ?, ?)"] * len(some))
        sql(f"INSERT INTO fields VALUES {rows} {_OVERWRITE}", key, *chain.from_iterable(some))
    if not fields:
        _drop_if_empty(sql, key)


def _extend(sql: Sql, key: str, lifetime: float) -> None:
    """Give a record its lifetime from now. One that has expired, but is not swept yet, starts empty."""
    now = time.time()
    sql(_EXTEND, key, now + lifetime, now)
    if not sql.changed:
        _drop(sql, key)
        sql(_EXTEND, key, now + lifetime, now)


def _count(sql: Sql, key: str, amounts: Mapping[str, int], lifetime: float) -> dict[str, int]:
    totals: dict[str, int] = {}
    for some in _pages(amounts):
        names = ", ".join("?" * len(some))
        stored = dict(sql(f"SELECT name, value {_LIVE} AND name IN ({names})", key, time.time(), *some))
        totals |= {field: amounts[field] + int(stored.get(field, 0)) for field in some}
    changed = [field for field, amount in amounts.items() if amount]
    for field in changed:
        if not totals[field]:
            sql("DELETE FROM fields WHERE key = ? AND name = ?", key, field)
    put_fields(sql, key, {field: str(totals[field]) for field in changed if totals[field]}, lifetime)
    return totals


def _pages(items: Iterable[T]) -> Iterator[list[T]]:
    """One statement for many fields is quicker than one each, but a statement takes only so many parameters."""
    left = iter(items)
    return iter(lambda: list(islice(left, _FIELDS_AT_ONCE)), [])


def drop_expired_records(sql: Sql) -> bool:
    """Erase one page of expired records, and say whether there may be more."""
    rows = sql("SELECT key FROM records WHERE expires <= ? LIMIT ?", time.time(), _PAGE)
    _drop(sql, *(key for (key,) in rows))
    return len(rows) == _PAGE


def _drop(sql: Sql, *keys: str) -> None:
    for key in keys:
        sql("DELETE FROM fields WHERE key = ?", key)
        sql("DELETE FROM records WHERE key = ?", key)


def _drop_if_empty(sql: Sql, key: str) -> None:
    if not sql("SELECT 1 FROM fields WHERE key = ? LIMIT 1", key):
        _drop(sql, key)
