"""Reads Word's old binary format, by translating it into the elements of Open XML and reading those."""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from agent_core.documents.readers.document import Document, Unreadable
from agent_core.documents.readers.office import doc_definitions as definitions
from agent_core.documents.readers.office.blocks import Merged
from agent_core.documents.readers.office.compound_file import open_compound
from agent_core.documents.readers.office.doc_binary import (
    STREAMS,
    Index,
    Properties,
    Sprm,
    WordFile,
    counted_text,
    number,
)
from agent_core.documents.readers.office.doc_definitions import element
from agent_core.documents.readers.office.docx import Shared, Story
from agent_core.documents.readers.office.docx_numbering import Numbering
from agent_core.documents.readers.office.docx_styles import Styles
from agent_core.documents.readers.office.edge_tables import Grid, RowLayout, TableNest
from agent_core.documents.readers.office.manuscript import Manuscript
from agent_core.documents.readers.office.package import Package
from agent_core.documents.readers.office.records import Kind, Record, ShapeOptions, record_at
from agent_core.documents.readers.office.rtf_syntax import whole
from agent_core.documents.readers.office.spans import PLAIN

_SIGNS = {"\t": "tab", "\x0b": "br", "\x0c": "br", "\x0e": "br", "\x1e": "noBreakHyphen"}
_FIELD_STEPS = {"\x13": "begin", "\x14": "separate", "\x15": "end"}
_PICTURE, _ANCHOR = "\x01", "\x08"
_TOKEN = re.compile(r"[\0-\x1f]|[^\0-\x1f]+")
_PARAGRAPH_END = re.compile(r"[\r\x07\x0c]|.\Z", re.DOTALL)  # \x0c ends a section, or only a page
_NOTES = (
    ("footnote", Index.FOOTNOTE_MARKS, 2, Index.FOOTNOTES),
    ("endnote", Index.ENDNOTE_MARKS, 2, Index.ENDNOTES),
    ("comment", Index.COMMENT_MARKS, 30, Index.COMMENTS),
)
_SEPARATORS = 6  # the lines above the notes, which come first among the margins. Then each section has six too.
_FOOTERS = (2, 3, 5)


def read_doc(data: bytes, manuscript: Manuscript) -> Document:
    compound = open_compound(data, *STREAMS)
    file = WordFile(compound.streams)
    translator, part = _Translator(file), Package.empty().part("")
    notes = {key: (note, part) for key, note in translator.notes()}
    numbering = Numbering(definitions.numbering(file, translator.fonts), translator.styles)
    shared = Shared(manuscript, translator.styles, numbering, notes, read_inserted=lambda _: "")
    body = Story(shared, part).blocks(translator.story(file.stories["body"]))
    for at, (span, _) in enumerate(file.positions(Index.MARGINS)[_SEPARATORS:]):
        margin = manuscript.footers if at % 6 in _FOOTERS else manuscript.headers
        margin += Story(shared, part).blocks(translator.story(translator.within("margins", span)))
    body += Story(shared, part).blocks(element("body", *translator.boxes(translator.unplaced_boxes)))
    return manuscript.document(body, compound.title, compound.date)


@dataclass(slots=True)
class _Field:
    settings: Element
    instruction: str = ""
    is_in_result: bool = False


class _Translator:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self.fonts = definitions.font_names(file)
        self.styles = Styles(definitions.styles(file, self.fonts))
        self._references: dict[int, Element] = {}  # by position
        self._section_ends = {span.stop for span, _ in file.positions(Index.SECTIONS, 12)}
        self._drawings = dict(_drawings(file.structure(Index.DRAWINGS)))
        self._anchors = {
            file.stories[story].start + span.start: number(entry, 0, 4)
            for story, index in (("body", Index.ANCHORS), ("margins", Index.MARGIN_ANCHORS))
            for span, entry in file.positions(index, 26)
        }
        self.unplaced_boxes: dict[int, list[range]] = {}  # the texts of shapes, by the shapes' ids
        for story, index in (("boxes", Index.BOXES), ("margin boxes", Index.MARGIN_BOXES)):
            for span, entry in file.positions(index, 22)[:-1]:
                self.unplaced_boxes.setdefault(number(entry, 14, 4), []).append(self.within(story, span))

    def within(self, story: str, span: range) -> range:
        return self._file.stories[story][span.start : span.stop]

    def notes(self) -> Iterator[tuple[tuple[str, str], Element]]:
        """Translate the footnotes, endnotes and comments, and record where the body refers to them."""
        names, authors, at = self._file.structure(Index.COMMENT_AUTHORS), list[str](), 0
        while at < len(names):
            name, at = counted_text(names, at)
            authors.append(name)
        for kind, marks, size, texts in _NOTES:
            for (mark, entry), (span, _) in zip(
                self._file.positions(marks, size), self._file.positions(texts), strict=False
            ):
                note = self.story(self.within(f"{kind}s", span))
                note.set("author", "".join(authors[number(entry, 20) :][:1]))
                is_custom = kind != "comment" and not number(entry)
                self._references[mark.start] = element(
                    f"{kind}Reference", id=mark.start, customMarkFollows=int(is_custom)
                )
                yield (f"{kind}s", str(mark.start)), note

    def boxes(self, ids: Iterable[int]) -> list[Element]:
        spans = [span for id in [*ids] for span in self.unplaced_boxes.pop(id, [])]
        return [element("txbxContent", *self.story(span)) for span in spans]

    def story(self, span: range) -> Element:
        nest, fields = TableNest(_table), list[_Field]()
        for start, end in self._paragraphs(span):
            properties, _ = self._file.format_at(end - 1, Index.PARAGRAPH_PAGES)
            is_set = {code for code, value in properties.items() if any(value)}
            depth = number(properties.get(Sprm.TABLE_DEPTH, b"")) or int(Sprm.IN_TABLE in is_set)
            if is_set & {Sprm.ENDS_ROW, Sprm.ENDS_INNER_ROW}:
                nest.end_row(depth, _layout(properties.get(Sprm.ROW_LAYOUT, b"")))
                continue
            nest.add(depth, self._paragraph(range(start, end), properties, fields))
            if depth and (self._file.text[end - 1] == "\x07" or Sprm.ENDS_INNER_CELL in is_set):
                nest.end_cell(depth)
        return element("body", *nest.finish())

    def _paragraphs(self, span: range) -> Iterator[tuple[int, int]]:
        start = span.start
        for mark in _PARAGRAPH_END.finditer(self._file.text, span.start, span.stop):
            if mark[0] != "\x0c" or mark.end() in self._section_ends or mark.end() == span.stop:
                yield start, mark.end()
                start = mark.end()

    def _paragraph(self, span: range, properties: Properties, fields: list[_Field]) -> Element:
        paragraph, at = element("p", settings := definitions.paragraph_properties(properties)), span.start
        style = str(number(properties.get(Sprm.PARAGRAPH_STYLE, b"")))
        while at < span.stop:
            own, end = self._file.format_at(at, Index.CHARACTER_PAGES)
            look = self._run_properties(own, style)
            change = [
                tag for tag, code in (("del", Sprm.DELETED), ("ins", Sprm.INSERTED)) if number(own.get(code, b"")) & 1
            ]
            for token in _TOKEN.finditer(self._file.text, at, min(end, span.stop)):
                for content in self._contents(token[0], token.start(), own, fields):
                    run = element("r", look, *content)
                    paragraph.append(element(change[0], run) if change else run)
            if (at := end) >= span.stop:  # the paragraph's own mark
                settings.append(element("rPr", *map(element, change)))
        return paragraph

    def _run_properties(self, own: Properties, style: str) -> Element:
        """A strike may be given as the opposite of what the styles say."""
        styled = definitions.run_properties({code: own[code] for code in own.keys() & {Sprm.CHARACTER_STYLE}}, ())
        look, _ = self.styles.look(element("r", styled), style, PLAIN)
        return definitions.run_properties(
            own, self.fonts, [Sprm.STRIKE] * look.is_struck + [Sprm.HIDDEN] * look.is_hidden
        )

    def _contents(self, text: str, at: int, own: Properties, fields: list[_Field]) -> Iterator[list[Element]]:
        """The content of each run that stands for a control character, or for a stretch of text."""
        if (reference := self._references.get(at)) is not None:
            yield [reference, _text("t", text[0])] if text >= " " else [reference]
            text = text[1:]
        if text in _FIELD_STEPS:
            yield [_step_field(_FIELD_STEPS[text], fields)]
        elif text == _PICTURE:
            yield self._picture(own, fields)
        elif text == _ANCHOR:
            yield self._drawing(self._anchors.get(at, 0))
        elif text < " ":
            yield [element(_SIGNS[text])] if text in _SIGNS else []
        elif not all(field.is_in_result for field in fields):  # a field may stand in another's instruction
            fields[-1].instruction += text
            yield [_text("instrText", text)]
        elif symbol := own.get(Sprm.SYMBOL):
            yield [element("sym", font=definitions.font_name(self.fonts, symbol), char=f"{number(symbol, 2):X}")] * len(
                text
            )
        else:
            yield [_text("t", text)]

    def _picture(self, own: Properties, fields: Sequence[_Field]) -> list[Element]:
        """The same character stands for a picture, an embedded object, and the settings of a form's field."""
        data, at = self._file.data, number(own.get(Sprm.PLACE_IN_DATA, b""), size=4)
        start, innermost = at + number(data, at + 4), fields[-1] if fields else _Field(element(""), is_in_result=True)
        name, *arguments = innermost.instruction.split() or [""]
        if not innermost.is_in_result or number(own.get(Sprm.IS_DATA, b"")):
            if name in ("FORMCHECKBOX", "FORMDROPDOWN"):
                innermost.settings.extend(definitions.form_settings(data[start : at + number(data, at, 4)]))
            return []
        if name in ("EMBED", "LINK", "CONTROL"):
            return [element("object", element("OLEObject", ProgID=" ".join(arguments)))]
        with suppress(Unreadable, struct.error):  # a picture need not come with a shape
            return [_image(ShapeOptions.of(record_at(memoryview(data), start)).description)]
        return [_image("")]

    def _drawing(self, id: int) -> list[Element]:
        shapes = self._drawings.get(id, [])
        options = [*map(ShapeOptions.of, shapes)]
        return [
            *(_image(each.description) for each in options if each.has_picture),
            element("pict", *(element("textpath", string=each.word_art) for each in options if each.word_art)),
            element("pict", *self.boxes([id, *map(_id_of, shapes)])),
        ]


def _text(tag: str, text: str) -> Element:
    made = element(tag)
    made.text = whole(text)
    return made


def _image(description: str) -> Element:
    return element("pict", element("shape", element("imagedata", **{"r:id": "image"}), alt=description))


def _step_field(step: str, fields: list[_Field]) -> Element:
    mark = element("fldChar", settings := element("ffData"), fldCharType=step)
    if step == "begin":
        fields.append(_Field(settings))
    elif fields and step == "separate":
        fields[-1].is_in_result = True
    else:
        del fields[-1:]
    return mark


def _drawings(data: bytes) -> Iterator[tuple[int, list[Record]]]:
    """The shapes of each floating drawing, by the id of the first. A drawing with several is a group."""
    at = 0
    while at + 8 < len(data):
        record = record_at(memoryview(data), at)
        at += 8 + len(record.body) + 1  # one byte tells whether the next is for the body or the margins
        for member in record.first(Kind.SHAPE_GROUP):
            if shapes := [member] if member.kind == Kind.SHAPE else [*member.all(Kind.SHAPE)]:
                yield _id_of(shapes[0]), shapes


def _id_of(shape: Record) -> int:
    return shape.first(Kind.SHAPE_ATOM).number()


def _layout(data: bytes) -> RowLayout:
    count = number(data, size=1)
    left, *rights = (number(data, 1 + 2 * at, signed=True) for at in range(count + 1))
    flags = (number(data, 3 + 2 * count + 20 * at) for at in range(count))
    merged = (Merged.ABOVE if each & 0x60 == 0x20 else Merged.LEFT if each & 0x2 else None for each in flags)
    return RowLayout(left, [*zip(rights, merged, strict=True)])


def _table(grid: Grid[Element]) -> Element:
    return element("tbl", *(element("tr", *map(_cell, row)) for row in grid))


def _cell(content: list[Element] | Merged) -> Element:
    if isinstance(content, Merged):
        return element("tc", element("tcPr", element("hMerge" if content is Merged.LEFT else "vMerge")))
    return element("tc", *content)
