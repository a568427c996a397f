"""Reads Excel's old xls files with xlrd, which gives number formats and stores no empty cells."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from agent_core.documents.readers.workbooks.number_formats import Formatter, formatter_of, plain_number
from agent_core.documents.readers.workbooks.sheet import Sheet, cell_text
from agent_core.documents.readers.workbooks.xlsb import calamine_sheets


def xls_sheets(data: bytes) -> Iterator[Sheet]:
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), formatting_info=True, ragged_rows=True)
    except MemoryError:
        raise
    except Exception:  # calamine takes some flawed files that xlrd refuses, and names the cause for the rest
        yield from calamine_sheets(data)
        return
    codes = {number: found.format_str for number, found in book.format_map.items()}
    formatters = [formatter_of(xf.format_key, codes.get(xf.format_key), from_1904=book.datemode) for xf in book.xf_list]
    for found in book.sheets():
        merges = [(top + 1, left, end) for top, end, left, _ in found.merged_cells]
        sheet = Sheet(found.name, bool(found.visibility), merges)
        for at in filter(found.row_len, range(found.nrows)):
            texts = enumerate(_text(cell, formatters) for cell in found.row(at))
            hidden = at in found.rowinfo_map and bool(found.rowinfo_map[at].hidden)
            sheet.add(at + 1, {column: text for column, text in texts if text}, hidden=hidden)
        yield sheet


def _text(cell: Any, formatters: Sequence[Formatter]) -> str:
    import xlrd

    if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return (formatters[cell.xf_index] if cell.xf_index < len(formatters) else plain_number)(repr(cell.value))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return str(bool(cell.value))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    return cell_text(cell.value)
