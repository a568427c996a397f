"""Turns a fetched file into what the index stores: its passages, its date, its tables and notes for the operator."""

import io
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

from agent_core.documents.readers import SECONDS, Document, Unfinished, Unreadable, markers, read
from agent_core.documents.readers.dates import DATED_KINDS, stated_date
from agent_core.documents.readers.document import Illegible
from agent_core.documents.readers.ocr import LONGEST_OCR_SECONDS, OCR_SECONDS, OcrUnfinished
from agent_core.documents.secret_files import holds_private_key
from agent_core.documents.tables import TableError
from agent_core.offload import Overrun, parsers, threaded
from agent_core.retrieval import spreadsheets
from agent_core.retrieval.connectors.exclusions import PICTURES, PRIVATE_KEY_NOTE
from agent_core.retrieval.spreadsheets import Spreadsheet, load_spreadsheet

_NO_TEXT = Document("", (), kind="image")  # it is stored like any other, so that no sync runs OCR on the file again
_SMALLEST_PICTURE = 300  # pixels along the longer side. Anything smaller is an icon.
_LEAST_TEXT = 20  # characters. A picture with less is a logo or a photograph.
_ILLUSTRATIONS = frozenset(
    {"image", "drawing", "icon", "symbol", "signature", "stamp", "control"}
    | {"video", "audio", "video or audio", "embedded page"}
)
# Their readers give a note of their own, which also says why.
_NOTED = frozenset({"scanned page", "file", "attachment", "formula with no saved value"})
_TEXT_BESIDE_ILLUSTRATION = 100  # characters for each. A document with less is mostly what was not read.


class Withheld(Unreadable):
    """The document was read, and must not be in the library."""


async def read_document(name: str, data: bytes, *, again: bool = False) -> Document:
    """Read a file with its own date, if it states one. Raises `Unreadable`.

    At first OCR gets little time, so that a long scan does not hold up other files. `again`, it gets all that it needs.
    """
    ocr_seconds = LONGEST_OCR_SECONDS if again else OCR_SECONDS
    if PurePosixPath(name).suffix.lower() in PICTURES:
        return await _read_picture(name, data, ocr_seconds)
    document = await _read(name, data, ocr_seconds)
    if document.date or document.kind not in DATED_KINDS:
        return document
    try:
        return replace(document, date=await parsers.run(SECONDS, stated_date, document.kind, data))
    except Overrun:
        return document


async def with_tables(name: str, data: bytes, document: Document, digest: str) -> tuple[Document, Spreadsheet | None]:
    """Load a spreadsheet's tables. If the file does not allow it, its document gets a note. Raises `Unreadable`."""
    if document.kind not in spreadsheets.KINDS:
        return document, None
    try:
        spreadsheet = await load_spreadsheet(name, data, digest)
    except TableError as fault:
        return replace(document, notes=(*document.notes, f"It cannot be queried with SQL. {fault}")), None
    except OSError as error:
        raise Unfinished(f"Its tables could not be written to the temporary folder: {error.strerror}.") from None
    return document, spreadsheet if spreadsheet.tables else None


def reads_fewer_scans(document: Document, earlier_text: str) -> bool:
    """Whether OCR read pages of the same file before that it did not read now, as when it runs out of time."""
    if document.is_unfinished and not document.passages:
        return bool(earlier_text)
    now, before = (markers.things_not_read(text).count("scanned page") for text in (document.text, earlier_text))
    return markers.OCR in earlier_text and now > before


def reads_more(document: Document, earlier_text: str) -> bool:
    """Whether fewer parts of the same file are left unread than before."""
    if not earlier_text:
        return bool(document.passages)
    return len(markers.things_not_read(document.text)) < len(markers.things_not_read(earlier_text))


async def _read(name: str, data: bytes, ocr_seconds: float) -> Document:
    try:
        return await _inspected(await read(name, data, ocr_seconds))
    except (Illegible, OcrUnfinished) as fault:
        return replace(_NO_TEXT, notes=(str(fault),), is_unfinished=isinstance(fault, OcrUnfinished))


async def _read_picture(name: str, data: bytes, ocr_seconds: float) -> Document:
    """Most pictures among documents are icons, logos and photographs, which are passed over without a note."""
    try:
        if await parsers.run(SECONDS, _longer_side, data) < _SMALLEST_PICTURE:
            return _NO_TEXT
    except Overrun as overrun:
        raise Unfinished(f"Reading the file {overrun}.") from None
    document = await _read(name, data, ocr_seconds)
    has_text = len(document.text.replace(markers.OCR, "").strip()) >= _LEAST_TEXT
    return document if has_text or document.is_unfinished else _NO_TEXT


def _longer_side(data: bytes) -> int:
    from PIL import Image

    try:
        return max(Image.open(io.BytesIO(data)).size)
    except Exception:  # a damaged picture raises errors of every kind
        return 0


@threaded(1)
def _inspected(document: Document) -> Document:
    """Refuse a private key that the file's bytes did not show, and sum up for the operator what was not read."""
    text = document.text
    if holds_private_key(text.encode(errors="replace")):
        raise Withheld(PRIVATE_KEY_NOTE)
    things = Counter(thing for thing in markers.things_not_read(text) if thing not in _NOTED)
    if len(text) >= _TEXT_BESIDE_ILLUSTRATION * sum(things[each] for each in _ILLUSTRATIONS):
        things = Counter({thing: count for thing, count in things.items() if thing not in _ILLUSTRATIONS})
    if not things:
        return document
    listed = ", ".join(thing if count == 1 else f"{thing} ({count:,})" for thing, count in things.most_common())
    return replace(document, notes=(*document.notes, f"Not read: {listed}."))
