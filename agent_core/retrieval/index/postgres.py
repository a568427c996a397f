"""The index in Postgres, which workers on any number of machines can share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import psycopg

from agent_core.retrieval.index import postgres_vectors, postgres_words
from agent_core.retrieval.index.base import Index
from agent_core.retrieval.index.cache import VersionedCache
from agent_core.retrieval.index.postgres_scope import MeasuredScope
from agent_core.retrieval.index.schema import TABLES
from agent_core.retrieval.index.scopes import CACHED_SCOPES, scopes_version
from agent_core.retrieval.index.sql import Query, Scores, storable
from agent_core.retrieval.types import LibraryError, Scope, without_login

if TYPE_CHECKING:
    from agent_core.retrieval.embedding import Vectors

_Session = psycopg.Connection[tuple[Any, ...]]

_SCHEMA_LOCK, _BUILD_LOCK, _SYNC_LOCK = 0x466F6F74_01, 0x466F6F74_02, 0x466F6F74  # advisory locks
_SERIAL = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
_SCHEMA = f"""
CREATE EXTENSION IF NOT EXISTS vector;
{TABLES.format(serial=_SERIAL, vector="vector")}
CREATE TABLE library_words (passage BIGINT PRIMARY KEY REFERENCES library_passages ON DELETE CASCADE, words tsvector);
CREATE INDEX library_words_by_word ON library_words USING gin (words);
INSERT INTO library_state VALUES (1, 0);
"""
# A search is short, and reads pages that are in memory. Compiling it or starting workers would cost more than it saves.
_SEARCHING = """
SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL random_page_cost = 1.1; SET LOCAL work_mem = '32MB'
"""
# A server that has gone silent is noticed in seconds, not in the system's quarter of an hour.
_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 30}


class PostgresIndex(Index):
    serial = _SERIAL
    # They lead from a vector or a keyword to the passage's document, without reading its text.
    own_format_2 = (
        "CREATE INDEX library_passages_by_digest ON library_passages (digest) INCLUDE (id, document)",
        "CREATE INDEX library_passages_by_id ON library_passages (id) INCLUDE (document)",
    )

    def __init__(self, url: str) -> None:
        self.location = without_login(url).partition("?")[0]
        self._url = url
        self._idle: list[_Session] = []
        self._scopes = VersionedCache[MeasuredScope](CACHED_SCOPES)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[Query]:
        with self._explained():
            session = self._session()
            try:
                with session.transaction():
                    yield partial(_run, session)
            finally:
                self._idle.append(session)

    def try_lock(self, name: str) -> Callable[[], None] | None:
        with self._explained():
            session = self._session()
            if _run(session, "SELECT pg_try_advisory_lock(?, hashtext(?))", _SYNC_LOCK, name) != [(True,)]:
                self._idle.append(session)
                return None

        def release() -> None:
            with suppress(psycopg.Error), session:  # closing alone would free the lock, but only a moment later
                session.execute("SELECT pg_advisory_unlock_all()")

        return release

    def by_words(self, terms: Sequence[str], scope: Scope, limit: int) -> Scores:
        with self._searching(scope) as (sql, measured):
            return postgres_words.best_matches(sql, terms, measured, limit)

    def by_vector(self, model: str, vector: "Vectors", scope: Scope, limit: int) -> Scores:
        with self._searching(scope) as (sql, measured):
            return postgres_vectors.nearest(sql, model, self._packed(vector), measured, limit)

    def index_vectors(self, model: str) -> None:
        with self._explained(), self._session() as session:
            # The server may go on with a build whose process has died, and holds this lock until it ends.
            if _run(session, "SELECT pg_try_advisory_lock(?)", _BUILD_LOCK) == [(True,)]:
                postgres_vectors.build_index(partial(_run, session), model)

    @contextmanager
    def _searching(self, scope: Scope) -> Iterator[tuple[Query, MeasuredScope]]:
        with self.transaction() as sql:
            sql(_SEARCHING)
            yield sql, self._scopes.get(scopes_version(sql), lambda: MeasuredScope.of(sql, scope), scope)

    def _index_words(self, sql: Query, passage: int, words: str) -> None:
        insert = "INSERT INTO library_words VALUES (?, to_tsvector('english', ?))"
        sql(f"{insert} ON CONFLICT (passage) DO UPDATE SET words = excluded.words", passage, words)

    def _packed(self, vector: "Vectors") -> str:
        return f"[{','.join(f'{number:.6g}' for number in vector.tolist())}]"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            if isinstance(error, psycopg.ProgrammingError) and not error.sqlstate:
                reason = "the address is malformed"  # libpq would quote it, password and all
            fix = "Check that Postgres is running, and FOOTNOTE_LIBRARY_URL."
            if 'extension "vector"' in reason:
                fix = "Install pgvector on the server, and run `CREATE EXTENSION vector` there as a superuser."
            raise LibraryError(f"The library in {self.location} cannot be used: {reason}. {fix}") from None

    def _session(self) -> _Session:
        with suppress(IndexError):
            while True:
                session = self._idle.pop()
                with suppress(psycopg.Error):  # the server may have restarted since
                    session.execute("SELECT")
                    return session
                session.close()
        options = _TIMEOUTS | psycopg.conninfo.conninfo_to_dict(self._url) | {"client_encoding": "utf8"}
        session = psycopg.connect(
            psycopg.conninfo.make_conninfo("", **options), autocommit=True, prepare_threshold=None
        )
        try:
            with session.transaction():
                session.execute("SELECT pg_advisory_xact_lock(%s)", [_SCHEMA_LOCK])
                if not session.execute(
                    "SELECT FROM pg_tables WHERE tablename = 'library_state' AND schemaname = current_schema()"
                ).rowcount:
                    session.execute(_SCHEMA)
                self._migrate(partial(_run, session))
        except BaseException:
            session.close()
            raise
        return session


def _run(session: _Session, statement: str, *parameters: object) -> list[Any]:
    cursor = session.execute(statement.replace("?", "%s"), [*map(storable, parameters)])
    return cursor.fetchall() if cursor.description else []
