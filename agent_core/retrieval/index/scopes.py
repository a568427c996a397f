"""A `Scope` in SQL. It must say what `Scope.covers` says, which checks single documents."""

from collections.abc import Sequence

from agent_core.retrieval.index.sql import Query, placeholders
from agent_core.retrieval.types import Scope

CACHED_SCOPES = 32


def scope_condition(scope: Scope, numbers: str) -> tuple[str, list[object]]:
    """The condition that a document `d` is in a scope, with its parameters.

    `numbers` is this database's query for the numbers in one parameter, which has commas between them.
    """
    whole = [name for name in scope.collections if name not in scope.by_source]
    by_source = [name for name in scope.collections if name in scope.by_source]
    permitted = f"d.collection IN ({placeholders(by_source)}) AND d.permissions IN ({numbers})"
    condition = f"(d.collection IN ({placeholders(whole)}) OR {permitted})"
    parameters: list[object] = [*whole, *by_source, ",".join(map(str, scope.permitted))]
    if not scope.hidden:
        return condition, parameters
    hidden, paths = under_condition(scope.hidden)
    return f"{condition} AND NOT {hidden}", parameters + paths


def under_condition(paths: Sequence[tuple[str, str]]) -> tuple[str, list[object]]:
    """The condition that a document `d` is at or below one of these paths, each of which comes with its collection."""
    each = "(d.collection = ? AND substr(d.name || '/', 1, ?) IN (?, ?))"
    parameters = [value for name, path in paths for value in (name, len(path) + 1, f"{path}/", f"{path}?")]
    return f"({' OR '.join([each] * len(paths))})", [*parameters]


def scopes_version(sql: Query) -> object:
    """It changes whenever any scope may have gained or lost a passage."""
    return sql("SELECT id, changes, permission_changes FROM library_state")
