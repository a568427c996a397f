"""Summarises a column by the shapes of its cells, with one example of each.

Cells that differ only in their digits have the same shape, so a million numbers or dates have only a few dozen shapes.
Python can then examine one example of each shape, and leave it to DuckDB to convert the rows.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from agent_core.documents.readers.tabular.cell_kinds import is_missing
from agent_core.documents.readers.tabular.date_parser import is_date
from agent_core.documents.readers.tabular.number_parser import Numeral, parse_numeral
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK
from agent_core.documents.tables.sql_names import sql_literal
from agent_core.documents.tables.staging import StagedRows

MOST_STRAYS = 0.2  # the share of a column of numbers or dates that may be something else
_SAMPLE_ROWS = 1_000
_LONGEST_COMMON = 60  # bytes in a shape that gets a pattern of its own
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
        examples = [sql_literal(shape.example) for shape in shapes]
        if not re.search("[0-9]", "".join(examples)):  # such as n/a, which is the only cell of its shape
            return f"{self.cell} IN ({', '.join(examples)})"
        return f"{_shape_sql(self.cell)} IN ({', '.join(map(_shape_sql, examples))})"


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
    return _profile_rows(body, cell, filled, repeats=repeats, common=sample.shapes)


def _profile_rows(
    body: StagedRows, cell: str, rows: str, *, repeats: bool = False, common: Iterable[Shape] = ()
) -> ColumnProfile:
    """Group cells by shape.

    Working out a shape is slow, so it is done once for a repeated value. It is skipped for plain numbers and for the
    `common` shapes, which a pattern finds sooner, and which their length and decimal point then tell apart.
    """
    most = 20 * _SAMPLE_ROWS
    values = (
        f"SELECT {cell}, count(*) AS times FROM ({rows}) GROUP BY 1"
        if repeats
        else f"SELECT *, 1 AS times FROM ({rows})"
    )
    is_plain = f"regexp_full_match({cell}, {sql_literal(_PLAIN)})"
    is_common = f"regexp_full_match({cell}, {sql_literal(_pattern_of(common))})"
    kind = f"CASE WHEN {is_plain} THEN '1' WHEN {is_common} THEN '2' ELSE {_shape_sql(cell)} END"
    shape = f"{kind}, strlen({cell}), instr({cell}, '.')"
    if NUMBER_MARK in body.marks:
        shape = f"{shape}, ascii({cell}) = {ord(NUMBER_MARK)}"
    found = body.fetch(f"SELECT min({cell}), sum(times) FROM ({values}) GROUP BY {shape} ORDER BY 1 LIMIT {most}")
    shapes = [Shape(example, count, parse_numeral(example)) for example, count in found] if len(found) < most else []
    missing = tuple(shape for shape in shapes if is_missing(shape.example))
    return ColumnProfile(cell, tuple(shape for shape in shapes if shape not in missing), missing, empty=not found)


def _pattern_of(shapes: Iterable[Shape]) -> str:
    """A pattern for the commonest shape of each length, so that no two shapes that match it are equally long."""
    by_length = {len(shape.example.encode()): shape.example for shape in sorted(shapes, key=lambda shape: shape.count)}
    examples = (example for length, example in by_length.items() if length <= _LONGEST_COMMON)
    return "|".join(re.sub("[0-9]", "[0-9]", re.escape(example)) for example in examples)


def _shape_sql(text: str) -> str:
    return f"translate({text}, '123456789', '000000000')"
