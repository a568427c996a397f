"""Tells the asker how the tables and columns that a query uses were read."""

from collections.abc import Mapping, Sequence

from agent_core.documents.tables.formatting import listed
from agent_core.documents.tables.sql import Catalogue, columns_read, names_in
from agent_core.documents.tables.table import Table, TableFile
from agent_core.text.plurals import counted

_MOST_NOTES = 6  # for one query


def notes_on(catalogue: Catalogue, sql: str, earlier: Sequence[str] = ()) -> dict[str, str]:
    """Map each note to the column or table that it is about. Doubts come first.

    A doubt about a column, or a warning about a table, is given every time. Other notes are left out if one of the
    `earlier` queries has had them.
    """
    doubts, others = dict[str, str](), dict[str, str]()
    for file, table in catalogue.used_by(sql):
        where, queries = _place(file, table), [query for query in earlier if table.name in names_in(query)]
        known = {column.name for query in queries for column in columns_read(query, table)}
        of_columns = {note for column in table.columns for note in column.notes}
        doubts |= {f"{where}: {warning}": table.name for warning in table.warnings}
        if not queries:
            others |= {f"{where}: {note}": table.name for note in table.notes if note not in of_columns}
        for column in columns_read(sql, table):
            if column.doubt:
                doubts[f"{where}: {column.doubt}"] = column.label
            if column.name not in known:
                others |= {f"{where}: {note}": column.label for note in column.notes}
    return doubts | others


def summed_up(notes: Mapping[str, str]) -> list[str]:
    """The notes, with one line in place of those past the limit."""
    if len(notes) <= _MOST_NOTES + 1:
        return [*notes]
    rest = [*notes.values()][_MOST_NOTES:]
    line = f"I have {counted(len(rest), 'more remark')} on how I read {listed([*dict.fromkeys(rest)], 8)}."
    return [*[*notes][:_MOST_NOTES], line]


def _place(file: TableFile, table: Table) -> str:
    sheet = table.place.rpartition(", ")[0] if len(file.tables) > 1 else ""
    return f"{file.file}, {sheet}" if sheet else file.file
