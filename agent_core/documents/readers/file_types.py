"""Detects a file's type from its bytes. The file's name only helps to choose among text formats."""

import codecs
import io
import re
import struct
import zipfile
import zlib
from pathlib import PurePath

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.spreadsheets import delimiter_of
from agent_core.text.decoding import decoded

LARGEST_FILE = 50 * 2**20
LARGEST_UNPACKED = 500 * 2**20
READABLE = "PDF, Office and OpenDocument files, EPUB, e-mails, zip files, text, code and images"
DAMAGED = "The file is damaged, so it cannot be read."
NEEDS_PASSWORD = "The file needs a password, so it cannot be read."
ZIP_FILE = b"PK\x03\x04"
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # the container of Office's old formats
_OTHER_KIND = f"The file is of a kind that cannot be read, unlike {READABLE}."

_PACKAGES = {"word/": "word", "ppt/": "slides", "xl/": "workbook"}
_OPEN_DOCUMENTS = {b"text": "word", b"presentation": "slides", b"spreadsheet": "workbook"}
_STREAMS = {"worddocument": "word", "powerpoint document": "slides", "workbook": "workbook", "book": "workbook"}
_STREAMS["__properties_version1.0"] = "mail"
_ENDINGS = {
    **dict.fromkeys((".rst", ".rest"), "rst"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "delimited"),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
}
# Endings that do not reveal a text file's format. The last five matter only when such a file turns out to be text.
_GENERIC_ENDINGS = ("", ".txt", ".dat", ".bin", ".xls", ".xlsx", ".pdf", ".doc", ".docx")
_MIME_ENDINGS = (".eml", ".mht", ".mhtml")
_HEADERS = re.compile(rb"(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+)++")
_HTML = re.compile(r"(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(?:!doctype html|html)\b", re.IGNORECASE)
_COLOURS = re.compile(rb"\x1b\[[\d;?]*[A-Za-z]")  # colour codes in a terminal's log
_JSON = re.compile(r'\{\s*"|\[\s*[\[{]\s*["\d\[{]')


def identify(name: str, data: bytes) -> tuple[str, str]:
    """Return a file's kind, which may also be "image", and its decoded text if it is text. Raises `Unreadable`."""
    import filetype

    check_size(len(data))
    if data[:1024].lstrip().startswith(b"%PDF-"):
        return "pdf", ""
    if data[:1024].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{\\rtf"):
        return "word", ""
    if data.startswith(ZIP_FILE):
        return _package_kind(data), ""
    if data.startswith(COMPOUND_FILE):
        return _compound_kind(data), ""
    if _is_mime(ending := PurePath(name.lower().replace(".rst.txt", ".rst")).suffix, data):
        return "mail", ""
    if filetype.guess_mime(data) in ("image/png", "image/jpeg"):  # other kinds' signatures can also begin a text
        return "image", ""
    if (text := decoded(_COLOURS.sub(b"", data))) is not None:
        return _text_kind(ending, text), text
    if filetype.is_image(data):
        return "image", ""
    raise Unreadable(_OTHER_KIND)


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise Unreadable(f"The file is over the limit of {LARGEST_FILE // 2**20} MB.")


def check_unpacked_size(size: int) -> None:
    if size > LARGEST_UNPACKED:
        raise Unreadable(f"The file unpacks to more than the limit of {LARGEST_UNPACKED // 2**20} MB.")


def unpacked_size(data: bytes) -> int:
    """The size that a zip file declares. zipfile unpacks no more, and the process's memory is limited besides."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return sum(part.file_size for part in package.infolist())


def _package_kind(data: bytes) -> str:
    try:
        check_unpacked_size(unpacked_size(data))
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            names = package.namelist()
            media_type = package.open("mimetype").read(100) if "mimetype" in names else b""
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError):
        raise Unreadable(DAMAGED) from None
    if found := re.match(rb"application/vnd\.oasis\.opendocument\.(text|presentation|spreadsheet)", media_type):
        return _OPEN_DOCUMENTS[found[1]]
    if media_type.startswith(b"application/epub") or "META-INF/container.xml" in names:
        return "word"
    for folder, kind in _PACKAGES.items():
        if "[Content_Types].xml" in names and any(name.startswith(folder) for name in names):
            return kind
    if media_type or "[Content_Types].xml" in names or "Index/Document.iwa" in names:  # the last is Apple's iWork
        raise Unreadable(_OTHER_KIND)
    return "archive"


def _compound_kind(data: bytes) -> str:
    """Identify a file by the streams at its top level. Those further down belong to what it embeds."""
    import olefile

    try:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            streams = {entry.name.lower() for entry in file.root.kids}
    except (OSError, ValueError, LookupError, ArithmeticError, RecursionError, struct.error):
        streams = set()
    if "encryptedpackage" in streams:  # newer Office files use this container too when they have a password
        raise Unreadable(NEEDS_PASSWORD)
    if kind := next((kind for stream, kind in _STREAMS.items() if stream in streams), None):
        return kind
    raise Unreadable(_OTHER_KIND if streams else DAMAGED)


def _is_mime(ending: str, data: bytes) -> bool:
    """Whether a file opens with an e-mail's headers. Unless its name says so too, a typed memo's are not enough."""
    start = data[:100_000]
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "replace").encode()
    if not (headers := _HEADERS.match(re.sub(rb"\r\n?|\Z", b"\n", start.removeprefix(codecs.BOM_UTF8).lstrip()))):
        return False
    names = set(re.findall(rb"^[\w-]+(?=:)", headers[0].lower(), re.MULTILINE))
    if ending in _MIME_ENDINGS:
        return bool(names & {b"from", b"to", b"subject", b"content-type"})
    is_sent = b"from" in names and names & {b"mime-version", b"message-id", b"received"}
    is_multipart = re.search(rb"^content-type:\s*multipart/", headers[0].lower(), re.MULTILINE)
    return ending in (*_GENERIC_ENDINGS, ".msg", ".html", ".htm") and bool(is_sent or is_multipart)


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
