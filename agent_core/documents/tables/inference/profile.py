"""Summarises a column by the shapes of its cells, with one example of each.

Cells that differ only in their digits have the same shape, so a million numbers or dates have only a few dozen shapes.
Python can then examine one example of each shape, and leave it to DuckDB to convert the rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from agent_core.documents.readers.tabular.cell_kinds import is_missing
from agent_core.documents.readers.tabular.date_parser import is_date
from agent_core.documents.readers.tabular.number_parser import Numeral, parse_numeral
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK
from agent_core.documents.tables.sql_names import sql_literal
from agent_core.documents.tables.staging import StagedRows

MOST_STRAYS = 0.2  # the share of a column of numbers or dates that may be something else
_SAMPLE_ROWS = 1_000  # rows
_PLAIN = rf"{NUMBER_MARK}?[0-9]+(?:\.[0-9]+)?"


@dataclass(frozen=True, slots=True)
class Shape:
    example: str  # the first in sort order, so it has a leading zero if any cell of this shape does
    count: int
    numeral: Numeral | None


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    cell: str  # the name of the staged column, such as c0
    shapes: tuple[Shape, ...]  # none, if it is plainly text
    missing: tuple[Shape, ...] = ()
    empty: bool = False

    def mostly(self, shapes: Iterable[Shape]) -> bool:
        """Whether these shapes cover enough cells to set the column's type.

        A column of three cells or more is always allowed one stray.
        """
        count, whole = cell_count(shapes), cell_count(self.shapes)
        return count > 0 and whole - count <= max(MOST_STRAYS * whole, 1 if whole >= 3 else 0)

    def among(self, shapes: Iterable[Shape]) -> str:
        """SQL for whether a cell has one of these shapes."""
        examples = ", ".join(_shape_sql(sql_literal(shape.example)) for shape in shapes)
        return f"{_shape_sql(self.cell)} IN ({examples})"


def cell_count(shapes: Iterable[Shape]) -> int:
    return sum(shape.count for shape in shapes)


def profile_column(body: StagedRows, cell: str) -> ColumnProfile:
    """Profile a column. If its first rows are mostly words, stop there, since each cell may have its own shape."""
    filled = f"SELECT {cell} FROM {body.sql} WHERE {cell} IS NOT NULL"
    sample = _profile_rows(body, cell, f"{filled} LIMIT {_SAMPLE_ROWS}")
    if cell_count(sample.shapes + sample.missing) < _SAMPLE_ROWS:
        return sample
    words = (
        s for s in sample.shapes if not (s.numeral or s.example.lower() in ("true", "false") or is_date(s.example))
    )
    if cell_count(words) > _SAMPLE_ROWS / 2:
        return ColumnProfile(cell, ())
    repeats = (
        body.fetch(f"SELECT count(DISTINCT {cell}) FROM ({filled} LIMIT {10 * _SAMPLE_ROWS})")[0][0] < 5 * _SAMPLE_ROWS
    )
    return _profile_rows(body, cell, filled, repeats=repeats)


def _profile_rows(body: StagedRows, cell: str, rows: str, *, repeats: bool = False) -> ColumnProfile:
    """Group cells by shape. That is slow, so it is done once for a repeated value, and skipped for plain numbers."""
    most = 20 * _SAMPLE_ROWS
    values = (
        f"SELECT {cell}, count(*) AS times FROM ({rows}) GROUP BY 1"
        if repeats
        else f"SELECT *, 1 AS times FROM ({rows})"
    )
    is_plain = f"regexp_full_match({cell}, {sql_literal(_PLAIN)})"
    shape = f"if({is_plain}, '', {_shape_sql(cell)}), strlen({cell}), instr({cell}, '.')"
    if NUMBER_MARK in body.marks:
        shape = f"{shape}, ascii({cell}) = {ord(NUMBER_MARK)}"
    found = body.fetch(f"SELECT min({cell}), sum(times) FROM ({values}) GROUP BY {shape} ORDER BY 1 LIMIT {most}")
    shapes = [Shape(example, count, parse_numeral(example)) for example, count in found] if len(found) < most else []
    missing = tuple(shape for shape in shapes if is_missing(shape.example))
    return ColumnProfile(cell, tuple(shape for shape in shapes if shape not in missing), missing, empty=not found)


def _shape_sql(text: str) -> str:
    return f"translate({text}, '123456789', '000000000')"
