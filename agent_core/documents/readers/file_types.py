"""Detects a file's type from its bytes. The file's name only helps to choose among text formats."""

import io
import re
import zipfile
from pathlib import PurePath

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.spreadsheets import delimiter_of
from agent_core.text.decoding import decoded

LARGEST_FILE = 50 * 2**20
LARGEST_UNPACKED = 500 * 2**20
READABLE = "PDF, Word, PowerPoint and Excel files, text, code and images"

_PACKAGES = {"word/": "word", "ppt/": "slides", "xl/": "workbook"}
_ENDINGS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "delimited"),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
}
# Endings that do not reveal a text file's format. The last five matter only when such a file turns out to be text.
_GENERIC_ENDINGS = ("", ".txt", ".dat", ".bin", ".xls", ".xlsx", ".pdf", ".doc", ".docx")
_HTML = re.compile(r"(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(?:!doctype html|html)\b", re.IGNORECASE)
_COLOURS = re.compile(rb"\x1b\[[\d;?]*[A-Za-z]")  # colour codes in a terminal's log
_JSON = re.compile(r'\{\s*"|\[\s*[\[{]\s*["\d\[{]')


def identify(name: str, data: bytes) -> tuple[str, str]:
    """Return a file's kind, which may also be "image", and its decoded text if it is text. Raises `Unreadable`."""
    import filetype

    if len(data) > LARGEST_FILE:
        raise Unreadable(f"The file is over the limit of {LARGEST_FILE // 2**20} MB.")
    if data[:1024].lstrip().startswith(b"%PDF-"):
        return "pdf", ""
    if data.startswith(b"{\\rtf"):
        return "word", ""
    if data.startswith(b"PK\x03\x04"):
        return _package_kind(data), ""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _compound_kind(data), ""
    if filetype.guess_mime(data) in ("image/png", "image/jpeg"):  # other kinds' signatures can also begin a text
        return "image", ""
    if (text := decoded(_COLOURS.sub(b"", data))) is not None:
        return _text_kind(PurePath(name).suffix.lower(), text), text
    if filetype.is_image(data):
        return "image", ""
    raise Unreadable(f"The file is of a kind that cannot be read, unlike {READABLE}.")


def _package_kind(data: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            # zipfile unpacks no more than these sizes declare, and the process's memory is limited besides.
            if sum(part.file_size for part in package.infolist()) > LARGEST_UNPACKED:
                raise Unreadable(f"The file unpacks to more than the limit of {LARGEST_UNPACKED // 2**20} MB.")
            names = package.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Unreadable("The file is damaged, so it cannot be read.") from None
    if b"opendocument.spreadsheet" in data[:200]:
        return "workbook"
    for folder, kind in _PACKAGES.items():
        if "[Content_Types].xml" in names and any(name.startswith(folder) for name in names):
            return kind
    if b"opendocument.presentation" in data[:200]:
        return "slides"
    if b"opendocument.text" in data[:200] or "META-INF/container.xml" in names:  # the latter is EPUB
        return "word"
    raise Unreadable("The file is an archive; send the files in it instead.")


def _compound_kind(data: bytes) -> str:
    """Identify a file in Office's old container format, by the UTF-16 names of its streams.

    Newer Office files use this container too when they have a password.
    """

    def holds(*streams: str) -> bool:
        return any(f"{stream}\0".encode("utf-16-le") in data for stream in streams)

    if holds("EncryptedPackage"):
        raise Unreadable("The file needs a password, so it cannot be read.")
    if holds("PowerPoint Document"):
        return "slides"
    if holds("WordDocument"):
        return "word"
    if not holds("Workbook", "Book"):
        raise Unreadable("The file is in an old Office format; save it as .docx, .pptx or PDF.")
    return "workbook"


def _text_kind(ending: str, text: str) -> str:
    start = text[:2000].lstrip()
    if start.startswith("{") and '"cells"' in text and '"nbformat"' in start + text[-2000:]:
        return "notebook"
    if _HTML.match(start):
        return "html"
    if ending in _ENDINGS or ending not in _GENERIC_ENDINGS:
        return _ENDINGS.get(ending, "text")
    if _JSON.match(start):
        return "json"
    if delimiter_of(text):
        return "delimited"
    return "markdown" if start.startswith("# ") and "\n## " in text else "text"
