"""Reads Excel's xlsx files as a stream.

No library is used. calamine gives neither number formats nor hidden rows, and fills in every empty cell up to the
furthest one. openpyxl takes several times as long.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element

from agent_core.documents.readers import markers
from agent_core.documents.readers.workbooks.marks import Marks, Merge
from agent_core.documents.readers.workbooks.number_formats import Formatter, formatter_of, plain_number
from agent_core.documents.readers.workbooks.rich_text import struck_cell
from agent_core.documents.readers.workbooks.sheet import UNSAVED, Sheet, cell_text
from agent_core.documents.readers.workbooks.xlsx_annotations import add_annotations
from agent_core.documents.readers.workbooks.xlsx_package import (
    WORKBOOK,
    Package,
    Relationship,
    column_number,
    corners,
    relationship_id,
)
from agent_core.documents.readers.workbooks.xlsx_strings import TRUE, SharedStrings, font_of, plain_string, string_in
from agent_core.documents.readers.workbooks.xml_scanner import ATTRIBUTES, attributes_of, chunks, unescaped

_ZERO = "\x1e"  # a formula's saved 0, until it is known whether the sheet was ever calculated
_MOST_COLUMNS = 2**14
# Matches a row's opening tag (its number and attributes), or a cell (its column, its other attributes, and either a
# bare value or all its content).
_TOKEN = re.compile(
    rf'<(?:(row)\b(?: r="(\d+)")?([^>]*)>|c\b(?: r="([A-Z]+)\d+")?({ATTRIBUTES})(?:/>|>(?:<v>([^<&]*)</v>|(.*?))</c>))',
    re.DOTALL,
)
_RANGE = re.compile(rf"<(col|mergeCell|hyperlink)\s({ATTRIBUTES})")  # the elements that concern a range of cells
_RULES = re.compile(rf"<conditionalFormatting\s({ATTRIBUTES})>(.*?)</conditionalFormatting>", re.DOTALL)
_VALUE = re.compile(rf"<v\b{ATTRIBUTES}>(.*?)</v>", re.DOTALL)


class _Style(NamedTuple):
    formatter: Formatter = plain_number
    struck: bool = False


class _CellType(NamedTuple):
    """What a cell's attributes say about it."""

    letters: str  # its column, if they give one
    kind: str
    convert: Callable[[str], str]  # from its saved value to its text
    struck: bool


def xlsx_sheets(package: Package, *, displayed: bool) -> Iterator[Sheet]:
    workbook, parts = package.xml(WORKBOOK), package.relationships(WORKBOOK)
    paths = dict(parts.values())
    strings, styles = (paths.get(kind, f"xl/{kind}.xml") for kind in ("sharedStrings", "styles"))

    def is_set(element: str, attribute: str) -> bool:
        return any(each.get(attribute) in TRUE for each in workbook.iterfind(f"{{*}}{element}"))

    from_1904 = is_set("workbookPr", "date1904")
    looks = package.xml(styles) if styles in package else Element("")
    reader = _SheetReader(
        SharedStrings(package.open(strings) if strings in package else None),
        _styles(looks, from_1904=from_1904, displayed=displayed),
        {str(at) for at, style in enumerate(looks.iterfind("{*}dxfs/*")) if font_of(style.find("{*}font"))[0]},
        stale=is_set("calcPr", "fullCalcOnLoad"),
    )
    for about in workbook.iterfind("{*}sheets/{*}sheet"):
        if not (link := relationship_id(about)):  # a module of macros
            continue
        kind, path = parts[link]
        sheet = Sheet(about.attrib["name"], about.get("state", "visible") != "visible")
        related = package.relationships(path)
        if kind == "worksheet":  # a chart sheet has only a drawing
            reader.fill(sheet, package.open(path), related)
        add_annotations(sheet.marks, package, related.values())
        yield sheet


class _SheetReader:
    """Reads the cells of a workbook's sheets.

    `striking` has the ids of the conditional styles that cross a cell out.
    `stale` means that the workbook asks to be recalculated on opening, as workbooks written by programs do.
    """

    def __init__(self, strings: SharedStrings, styles: dict[str, _Style], striking: set[str], *, stale: bool) -> None:
        self._strings, self._styles, self._striking, self._stale = strings, styles, striking, stale
        self._calculated = False  # some formula of this sheet has a value other than 0

    def fill(self, sheet: Sheet, xml: IO[bytes], related: Mapping[str, Relationship]) -> None:
        number, column, hidden, self._calculated = 0, -1, False, False
        cells: dict[int, str] = {}
        column_of, about_row = lru_cache(2**14)(column_number), lru_cache(2**10)(_about_row)
        type_of = lru_cache(2**14)(self._type_of)
        for chunk in chunks(xml, "worksheet", "row", unprefixed=True):
            _mark_ranges(sheet.marks, chunk, related)
            sheet.marks.objects.extend(self._striking_rules(chunk))
            for row, digits, rows_attributes, letters, attributes, value, content in _TOKEN.findall(chunk):
                if row:
                    sheet.add(number, cells, hidden=hidden)
                    place, hidden = about_row(rows_attributes)
                    number, column, cells = int(digits or place or number + 1), -1, {}
                    continue
                place, _, convert, _ = cell = type_of(attributes)
                column = column_of(letters or place) if letters or place else column + 1
                try:
                    text = convert(value) if value else self._text(content, cell) if content else ""
                except (ValueError, ArithmeticError):  # some programs leave the type out of a cell that holds text
                    text = plain_string(value or unescaped("".join(_VALUE.findall(content))))
                if text:
                    cells[column] = text
                if "HYPERLINK(" in content:
                    sheet.marks.add_link_formula((number, column), unescaped(content))
        sheet.add(number, cells, hidden=hidden)
        if self._stale:  # programs that cannot calculate save 0 for every formula, which is not its value
            sheet.replace(_ZERO, "0" if self._calculated else UNSAVED)

    def _striking_rules(self, xml: str) -> Iterator[tuple[int, str]]:
        """Yield a marker for each rule that crosses cells out. Which cells it does would take a formula engine."""
        for attributes, rules in _RULES.findall(xml) if self._striking else ():
            cells = attributes_of(attributes).get("sqref", "")
            if self._striking.intersection(re.findall(r"dxfId=.(\d+)", rules)):
                row, _ = min(corners(cells), default=(1, 0))
                yield row, markers.not_read("rule that crosses out cells", cell_text(cells))

    def _type_of(self, attributes: str) -> _CellType:
        found = attributes_of(attributes)
        kind, (formatter, struck) = found.get("t") or "n", self._styles.get(found.get("s", "0"), _Style())
        converters: dict[str, Callable[[str], str]] = {
            "n": formatter,
            "s": self._strings.struck_text if struck else self._strings.text,
            "b": lambda value: str(value in TRUE),
            "d": lambda value: re.sub(r"T00:00:00(?:\.0+)?Z?$", "", cell_text(value)).replace("T", " "),
            # An image in a cell is saved as an error that points to metadata.
            "e": (lambda _: markers.not_read("image or linked data")) if "vm" in found else plain_string,
        }
        plain = converters.get(kind, plain_string)
        convert = (lambda value: struck_cell(plain(value))) if struck and kind != "s" else plain
        return _CellType(found.get("r", "").rstrip("0123456789"), kind, convert, struck)

    def _text(self, content: str, cell: _CellType) -> str:
        """Return the text of a cell that holds more than a bare value: a formula, or an inline string."""
        if "<is" in content:
            return string_in(content, struck=cell.struck)
        value = unescaped(found[1]) if (found := _VALUE.search(content)) else ""
        if "<f" in content:
            if not value:
                return "" if cell.kind == "str" else UNSAVED
            if self._stale and (cell.kind, value) == ("n", "0"):
                return struck_cell(_ZERO) if cell.struck else _ZERO
            self._calculated = True
        return cell.convert(value) if value else ""


def _about_row(attributes: str) -> tuple[str, bool]:
    """From a row's attributes, return its number (if given) and whether it is hidden."""
    found = attributes_of(attributes)
    return found.get("r", ""), found.get("hidden") in TRUE


def _mark_ranges(marks: Marks, xml: str, related: Mapping[str, Relationship]) -> None:
    """Note the hidden columns, merges and links in a piece of a sheet's XML."""
    for tag, attributes in _RANGE.findall(xml):
        found = attributes_of(attributes)
        cells = corners(found.get("ref", ""))
        link = next((related.get(value) for name, value in found.items() if name.endswith(":id")), None)
        if tag == "col" and found.get("hidden") in TRUE:
            marks.hidden_columns.update(range(_MOST_COLUMNS)[int(found["min"]) - 1 : int(found["max"])])
        elif tag == "mergeCell" and len(cells) == 2:
            marks.merges.append(Merge(*cells[0], *cells[1]))
        elif tag == "hyperlink" and cells and link:
            fragment = unescaped(found.get("location", ""))
            marks.add_link(cells[0], cells[-1], cell_text(f"{link.target}#{fragment}" if fragment else link.target))


def _styles(styles: Element, *, from_1904: bool, displayed: bool) -> dict[str, _Style]:
    """Return the styles by their index, as the text in a cell's `s` attribute."""
    codes = {int(f.attrib["numFmtId"]): f.get("formatCode") for f in styles.iterfind("{*}numFmts/{*}numFmt")}
    struck = {str(at) for at, font in enumerate(styles.iterfind("{*}fonts/*")) if font_of(font)[0]}
    used = [(int(style.get("numFmtId", 0)), style.get("fontId")) for style in styles.iterfind("{*}cellXfs/{*}xf")]
    formatters = {n: formatter_of(n, codes.get(n), from_1904=from_1904, displayed=displayed) for n in dict(used)}
    return {str(at): _Style(formatters[number], font in struck) for at, (number, font) in enumerate(used)}
