"""The part of the index that stores who may read each document, as its service reported it.

Documents with equal permissions share one row, whose id is never reused. A document with the id 0 is withheld.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping, Set
from contextlib import AbstractContextManager
from functools import partial

from agent_core.access.document_permissions import Group, Permissions, PermissionTable
from agent_core.retrieval.index.cache import VersionedCache
from agent_core.retrieval.index.sql import Query

_CHANGED = "UPDATE library_state SET permission_changes = permission_changes + 1"
# It follows `_CHANGED`. The number comes from there so that a collection that is added again never repeats one.
_TABLE_CHANGED = (
    "UPDATE library_collections SET table_version = (SELECT permission_changes FROM library_state) WHERE name = ?"
)


class PermissionStore:
    """Like those of `Index`, each method blocks, runs as one transaction, and raises `LibraryError`."""

    def __init__(self, transaction: Callable[..., AbstractContextManager[Query]]) -> None:
        self._transaction = transaction
        self._tables: dict[str, VersionedCache[PermissionTable]] = {}

    def tables(self, sql: Query, collections: Collection[str]) -> Mapping[str, PermissionTable]:
        """The tables of these collections. Each is read again only after it has changed."""
        self._tables = caches = {name: self._tables.get(name) or VersionedCache() for name in collections}
        rows = sql("SELECT name, id, table_version FROM library_collections, library_state") if collections else []
        return {
            name: caches[name].get(version, partial(_table, sql, name)) for name, *version in rows if name in caches
        }

    def current(self, collection: str) -> tuple[dict[str, Permissions], dict[str, Group]]:
        """The stored permissions by document, and the stored groups by name."""
        with self._transaction() as sql:
            table = _table(sql, collection)
            rows = sql("SELECT name, permissions FROM library_documents WHERE collection = ?", collection)
        documents = {name: table.permissions[id] for name, id in rows if id in table.permissions}
        return documents, {group.name: group for group in table.groups}

    def save(self, collection: str, documents: Mapping[str, Permissions], groups: Collection[Group]) -> None:
        """A document that has not been read yet gets a row, so that its text is never there without them."""
        with self._transaction(writing=True) as sql:
            sql(_CHANGED)
            _save_groups(sql, collection, groups)
            ids = {each: _id_of(sql, collection, each) for each in {*documents.values()}}
            for name, permissions in documents.items():
                sql(
                    "INSERT INTO library_documents (collection, name, permissions) VALUES (?, ?, ?) "
                    "ON CONFLICT (collection, name) DO UPDATE SET permissions = excluded.permissions",
                    *(collection, name, ids[permissions]),
                )

    def complete(
        self, collection: str, began_at: float, unlisted: Set[str], groups: Collection[Group], gone: Set[str]
    ) -> None:
        """End a refresh: withhold the `unlisted` documents, save these groups, and delete those that are `gone`."""
        is_used = "EXISTS (SELECT 1 FROM library_documents d WHERE d.permissions = library_permissions.id)"
        unused = f"FROM library_permissions WHERE collection = ? AND NOT {is_used}"
        with self._transaction(writing=True) as sql:
            if unlisted or groups or gone or sql(f"SELECT 1 {unused} LIMIT 1", collection):
                sql(_CHANGED)
                sql(_TABLE_CHANGED, collection)
            for name in unlisted:
                sql("UPDATE library_documents SET permissions = 0 WHERE collection = ? AND name = ?", collection, name)
            _save_groups(sql, collection, groups)
            for name in gone:
                sql("DELETE FROM library_groups WHERE collection = ? AND name = ?", collection, name)
            sql(f"DELETE {unused}", collection)
            update = "UPDATE library_collections SET permissions_at = ?, permissions_failure = '' WHERE name = ?"
            sql(update, began_at, collection)

    def note_failure(self, collection: str, failure: str) -> None:
        with self._transaction(writing=True) as sql:
            sql("UPDATE library_collections SET permissions_failure = ? WHERE name = ?", failure, collection)

    def erase(self, collection: str) -> None:
        """Delete a collection's permissions and groups, which withholds all its documents."""
        with self._transaction(writing=True) as sql:
            sql(_CHANGED)
            sql(_TABLE_CHANGED, collection)
            sql("UPDATE library_documents SET permissions = 0 WHERE collection = ? AND permissions <> 0", collection)
            for table in ("library_permissions", "library_groups"):
                sql(f"DELETE FROM {table} WHERE collection = ?", collection)
            sql("UPDATE library_collections SET permissions_at = 0 WHERE name = ?", collection)


def _table(sql: Query, collection: str) -> PermissionTable:
    rows = sql("SELECT id, permissions FROM library_permissions WHERE collection = ?", collection)
    groups = sql("SELECT name, members, problem FROM library_groups WHERE collection = ?", collection)
    return PermissionTable(
        {id: Permissions.from_json(text) for id, text in rows},
        [Group(name, frozenset(json.loads(members)), problem) for name, members, problem in groups],
    )


def _id_of(sql: Query, collection: str, permissions: Permissions) -> int:
    text = permissions.to_json()
    key = (collection, hashlib.sha256(text.encode()).hexdigest())
    if not (rows := sql("SELECT id FROM library_permissions WHERE collection = ? AND digest = ?", *key)):
        sql(_TABLE_CHANGED, collection)
        insert = "INSERT INTO library_permissions (collection, digest, permissions) VALUES (?, ?, ?) RETURNING id"
        rows = sql(insert, *key, text)
    return int(rows[0][0])


def _save_groups(sql: Query, collection: str, groups: Collection[Group]) -> None:
    if groups:
        sql(_TABLE_CHANGED, collection)
    for group in groups:
        sql(
            "INSERT INTO library_groups VALUES (?, ?, ?, ?) "
            "ON CONFLICT (collection, name) DO UPDATE SET members = excluded.members, problem = excluded.problem",
            *(collection, group.name, json.dumps(sorted(group.members)), group.problem),
        )
