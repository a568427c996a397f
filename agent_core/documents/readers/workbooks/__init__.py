"""Reads the sheets of an xlsx, xlsb, xls or ods workbook. Both passages and SQL tables are built from them."""

import io
import struct
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.workbooks.ods import ods_sheets
from agent_core.documents.readers.workbooks.sheet import Sheet
from agent_core.documents.readers.workbooks.xls import xls_sheets
from agent_core.documents.readers.workbooks.xlsb import calamine_sheets
from agent_core.documents.readers.workbooks.xlsx import xlsx_sheets
from agent_core.documents.readers.workbooks.xlsx_package import Package

_DAMAGE = (
    BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    ParseError,
    LookupError,
    ValueError,
    ArithmeticError,
)


def sheets_of(data: bytes, *, displayed: bool = False) -> Iterator[Sheet]:
    """One sheet at a time, in the workbook's order. Raises `Unreadable`.

    Numbers keep every digit, to compute with. With `displayed`, they are rounded and grouped as the sheet shows them.
    """
    try:
        if not data.startswith(b"PK"):
            yield from xls_sheets(data, displayed=displayed)
            return
        with ZipFile(io.BytesIO(data)) as package:
            if any(part.flag_bits & 1 for part in package.infolist()):
                raise Unreadable("The file needs a password, so it cannot be read.")
            if "content.xml" in package.namelist():
                yield from ods_sheets(package, displayed=displayed)
            elif "xl/workbook.bin" in package.namelist():
                yield from calamine_sheets(data)
            else:
                yield from xlsx_sheets(Package(package), displayed=displayed)
    except _DAMAGE:
        raise Unreadable("The file is damaged, so it cannot be read.") from None
