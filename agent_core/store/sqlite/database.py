"""The SQLite connection: its schema, its transactions, and the errors that the operator is shown."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Any, TypeVar

from agent_core.offload import in_background
from agent_core.settings import SetupError
from agent_core.store.protocols import FORMAT, NewerFormat, StoreError
from agent_core.store.sqlite.fsync import WalFlusher

T = TypeVar("T")

LOCK_SECONDS = 10.0

_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, expires REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS records_by_expiry ON records (expires);
CREATE TABLE IF NOT EXISTS fields (key TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (key, name));
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY,
    lane TEXT NOT NULL,
    thread TEXT NOT NULL,
    author TEXT NOT NULL,
    space TEXT NOT NULL,
    crowded INTEGER NOT NULL,
    expires REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'behind',  -- the first of each thread is 'ready' or 'leased'
    due REAL,                              -- when it became ready, or when its lease lapses
    ticket TEXT,
    body TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS messages_by_thread ON messages (lane, thread);
CREATE INDEX IF NOT EXISTS messages_by_author ON messages (author);
CREATE INDEX IF NOT EXISTS messages_by_expiry ON messages (expires);
CREATE INDEX IF NOT EXISTS messages_uncrowded ON messages (space) WHERE crowded = 0;
CREATE INDEX IF NOT EXISTS messages_ready ON messages (lane, crowded, due) WHERE state = 'ready';
CREATE INDEX IF NOT EXISTS messages_leased ON messages (lane, due) WHERE state = 'leased'
"""

_DAMAGED = "Move it aside, and restore a backup with `footnote import`."
_MISPLACED = "Set FOOTNOTE_DATA_DIR to a folder that this user may write to."
_FIXES = {
    sqlite3.SQLITE_FULL: "Free some space on its disk.",
    sqlite3.SQLITE_IOERR: "Check that its disk is working and not full.",
    sqlite3.SQLITE_BUSY: "Another process has kept it locked: resume or end that process.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class Sql:
    """Runs statements on one connection."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._cursor = connection.cursor()

    def __call__(self, statement: str, *parameters: object) -> list[Any]:
        """Run a statement, and return its rows."""
        try:
            return self._cursor.execute(statement, parameters).fetchall()
        except UnicodeEncodeError:  # SQLite refuses half a surrogate pair, which JSON can spell
            mended = [each.encode(errors="replace").decode() if isinstance(each, str) else each for each in parameters]
            return self._cursor.execute(statement, mended).fetchall()

    @property
    def changed(self) -> int:
        """How many rows the last statement changed."""
        return self._cursor.rowcount


class Database:
    """Runs statements on the event loop, since each takes less time than a hand-over to a thread would."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.disk = WalFlusher(path)
        self._path = path
        self._connection, self._sql = connection, Sql(connection)
        self._call_order = asyncio.Lock()  # keeps calls in order while another process has the file
        self._batch: dict[asyncio.Future[Any], Callable[[Sql], Any]] = {}
        self._committing: set[asyncio.Task[None]] = set()

    async def rows(self, statement: str, *parameters: object) -> list[Any]:
        if not self._call_order.locked():
            try:
                return self._sql(statement, *parameters)
            except sqlite3.Error:
                pass  # the path below waits for a lock, or explains the fault
        return await self._retry_while_locked(lambda: self._sql(statement, *parameters))

    async def write(self, work: Callable[[Sql], T]) -> T:
        """Run `work` as one transaction. It is on disk a moment later, or once `disk.flush` returns."""

        def transaction() -> T:
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                return work(self._sql)

        changes = self._connection.total_changes
        result = await self._retry_while_locked(transaction)
        if self._connection.total_changes != changes:
            self.disk.flush_soon()
        return result

    async def write_batched(self, work: Callable[[Sql], T]) -> T:
        """Like `write`, but all writes in this pass of the event loop share one commit, which is the slow part."""
        if not self._batch:
            self._committing.add(task := in_background(self._commit_batch()))
            task.add_done_callback(self._committing.discard)
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._batch[result] = work
        return await result

    async def _commit_batch(self) -> None:
        batch, self._batch = self._batch, {}
        await self._commit(batch)

    async def _commit(self, batch: dict[asyncio.Future[Any], Callable[[Sql], Any]]) -> None:
        try:
            values = await self.write(lambda sql: [work(sql) for work in batch.values()])
        except Exception as error:
            for result, work in batch.items():
                if len(batch) > 1 and not isinstance(error, StoreError):  # retry singly, so only the bad write fails
                    await self._commit({result: work})
                elif not result.cancelled():
                    result.set_exception(error)
        else:
            for result, value in zip(batch, values, strict=True):
                if not result.cancelled():
                    result.set_result(value)

    async def _retry_while_locked(self, call: Callable[[], T]) -> T:
        deadline = time.monotonic() + LOCK_SECONDS
        async with self._call_order:
            while True:
                try:
                    return call()
                except sqlite3.Error as error:
                    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                    if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        fix = _FIXES.get(code, _MISPLACED)
                        raise StoreError(f"SQLite cannot use {self._path}: {error}. {fix}") from error
                await asyncio.sleep(0.002)


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    async with AsyncExitStack() as stack:
        try:
            _make_private(path)
            connection = stack.enter_context(closing(sqlite3.connect(path, timeout=0, isolation_level=None)))
            database = Database(path, connection)
            stack.push_async_callback(database.disk.close)
            await _prepare(database, path)
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"SQLite cannot open {path}: {error}. {_MISPLACED}") from error
        except StoreError as error:
            raise SetupError(str(error)) from error
        yield database


def _make_private(path: Path) -> None:
    """Create the file for its owner only. SQLite gives its -wal and -shm files the same mode."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)


async def _prepare(database: Database, path: Path) -> None:
    [(found,)] = await database.rows("PRAGMA user_version")
    if found > FORMAT:
        raise NewerFormat(path, found)
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON", "wal_autocheckpoint = 4000"):
        await database.rows(f"PRAGMA {pragma}")
    if not found:
        statements = [*_SCHEMA.split(";"), f"PRAGMA user_version = {FORMAT}"]
        await database.write(lambda sql: [sql(statement) for statement in statements])
