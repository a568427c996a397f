"""Describes tables and query results to the model, within a limit on characters."""

from agent_core.documents.tables.formatting import format_row
from agent_core.documents.tables.sql import QueryResult
from agent_core.documents.tables.sql_names import sql_literal
from agent_core.documents.tables.table import Column, Table
from agent_core.text.plurals import counted


def describe(table: Table, budget: int) -> str:
    """Give a table's name, size and columns, then as many of its doubts, first rows and notes as fit.

    Doubts come before rows, so that the model never sees a guessed value without the explanation.
    """
    columns = [_column(column) for column in table.columns]
    most = max(1, sum(len(", ".join(columns[: at + 1])) < budget * 0.7 for at in range(len(columns))))
    more = f", and {len(columns) - most} more (DESCRIBE lists them)" if len(columns) > most else ""
    lines = [f"SQL table {table.name} has {counted(table.count, 'row')}. Columns: {', '.join(columns[:most])}{more}"]
    doubts = [column.doubt for column in table.columns if column.doubt]
    rows = [format_row(row[:most], 40) for row in table.first_rows]
    for text in (*doubts, f"First rows:\n{rows[0]}", *rows[1:], *table.notes):
        if sum(map(len, lines)) + len(text) > budget:
            break
        lines.append(text)
    return "\n".join(lines)


def _column(column: Column) -> str:
    detail = f"in {column.unit}" if column.unit else column.hint or ", ".join(map(sql_literal, column.values))
    return f"{column.name} {column.type}" + (f" ({detail})" if detail else "")


def report(excerpt: QueryResult, budget: int) -> tuple[str, int]:
    """Format as many whole rows of a result as fit. Return the text and the number of rows shown."""
    longest = max(60, budget // (2 * len(excerpt.columns) * max(len(excerpt.rows), 1)))
    lines = [format_row(excerpt.columns, 100)]
    for row in excerpt.rows:
        text = format_row(row, longest)
        if lines[1:] and sum(map(len, lines)) + len(lines) + len(text) > budget:
            break
        lines.append(text)
    shown = len(lines) - 1
    if shown < excerpt.count:
        lines.append(f"(The first {shown} of {excerpt.count:,} rows.)")
    return "\n".join(lines), shown
