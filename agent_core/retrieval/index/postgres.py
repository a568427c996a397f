"""The index in Postgres, which workers on any number of machines can share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import psycopg

from agent_core.retrieval.index.base import TABLES, Index, Scores, scope_condition, storable
from agent_core.retrieval.index.permissions import Query
from agent_core.retrieval.types import LibraryError, Scope, without_login
from agent_core.text.words import is_prefix

if TYPE_CHECKING:
    from agent_core.retrieval.embedding import Vectors

_Session = psycopg.Connection[tuple[Any, ...]]

_SCHEMA_LOCK, _SYNC_LOCK = 0x466F6F74_01, 0x466F6F74  # advisory locks
_SERIAL = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
_SCHEMA = f"""
CREATE EXTENSION IF NOT EXISTS vector;
{TABLES.format(serial=_SERIAL, vector="vector")}
CREATE TABLE library_words (passage BIGINT PRIMARY KEY REFERENCES library_passages ON DELETE CASCADE, words tsvector);
CREATE INDEX library_words_by_word ON library_words USING gin (words);
INSERT INTO library_state VALUES (1, 0);
"""
# `ts_rank` takes no account of how rare a word is, so each term is ranked alone and weighed as BM25 would.
_BY_WORDS = """
SELECT passage, sum(rank * ln(1 + (total - holders + 0.5) / (holders + 0.5))) AS score
FROM (
    SELECT w.passage, ts_rank(w.words, term, 1) AS rank, count(*) OVER (PARTITION BY term) AS holders
    FROM (SELECT DISTINCT to_tsquery('english', typed) AS term FROM unnest(?::text[]) typed) terms
    JOIN library_words w ON w.words @@ term
) matches
JOIN library_passages p ON p.id = passage, (SELECT count(*) AS total FROM library_passages) passages
WHERE {} GROUP BY passage ORDER BY score DESC, passage LIMIT ?
"""
_BY_VECTOR = """
SELECT p.id, -(v.vector <#> ?::vector) AS cosine FROM library_passages p JOIN library_vectors v USING (digest)
WHERE v.model = ? AND {} ORDER BY cosine DESC, p.id LIMIT ?
"""
# A server that has gone silent is noticed in seconds, not in the system's quarter of an hour.
_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 30}


class PostgresIndex(Index):
    serial = _SERIAL

    def __init__(self, url: str) -> None:
        self.location = without_login(url).partition("?")[0]
        self._url = url
        self._idle: list[_Session] = []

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
        typed = [f"'{term}':*" if is_prefix(term) else f"'{term}'" for term in terms]
        condition, parameters = scope_condition(scope)
        with self.transaction() as sql:
            return dict(sql(_BY_WORDS.format(condition), typed, *parameters, limit))

    def by_vector(self, model: str, vector: "Vectors", scope: Scope, limit: int) -> Scores:
        condition, parameters = scope_condition(scope)
        with self.transaction() as sql:
            return dict(sql(_BY_VECTOR.format(condition), self._packed(vector), model, *parameters, limit))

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
