"""The `Index` base class: the migration and the queries that SQLite and Postgres share."""

import hashlib
import json
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import fields, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from agent_core.access import ACL
from agent_core.conversation.codec import decode, encode
from agent_core.documents.readers import Document, Passage
from agent_core.documents.readers.places import span_of
from agent_core.documents.tables import Table
from agent_core.retrieval.index.changes import log_changes, names_in
from agent_core.retrieval.index.permissions import PermissionStore
from agent_core.retrieval.index.schema import FORMAT, FORMAT_2
from agent_core.retrieval.index.scopes import under_condition
from agent_core.retrieval.index.sql import Query, Scores, placeholders
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.overlaps import Overlap, overlaps_among, root_of
from agent_core.retrieval.reader_versions import reader_version
from agent_core.retrieval.restrictions import Restrictions
from agent_core.retrieval.spreadsheets import Spreadsheet
from agent_core.retrieval.types import Collection, CollectionStats, Extract, LibraryError, Scope, StoredVersion
from agent_core.text.words import as_read, indexed_words

if TYPE_CHECKING:
    from agent_core.retrieval.embedding import Vectors

# Format 1 kept letters such as ø and ł, and the vowel marks of Hebrew and Arabic, in its keywords.
_FOLDED_SINCE_FORMAT_1 = re.compile("[\u00c6-\u01ff\u0591-\u06ff\ufb1d-\ufefc]")
_COLUMNS = [field.name for field in fields(Collection)]
_EXTRACT = (
    "d.collection, d.name, d.title, d.url, p.position, p.place, p.anchor, p.text, p.digest, d.date, d.permissions"
)
_PASSAGES = "library_passages p JOIN library_documents d ON d.id = p.document"
_EMBEDDED = "EXISTS (SELECT 1 FROM library_vectors v WHERE v.model = ? AND v.digest = p.digest)"
_CHANGED = "UPDATE library_state SET changes = changes + 1"


class Index(ABC):
    """Each public method blocks, runs as one transaction, and raises `LibraryError` when the database fails."""

    location: str  # the path or address to show in messages, with no password
    serial: str  # the type of a primary key that counts up, and is never reused
    own_format_2: Sequence[str] = ()  # what only this database adds in format 2

    @cached_property
    def permissions(self) -> PermissionStore:
        return PermissionStore(self.transaction)

    @abstractmethod
    def transaction(self, *, writing: bool = False) -> AbstractContextManager[Query]: ...

    @abstractmethod
    def try_lock(self, name: str) -> Callable[[], None] | None:
        """Take the lock of this name, until the returned function is called or the process dies. None if it is held."""

    @abstractmethod
    def by_words(self, terms: Sequence[str], scope: Scope, limit: int) -> Scores:
        """The passages with any of the terms. A term of several words is a phrase.

        A word's rarity is judged within the scope, so that hidden documents do not sway the scores.
        """

    @abstractmethod
    def by_vector(self, model: str, vector: "Vectors", scope: Scope, limit: int) -> Scores: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _index_words(self, sql: Query, passage: int, words: str) -> None: ...

    @abstractmethod
    def _packed(self, vector: "Vectors") -> object: ...

    def exists(self) -> bool:
        """False if the database has not been created yet, and so is empty. Asking does not create it."""
        return True

    def _is_current(self, sql: Query) -> bool:
        [(found,)] = sql("SELECT format FROM library_state")
        if found > FORMAT:
            raise LibraryError(
                f"The library in {self.location} has format {found}, and this Footnote reads {FORMAT}. Upgrade it."
            )
        return bool(found == FORMAT)

    def _migrate(self, sql: Query) -> None:
        """Upgrade format 1, giving each collection the audience `team`. Call it with other writers locked out."""
        if self._is_current(sql):
            return
        for statement in (*FORMAT_2, *self.own_format_2):
            sql(statement.replace("{serial}", self.serial))
        for collection in _collections(sql):
            sql("UPDATE library_collections SET root = ? WHERE name = ?", root_of(collection), collection.name)
        self._refold_words(sql)
        sql("UPDATE library_state SET format = ?, id = ?", FORMAT, secrets.token_hex(6))

    def _refold_words(self, sql: Query) -> None:
        query = f"SELECT p.id, d.name, p.lead, p.text FROM {_PASSAGES} WHERE p.id > ? ORDER BY p.id LIMIT 1000"
        key = 0
        while rows := sql(query, key):
            for key, name, lead, text in rows:
                if _FOLDED_SINCE_FORMAT_1.search(name + lead + text):
                    self._index_words(sql, key, _keywords(name, lead, text))

    def collections(self) -> list[Collection]:
        if not self.exists():
            return []
        with self.transaction() as sql:
            return _collections(sql)

    def listing(self) -> Listing:
        if not self.exists():
            return Listing()
        with self.transaction() as sql:
            collections, removed = _collections(sql), _removed(sql)
            [(id, changes, restrictions)] = sql("SELECT id, changes, restrictions FROM library_state")
            return Listing(
                id,
                changes,
                collections,
                filled=_collections_in(sql, "library_passages"),
                with_tables=_collections_in(sql, "library_spreadsheets"),
                removed=removed,
                restrictions=Restrictions.from_json(restrictions),
                overlaps=[replace(each, is_held=_is_held(sql, each)) for each in overlaps_among(collections, removed)],
                permissions=self.permissions.tables(sql, [c.name for c in collections if c.audience.is_source]),
            )

    def restrict(self, change: Callable[[Restrictions], Restrictions]) -> Restrictions:
        """Change the stored restrictions, and return them."""
        with self.transaction(writing=True) as sql:
            [(stored,)] = sql("UPDATE library_state SET format = format RETURNING restrictions")  # which locks the row
            changed = change(Restrictions.from_json(stored))
            sql("UPDATE library_state SET restrictions = ?", changed.to_json())
        return changed

    def set_audience(self, collection: str, audience: ACL) -> None:
        with self.transaction(writing=True) as sql:
            sql("UPDATE library_collections SET audience = ? WHERE name = ?", _stored(audience), collection)

    def stats(self, collection: Collection, model: str) -> CollectionStats:
        with self.transaction() as sql:
            counts = f"count(DISTINCT document), count(*), count(*) FILTER (WHERE {_EMBEDDED})"
            [row] = sql(f"SELECT {counts} FROM library_passages p WHERE collection = ?", model, collection.name)
            notes = sql("SELECT name, note FROM library_documents WHERE collection = ? AND note <> ''", collection.name)
        return CollectionStats(
            collection, row[0], row[1], row[2], tuple(sorted(f"{name}: {note}" for name, note in notes))
        )

    def save(self, collection: Collection) -> None:
        """Insert or update a collection. An existing one keeps who may read it, which other methods change."""
        values = [_stored(getattr(collection, name)) for name in _COLUMNS]
        kept = ("name", "audience", "permissions_at", "permissions_failure")
        updates = ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS if name not in kept)
        with self.transaction(writing=True) as sql:
            insert = f"INSERT INTO library_collections ({', '.join(_COLUMNS)}) VALUES ({placeholders(values)})"
            sql(f"{insert} ON CONFLICT (name) DO UPDATE SET {updates}", *values)

    def save_sync(self, collection: Collection) -> None:
        """Save only the results of a sync, so that changes which the operator made meanwhile are not overwritten."""
        with self.transaction(writing=True) as sql:
            found = (collection.titles, collection.synced_at, collection.failure, collection.name)
            sql("UPDATE library_collections SET titles = ?, synced_at = ?, failure = ? WHERE name = ?", *found)

    def remove(self, collection: str) -> None:
        with self.transaction(writing=True) as sql:
            names = names_in(sql, collection)
            sql("DELETE FROM library_collections WHERE name = ?", collection)
            sql(_CHANGED)
            log_changes(sql, collection, *names)

    def note_removed(self, collection: Collection) -> None:
        """Remember a removed collection's audience, since another collection may hold the same documents."""
        row = (collection.name, collection.kind, collection.root, _stored(collection.audience))
        with self.transaction(writing=True) as sql:
            sql("DELETE FROM library_removed WHERE root = ?", collection.root)
            sql(f"INSERT INTO library_removed VALUES ({placeholders(row)})", *row)

    def versions(self, collection: str) -> dict[str, StoredVersion]:
        """What syncs have stored, by name. A document of which only the permissions are known is left out."""
        columns = ", ".join(field.name for field in fields(StoredVersion))
        is_synced = "permissions = 0 OR fingerprint <> '' OR version <> '' OR note <> ''"
        query = f"SELECT name, {columns} FROM library_documents WHERE collection = ? AND ({is_synced})"
        with self.transaction() as sql:
            return {name: StoredVersion(*rest) for name, *rest in sql(query, collection)}

    def titles(self, collection: str, scope: Scope | None = None) -> dict[str, str]:
        """The title of each document that has passages and is in the scope, by the document's name."""
        query = "SELECT name, title, permissions FROM library_documents WHERE collection = ? AND title <> ''"
        with self.transaction() as sql:
            rows = sql(query, collection)
        return {name: title for name, title, id in rows if scope is None or scope.covers(collection, name, id)}

    def put(
        self,
        collection: str,
        name: str,
        url: str,
        fingerprint: str,
        document: Document,
        sheet: Spreadsheet | None = None,
        version: str = "",
    ) -> None:
        """Store a document that was just read, in place of any earlier version. It keeps its permissions.

        If its reading is unfinished, the next sync reads it again.
        """
        with self.transaction(writing=True) as sql:
            owner = _replace_document(
                sql,
                collection,
                name,
                title=document.title,
                url=url,
                note=" ".join(document.notes),
                fingerprint=fingerprint,
                kind=document.kind,
                reader=0 if document.is_unfinished else reader_version(document.kind),
                date=str(document.date or ""),
                version="" if document.is_unfinished else version,
                passages=len(document.passages),
            )
            columns = "document, collection, position, digest, place, anchor, lead, text"
            for position, passage in enumerate(document.passages, 1):
                lead = _breadcrumb(name, document, passage)
                digest = hashlib.sha256((lead + passage.text).encode(errors="replace")).hexdigest()[:24]
                values = (owner, collection, position, digest, passage.place, passage.anchor, lead, passage.text)
                [(key,)] = sql(
                    f"INSERT INTO library_passages ({columns}) VALUES ({placeholders(values)}) RETURNING id", *values
                )
                self._index_words(sql, key, _keywords(name, lead, passage.text))
            if sheet:
                stored = (owner, collection, sheet.digest, encode(sheet.tables), sheet.database)
                sql(f"INSERT INTO library_spreadsheets VALUES ({placeholders(stored)})", *stored)
            sql(_CHANGED)
            log_changes(sql, collection, name)

    def set_date(self, collection: str, name: str, date: str) -> None:
        with self.transaction(writing=True) as sql:
            sql("UPDATE library_documents SET date = ? WHERE collection = ? AND name = ?", date, collection, name)

    def set_version(self, collection: str, name: str, version: str) -> None:
        with self.transaction(writing=True) as sql:
            sql("UPDATE library_documents SET version = ? WHERE collection = ? AND name = ?", version, collection, name)

    def note(self, collection: str, name: str, note: str, version: str = "") -> None:
        """Record why a document could not be read. It keeps its passages.

        The next sync reads it again, unless it still has this `version` and no reader has improved.
        """
        row = (collection, name, note, version, reader_version("") if version else 0)
        with self.transaction(writing=True) as sql:
            insert = "INSERT INTO library_documents (collection, name, note, version, reader) VALUES (?, ?, ?, ?, ?)"
            updates = "note = excluded.note, version = excluded.version, reader = excluded.reader"
            sql(f"{insert} ON CONFLICT (collection, name) DO UPDATE SET {updates}", *row)

    def drop(self, collection: str, name: str) -> None:
        with self.transaction(writing=True) as sql:
            sql("DELETE FROM library_documents WHERE collection = ? AND name = ?", collection, name)
            sql(_CHANGED)
            log_changes(sql, collection, name)

    def unembedded(self, model: str) -> list[int]:
        """The id of one passage for each distinct text that has no vector yet."""
        with self.transaction() as sql:
            rows = sql(
                f"SELECT min(id) FROM library_passages p WHERE NOT {_EMBEDDED} GROUP BY digest ORDER BY 1", model
            )
        return [key for (key,) in rows]

    def texts(self, passages: Sequence[int]) -> dict[str, str]:
        """The text to embed for these passages, by digest."""
        with self.transaction() as sql:
            rows = sql(
                f"SELECT digest, lead || text FROM library_passages WHERE id IN ({placeholders(passages)})", *passages
            )
        return {digest: as_read(text) for digest, text in rows}

    def keep_vectors(self, model: str, digests: Sequence[str], vectors: "Vectors") -> None:
        with self.transaction(writing=True) as sql:
            for digest, vector in zip(digests, vectors, strict=True):
                sql(
                    "INSERT INTO library_vectors VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                    model,
                    digest,
                    self._packed(vector),
                )
            sql(_CHANGED)

    def prune_vectors(self, keeping: str | None = None) -> None:
        """Delete the vectors that no passage uses. If `keeping` names a model, also delete other models' vectors."""
        with self.transaction(writing=True) as sql:
            held = "SELECT digest FROM library_vectors EXCEPT SELECT digest FROM library_passages"
            sql(f"DELETE FROM library_vectors WHERE digest IN ({held})")
            if keeping:
                sql("DELETE FROM library_vectors WHERE model <> ?", keeping)

    def index_vectors(self, model: str) -> None:  # noqa: B027
        """Build an index of a model's vectors, if this database keeps one and lacks it. Searches go on meanwhile."""

    def has_vectors(self) -> bool:
        with self.transaction() as sql:
            return bool(sql("SELECT 1 FROM library_vectors LIMIT 1"))

    def extracts(self, passages: Sequence[int], model: str, scope: Scope) -> dict[int, tuple[Extract, bool]]:
        """The passages that still exist and are in the scope, each with whether it has a vector."""
        query = f"SELECT p.id, {_EMBEDDED}, {_EXTRACT} FROM {_PASSAGES} WHERE p.id IN ({placeholders(passages)})"
        with self.transaction() as sql:
            rows = sql(f"{query} ORDER BY p.id", model, *passages)
        found = ((key, Extract(*rest), bool(embedded)) for key, embedded, *rest in rows)
        return {
            key: (extract, embedded)
            for key, extract, embedded in found
            if scope.covers(extract.collection, extract.document, extract.permissions)
        }

    def held(self, passages: Iterable[tuple[str, str]], scope: Scope) -> set[tuple[str, str]]:
        """Of these pairs of a collection and a digest, those that are still there and in the scope."""
        queries = [
            f"SELECT d.collection, d.name, d.permissions FROM {table} p JOIN library_documents d ON d.id = p.document "
            "WHERE p.collection = ? AND p.digest = ?"
            for table in ("library_passages", "library_spreadsheets")
        ]
        with self.transaction() as sql:
            return {
                each
                for each in passages
                if any(scope.covers(*document) for query in queries for document in sql(query, *each))
            }

    def documents_holding(self, collection: str, digest: str) -> list[str]:
        queries = [
            f"SELECT d.name FROM {table} p JOIN library_documents d ON d.id = p.document "
            "WHERE p.collection = ? AND p.digest = ?"
            for table in ("library_passages", "library_spreadsheets")
        ]
        with self.transaction() as sql:
            return sorted({name for query in queries for (name,) in sql(query, collection, digest)})

    def permission_ids(self, documents: Iterable[tuple[str, str]]) -> dict[tuple[str, str], int]:
        query = "SELECT permissions FROM library_documents WHERE collection = ? AND name = ? AND title <> ''"
        with self.transaction() as sql:
            return {each: id for each in documents for (id,) in sql(query, *each)}

    def spreadsheet(self, collection: str, name: str, scope: Scope, *, with_data: bool) -> Spreadsheet | None:
        """A document's tables, if it has any and is in the scope."""
        query = f"""
            SELECT d.name, p.description, p.digest, {"p.data" if with_data else "NULL"}, d.url, d.date, d.permissions
            FROM library_spreadsheets p JOIN library_documents d ON d.id = p.document
            WHERE d.collection = ? AND d.name = ?
        """
        with self.transaction() as sql:
            rows = sql(query, collection, name)
        for stored_name, description, digest, data, url, date, permissions in rows:
            if scope.covers(collection, stored_name, permissions):
                return Spreadsheet(decode(tuple[Table, ...], description), digest, data or b"", url, date, permissions)
        return None

    def document(self, collection: str, name: str) -> list[Extract]:
        with self.transaction() as sql:
            wanted = "WHERE d.collection = ? AND d.name = ? ORDER BY p.position"
            return [Extract(*row) for row in sql(f"SELECT {_EXTRACT} FROM {_PASSAGES} {wanted}", collection, name)]


def _replace_document(sql: Query, collection: str, name: str, **values: object) -> int:
    """Write a document's row, delete its passages and tables, and return its id."""
    row, updates = (collection, name, *values.values()), ", ".join(f"{each} = excluded.{each}" for each in values)
    insert = f"INSERT INTO library_documents (collection, name, {', '.join(values)}) VALUES ({placeholders(row)})"
    [(id,)] = sql(f"{insert} ON CONFLICT (collection, name) DO UPDATE SET {updates} RETURNING id", *row)
    for table in ("library_passages", "library_spreadsheets"):
        sql(f"DELETE FROM {table} WHERE document = ?", id)
    return int(id)


def _collections(sql: Query) -> list[Collection]:
    rows = sql(f"SELECT {', '.join(_COLUMNS)} FROM library_collections ORDER BY name")
    at = _COLUMNS.index("audience")
    return [replace(Collection(*row), audience=ACL.of(*json.loads(row[at]))) for row in rows]


def _collections_in(sql: Query, table: str) -> frozenset[str]:
    has_rows = f"EXISTS (SELECT 1 FROM {table} t WHERE t.collection = c.name)"
    return frozenset(name for (name,) in sql(f"SELECT name FROM library_collections c WHERE {has_rows}"))


def _stored(value: object) -> object:
    return json.dumps(sorted(value.entries)) if isinstance(value, ACL) else value


def _removed(sql: Query) -> list[Collection]:
    rows = sql("SELECT name, kind, root, audience FROM library_removed ORDER BY name, root")
    return [
        Collection(name, kind, root, root=root, audience=ACL.of(*json.loads(audience)))
        for name, kind, root, audience in rows
    ]


def _is_held(sql: Query, overlap: Overlap) -> bool:
    if not overlap.paths:
        return True
    condition, parameters = under_condition([(overlap.outer.name, path) for path in overlap.paths])
    return bool(sql(f"SELECT 1 FROM library_documents d WHERE {condition} LIMIT 1", *parameters))


def _keywords(name: str, lead: str, text: str) -> str:
    return indexed_words(f"{PurePosixPath(name).stem} {lead}{text}")


def _breadcrumb(name: str, document: Document, passage: Passage) -> str:
    """The folders, title and headings above a passage. They are indexed with it, as its text may not name its topic.

    Line and page numbers are left out. They mean nothing, and an edit above them would change them all.
    """
    path = PurePosixPath(name.partition("://")[2].partition("/")[2] or name)
    headings = [part for part in passage.place.split(" > ") if part and not span_of(part)]
    parts = dict.fromkeys(
        [*path.parent.parts[-3:], *([] if document.title == path.name else [document.title]), *headings]
    )
    return "".join(f"{part} > " for part in parts)
