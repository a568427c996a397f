"""Extracts the picture or the passages of a cached file. Each function runs in a process that can be killed."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from agent_core.documents.readers import Document, Passage, markers, parse
from agent_core.documents.readers.excerpts import Excerpt, Room, in_order, search, size_of
from agent_core.documents.readers.images import fit_for_model
from agent_core.documents.readers.outline import find_section, outline_of
from agent_core.documents.readers.places import brief_stretch, with_parts
from agent_core.features.files.cache import write_whole
from agent_core.models.token_estimates import tokens_in

_KEPT = "passages.json"
UNFINISHED = "unfinished.json"  # the passages again, with the scans for which OCR had no time
_OUTLINE_TOKENS = 1_500
_MOST_STRETCHES = 2  # that a note names


class NoSuchSection(Exception):
    """The message is the document's outline."""


class NeedsOcr(Exception):
    """The file has scans, which are read in another process. The caller then passes the result to `save_passages`."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document


def image_of(path: Path) -> tuple[bytes, str]:
    return fit_for_model(path.read_bytes())


def tokens_of(path: Path, name: str, room: Room) -> int:
    """The size of a whole file, or any number above the room if it is larger."""
    return size_of(document_at(path, name), room)


def overview_of(path: Path, name: str, question: str, room: Room) -> Excerpt:
    """The whole file if it fits. Otherwise its ends and the passages that best match the question, with an outline."""
    document = document_at(path, name)
    outline, room = _outline(document, room)
    return replace(search(document, question, room, with_ends=bool(outline)), outline=outline)


def matches_in(path: Path, name: str, query: str, room: Room, start: int) -> Excerpt:
    return search(document_at(path, name), query, room, start, only_matches=room.marks_gaps)


def section_of(path: Path, name: str, section: str, room: Room, start: int, with_outline: bool) -> Excerpt:
    """A section in order or, with no `section`, the file from its beginning. Raises `NoSuchSection`."""
    document = document_at(path, name)
    if not section:
        outline, room = _outline(document, room) if with_outline else ("", room)
        return replace(in_order(document, room, start=start), outline=outline)
    if not (indexes := find_section(document.passages, section)):
        raise NoSuchSection(outline_of(document.passages, min(room.tokens // 4, _OUTLINE_TOKENS)))
    return in_order(document, room, indexes, start)


def part_seen(path: Path, name: str, seen: Mapping[str, str]) -> str | None:
    """Say how much of a file is in `seen`, which holds text by place. None means all of it, and "" very little."""
    passages = document_at(path, name).passages
    is_seen = [passage.text in seen.get(passage.place, "") for passage in passages]
    if all(is_seen):
        return None
    runs = [[*run] for is_in, run in groupby(range(len(passages)), key=is_seen.__getitem__) if is_in]
    if len(runs) <= _MOST_STRETCHES:
        return " and ".join(brief_stretch(passages, run[0], run[-1] + 1) for run in runs)
    percent = 100 * sum(is_seen) // len(passages)
    return f"about {percent}% of it" if percent else "less than 1% of it"


def _outline(document: Document, room: Room) -> tuple[str, Room]:
    """The outline of a document that does not fit, and the room that it leaves."""
    if not room.marks_gaps or size_of(document, room) <= room.tokens:
        return "", room
    outline = outline_of(document.passages, min(room.tokens // 4, _OUTLINE_TOKENS))
    return outline, replace(room, tokens=room.tokens - tokens_in(outline))


def document_at(path: Path, name: str) -> Document:
    """Parse a file, or load its passages from the copy that an earlier parse left beside it. Raises `NeedsOcr`."""
    try:
        notes, stored = json.loads(path.with_name(_KEPT).read_bytes())
        document = Document(name, tuple(Passage(*each) for each in stored), tuple(notes))
    except (OSError, ValueError):  # none yet, or only the start of one
        document = parse(name, path.read_bytes())
        if any(passage.scan for passage in document.passages):
            raise NeedsOcr(document) from None
        save_passages(path, document)
    passages = [Passage(each.text, each.place) for each in document.passages]
    return Document(name, tuple(with_parts(passages)), document.notes)


def save_passages(path: Path, document: Document) -> None:
    with path.with_name(_KEPT).open("w", encoding="utf-8", errors="replace") as file:
        json.dump([document.notes, [(each.text, each.place) for each in document.passages]], file, ensure_ascii=False)
    if any(each.scan for each in document.passages):
        passages = [(each.text, each.place, b64encode(each.scan).decode()) for each in document.passages]
        write_whole(path.with_name(UNFINISHED), json.dumps([document.notes, passages]).encode())
    else:
        path.with_name(UNFINISHED).unlink(missing_ok=True)


def load_unread_scans(path: Path) -> Document:
    notes, stored = json.loads(path.with_name(UNFINISHED).read_bytes())
    return Document("", tuple(Passage(text, place, scan=b64decode(scan)) for text, place, scan in stored), tuple(notes))


def has_ocr_text(path: Path, name: str) -> bool:
    return any(markers.OCR in passage.text for passage in document_at(path, name).passages)
