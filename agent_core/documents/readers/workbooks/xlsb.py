"""Reads xlsb files, and xls files that xlrd refuses. It uses calamine, which gives values but not formats."""

import io
from collections.abc import Iterator
from datetime import datetime, timedelta

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.workbooks.marks import Marks, Merge
from agent_core.documents.readers.workbooks.number_formats import duration_text, moment_text, plain_number
from agent_core.documents.readers.workbooks.sheet import Sheet, cell_text

_VALUES_ONLY = (
    "In this file I cannot see currencies, percent signs, hidden rows, strikes, notes or drawings. "
    "Save it as .xlsx if they matter."
)


def calamine_sheets(data: bytes) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in workbook.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and (found := workbook.get_sheet_by_name(about.name)).start:
                ranges = found.merged_cell_ranges or ()
                marks = Marks([Merge(top + 1, left, bottom + 1, right) for (top, left), (bottom, right) in ranges])
                sheet = Sheet(about.name, about.visible != SheetVisibleEnum.Visible, marks, notes=[_VALUES_ONLY])
                # The rows start at the sheet's top, but at the first column in use.
                for number, row in enumerate(found.iter_rows(), 1):
                    if row.count("") < len(row):
                        texts = enumerate(map(_text, row), found.start[1])
                        sheet.add(number, {column: text for column, text in texts if text})
                yield sheet
    except PasswordError:
        raise Unreadable("The file needs a password, so it cannot be read.") from None
    except CalamineError:
        raise Unreadable("The file is damaged, so it cannot be read.") from None


def _text(value: object) -> str:
    match value:
        case str():
            return cell_text(value)
        case int() | float() if not isinstance(value, bool):
            return plain_number(repr(value))
        case datetime():
            return moment_text(value)
        case timedelta():
            return duration_text(value)
    return str(value)
