"""Reads a PDF page by page, with PDFium.

`text` reads a page's lines, `graphics` its rules and images, and `annotations` its fields and comments. `page` puts
them together, and the package `layout` finds the tables. A scanned page becomes a placeholder for `ocr` to fill.
"""

import datetime
import io
import re
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from agent_core.documents.readers import markers, ocr
from agent_core.documents.readers.document import Document, Passage, Unreadable

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument

_MOST_SCAN_BYTES = 100 * 2**20


def read_pdf(data: bytes) -> Document:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Unreadable("The PDF needs a password, so it cannot be read.") from None
        raise
    with closing(pdf):
        pdf.init_forms()
        passages, notes = _read_pages(pdf)
        if pdf.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
            notes.append("It is an XFA form, whose fields were not read; print it to a new PDF.")
        if pdf.count_attachments():
            notes.append("The files that are attached to it were not read.")
        return Document(pdf.get_metadata_value("Title").strip(), tuple(passages), tuple(notes), date=_date(pdf))


def _read_pages(pdf: "PdfDocument") -> tuple[list[Passage], list[str]]:
    from pypdfium2 import PdfiumError

    from agent_core.documents.readers.pdf.page import read_page

    passages, backgrounds = list[Passage](), set[int]()
    empty, unread, scans = list[str](), list[str](), list[bytes]()
    for index in range(len(pdf)):
        place, anchor = f"page {index + 1}", f"page={index + 1}"
        try:
            with closing(pdf[index]) as opened:
                page = read_page(opened, place, anchor, backgrounds)
        except PdfiumError:
            passages.append(Passage(markers.not_read("damaged page"), place, anchor))
            empty.append(place)
            continue
        if page.is_scan:
            has_room = len(scans) < ocr.MOST_PAGES and sum(map(len, scans)) < _MOST_SCAN_BYTES
            if scan := _alone(pdf, index) if has_room and ocr.is_installed() else b"":
                scans.append(scan)
            else:
                unread.append(place)
            passages.append(Passage(markers.not_read("scanned page"), place, anchor, scan))
        elif not page.passages:
            empty.append(place)
        passages += page.passages
    if not scans and len(empty) + len(unread) == len(pdf) and all(map(ocr.is_placeholder, passages)):
        raise Unreadable(f"The PDF is a scan. {ocr.NEEDS_EXTRA}" if unread else "The PDF holds no text.")
    notes = [f"There is no text on {ocr.listed(empty)}."] if empty else []
    return passages, notes + ([ocr.left_out(unread)] if unread else [])


def _alone(pdf: "PdfDocument", index: int) -> bytes:
    """One page as a PDF of its own. Drawing it can take seconds, so that is left to the OCR process."""
    with closing(pdf.new()) as single:
        single.import_pages(pdf, [index])
        single.save(file := io.BytesIO())
    return file.getvalue()


def _date(pdf: "PdfDocument") -> datetime.date | None:
    for key in ("ModDate", "CreationDate"):
        if found := re.match(r"(?:D:)?(\d{8})", pdf.get_metadata_value(key)):
            with suppress(ValueError):
                return datetime.date.fromisoformat(found[1])
    return None
