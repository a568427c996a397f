"""Descriptions of a file's loaded tables and their columns, and the limits on their size."""

from dataclasses import dataclass

MOST_ROWS = 2_000_000
MOST_COLUMNS = 1_000
MOST_TABLES = 50  # in one file


class TableError(Exception):
    """Loading or querying failed. The message says what went wrong and, for a query, what to try next."""


def too_many_rows() -> TableError:
    return TableError(f"The table is over the limit of {MOST_ROWS:,} rows.")


@dataclass(frozen=True, slots=True)
class Column:
    name: str  # needs no quotes in SQL
    label: str  # as the file has it
    type: str
    unit: str = ""  # what was written beside each number: "$", "%"
    doubt: str = ""  # a sentence, if its values could be read in another way
    values: tuple[str, ...] = ()  # every distinct value, if it is a text column with only a few
    notes: tuple[str, ...] = ()  # the table's notes that concern only this column
    hint: str = ""  # tells the model how to use it


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    place: str  # "sheet Q1, rows 5-15"
    columns: tuple[Column, ...]
    count: int
    first_rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...] = ()  # a sentence on each thing that was dropped or guessed
    warnings: tuple[str, ...] = ()  # those of the notes that bear on every total, such as that some rows are hidden


@dataclass(frozen=True, slots=True)
class TableFile:
    """The tables of one file, in a database of their own."""

    file: str  # the file's name
    path: str
    tables: tuple[Table, ...]
