"""Reads a downloaded file as one plain text, for `read_page`."""

import mimetypes

from agent_core.documents.readers import read

MAX_CHARS = 1_000_000
CUT_OFF = f"(Only the first {MAX_CHARS:,} characters were read.)"
_OCR_SECONDS = 20  # half of what the tool has, so that a long scan gives its first pages
_WITH_PLACES = ("pdf", "slides", "workbook", "mail", "archive")  # kinds whose text does not show where it stands


async def read_document(data: bytes, media_type: str) -> tuple[str, tuple[str, ...]]:
    """Return a file's text, with a heading for each page, sheet or attachment, and its notes. Raises `Unreadable`."""
    document = await read(f"file{mimetypes.guess_extension(media_type.partition(';')[0]) or ''}", data, _OCR_SECONDS)
    headed = document.kind in _WITH_PLACES and len({each.place for each in document.passages}) > 1
    lines, place = [f"({note})" for note in document.notes], ""
    for passage in document.passages:
        if headed and passage.place != place:
            lines.append(f"# {(place := passage.place)}")
        lines.append(passage.text)
    return cut_off("\n".join(lines)), document.notes


def cut_off(text: str) -> str:
    return f"{text[:MAX_CHARS]}\n{CUT_OFF}" if len(text) > MAX_CHARS else text
