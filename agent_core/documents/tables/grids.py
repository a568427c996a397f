"""Reads a workbook, CSV or JSON file into grids: rows of text, exactly as they were saved.

A cell that was saved as a number is marked with the prefix `NUMBER_MARK`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_core.documents.readers.tabular.delimited import DelimitedText
from agent_core.documents.readers.workbooks import sheets_of
from agent_core.documents.readers.workbooks.marks import Marks
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK, Sheet, cell_text
from agent_core.documents.tables.formatting import format_value
from agent_core.documents.tables.table import MOST_COLUMNS, TableError

SEPARATOR = "\x1f"  # between the cells of a row. No cell holds it.


@dataclass(frozen=True, slots=True)
class Grid:
    rows: Iterable[str]  # each row's cells, joined by `SEPARATOR`
    name: str = ""  # a sheet, or a key of a JSON object
    place: str = ""  # "sheet Q1", if it is a sheet
    usual_mark: str = "."  # the decimal mark that such a file most likely has
    records: bool = False  # the first row is the header, and every other is data
    notes: list[str] = field(default_factory=list)  # complete once the rows are read
    marks: Marks = field(default_factory=Marks)

    @property
    def hidden_rows(self) -> Sequence[int]:
        return self.marks.hidden_rows


class _JsonNumber(str):
    """A JSON number with a fraction or an exponent, in the file's own digits."""

    __slots__ = ()


def workbook_grids(data: bytes) -> Iterator[Grid]:
    for sheet in sheets_of(data):
        notes = ["The sheet is hidden in the workbook.", *sheet.notes] if sheet.hidden else sheet.notes
        if sheet.columns():
            yield Grid(_read_once(sheet), sheet.name, sheet.place, notes=notes, marks=sheet.placed_marks())


def _read_once(sheet: Sheet) -> Iterator[str]:
    """Yield the rows and then free them, since the database needs the memory."""
    yield from map(SEPARATOR.join, sheet.rows())
    sheet.clear()


def delimited_grid(text: str) -> Grid:
    file = DelimitedText(text)
    return Grid(file.joined_rows(SEPARATOR), usual_mark="," if file.delimiter == ";" else ".", notes=file.notes)


def json_grids(text: str) -> Iterator[Grid]:
    """Yield a grid for each list of records: the whole file, its lines (JSON Lines), or lists nested in objects."""
    try:
        whole = json.loads(text, parse_float=_JsonNumber)
    except ValueError:
        try:
            whole = [json.loads(line, parse_float=_JsonNumber) for line in text.split("\n") if line.strip()]
        except ValueError:
            if not re.match(r"\s*(?:\[\s*\{|\{.*\}\s*\n)", text):
                return  # such as settings with comments, which nobody means as a table
            raise TableError("The JSON is not valid.") from None
    yield from _lists_in(whole, "")


def _lists_in(value: Any, name: str) -> Iterator[Grid]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lists_in(inner, key)
    elif isinstance(value, list) and (items := [item for item in value if item is not None]):
        if all(isinstance(item, dict) for item in items):
            yield Grid(_record_rows(items), name, records=True)
        elif all(isinstance(item, list) for item in items):
            yield Grid(map(_row, items), name)


def _record_rows(records: Sequence[dict[str, Any]]) -> Iterator[str]:
    keys = dict.fromkeys(key for record in records for key, _ in _flattened(record))
    yield _row(keys)
    for record in records if len(keys) <= MOST_COLUMNS else ():
        cells = dict(_flattened(record))
        yield _row(map(cells.get, keys))


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value


def _row(cells: Iterable[object]) -> str:
    return SEPARATOR.join(map(_text, cells))


def _text(cell: object) -> str:
    if isinstance(cell, _JsonNumber):
        return NUMBER_MARK + cell
    return cell_text(cell) if isinstance(cell, str) else format_value(cell)
