"""A `Scope` in SQL. It must say what `Scope.covers` says, which checks single documents."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent_core.retrieval.index.sql import Query, placeholders
from agent_core.retrieval.types import Scope

CACHED_SCOPES = 32


@dataclass(frozen=True, slots=True)
class ScopeSize:
    passages: int
    share: float  # of the library's passages


def size_of(sql: Query, scope: Scope) -> ScopeSize:
    condition, parameters = scope_condition(scope)
    query = f"SELECT sum(passages) FILTER (WHERE {condition}), sum(passages) FROM library_documents d"
    [(inside, total)] = sql(query, *parameters)
    return ScopeSize(inside, inside / total) if inside else ScopeSize(0, 0)


def scope_condition(scope: Scope) -> tuple[str, list[object]]:
    """The condition that a document `d` is in a scope, with its parameters."""
    whole = [name for name in scope.collections if name not in scope.by_source]
    by_source = [name for name in scope.collections if name in scope.by_source]
    ids = ",".join(f"{id:d}" for id in scope.permitted) or "NULL"  # there may be more than a statement has parameters
    permitted = f"d.collection IN ({placeholders(by_source)}) AND d.permissions IN ({ids})"
    condition = f"(d.collection IN ({placeholders(whole)}) OR {permitted})"
    if not scope.hidden:
        return condition, [*whole, *by_source]
    hidden, paths = under_condition(scope.hidden)
    return f"{condition} AND NOT {hidden}", [*whole, *by_source, *paths]


def under_condition(paths: Sequence[tuple[str, str]]) -> tuple[str, list[object]]:
    """The condition that a document `d` is at or below one of these paths, each of which comes with its collection."""
    each = "(d.collection = ? AND substr(d.name || '/', 1, ?) IN (?, ?))"
    parameters = [value for name, path in paths for value in (name, len(path) + 1, f"{path}/", f"{path}?")]
    return f"({' OR '.join([each] * len(paths))})", [*parameters]


def scopes_version(sql: Query) -> object:
    """It changes whenever any scope may have gained or lost a passage."""
    return sql("SELECT id, changes, permission_changes FROM library_state")
