"""Reads a file of any supported type into passages, each labelled with its place, such as a page or a heading."""

from dataclasses import replace
from pathlib import PurePath

from agent_core.documents.readers.archives import read_archive
from agent_core.documents.readers.chunking import line_passages
from agent_core.documents.readers.containers import Nest
from agent_core.documents.readers.document import Document, Passage, Unfinished, Unreadable
from agent_core.documents.readers.file_types import LARGEST_FILE, ZIP_FILE, identify, unpacked_size
from agent_core.documents.readers.html import read_html
from agent_core.documents.readers.mail import read_mail
from agent_core.documents.readers.markdown import read_markdown
from agent_core.documents.readers.notebook import read_notebook
from agent_core.documents.readers.ocr import OCR_SECONDS, read_image, with_scans_read
from agent_core.documents.readers.pdf import read_pdf
from agent_core.documents.readers.rst import read_rst
from agent_core.documents.readers.slides import read_slides
from agent_core.documents.readers.spreadsheets import read_delimited, read_workbook
from agent_core.documents.readers.word import read_word
from agent_core.offload import Overrun, parsers

__all__ = ["LARGEST_FILE", "SECONDS", "Document", "Passage", "Unfinished", "Unreadable", "identify", "parse", "read"]

SECONDS = 30


async def read(name: str, data: bytes, ocr_seconds: float = OCR_SECONDS) -> Document:
    """Run `parse` in a separate process, with limits on time and memory, and then read any scans."""
    try:
        return await with_scans_read(await parsers.run(SECONDS, parse, name, data), ocr_seconds)
    except Overrun as overrun:
        raise Unfinished(f"Reading the file {overrun}.") from None


def parse(name: str, data: bytes) -> Document:
    """Read a file, or raise `Unreadable`.

    This blocks, and a hostile file can hang or crash it, so the bot itself calls `read`.
    """
    return _parse(name, data, Nest(_parse))


def _parse(name: str, data: bytes, nest: Nest) -> Document:
    kind, text = identify(name, data)
    if data.startswith(ZIP_FILE):
        nest.unpack(unpacked_size(data))
    try:
        document = _read_as(kind, data, text, nest)
    except (Unreadable, MemoryError, ImportError):
        raise
    except Exception:  # a damaged file makes these libraries raise errors of every kind
        if not text:
            raise Unreadable(f"The {'PDF' if kind == 'pdf' else 'file'} is damaged, so it cannot be read.") from None
        kind, document = "text", _read_as("text", data, text, nest)
    if not document.passages:
        raise Unreadable("The file holds no text.")
    return replace(document, title=document.title or PurePath(name).name, kind=kind)


def _read_as(kind: str, data: bytes, text: str, nest: Nest) -> Document:
    containers = {"mail": read_mail, "archive": read_archive}
    packed = {"pdf": read_pdf, "word": read_word, "slides": read_slides, "workbook": read_workbook, "image": read_image}
    written = {
        "delimited": read_delimited,
        "markdown": read_markdown,
        "rst": read_rst,
        "html": read_html,
        "notebook": read_notebook,
    }
    if kind in containers:
        return containers[kind](data, nest)
    if kind in packed:
        return packed[kind](data)
    return written[kind](text) if kind in written else Document("", tuple(line_passages(text)))
