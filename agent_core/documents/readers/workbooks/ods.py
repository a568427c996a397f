"""Reads OpenDocument spreadsheets as a stream."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple
from zipfile import ZipFile

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.workbooks.marks import Merge
from agent_core.documents.readers.workbooks.ods_content import Content, Styles, content_of
from agent_core.documents.readers.workbooks.ods_values import value_text
from agent_core.documents.readers.workbooks.rich_text import Run, struck_cell
from agent_core.documents.readers.workbooks.sheet import STRUCK_MARK, UNSAVED, Sheet, cell_text
from agent_core.documents.readers.workbooks.xml_scanner import ATTRIBUTES, attributes_of, chunks, unescaped

_MOST_REPEATED = 20_000_000  # cells; a few bytes of XML can repeat a cell without limit
_MOST_COLUMNS = 2**14
# Matches a cell or a sheet's drawings (the tag, its attributes, and either one plain paragraph or all its content), or
# the opening tag of a row, a column or a sheet.
_TOKEN = re.compile(
    rf"<table:(?:((?:covered-)?table-cell|shapes)({ATTRIBUTES})(?:/>|>(?:<text:p>([^<&]*)</text:p>|(.*?))</table:\1>)|"
    rf"(table-row|table-column|table)(?![\w-])({ATTRIBUTES}))",
    re.DOTALL,
)


class _Cell(NamedTuple):
    text: str
    times: int  # how often it is repeated
    attributes: Mapping[str, str]
    content: Content | None  # if it holds more than plain text


def ods_sheets(package: ZipFile, *, displayed: bool) -> Iterator[Sheet]:
    if b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise Unreadable("The file needs a password, so it cannot be read.")
    styles = Styles()
    if "styles.xml" in package.namelist():
        styles.read(package.read("styles.xml").decode(errors="replace"))
    reader = _SheetReader(Sheet(""), styles, displayed=displayed)
    for chunk in chunks(package.open("content.xml"), "spreadsheet", "table:table-row"):
        styles.read(chunk)
        for holder, attributes, paragraph, content, start, starts_attributes in _TOKEN.findall(chunk):
            if holder:
                reader.add(holder, attributes, paragraph, content)
            elif start == "table-row":
                reader.start_row(_attributes(starts_attributes))
            elif start == "table-column":
                reader.add_columns(_attributes(starts_attributes))
            else:
                yield from reader.finish()
                about = _attributes(starts_attributes)
                sheet = Sheet(unescaped(about.get("table:name", "")), styles.hides(about.get("table:style-name", "")))
                reader = _SheetReader(sheet, styles, displayed=displayed)
    yield from reader.finish()


class _SheetReader:
    """Gathers a sheet's rows. One element may stand for many equal cells, rows or columns."""

    def __init__(self, sheet: Sheet, styles: Styles, *, displayed: bool) -> None:
        self._sheet, self._styles, self._displayed = sheet, styles, displayed
        self._row, self._column, self._times, self._hidden, self._repeated = 1, 0, 0, False, 0
        self._cells: dict[int, str] = {}
        self._column_ends: list[int] = []  # where each run of equal columns ends
        self._column_styles = [""]  # the style of each run's cells, unless they have their own
        self._row_style = ""
        self._cell = lru_cache(2**13)(self._read_cell)
        self._is_struck = lru_cache(2**10)(lambda style: styles.applied(style, Run("")).struck)

    def add_columns(self, about: Mapping[str, str]) -> None:
        start = self._column_ends[-1] if self._column_ends else 0
        self._column_ends.append(end := start + int(about.get("table:number-columns-repeated", 1)))
        self._column_styles.insert(-1, about.get("table:default-cell-style-name", ""))
        if about.get("table:visibility", "visible") != "visible":
            self._sheet.marks.hidden_columns.update(range(_MOST_COLUMNS)[start:end])

    def start_row(self, about: Mapping[str, str]) -> None:
        self._end_row()
        self._times = int(about.get("table:number-rows-repeated", 1))
        self._hidden = about.get("table:visibility", "visible") != "visible"
        self._row_style = about.get("table:default-cell-style-name", "")

    def add(self, tag: str, attributes: str, paragraph: str, content: str) -> None:
        style = self._row_style or self._column_styles[bisect(self._column_ends, self._column)]
        text, times, about, rich = self._cell(attributes, paragraph, content, self._is_struck(style))
        if rich:
            self._mark(rich)
        if text and tag == "table-cell":  # a covered cell is hidden under a merged one
            self._put(text, times, about)
        self._column += times

    def finish(self) -> Iterator[Sheet]:
        self._end_row()
        if self._sheet.name:  # a table with no name is the saved copy of a link
            yield self._sheet

    def _read_cell(self, attributes: str, paragraph: str, xml: str, struck: bool) -> _Cell:
        before, _, rest = attributes.partition(' office:value="')  # the other attributes repeat, so they are cached
        stored, _, after = rest.partition('"')
        about = _attributes(before + after)
        if "table:style-name" in about:
            struck = self._is_struck(about["table:style-name"])
        if content := content_of(xml, self._styles, struck=struck) if xml else None:
            paragraph, struck = content.text.removeprefix(STRUCK_MARK), content.text.startswith(STRUCK_MARK)
        if "table:formula" in about and "office:value-type" not in about and not (paragraph or xml):
            text = UNSAVED
        else:
            stored = stored or about.get("office:value", "")
            text = value_text(about, stored, cell_text(paragraph), displayed=self._displayed)
        times = int(about.get("table:number-columns-repeated", 1))
        return _Cell(struck_cell(text) if struck else text, times, about, content)

    def _mark(self, content: Content) -> None:
        marks, cell = self._sheet.marks, (self._row, self._column)
        marks.objects.extend((self._row, marker) for marker in content.objects)
        if content.note:
            marks.comments[cell] = content.note
        if content.link:
            marks.add_link(cell, (self._row + self._times - 1, self._column), content.link)

    def _put(self, text: str, times: int, about: Mapping[str, str]) -> None:
        row, column, marks = self._row, self._column, self._sheet.marks
        self._cells[column] = text
        if times > 1:
            self._repeat(times - 1)
            self._cells |= dict.fromkeys(range(column, column + times), text)
        if "table:number-rows-spanned" in about or "table:number-columns-spanned" in about:
            rows, columns = (int(about.get(f"table:number-{unit}-spanned", 1)) for unit in ("rows", "columns"))
            marks.merges.append(Merge(row, column, row + rows - 1, column + columns - 1))
        if "HYPERLINK(" in about.get("table:formula", ""):
            marks.add_link_formula((row, column), unescaped(about["table:formula"]))

    def _end_row(self) -> None:
        if self._cells:
            self._repeat(len(self._cells) * (self._times - 1))
            for number in range(self._row, self._row + self._times):
                self._sheet.add(number, self._cells, hidden=self._hidden)
        self._row, self._column, self._cells = self._row + self._times, 0, {}

    def _repeat(self, cells: int) -> None:
        self._repeated += cells
        if self._repeated > _MOST_REPEATED:
            raise Unreadable(f"A sheet is over the limit of {_MOST_REPEATED:,} repeated cells.")


@lru_cache(256)
def _attributes(attributes: str) -> Mapping[str, str]:
    return attributes_of(attributes)
