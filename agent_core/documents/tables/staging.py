"""Copies a grid into DuckDB as plain text, so that even a large one can be examined with SQL.

The table `staged` has the row's number `n` and the cells `c0`, `c1`, …, and leaves blank rows out.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from agent_core.documents.readers.tabular.row import Row
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK
from agent_core.documents.tables.grids import SEPARATOR
from agent_core.documents.tables.sql_names import sql_literal
from agent_core.documents.tables.table import MOST_COLUMNS, MOST_ROWS, TableError, too_many_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_ROW, _BREAK = "\x1e", "\x1d"  # no cell holds these, so nothing needs quoting
_PADDING = re.compile(rb"(?<![ \t\n])[ \t\n]++(?=[\x1e\x1f])|(?<=\x1f)[ \t\n]++")
# Matches ="007" and '007, which are written so to stop Excel from converting them.
_EXCEL_ESCAPE = re.compile(rb"""(?<=\x1f)(?:="([^"\x1e\x1f]*)"|'(0\d+))(?=[\x1e\x1f])""")
_SPACES = {"\xa0": b" ", "\u202f": b" ", "\u2009": b" ", "\u200b": b"", "\ufeff": b""}
_ALIKE = bytes.maketrans(b"\t\n\x1e", b"  \x1f")
_LINES = bytes.maketrans(f"\n{_ROW}".encode(), f"{_BREAK}\n".encode())
_SPARE_ROWS = 1_000  # for titles, totals and notes, which do not count towards the limit


@dataclass(frozen=True, slots=True)
class StagedRows:
    """A selection of the staged rows, defined by an SQL condition."""

    connection: "DuckDBPyConnection"
    width: int
    marks: frozenset[str]  # which of `NUMBER_MARK` and the stand-in for a line break occur in the cells
    condition: str = "true"
    source: str = "staged"

    @property
    def sql(self) -> str:
        return f"(FROM {self.source} WHERE {self.condition})"

    @property
    def cells(self) -> list[str]:
        return [f"c{at}" for at in range(self.width)]

    def where(self, condition: str) -> "StagedRows":
        return replace(self, condition=f"{self.condition} AND ({condition})")

    def only(self, columns: range) -> "StagedRows":
        """Blank every cell outside these columns, and drop the rows that are then blank."""
        cells = ", ".join(cell if at in columns else f"NULL::TEXT AS {cell}" for at, cell in enumerate(self.cells))
        kept = ", ".join(self.cells[columns.start : columns.stop])
        return replace(self, source=f"(SELECT n, {cells} FROM staged WHERE coalesce({kept}) IS NOT NULL)")

    def without(self, rows: Iterable[Row]) -> "StagedRows":
        numbers = ",".join(str(row.number) for row in rows)
        # As a join, a long list would not keep the rows in order.
        return self.where(f"NOT list_contains([{numbers}], n)") if numbers else self

    def text(self, cell: str) -> str:
        """SQL for a cell as it was written."""
        for mark, meant in ((NUMBER_MARK, "''"), (_BREAK, "chr(10)")):
            if mark in self.marks:
                cell = f"replace({cell}, chr({ord(mark)}), {meant})"
        return cell

    def holds(self, at: int, text: str) -> str:
        """SQL for whether column `at` equals `text`, a cell that came from a `Row`."""
        staged = text.replace("\n", _BREAK)
        return f"c{at} = {sql_literal(staged)}"

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def rows(self, most: int, *, last: bool = False) -> list[Row]:
        found = self.fetch(f"FROM {self.sql} {'ORDER BY n DESC' if last else ''} LIMIT {most}")
        return sorted(Row(n, tuple((cell or "").replace(_BREAK, "\n") for cell in cells)) for n, *cells in found)

    def lookup(self, sql: str, values: Mapping[str, str], type: str) -> str:
        """SQL that looks up the key `sql` in `values`. An enum finds it by hash and, unlike a join, keeps the order."""
        keys, found = (
            f"string_split({sql_literal(SEPARATOR.join(part))}, chr(31))" for part in (values, values.values())
        )
        name = f"keys_{uuid4().hex}"
        self.fetch(f"CREATE TYPE {name} AS ENUM (SELECT unnest({keys}))")
        return f"({found}::{type}[])[enum_code(try_cast({sql} AS {name})) + 1]"


def stage(connection: "DuckDBPyConnection", rows: Iterable[str], scratch: Path) -> StagedRows:
    """Write a grid's rows to the table `staged`, replacing whatever was there."""
    path = scratch / "staged.txt"
    width, longest, marks = _write(rows, path)
    cells = [f"c{at}" for at in range(width)]
    columns = ", ".join(["n: 'INTEGER'", *(f"{cell}: 'VARCHAR'" for cell in cells)])
    connection.execute(
        f"CREATE OR REPLACE TABLE staged AS FROM read_csv({sql_literal(str(path))}, columns = {{{columns}}},"
        f" delim = chr(31), quote = '', escape = '', new_line = '\\n', header = false, auto_detect = false,"
        f" null_padding = true, max_line_size = {longest}, buffer_size = {2 * longest})"
        f" WHERE coalesce({', '.join(cells)}) IS NOT NULL"
    )
    return StagedRows(connection, width, marks)


def _write(rows: Iterable[str], path: Path) -> tuple[int, int, frozenset[str]]:
    """Write the rows to a file. Return the widest row's cell count, a bound on line length, and the marks in use."""
    marks: set[str] = set()
    rows, numbers, count, width, longest = iter(rows), itertools.count(1), 0, 1, 2**21
    with path.open("wb") as file:
        while batch := list(itertools.islice(rows, 500)):
            lines = [
                f"{number}{SEPARATOR}{row}{_ROW}"
                for row, number in zip(batch, numbers, strict=False)
                if row.strip(SEPARATOR)
            ]
            width = max(width, 1 + max(map(str.count, batch, itertools.repeat(SEPARATOR))))
            if (count := count + len(lines)) > MOST_ROWS + _SPARE_ROWS:
                raise too_many_rows()
            if width > MOST_COLUMNS:
                raise TableError(f"The table is over the limit of {MOST_COLUMNS:,} columns.")
            if lines:
                longest = max(longest, file.write(data := _normalized("".join(lines))) + 1)
                marks.update(mark for mark in (NUMBER_MARK, _BREAK) if mark.encode() in data)
    return width, longest, frozenset(marks)


def _normalized(text: str) -> bytes:
    """Normalise Unicode and white space, so that cells which look the same also group and join as equal."""
    data = text.encode(errors="replace")
    rare = set(data.translate(None, bytes(range(128))).decode())
    if any(unicodedata.category(sign)[0] == "M" or "\u1100" <= sign <= "\u11ff" for sign in rare):  # accents, jamo
        data = unicodedata.normalize("NFC", text).encode(errors="replace")
    for sign in rare & _SPACES.keys():
        data = data.replace(sign.encode(), _SPACES[sign])
    alike = data.translate(_ALIKE)  # the pattern is slow, and seldom needed
    if b" " in alike and (b" \x1f" in alike or b"\x1f " in alike):
        data = _PADDING.sub(b"", data)
    if (b"=" in data and b'\x1f="' in data) or (b"'" in data and b"\x1f'0" in data):  # one byte is found much sooner
        data = _EXCEL_ESCAPE.sub(rb"\1\2", data)
    return data.translate(_LINES)
