"""The change log: which documents were written or dropped, in order, so that another process can follow a sync.

It has one row for each document that the library ever held, with a digest in place of its name.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from agent_core.retrieval.index.sql import Query, placeholders

_ROWS_A_STATEMENT = 400


def document_key(collection: str, name: str) -> str:
    """The same in every library that holds the document."""
    return hashlib.sha256(f"{collection}/{name}".encode(errors="replace")).hexdigest()[:24]


def names_in(sql: Query, collection: str) -> list[str]:
    return [name for (name,) in sql("SELECT name FROM library_documents WHERE collection = ?", collection)]


def log_changes(sql: Query, collection: str, *names: str) -> None:
    """Call this last in the transaction, after updating `library_state`.

    That row's lock makes Postgres commit the entries in the order of their ids, so a reader never skips one.
    """
    for start in range(0, len(names), _ROWS_A_STATEMENT):
        keys = [document_key(collection, name) for name in names[start : start + _ROWS_A_STATEMENT]]
        sql(f"DELETE FROM library_changes WHERE document IN ({placeholders(keys)})", *keys)
        rows = ", ".join(["(?, ?)"] * len(keys))
        values = [value for key in keys for value in (key, time.time())]
        sql(f"INSERT INTO library_changes (document, at) VALUES {rows}", *values)


@dataclass(frozen=True, slots=True)
class DocumentState:
    fingerprint: str = ""  # of the file that its passages were read from. Empty if it has none.
    changed_at: float = 0  # when this library last wrote or dropped it. 0 if that was never logged.
    permissions: int = 0
    is_unreadable: bool = False  # it has no passages, and a note says why


@dataclass(frozen=True, slots=True)
class ChangeLog:
    """Each method blocks, and raises `LibraryError`."""

    transaction: Callable[[], AbstractContextManager[Query]]

    def after(self, position: int, limit: int) -> Sequence[tuple[int, str]]:
        """The next entries, each a position and a `document_key`.

        A position past the end means that the library was restored from an older copy, so the log is read again.
        """
        with self.transaction() as sql:
            [(end,)] = sql("SELECT coalesce(max(id), 0) FROM library_changes")
            query = "SELECT id, document FROM library_changes WHERE id > ? ORDER BY id LIMIT ?"
            return [(id, key) for id, key in sql(query, position if position <= end else 0, limit)]

    def state_of(self, collection: str, name: str) -> DocumentState:
        query = (
            "SELECT fingerprint, passages, permissions, note FROM library_documents WHERE collection = ? AND name = ?"
        )
        with self.transaction() as sql:
            [(fingerprint, passages, permissions, note)] = sql(query, collection, name) or [("", 0, 0, "")]
            logged = sql("SELECT at FROM library_changes WHERE document = ?", document_key(collection, name))
        changed_at = logged[0][0] if logged else 0
        return DocumentState(fingerprint if passages else "", changed_at, permissions, bool(note) and not passages)

    def versions_holding(self, collection: str, digest: str) -> dict[str, str]:
        """The fingerprint of each document that holds a passage, by its name."""
        query = (
            "SELECT d.name, d.fingerprint FROM library_passages p JOIN library_documents d ON d.id = p.document "
            "WHERE p.collection = ? AND p.digest = ?"
        )
        with self.transaction() as sql:
            return {row[0]: row[1] for row in sql(query, collection, digest)}
