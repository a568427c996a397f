"""Reads PowerPoint's old binary format."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from agent_core.documents.readers import markers
from agent_core.documents.readers.document import Document, Unreadable
from agent_core.documents.readers.office.blocks import Block, Cell, Merged, Paragraph, flattened, table
from agent_core.documents.readers.office.compound_file import open_compound
from agent_core.documents.readers.office.deck import MISSING_SLIDE, Slide, deck, with_footer
from agent_core.documents.readers.office.fields import with_fragment
from agent_core.documents.readers.office.ppt_text import shape_text
from agent_core.documents.readers.office.records import Kind, Record, ShapeOptions, live_records
from agent_core.documents.readers.office.spans import comment

_SLIDES, _MASTERS, _NOTES = 0, 1, 2  # the instances of their lists
_HIDDEN = 0x4
_SHOWS_DESIGN = 0x1
_SLIDES_MARGINS = 3  # the instance of the footer that slides have unless they have their own
_MARGIN_TEXTS = {0: 0x5, 2: 0x20}  # a typed date and the footer: their instances, and the flags that show them
_STREAMS = ("PowerPoint Document", "Current User")
_ALSO_FOR_95 = "PP97_DUALSTORAGE/"  # where they are in a file that PowerPoint 95 can open too


def read_ppt(data: bytes) -> Document:
    file = open_compound(data, *_STREAMS, *(_ALSO_FOR_95 + name for name in _STREAMS), "PersistentStorage Directory")
    stream, user, newer_stream, newer_user, directory_of_95 = file.streams.values()
    if directory_of_95 and not newer_stream:
        raise Unreadable("The file is from PowerPoint 95 or earlier; save it as .pptx or PDF.")
    return deck(slides_in(newer_stream or stream, newer_user or user), file.title, file.date)


def slides_in(stream: bytes, current_user: bytes) -> list[Slide]:
    """`current_user` is the small stream that points to the last save in the main one."""
    document, records = live_records(stream, current_user)
    fonts = {each.instance: each.text[:32].partition("\0")[0] for each in document.all(Kind.FONT)}
    links = {each.first(Kind.HYPERLINK_ATOM).number(): _address(each) for each in document.all(Kind.HYPERLINK)}
    notes = {page.id: page for page in _pages(document, _NOTES, records, fonts, links)}
    margins = document.first(Kind.MARGINS, _SLIDES_MARGINS)
    designs = {page.id: page.design() for page in _pages(document, _MASTERS, records, fonts, links)}
    return [page.slide(notes, margins, designs) for page in _pages(document, _SLIDES, records, fonts, links)]


def _address(link: Record) -> str:
    target, place = (link.first(Kind.STRING, instance).text for instance in (1, 3))
    return with_fragment(target, place)


def _footer(margins: Record) -> list[str]:
    flags = margins.first(Kind.MARGINS_ATOM).number(2, 2)
    return [margins.first(Kind.STRING, at).text for at, shown in _MARGIN_TEXTS.items() if flags & shown == shown]


@dataclass(frozen=True, slots=True)
class _Page:
    """A slide, the page of its notes, or a master."""

    id: int
    record: Record
    fonts: Mapping[int, str]
    links: Mapping[int, str]
    extensions: Mapping[tuple[int, int], Record]  # of the outline's texts, by their page's id and their index
    outline: list[list[Record]] = field(default_factory=list)  # its placeholders' texts, which the document may hold

    def slide(self, notes: Mapping[int, "_Page"], margins: Record, designs: Mapping[int, list[str]]) -> Slide:
        if not self.record.kind:
            return MISSING_SLIDE
        footer = _footer(next(self.record.all(Kind.MARGINS), margins))
        remarks = (
            Paragraph(comment(*(each.first(Kind.STRING, instance).text for instance in (0, 1))))
            for each in self.record.all(Kind.COMMENT)
        )
        atom = self.record.first(Kind.SLIDE_ATOM)
        page = notes.get(atom.number(16))
        design = designs.get(atom.number(12), []) if atom.number(20, 2) & _SHOWS_DESIGN else []
        is_hidden = bool(self.record.first(Kind.SLIDE_SHOW_INFO).number(10, 2) & _HIDDEN)
        return Slide([*with_footer(self.blocks(), footer), *remarks], page.blocks() if page else [], is_hidden, design)

    def design(self) -> list[str]:
        """The texts that a master puts on its slides. Its placeholders only prompt the author."""
        shapes = (each for each in self.record.all(Kind.SHAPE) if not each.first(Kind.PLACEHOLDER).kind)
        return [
            flattened(shape_text([*each.first(Kind.TEXT_BOX)], Record(), self.fonts, self.links)) for each in shapes
        ]

    def blocks(self) -> list[Block]:
        return [*self._group(self.record.first(Kind.SHAPE_GROUP))]

    def _group(self, group: Record) -> Iterator[Block]:
        own, *members = [*group] or [Record()]
        if ShapeOptions.of(own).is_table:
            yield table(_grid([(each, flattened(self._shape(each))) for each in members]))
            return
        for member in members:
            yield from self._group(member) if member.kind == Kind.SHAPE_GROUP else self._shape(member)

    def _shape(self, shape: Record) -> Iterator[Block]:
        records, extension = [*shape.first(Kind.TEXT_BOX)], shape.first(Kind.TEXT_STYLE_9)
        if (reference := shape.first(Kind.OUTLINE_TEXT_REFERENCE)).kind:
            records = self.outline[reference.number()]
            extension = self.extensions.get((self.id, reference.number()), extension)
        yield from shape_text(records, extension, self.fonts, self.links)
        options = ShapeOptions.of(shape)
        yield Paragraph(options.word_art)
        if shape.first(Kind.OBJECT_REFERENCE).kind:
            yield Paragraph(markers.not_read("embedded object", options.description))
        elif options.has_picture:
            yield Paragraph(markers.not_read("image", options.description))


def _pages(
    document: Record, instance: int, records: Mapping[int, Record], fonts: Mapping[int, str], links: Mapping[int, str]
) -> list[_Page]:
    styles = [*document.first(Kind.OUTLINE_STYLES_9)]
    extensions = {(head.number(), head.instance): body for head, body in zip(styles[::2], styles[1::2], strict=False)}
    pages: list[_Page] = []
    for record in document.first(Kind.SLIDE_LIST, instance):
        if record.kind == Kind.SLIDE_PERSIST:
            pages.append(_Page(record.number(12), records.get(record.number(), Record()), fonts, links, extensions))
        elif record.kind == Kind.TEXT_HEADER:
            pages[-1].outline.append([record])
        elif pages[-1].outline:
            pages[-1].outline[-1].append(record)
    return pages


@dataclass(frozen=True, slots=True)
class _Box:
    text: str
    left: int
    top: int
    right: int
    bottom: int


def _grid(shapes: Sequence[tuple[Record, str]]) -> Iterator[Iterator[Cell]]:
    """A table is a group of rectangles, and of lines for its borders. Their corners tell the rows and columns."""
    anchors = ((shape.first(Kind.CHILD_ANCHOR).body, text) for shape, text in shapes)
    boxes = [_Box(text, *struct.unpack("<4i", anchor)) for anchor, text in anchors if len(anchor) == 16]
    cells = [box for box in boxes if box.left < box.right and box.top < box.bottom]
    columns = sorted({cell.left for cell in cells})

    def row(y: int) -> Iterator[Cell]:
        crossing = [cell for cell in cells if cell.top <= y < cell.bottom]
        for x in columns:
            covering = [cell for cell in crossing if cell.left <= x < cell.right]
            own = [cell.text for cell in covering if (cell.left, cell.top) == (x, y)]
            if any(own) or len(own) == len(covering):
                yield " ".join(own)
            else:
                yield Merged.LEFT if any(cell.left < x for cell in covering) else Merged.ABOVE

    return map(row, sorted({cell.top for cell in cells}))
