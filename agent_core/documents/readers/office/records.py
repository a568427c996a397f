"""Finds the records of old PowerPoint files, and of old Word files' drawings. See [MS-PPT] and [MS-ODRAW]."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.file_types import DAMAGED, NEEDS_PASSWORD

_ENCRYPTED = 0xF3D1C4DF
_WORD_ART, _PICTURE, _DESCRIPTION, _IS_TABLE = 0xC0, 0x104, 0x381, 0x39F  # the ids of a shape's options
_HEADER = struct.Struct("<HHI")


class Kind(IntEnum):
    SLIDE_ATOM = 0x03EF
    SLIDE_PERSIST = 0x03F3
    SLIDE_SHOW_INFO = 0x03F9
    TABLE_STYLES = 0x0428
    OBJECT_REFERENCE = 0x0BC1
    PLACEHOLDER = 0x0BC3
    OUTLINE_TEXT_REFERENCE = 0x0F9E
    TEXT_HEADER = 0x0F9F
    TEXT_CHARS = 0x0FA0
    TEXT_STYLE = 0x0FA1
    TEXT_BYTES = 0x0FA8
    TEXT_STYLE_9 = 0x0FAC
    OUTLINE_STYLES_9 = 0x0FAE
    FONT = 0x0FB7
    STRING = 0x0FBA
    HYPERLINK_ATOM = 0x0FD3
    HYPERLINK = 0x0FD7
    MARGINS = 0x0FD9
    MARGINS_ATOM = 0x0FDA
    TEXT_RANGE = 0x0FDF
    SLIDE_LIST = 0x0FF0
    ACTION = 0x0FF2
    ACTION_ATOM = 0x0FF3
    USER_EDIT = 0x0FF5
    TAG_DATA = 0x138B
    COMMENT = 0x2EE0
    SHAPE_GROUP = 0xF003
    SHAPE = 0xF004
    SHAPE_ATOM = 0xF00A
    SHAPE_OPTIONS = 0xF00B
    TEXT_BOX = 0xF00D
    CHILD_ANCHOR = 0xF00F
    MORE_SHAPE_OPTIONS = 0xF122


@dataclass(frozen=True, slots=True)
class Record:
    kind: int = 0
    instance: int = 0
    body: memoryview = memoryview(b"")  # noqa: RUF009 - it cannot change
    is_container: bool = False

    def __iter__(self) -> Iterator["Record"]:
        at = 0
        while self.is_container and at + _HEADER.size <= len(self.body):
            try:
                record = record_at(self.body, at)
            except Unreadable:
                if self.kind in (Kind.TABLE_STYLES, Kind.TAG_DATA):  # a zip file, or any data of an add-in
                    return
                raise
            yield record
            at += _HEADER.size + len(record.body)

    def all(self, *kinds: Kind) -> Iterator["Record"]:
        """The outermost records of these kinds in this one."""
        for record in self:
            yield from [record] if record.kind in kinds else record.all(*kinds)

    def first(self, kind: Kind, instance: int | None = None) -> "Record":
        """The first record of a kind in this one, or else an empty record."""
        return next((each for each in self.all(kind) if instance in (None, each.instance)), Record())

    def number(self, at: int = 0, size: int = 4) -> int:
        return int.from_bytes(self.body[at : at + size], "little")

    @property
    def text(self) -> str:
        return str(self.body, "latin-1" if self.kind == Kind.TEXT_BYTES else "utf-16-le", "replace")


@dataclass(frozen=True, slots=True)
class ShapeOptions:
    description: str
    word_art: str
    has_picture: bool
    is_table: bool

    @classmethod
    def of(cls, shape: Record) -> "ShapeOptions":
        found = dict(_options(shape))
        texts = (str(found.get(id, b""), "utf-16-le", "replace").rstrip("\0") for id in (_DESCRIPTION, _WORD_ART))
        return cls(next(texts), next(texts), _PICTURE in found, _IS_TABLE in found)


def _options(shape: Record) -> Iterator[tuple[int, bytes]]:
    """A shape's options that are set. Long values follow the table of all the options, in its order."""
    for record in shape.all(Kind.SHAPE_OPTIONS, Kind.MORE_SHAPE_OPTIONS):
        at = 6 * record.instance
        for id, value in struct.iter_unpack("<HI", record.body[:at]):
            size = value if id & 0x8000 else 0
            if value:
                yield id & 0x3FFF, bytes(record.body[at : at + size]) if size else value.to_bytes(4, "little")
            at += size


def record_at(stream: memoryview, at: int) -> Record:
    flags, kind, size = _HEADER.unpack_from(stream, at)
    if len(body := stream[at + _HEADER.size : at + _HEADER.size + size]) < size:
        raise Unreadable(DAMAGED)
    return Record(kind, flags >> 4, body, flags & 0xF == 0xF or kind == Kind.TAG_DATA)


def live_records(stream: bytes, current_user: bytes) -> tuple[Record, dict[int, Record]]:
    """Return the document's record, and the slides and notes by their ids.

    Each save appends what changed, so the stream also holds old versions. The chain of edits tells which are current.
    """
    token, at = struct.unpack_from("<II", current_user, 12)
    if token == _ENCRYPTED:
        raise Unreadable(NEEDS_PASSWORD)
    view, offsets = memoryview(stream), dict[int, int]()
    document = record_at(view, at).number(16)
    while at:
        edit = record_at(view, at)
        if edit.kind != Kind.USER_EDIT or edit.number(8) >= at:
            raise Unreadable(DAMAGED)
        offsets = dict(_directory(record_at(view, edit.number(12)))) | offsets
        at = edit.number(8)
    records = {id: record_at(view, offset) for id, offset in offsets.items()}
    return records[document], records


def _directory(record: Record) -> Iterator[tuple[int, int]]:
    numbers = (number for (number,) in struct.iter_unpack("<I", record.body))
    for head in numbers:
        count, first = divmod(head, 2**20)
        yield from zip(range(first, first + count), numbers, strict=False)
