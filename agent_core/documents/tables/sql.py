"""Runs the model's SQL in a sandbox that can read only a thread's tables.

It blocks, so it runs in a process that can be killed.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from agent_core.documents.tables.engine import connect
from agent_core.documents.tables.formatting import format_value, listed
from agent_core.documents.tables.sql_names import sql_literal, sql_name, unique_name
from agent_core.documents.tables.table import Column, Table, TableError, TableFile
from agent_core.text.passages import shorten

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_TOKEN = re.compile(r"""'(?:[^']|'')*'|--.*|"((?:[^"]|"")+)"|`([^`]+)`|(\w+)""")
_EVERY_COLUMN = re.compile(
    r"(?i)(?:\b(?:select|distinct|all)|[,.])\s*\*|\)\s*\*\s*from\b|\b(?:columns|summarize|unpivot)\b"
)
_LONGEST_CELL = 2_000


@dataclass(frozen=True, slots=True)
class QueryResult:
    """The first rows of a query's result."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    count: int  # the number of rows in the whole result

    @classmethod
    def of(cls, columns: Sequence[str], rows: Sequence[Sequence[object]], count: int) -> "QueryResult":
        cells = (
            tuple("NULL" if value is None else format_value(value)[:_LONGEST_CELL] for value in row) for row in rows
        )
        return cls(tuple(columns), tuple(cells), count)


@dataclass(frozen=True, slots=True)
class Catalogue:
    """The tables that a query may read."""

    databases: Sequence[TableFile]

    @property
    def entries(self) -> list[tuple[TableFile, str, Table]]:
        """Each table's file, its stored name, and the table under its SQL name, which differs if two files clash."""
        entries: list[tuple[TableFile, str, Table]] = []
        for database in self.databases:
            for table in database.tables:
                name = unique_name(table.name, [each.name for _, _, each in entries])
                entries.append((database, table.name, replace(table, name=name)))
        return entries

    def used_by(self, sql: str) -> list[tuple[TableFile, Table]]:
        """Return the tables that a query names, each with its file."""
        names = names_in(sql)
        return [(database, table) for database, _, table in self.entries if table.name in names]

    def labels(self, sql: str, names: Sequence[str]) -> list[str]:
        """Return labels for a result's columns, using the file's own spelling for those that come from it."""
        known = {column.name: column.label for _, table in self.used_by(sql) for column in table.columns}
        return [known.get(name, name) for name in names]


def names_in(sql: str) -> set[str]:
    """Return every identifier in a query, including table names in single quotes, which DuckDB also accepts."""
    names = [token[1] or token[2] or token[3] or "" for token in _TOKEN.finditer(sql)]
    return {sql_name(name) for name in (*names, *re.findall(r"(?i)\b(?:from|join|query_table\()\s*'([^']+)'", sql))}


def columns_read(sql: str, table: Table) -> list[Column]:
    """The table's columns that a query names, or all of them if it takes them without naming them."""
    names, code = names_in(sql), _TOKEN.sub(lambda token: token[3] or " x ", sql)
    if table.name not in names:
        return []
    if _EVERY_COLUMN.search(code) or not re.search(r"(?i)\bselect\b", code):
        return list(table.columns)
    return [column for column in table.columns if column.name in names]


def run_query(catalogue: Catalogue, sql: str, most: int) -> QueryResult:
    with result_of(catalogue, sql) as result:
        columns, rows = columns_of(result), result.fetchmany(most)
        count = len(rows) + sum(1 for _ in rows_of(result))
    return QueryResult.of(columns, rows, count)


def columns_of(result: "DuckDBPyConnection") -> list[str]:
    return [name.replace("count_star()", "count(*)") for name, *_ in result.description]


def rows_of(result: "DuckDBPyConnection") -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(2_000):
        yield from rows


@contextmanager
def result_of(catalogue: Catalogue, sql: str) -> Iterator["DuckDBPyConnection"]:
    """Run a query, or raise `TableError`. Each query gets its own connection, so that none can affect the next."""
    import duckdb

    try:
        with connect() as connection:
            _sandbox(connection, catalogue)
            try:
                _execute(connection, sql)
            except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException):
                _execute(connection, _respelled(sql, catalogue))
            yield connection
    except (duckdb.OutOfMemoryException, MemoryError):
        raise TableError("The query needed too much memory. Filter or group the rows before joining them.") from None
    except duckdb.PermissionException:
        raise TableError(f"SQL can reach no file or address. {_table_list(catalogue)}") from None
    except duckdb.Error as error:
        raise TableError(_explained(str(error), catalogue, sql)) from None


def _sandbox(connection: "DuckDBPyConnection", catalogue: Catalogue) -> None:
    """Attach the tables read-only, then turn off file access and lock the settings.

    The order matters: nothing can be attached once file access is off, and nothing can be set once the settings are
    locked.
    """
    aliases = {path: f"file_{at}" for at, path in enumerate(dict.fromkeys(each.path for each in catalogue.databases))}
    for path, alias in aliases.items():
        connection.execute(f"ATTACH {sql_literal(path)} AS {alias} (READ_ONLY)")
    for database, stored, table in catalogue.entries:
        if table.name != stored:
            connection.execute(f'CREATE TEMP VIEW "{table.name}" AS FROM {aliases[database.path]}."{stored}"')
    connection.execute(f"SET search_path = '{','.join(['memory', *aliases.values()])}'")
    connection.execute("SET enable_external_access = false")
    connection.execute("SET lock_configuration = true")


def _execute(connection: "DuckDBPyConnection", sql: str) -> None:
    kinds = [statement.type.name for statement in connection.extract_statements(sql)]
    if kinds not in (["SELECT"], ["MULTI"]) or (kinds == ["MULTI"] and not _only_reads(sql)):
        raise TableError("The tables are read-only. Send exactly one SELECT statement.")
    connection.execute(sql)


def _only_reads(sql: str) -> bool:
    """Whether a statement has no keyword that writes. DuckDB types all PIVOT statements alike, even those that do."""
    writing = {"copy", "create_", "insert", "update", "delete", "merge", "export", "set"}
    return not writing & {sql_name(token[3]) for token in _TOKEN.finditer(sql) if token[3]}


def _respelled(sql: str, catalogue: Catalogue) -> str:
    """Replace quoted names in the file's spelling with SQL names: "Unit Price" becomes unit_price."""
    known = {name for _, _, table in catalogue.entries for name in (table.name, *(c.name for c in table.columns))}

    def respell(token: re.Match[str]) -> str:
        label = token[1] or token[2]
        return f'"{name if (name := sql_name(label)) in known else label}"' if label else token[0]

    return _TOKEN.sub(respell, sql)


def _explained(error: str, catalogue: Catalogue, sql: str) -> str:
    fault = shorten(error.partition("\n")[0], 300).rstrip(".!")
    if not (used := catalogue.used_by(sql)):
        return f"{fault}. {_table_list(catalogue)}"
    if "VARCHAR" in fault or "convert string" in fault:
        return f"{fault}. For a number within text, use try_cast(regexp_extract(x, '[0-9.]+') AS DOUBLE)."
    columns = (f"{table.name} has {listed([column.name for column in table.columns], 40)}." for _, table in used)
    return f"{fault}. {' '.join(columns)}"


def _table_list(catalogue: Catalogue) -> str:
    return f"The tables are: {listed([table.name for _, _, table in catalogue.entries], 40)}."
