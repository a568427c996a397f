"""The index in one SQLite file: FTS5 for keyword search, and NumPy over an in-memory copy for vector search."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent_core.retrieval.index.base import Index
from agent_core.retrieval.index.cache import VersionedCache
from agent_core.retrieval.index.schema import FTS5_TABLE, TABLES
from agent_core.retrieval.index.scopes import CACHED_SCOPES, scope_condition, scopes_version
from agent_core.retrieval.index.sql import Query, Scores, storable
from agent_core.retrieval.types import LibraryError, Scope

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from agent_core.retrieval.embedding import Vectors
    from agent_core.retrieval.index.sqlite_words import Passages
    from agent_core.retrieval.index.vector_matrix import VectorMatrix

_SERIAL = "INTEGER PRIMARY KEY AUTOINCREMENT"
_SCHEMA = f"""
{TABLES.format(serial=_SERIAL, vector="BLOB")}
CREATE VIRTUAL TABLE library_words USING {FTS5_TABLE};
CREATE TRIGGER library_forgets AFTER DELETE ON library_passages
BEGIN DELETE FROM library_words WHERE rowid = old.id; END;
INSERT INTO library_state VALUES (1, 0);
"""
_TOKENS = "CREATE VIRTUAL TABLE temp.library_tokens USING fts5vocab(main, library_words, instance)"
_PASSAGES = """
SELECT p.id, p.document, coalesce(s.sz, x'') FROM library_passages p LEFT JOIN library_words_docsize s ON s.id = p.id
"""
_VECTORS = "SELECT p.id, v.vector FROM library_passages p CROSS JOIN library_vectors v USING (digest) WHERE v.model = ?"
_NUMBERS = "SELECT value FROM json_each('[' || ? || ']')"
_DAMAGED = "Move it aside, and add the collections again."
_FIXES = {
    sqlite3.SQLITE_FULL: "Free some space on its disk.",
    sqlite3.SQLITE_BUSY: "Another process has kept it locked: resume or end that process.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class SqliteIndex(Index):
    serial = _SERIAL

    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self._passages: VersionedCache[Passages] = VersionedCache()
        self._matrix: VersionedCache[VectorMatrix] = VersionedCache()
        self._allowed: VersionedCache[NDArray[np.bool_]] = VersionedCache(CACHED_SCOPES)

    def exists(self) -> bool:
        with self._explained():
            return self._path.exists()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[Query]:
        with self._snapshot(writing=writing) as connection:
            yield partial(_run, connection)

    def try_lock(self, name: str) -> Callable[[], None] | None:
        with self._explained():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path = self._path.with_suffix(f".{sha256(name.encode()).hexdigest()[:12]}.lock")
            lock = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                lock.close()
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                return None
            return lock.close

    def by_words(self, terms: Sequence[str], scope: Scope, limit: int) -> Scores:
        from agent_core.retrieval.index.sqlite_words import by_bm25

        with self._snapshot() as connection:
            return by_bm25(partial(_run, connection), terms, *self._in_scope(connection, scope), limit)

    def by_vector(self, model: str, vector: "Vectors", scope: Scope, limit: int) -> Scores:
        from agent_core.retrieval.index.vector_matrix import VectorMatrix

        with self._snapshot() as connection:
            passages, allowed = self._in_scope(connection, scope)
            matrix = self._matrix.get(
                (model, _content_version(connection)),
                lambda: VectorMatrix(connection.execute(_VECTORS, [model]), len(vector), passages.ids),
            )
        return matrix.nearest(vector, allowed, limit)

    def _in_scope(self, connection: sqlite3.Connection, scope: Scope) -> tuple["Passages", "NDArray[np.bool_]"]:
        """Every passage, and which of them are in a scope. A change of permissions costs only the second."""
        from agent_core.retrieval.index.sqlite_words import Passages

        sql = partial(_run, connection)
        passages = self._passages.get(_content_version(connection), lambda: Passages.of(connection.execute(_PASSAGES)))

        def allowed() -> "NDArray[np.bool_]":
            condition, parameters = scope_condition(scope, _NUMBERS)
            [(documents,)] = sql(f"SELECT group_concat(id) FROM library_documents d WHERE {condition}", *parameters)
            return passages.in_documents(documents)

        return passages, self._allowed.get(scopes_version(sql), allowed, scope)

    def _index_words(self, sql: Query, passage: int, words: str) -> None:
        sql("INSERT OR REPLACE INTO library_words (rowid, words) VALUES (?, ?)", passage, words)

    def _packed(self, vector: "Vectors") -> bytes:
        from agent_core.retrieval.index.vector_matrix import packed

        return packed(vector)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            misplaced = "Set FOOTNOTE_DATA_DIR to a folder that this user may write to."
            fix = _FIXES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, misplaced)
            raise LibraryError(f"The library in {self._path} cannot be used: {error}. {fix}") from None

    @contextmanager
    def _snapshot(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            except BaseException:
                connection.close()
                raise
            self._idle.append(connection)

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():  # touching a file that is open would free this process's locks on it
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
        connection = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
            made = "SELECT 1 FROM sqlite_master WHERE name = 'library_state'"
            if not connection.execute(made).fetchall():
                try:
                    connection.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} COMMIT;")
                except sqlite3.OperationalError:
                    connection.rollback()
                    if not connection.execute(made).fetchall():  # if the tables exist, another process made them
                        raise
            if not self._is_current(partial(_run, connection)):
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    self._migrate(partial(_run, connection))
            connection.execute(_TOKENS)
        except BaseException:
            connection.close()
            raise
        return connection


def _content_version(connection: sqlite3.Connection) -> object:
    return _run(connection, "SELECT id, changes FROM library_state")


def _run(connection: sqlite3.Connection, statement: str, *parameters: object) -> list[Any]:
    return connection.execute(statement, [*map(storable, parameters)]).fetchall()
