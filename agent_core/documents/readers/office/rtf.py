"""Reads Rich Text Format."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from xml.etree.ElementTree import Element, SubElement

from agent_core.documents.readers import markers
from agent_core.documents.readers.dates import plausible
from agent_core.documents.readers.document import Document
from agent_core.documents.readers.office.blocks import Block, Merged, Paragraph, flattened, table
from agent_core.documents.readers.office.drawings import embedded_object
from agent_core.documents.readers.office.edge_tables import Grid, RowLayout, TableNest
from agent_core.documents.readers.office.equations import from_omml
from agent_core.documents.readers.office.fields import drawn_text, link_address
from agent_core.documents.readers.office.list_labels import bullet
from agent_core.documents.readers.office.manuscript import Manuscript
from agent_core.documents.readers.office.rtf_lists import Lists
from agent_core.documents.readers.office.rtf_syntax import Group, Word, encoding_of, parse_rtf, whole
from agent_core.documents.readers.office.spans import DELETED, INSERTED, PLAIN, Look, Span, aside, comment
from agent_core.documents.readers.office.symbols import in_font

_SIGNS = {
    "tab": "\t",
    "line": "\n",
    "page": "\n",
    "column": "\n",
    "~": "\u00a0",
    "_": "-",
    "bullet": "•",
    "emdash": "—",
    "endash": "–",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "emspace": " ",
    "enspace": " ",
    "qmspace": " ",
    "zwj": "\u200d",
    "zwnj": "\u200c",
}
_HEIGHTS = {"super": 1, "sub": -1, "nosupersub": 0, "up": 1, "dn": -1}
_LEAST_SHIFT = 4  # half points by which \up or \dn must move a figure
_NOT_TEXT = {"fonttbl", "colortbl", "stylesheet", "info", "nonshppict", "nonesttables", "pn", "xe", "tc", "listtable"}
_HOLD_TEXT = {"shppict", "nesttableprops"}  # although they are marked as optional
_ROW_WORDS = ("trowd", "trleft", "clmrg", "clvmrg", "cellx")
_MARGIN = re.compile(r"(header|footer)[lrf]?")
_UNDECIDED = 25  # as a check box's state: it has its default


def read_rtf(data: bytes, manuscript: Manuscript) -> Document:
    root = parse_rtf(data)
    encoding = encoding_of(root.numbers(), "cp1252")
    fonts = dict(_fonts(root, encoding))
    default_font = fonts.get(root.numbers().get("deff", -1), _Font("", encoding))
    context = _Context(manuscript, default_font, fonts, dict(_levels(root, encoding)), Lists(root, encoding))
    about = root.first("info")
    return manuscript.document(context.blocks(root), about.first("title").text(encoding), _date(about))


@dataclass(frozen=True, slots=True)
class _Font:
    name: str
    encoding: str


@dataclass(frozen=True, slots=True)
class _Format:
    """What control words have set. It holds until the end of their group."""

    font: _Font
    look: Look = PLAIN
    level: int = 0  # of a heading
    list_id: int = 0
    list_depth: int = 0
    table_depth: int = 0


@dataclass(frozen=True)
class _Context:
    """What all the flows of text in a document have in common."""

    manuscript: Manuscript
    default_font: _Font
    fonts: dict[int, _Font]
    levels: dict[int, int]  # of the styles that are headings
    lists: Lists

    @cached_property
    def _encodings(self) -> dict[int, str]:
        return {id: font.encoding for id, font in self.fonts.items()}

    def blocks(self, group: Group) -> list[Block]:
        return _Story(self).blocks(group)

    def text(self, group: Group) -> str:
        return group.text(self.default_font.encoding, self._encodings).strip()

    def formatted(self, format: _Format, word: Word) -> _Format:
        number = word.number or 0
        match word.name:
            case "plain":
                return replace(format, font=self.default_font, look=Look(address=format.look.address))
            case "pard":
                return _Format(format.font, format.look)
            case "f":
                return replace(format, font=self.fonts.get(number, self.default_font))
            case "s":
                return replace(format, level=self.levels.get(number, format.level))
            case "outlinelevel":
                return replace(format, level=(number + 1) % 10)  # 9 is body text
            case "ls":
                return replace(format, list_id=number)
            case "ilvl":
                return replace(format, list_depth=number)
            case "intbl" | "itap":
                return replace(format, table_depth=number if word.name == "itap" else format.table_depth or 1)
        return format if (look := _changed(format.look, word)) is format.look else replace(format, look=look)


def _changed(look: Look, word: Word) -> Look:
    is_on = word.number != 0
    match word.name:
        case "strike" | "striked":
            return replace(look, is_struck=is_on)
        case "v":
            return replace(look, is_hidden=is_on)
        case "deleted" | "mvf":
            return replace(look, change=DELETED if is_on else "")
        case "revised" | "mvt" if look.change != DELETED:
            return replace(look, change=INSERTED if is_on else "")
        case name if name in _HEIGHTS:
            return replace(look, height=_HEIGHTS[name] if word.number is None or word.number >= _LEAST_SHIFT else 0)
    return look


@dataclass(slots=True)
class _Row:
    """A row's layout holds until the next \\trowd, and may come before or after the row's text."""

    left: int = 0
    cells: list[tuple[int, Merged | None]] = field(default_factory=list)
    merged: Merged | None = None  # of the next cell

    def follow(self, word: Word) -> None:
        if word.name == "trowd":
            self.left, self.cells, self.merged = 0, [], None
        elif word.name == "trleft":
            self.left = word.number or 0
        elif word.name == "cellx":
            self.cells.append((word.number or 0, self.merged))
            self.merged = None
        else:
            self.merged = Merged.LEFT if word.name == "clmrg" else Merged.ABOVE


def _table(grid: Grid[Block]) -> Block:
    return table((cell if isinstance(cell, Merged) else flattened(cell) for cell in row) for row in grid)


class _Story:
    """Reads one flow of text, such as the body, a footnote or a text box."""

    def __init__(self, context: _Context) -> None:
        self._context, self._manuscript = context, context.manuscript
        self._nest = TableNest(_table)
        self._layouts = {False: _Row(), True: _Row()}  # of the outer table's row, and of an inner one's
        self._spans: list[Span] = []
        self._attached: list[Block] = []  # text boxes, which follow their paragraph
        self._label: str | None = None  # as the file spells it out for the open paragraph
        self._author = ""

    def blocks(self, group: Group) -> list[Block]:
        format = self._read(group, _Format(self._context.default_font))
        self._end_paragraph(format, 0)
        return self._nest.finish()

    def _read(self, group: Group, format: _Format) -> _Format:
        for item in group.items:
            if isinstance(item, Group):
                self._group(item, format)
            elif not isinstance(item, Word):
                text = whole(item) if isinstance(item, str) else item.decode(format.font.encoding, "replace")
                self._spans.append(Span(in_font(text, format.font.name), format.look))
            elif item.name in _SIGNS:
                self._spans.append(Span(_SIGNS[item.name], format.look))
            elif item.name in _ROW_WORDS:
                self._layouts[group.name == "nesttableprops"].follow(item)
            elif item.name in ("par", "sect", "cell", "nestcell", "row", "nestrow"):
                self._end(item.name, format)
            else:
                format = self._context.formatted(format, item)
        return format

    def _end(self, unit: str, format: _Format) -> None:
        is_inner = unit.startswith("nest")
        depth = 1 if unit in ("cell", "row") else max(format.table_depth, 2 * is_inner)
        if unit.endswith("row"):
            row = self._layouts[is_inner]
            self._nest.end_row(depth, RowLayout(row.left, [*row.cells]))
            return
        self._end_paragraph(format, depth)
        if unit.endswith("cell"):
            self._nest.end_cell(depth)

    def _end_paragraph(self, format: _Format, depth: int) -> None:
        counted = self._context.lists.label(format.list_id, format.list_depth) if format.list_id else ""
        label = counted if self._label is None and self._spans else self._label or ""
        paragraph = self._manuscript.paragraph(self._spans, label, format.list_depth, format.level)
        self._nest.add(depth, *paragraph, *self._attached)
        self._spans, self._attached, self._label = [], [], None

    def _group(self, group: Group, format: _Format) -> None:
        if margin := _MARGIN.fullmatch(group.name):
            lines = self._manuscript.headers if margin[1] == "header" else self._manuscript.footers
            lines += self._context.blocks(group)
        elif group.name in ("listtext", "pntext"):
            label = flattened(self._context.blocks(group))
            is_number = re.search(r"\w", label) and label != "o" and "not read" not in label
            self._label = label if is_number or not label else bullet(label)
        elif group.name == "field":
            self._field(group, format)
        elif group.name == "atnauthor":
            self._author = self._context.text(group)
        elif group.name in ("shp", "shpgrp", "do"):
            self._shape(group, format.look)
        elif group.name == "upr":  # a text in two encodings
            self._read(group.first("ud"), format)
        elif span := self._object(group, format.look):
            self._spans.append(span)
        elif group.name in _HOLD_TEXT or not (group.is_optional or group.name in _NOT_TEXT):
            self._read(group, format)

    def _object(self, group: Group, look: Look) -> Span | None:
        """What stands in the line for a group that is not part of its text."""
        match group.name:
            case "footnote":
                has_own_mark = self._spans and self._spans[-1].look.height > 0 and not group.has("chftn")
                label = self._spans.pop().text.strip() if has_own_mark else ""
                blocks = self._context.blocks(group)
                return self._manuscript.note(blocks, look, is_endnote="ftnalt" in group.numbers(), label=label)
            case "annotation":
                return aside(" " + comment(self._author, flattened(self._context.blocks(group))))
            case "pict":
                return aside(markers.not_read("image", self._option(group, "wzDescription")), look)
            case "object":
                return aside(embedded_object(self._context.text(group.first("objclass"))), look)
            case "mmath":
                return Span(from_omml(self._omml(next(group.groups("moMathPara", "moMath"), Group()))), look)
        return None

    def _field(self, group: Group, format: _Format) -> None:
        instruction = self._context.text(group.first("fldinst"))
        form, before = group.first("formfield"), len(self._spans)
        settings = {name: n for each in (form, *form.groups("fftype")) for name, n in each.numbers().items()}
        state = settings.get("ffres", _UNDECIDED)
        state = settings.get("ffdefres", 0) if state == _UNDECIDED else state
        if settings.get("fftype") == 1:
            self._spans.append(Span(markers.checkbox(bool(state)), format.look))
        elif choices := [*form.groups("ffl")][state : state + 1]:
            self._spans.append(Span(self._context.text(choices[0]), format.look))
        else:
            address = link_address(instruction) or format.look.address
            self._read(group.first("fldrslt"), replace(format, look=replace(format.look, address=address)))
            if not any(span.text for span in self._spans[before:]):
                self._spans.append(Span(drawn_text(instruction), format.look))

    def _shape(self, shape: Group, look: Look) -> None:
        if word_art := self._option(shape, "gtextUNICODE"):  # such as a watermark
            self._attached += self._manuscript.attached([Paragraph(word_art)], look)
        for each in shape.groups("shptxt", "dptxbxtext", "pict", "shprslt"):  # the last repeats the shape
            if each.name == "pict":
                self._spans.append(aside(markers.not_read("image", self._option(shape, "wzDescription")), look))
            elif each.name != "shprslt":
                self._attached += self._manuscript.attached(self._context.blocks(each), look)

    def _option(self, shape: Group, name: str) -> str:
        named = (each for each in shape.groups("sp") if self._context.text(each.first("sn")) == name)
        return self._context.text(next(named, Group()).first("sv"))

    def _omml(self, group: Group) -> Element:
        """An equation's groups mirror the elements of OMML, as {\\mf{\\mnum…}} does <m:f><m:num>…."""
        name = next((item.name for item in group.items if isinstance(item, Word) and item.name.startswith("m")), "")
        element = Element(name.removeprefix("m"), val=self._context.text(group))
        for item in group.items:
            if isinstance(item, Group):
                element.append(self._omml(item))
            elif not isinstance(item, Word):
                SubElement(element, "t").text = Group([item]).text(self._context.default_font.encoding)
        return element


def _fonts(root: Group, encoding: str) -> Iterator[tuple[int, _Font]]:
    """The table of fonts may give each a group, or only end each with a semicolon."""
    font = Group()
    for item in root.first("fonttbl").items:
        font.items += item.items if isinstance(item, Group) and not item.is_optional else [item]
        if (name := font.text(encoding).strip()).endswith(";"):
            numbers = font.numbers()
            own = "latin-1" if numbers.get("fcharset") == 2 else encoding_of(numbers, encoding)  # 2 is for symbols
            yield numbers.get("f", 0), _Font(name.removesuffix(";"), own)
            font = Group()


def _levels(root: Group, encoding: str) -> Iterator[tuple[int, int]]:
    for style in root.first("stylesheet").items:
        if isinstance(style, Group) and (named := re.fullmatch(r"heading (\d);", style.text(encoding).strip().lower())):
            yield style.numbers().get("s", -1), int(named[1])


def _date(about: Group) -> datetime.date | None:
    for each in (*about.groups("revtim"), *about.groups("creatim")):
        with suppress(KeyError, ValueError, OverflowError):
            return plausible(datetime.date(*(each.numbers()[unit] for unit in ("yr", "mo", "dy"))))
    return None
