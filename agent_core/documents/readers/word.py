"""Reads the documents of word processors, and books: docx, doc, odt, rtf and epub."""

import re
from dataclasses import replace
from functools import partial

from agent_core.documents.readers.dates import stated_date
from agent_core.documents.readers.document import Document, Unreadable
from agent_core.documents.readers.file_types import COMPOUND_FILE, ZIP_FILE, identify
from agent_core.documents.readers.html import read_fragment
from agent_core.documents.readers.mail.mime import open_mime, pages_in
from agent_core.documents.readers.office.doc import read_doc
from agent_core.documents.readers.office.docx import read_docx
from agent_core.documents.readers.office.epub import read_epub
from agent_core.documents.readers.office.manuscript import Manuscript
from agent_core.documents.readers.office.odf import read_odt
from agent_core.documents.readers.office.package import Package
from agent_core.documents.readers.office.rtf import read_rtf

_DEEPEST = 2  # documents inside documents


def read_word(data: bytes, *, accept_changes: bool = False) -> Document:
    """Tracked changes are marked as proposals, unless `accept_changes` is set."""
    return _read(data, accept_changes, depth=0)


def _read(data: bytes, accept_changes: bool, depth: int) -> Document:
    manuscript = Manuscript(accept_changes)
    if data.startswith(COMPOUND_FILE):
        return read_doc(data, manuscript)
    if not data.startswith(ZIP_FILE):
        return read_rtf(data, manuscript)
    if "META-INF/container.xml" in (package := Package(data)):
        return read_epub(package)
    if "[Content_Types].xml" in package:
        document = read_docx(package, manuscript, partial(_inserted_text, accept_changes, depth + 1))
    else:
        document = read_odt(package, manuscript)
    return replace(document, date=stated_date("word", data))


def _inserted_text(accept_changes: bool, depth: int, data: bytes) -> str:
    """The text of a file that a docx includes whole, as generated reports do, or "" if it cannot be read."""
    try:
        kind, text = identify("inserted.mht", data)
        if kind == "word":
            return _read(data, accept_changes, depth).text if depth <= _DEEPEST else ""
        markup = "".join(pages_in(open_mime(data))) if kind == "mail" else text
        if not re.search(r"</\w+>", markup):
            return markup
        return "\n".join(block.text for block in read_fragment(markup, with_links=True))
    except Unreadable:
        return ""
