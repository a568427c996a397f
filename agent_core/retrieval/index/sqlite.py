"""The index in one SQLite file: FTS5 for keyword search, and NumPy over an in-memory copy for vector search."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent_core.retrieval.index.base import TABLES, Index, Scores, scope_condition, storable
from agent_core.retrieval.index.permissions import Query
from agent_core.retrieval.types import LibraryError, Scope
from agent_core.text.words import is_prefix

if TYPE_CHECKING:
    from agent_core.retrieval.embedding import Vectors
    from agent_core.retrieval.index.vector_matrix import VectorMatrix

_SERIAL = "INTEGER PRIMARY KEY AUTOINCREMENT"
_SCHEMA = f"""
{TABLES.format(serial=_SERIAL, vector="BLOB")}
CREATE VIRTUAL TABLE library_words USING fts5(words, tokenize = "porter unicode61 categories 'L* N* Co M*'");
CREATE TRIGGER library_forgets AFTER DELETE ON library_passages
BEGIN DELETE FROM library_words WHERE rowid = old.id; END;
INSERT INTO library_state VALUES (1, 0);
"""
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
        self._loading = threading.Lock()
        self._matrix: tuple[tuple[str, int], VectorMatrix] | None = None

    def exists(self) -> bool:
        with self._explained():
            return self._path.exists()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[Query]:
        with self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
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
        match = " OR ".join(f'"{term}"*' if is_prefix(term) else f'"{term}"' for term in terms)
        with self.transaction() as sql:
            held = {name for (name,) in sql("SELECT name FROM library_collections")}
            query = "SELECT rowid, -bm25(library_words) FROM library_words w WHERE library_words MATCH ?"
            parameters: list[object] = []
            if (
                scope.hidden or scope.by_source or not held <= {*scope.collections}
            ):  # looking up every match is slow, so only if need be
                condition, parameters = scope_condition(scope)
                query += f" AND EXISTS (SELECT 1 FROM library_passages p WHERE p.id = w.rowid AND {condition})"
            return dict(sql(f"{query} ORDER BY 2 DESC LIMIT ?", match, *parameters, limit))

    def by_vector(self, model: str, vector: "Vectors", scope: Scope, limit: int) -> Scores:
        from agent_core.retrieval.index.vector_matrix import VectorMatrix

        with self._loading, self._connection() as connection:
            version = model, connection.execute("SELECT changes FROM library_state").fetchone()[0]
            if not self._matrix or self._matrix[0] != version:
                self._matrix = None  # so that two copies are never held
                tables = "library_passages p CROSS JOIN library_vectors v ON v.model = ? AND v.digest = p.digest"
                rows = connection.execute(f"SELECT p.id, p.collection, v.vector FROM {tables}", [model])
                self._matrix = version, VectorMatrix(rows, len(vector))
            matrix = self._matrix[1]
        return matrix.nearest(vector, scope.collections, self._hidden_passages(scope), limit)

    def _hidden_passages(self, scope: Scope) -> list[int]:
        if not (scope.hidden or scope.by_source):
            return []
        condition, parameters = scope_condition(scope)
        with self.transaction() as sql:
            return [
                id for (id,) in sql(f"SELECT id FROM library_passages p WHERE ({condition}) IS NOT TRUE", *parameters)
            ]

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
        except BaseException:
            connection.close()
            raise
        return connection


def _run(connection: sqlite3.Connection, statement: str, *parameters: object) -> list[Any]:
    return connection.execute(statement, [*map(storable, parameters)]).fetchall()
