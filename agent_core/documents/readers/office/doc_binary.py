"""Finds the text and its formatting in Word's old binary format, which Microsoft describes in [MS-DOC]."""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate, pairwise

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.file_types import DAMAGED, NEEDS_PASSWORD

STREAMS = ("WordDocument", "0Table", "1Table", "Data")
_STORIES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "boxes", "margin boxes")
_WORD_97 = 0xC0  # the first version with this layout
_PAGE = 512


class Index(IntEnum):
    """The structures that the file's header points to."""

    STYLES = 1
    FOOTNOTE_MARKS = 2
    FOOTNOTES = 3
    COMMENT_MARKS = 4
    COMMENTS = 5
    SECTIONS = 6
    MARGINS = 11
    CHARACTER_PAGES = 12
    PARAGRAPH_PAGES = 13
    FONTS = 15
    PIECES = 33
    COMMENT_AUTHORS = 36
    ANCHORS = 40
    MARGIN_ANCHORS = 41
    ENDNOTE_MARKS = 46
    ENDNOTES = 47
    DRAWINGS = 50
    BOXES = 56
    MARGIN_BOXES = 58
    LISTS = 73
    LIST_USES = 74


class Sprm(IntEnum):
    """The codes of the properties that matter here."""

    DELETED = 0x0800
    INSERTED = 0x0801
    IS_DATA = 0x0806
    STRIKE = 0x0837
    HIDDEN = 0x083C
    IN_TABLE = 0x2416
    ENDS_ROW = 0x2417
    ENDS_INNER_CELL = 0x244B
    ENDS_INNER_ROW = 0x244C
    LIST_DEPTH = 0x260A
    OUTLINE_LEVEL = 0x2640
    SCRIPT = 0x2A48
    DOUBLE_STRIKE = 0x2A53
    PARAGRAPH_STYLE = 0x4600
    LIST = 0x460B
    POSITION = 0x4845
    CHARACTER_STYLE = 0x4A30
    FONT = 0x4A4F
    MORE_IN_DATA = 0x6646
    TABLE_DEPTH = 0x6649
    PLACE_IN_DATA = 0x6A03
    SYMBOL = 0x6A09
    ROW_LAYOUT = 0xD608


# A quick save gives a piece of text one property by a short code.
_SHORT_CODES = {0x0C: Sprm.LIST_DEPTH, 0x18: Sprm.IN_TABLE, 0x19: Sprm.ENDS_ROW, 0x41: Sprm.DELETED}
_SHORT_CODES |= {0x42: Sprm.INSERTED, 0x57: Sprm.STRIKE, 0x5C: Sprm.HIDDEN, 0x68: Sprm.SCRIPT, 0x73: Sprm.DOUBLE_STRIKE}

Properties = Mapping[int, bytes]


def number(data: bytes, at: int = 0, size: int = 2, *, signed: bool = False) -> int:
    return int.from_bytes(data[at : at + size], "little", signed=signed)


def counted_text(data: bytes, at: int) -> tuple[str, int]:
    """A text that follows its length, and the offset after it."""
    end = at + 2 + 2 * number(data, at)
    return data[at + 2 : end].decode("utf-16-le", "replace"), end


def properties_in(data: bytes) -> dict[int, bytes]:
    found, at = {}, 0
    while at + 2 < len(data):
        code, at = number(data, at), at + 2
        size = (1, 1, 2, 4, 2, 2, 0, 3)[code >> 13]
        if not size:  # it is given first
            size, at = (max(number(data, at) - 1, 0), at + 2) if code == Sprm.ROW_LAYOUT else (data[at], at + 1)
        found[code], at = data[at : at + size], at + size
    return found


def _positions(data: bytes, size: int) -> list[tuple[range, bytes]]:
    """Read a list of positions that is followed by an entry of `size` bytes for each stretch between them."""
    count = max(len(data) - 4, 0) // (4 + size)
    edges, entries = struct.unpack_from(f"<{count + 1}I", data) if count else (), data[4 * count + 4 :]
    return [(range(*pair), entries[n * size : (n + 1) * size]) for n, pair in enumerate(pairwise(edges))]


@dataclass(frozen=True, slots=True)
class _Piece:
    """A stretch of the text that is stored in one place."""

    span: range
    offset: int
    width: int  # the bytes of one character
    properties: Properties


class WordFile:
    """`text` has one character for each position, and the stories, such as the footnotes, follow each other in it."""

    def __init__(self, streams: Mapping[str, bytes]) -> None:
        self._main, self.data = streams["WordDocument"], streams["Data"]
        if len(self._main) < _PAGE:
            raise Unreadable(DAMAGED)
        if (flags := number(self._main, 10)) & 0x100:
            raise Unreadable(NEEDS_PASSWORD)
        if number(self._main, 2) < _WORD_97:
            raise Unreadable("The file is from Word 95 or earlier; save it as .docx or PDF.")
        self._table = streams["1Table" if flags & 0x200 else "0Table"]
        edges = [0, *accumulate(struct.unpack_from("<8I", self._main, 0x4C))]
        self.stories = {name: range(*pair) for name, pair in zip(_STORIES, pairwise(edges), strict=True)}
        self._pieces = [*self._read_pieces()]
        if sum(len(piece.span) for piece in self._pieces) > len(self._main):
            raise Unreadable(DAMAGED)
        self.text = "".join(map(self._text_of, self._pieces))
        if len(self.text) < edges[-1]:
            raise Unreadable(DAMAGED)
        self._formats = {index: [*self._runs(index)] for index in (Index.CHARACTER_PAGES, Index.PARAGRAPH_PAGES)}

    def structure(self, index: Index, *, and_rest: bool = False) -> bytes:
        at, size = struct.unpack_from("<II", self._main, 0x9A + 8 * index)
        if size and at + size > len(self._table):
            raise Unreadable(DAMAGED)
        return self._table[at : None if size and and_rest else at + size]

    def positions(self, index: Index, size: int = 0) -> list[tuple[range, bytes]]:
        return _positions(self.structure(index), size)

    def format_at(self, position: int, index: Index) -> tuple[Properties, int]:
        """The properties of a character or of its paragraph, and the position up to which they hold."""
        piece = self._pieces[bisect_right(self._pieces, position, key=lambda each: each.span.start) - 1]
        offset, runs = piece.offset + (position - piece.span.start) * piece.width, self._formats[index]
        at = bisect_right(runs, offset, key=lambda run: run[0].start) - 1
        if at < 0 or offset not in runs[at][0]:
            return piece.properties, position + 1
        end = position + max((runs[at][0].stop - offset) // piece.width, 1)
        return {**runs[at][1], **piece.properties}, min(end, piece.span.stop)

    def _read_pieces(self) -> Iterator[_Piece]:
        table, at, shared = self.structure(Index.PIECES), 0, list[Properties]()
        while table[at] == 1:
            start, at = at + 3, at + 3 + number(table, at + 1)
            shared.append(properties_in(table[start:at]))
        for span, entry in _positions(table[at + 5 : at + 5 + number(table, at + 1, 4)], 8):
            offset, extra = struct.unpack("<2xIH", entry)
            own = shared[extra >> 1] if extra & 1 else {_SHORT_CODES.get(extra >> 1 & 0x7F, 0): entry[7:]}
            is_narrow = bool(offset & 1 << 30)
            yield _Piece(span, offset % 2**30 // (1 + is_narrow), 2 - is_narrow, own)

    def _text_of(self, piece: _Piece) -> str:
        if piece.width == 2:
            return "".join(map(chr, struct.unpack_from(f"<{len(piece.span)}H", self._main, piece.offset)))
        return self._main[piece.offset : piece.offset + len(piece.span)].decode("cp1252", "replace")

    def _runs(self, index: Index) -> Iterator[tuple[range, Properties]]:
        """Formatting is kept in pages, each of which begins with the offsets of the text that it is for."""
        for page_number in dict.fromkeys(number(entry, 0, 4) % 2**22 for _, entry in self.positions(index, 4)):
            page = self._main[page_number * _PAGE : (page_number + 1) * _PAGE]
            size = 1 if index is Index.CHARACTER_PAGES else 13
            for span, entry in _positions(page[: 4 + page[-1] * (4 + size)], size):
                if not (at := 2 * entry[0]):
                    yield span, {}
                elif index is Index.CHARACTER_PAGES:
                    yield span, properties_in(page[at + 1 : at + 1 + page[at]])
                else:
                    yield span, self._paragraph_properties(page[at:])

    def _paragraph_properties(self, entry: bytes) -> Properties:
        body = entry[1 : 2 * entry[0]] if entry[0] else entry[2 : 2 + 2 * entry[1]]
        found = {Sprm.PARAGRAPH_STYLE.value: body[:2]} | properties_in(body[2:])
        if Sprm.MORE_IN_DATA in found:
            at = number(found[Sprm.MORE_IN_DATA], size=4)
            found |= properties_in(self.data[at + 2 : at + 2 + number(self.data, at)])
        return found
