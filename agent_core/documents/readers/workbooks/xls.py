"""Reads Excel's old xls files with xlrd, which gives formats, notes and links, and stores no empty cells."""

import io
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from agent_core.documents.readers import markers
from agent_core.documents.readers.workbooks.marks import Marks, Merge
from agent_core.documents.readers.workbooks.number_formats import formatter_of, plain_number
from agent_core.documents.readers.workbooks.rich_text import Run, rich_cell, struck_cell, with_markers
from agent_core.documents.readers.workbooks.sheet import Sheet, cell_text
from agent_core.documents.readers.workbooks.xls_drawings import xls_objects
from agent_core.documents.readers.workbooks.xlsb import calamine_sheets

_EXCEL_97 = 80  # the version of the format in which drawings are read


def xls_sheets(data: bytes, *, displayed: bool) -> Iterator[Sheet]:
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), formatting_info=True, ragged_rows=True)
    except MemoryError:
        raise
    except Exception:  # calamine takes some flawed files that xlrd refuses, and names the cause for the rest
        yield from calamine_sheets(data)
        return
    reader = _SheetReader(book, displayed=displayed)
    objects = xls_objects(data) if book.biff_version >= _EXCEL_97 else {}
    for found in book.sheets():
        sheet = Sheet(found.name, bool(found.visibility), Marks(objects=objects.pop(found.name, [])))
        reader.fill(sheet, found)
        yield sheet
    yield from (Sheet(name, marks=Marks(objects=charts)) for name, charts in objects.items())  # the chart sheets


class _SheetReader:
    def __init__(self, book: Any, *, displayed: bool) -> None:
        codes = {number: found.format_str for number, found in book.format_map.items()}
        shifts = {1: 1, 2: -1}
        self._fonts = {
            at: Run("", bool(font.struck_out), shifts.get(font.escapement, 0)) for at, font in enumerate(book.font_list)
        }
        self._styles = {
            at: (
                formatter_of(xf.format_key, codes.get(xf.format_key), from_1904=book.datemode, displayed=displayed),
                self._fonts.get(xf.font_index, Run("")),
            )
            for at, xf in enumerate(book.xf_list)
        }

    def fill(self, sheet: Sheet, found: Any) -> None:
        for at in filter(found.row_len, range(found.nrows)):
            cells = enumerate(found.row(at))
            texts = (
                (column, self._text(cell, found.rich_text_runlist_map.get((at, column)))) for column, cell in cells
            )
            hidden = at in found.rowinfo_map and bool(found.rowinfo_map[at].hidden)
            sheet.add(at + 1, {column: text for column, text in texts if text}, hidden=hidden)
        marks = sheet.marks
        marks.merges.extend(Merge(top + 1, left, below, beyond - 1) for top, below, left, beyond in found.merged_cells)
        marks.hidden_columns.update(column for column, about in found.colinfo_map.items() if about.hidden)
        for (at, column), note in found.cell_note_map.items():
            if text := with_markers(self._runs(note.text, Run(""), note.rich_text_runlist)):
                marks.comments[at + 1, column] = markers.labelled("note", text.strip())
        for link in found.hyperlink_list:
            if path := link.url_or_path:
                path = path.decode("latin-1") if isinstance(path, bytes) else path
                address = cell_text(f"{path}#{link.textmark}" if link.textmark else path)
                marks.add_link((link.frowx + 1, link.fcolx), (link.lrowx + 1, link.lcolx), address)

    def _text(self, cell: Any, changes: Sequence[tuple[int, int]] | None) -> str:
        import xlrd

        formatter, font = self._styles.get(cell.xf_index) or (plain_number, Run(""))
        if changes:
            return rich_cell(self._runs(cell.value, font, changes))
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            text = formatter(repr(cell.value))
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            text = str(bool(cell.value))
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            text = xlrd.error_text_from_code.get(cell.value, "#N/A")
        else:
            text = cell_text(cell.value)
        return struck_cell(text) if font.struck else text

    def _runs(self, text: str, first: Run, changes: Sequence[tuple[int, int]]) -> list[Run]:
        """Split text at each change of font, which is given as an offset in UTF-16 units and the font's index."""
        units = text.encode("utf-16-le", "replace")
        fonts = [first, *(self._fonts.get(index, first) for _, index in changes)]
        spans = pairwise([0, *(2 * offset for offset, _ in changes), len(units)])
        return [
            font._replace(text=units[start:end].decode("utf-16-le", "replace"))
            for font, (start, end) in zip(fonts, spans, strict=True)
        ]
