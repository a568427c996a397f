"""Reads Excel's xlsx files as a stream.

No library is used. calamine gives neither number formats nor hidden rows, and fills in every empty cell up to the
furthest one. openpyxl takes several times as long.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, reduce
from typing import IO
from xml.etree.ElementTree import Element, parse
from zipfile import ZipFile

from agent_core.documents.readers.workbooks.number_formats import Formatter, formatter_of, plain_number
from agent_core.documents.readers.workbooks.sheet import UNSAVED, Sheet, cell_text
from agent_core.documents.readers.workbooks.xml_scanner import ATTRIBUTES, attributes_of, chunks, unescaped

_TRUE = ("1", "true")
_ZERO = "\x1e"  # a formula's saved 0, until it is known whether the sheet was ever calculated
# Matches a row's opening tag (its number and attributes), or a cell (its column, its other attributes, and either a
# bare value or all its content).
_TOKEN = re.compile(
    rf'<(?:(row)\b(?: r="(\d+)")?([^>]*)>|c\b(?: r="([A-Z]+)\d+")?({ATTRIBUTES})(?:/>|>(?:<v>([^<&]*)</v>|(.*?))</c>))',
    re.DOTALL,
)
_MERGE = re.compile(r"<mergeCell\b[^>]*?([A-Z]+)(\d+):[A-Z]+(\d+)")
_STRING = re.compile(rf"<si\b{ATTRIBUTES}(?:/>|>(?:<t>([^<&]*)</t>|(.*?))</si>)", re.DOTALL)
_VALUE = re.compile(rf"<v\b{ATTRIBUTES}>(.*?)</v>", re.DOTALL)
_RUN = re.compile(rf"<rPh\b.*?</rPh>|<t\b{ATTRIBUTES}>(.*?)</t>", re.DOTALL)  # rPh is a guide to pronunciation


def xlsx_sheets(package: ZipFile) -> Iterator[Sheet]:
    names = {name.lower().replace("\\", "/"): name for name in package.namelist()}

    def part(target: str) -> IO[bytes]:
        return package.open(names[posixpath.normpath(posixpath.join("/xl", target)).lower().lstrip("/")])

    workbook, links = parse(part("workbook.xml")).getroot(), parse(part("_rels/workbook.xml.rels")).getroot()
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links if link.attrib["Type"].endswith("/worksheet")}
    by_type = {posixpath.basename(link.attrib["Type"]): link.attrib["Target"] for link in links}

    def optional(kind: str) -> IO[bytes] | None:
        try:
            return part(by_type.get(kind, f"{kind}.xml"))
        except KeyError:
            return None

    def is_set(element: str, attribute: str) -> bool:
        return any(each.get(attribute) in _TRUE for each in workbook.iterfind(f"{{*}}{element}"))

    strings, styles = optional("sharedStrings"), optional("styles")
    reader = _SheetReader(
        _strings(strings) if strings else [],
        _formatters(parse(styles).getroot(), from_1904=is_set("workbookPr", "date1904")) if styles else {},
        stale=is_set("calcPr", "fullCalcOnLoad"),
    )
    for about in workbook.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in about.items() if key.endswith("}id")), "")
        if link in targets:  # otherwise it is a chart sheet
            sheet = Sheet(about.attrib["name"], about.get("state", "visible") != "visible")
            reader.fill(sheet, part(targets[link]))
            yield sheet


class _SheetReader:
    """Reads the cells of a workbook's sheets.

    `stale` means that the workbook asks to be recalculated on opening, as workbooks written by programs do.
    """

    def __init__(self, strings: list[str], formatters: dict[str, Formatter], *, stale: bool) -> None:
        self._strings, self._formatters, self._stale = strings, formatters, stale
        self._calculated = False  # some formula of this sheet has a value other than 0

    def fill(self, sheet: Sheet, xml: IO[bytes]) -> None:
        number, column, hidden, self._calculated = 0, -1, False, False
        cells: dict[int, str] = {}
        column_of, about_row = lru_cache(2**14)(_column), lru_cache(2**10)(_about_row)
        about_cell = lru_cache(2**14)(self._about_cell)
        for chunk in chunks(xml, "worksheet", "row", unprefixed=True):
            sheet.merges += [(int(top), _column(left), int(bottom)) for left, top, bottom in _MERGE.findall(chunk)]
            for row, digits, rows_attributes, letters, attributes, value, content in _TOKEN.findall(chunk):
                if row:
                    sheet.add(number, cells, hidden=hidden)
                    place, hidden = about_row(rows_attributes)
                    number, column, cells = int(digits or place or number + 1), -1, {}
                    continue
                place, kind, convert = about_cell(attributes)
                column = column_of(letters or place) if letters or place else column + 1
                try:
                    text = convert(value) if value else self._text(content, kind, convert) if content else ""
                except (ValueError, ArithmeticError):  # some programs leave the type out of a cell that holds text
                    text = _string(value or unescaped("".join(_VALUE.findall(content))))
                if text:
                    cells[column] = text
        sheet.add(number, cells, hidden=hidden)
        if self._stale:  # programs that cannot calculate save 0 for every formula, which is not its value
            sheet.replace(_ZERO, "0" if self._calculated else UNSAVED)

    def _about_cell(self, attributes: str) -> tuple[str, str, Callable[[str], str]]:
        """From a cell's attributes, return its column letters (if given), its type, and its formatter."""
        found = attributes_of(attributes)
        converters: dict[str, Callable[[str], str]] = {
            "n": self._formatters.get(found.get("s", "0"), plain_number),
            "s": lambda value: self._strings[int(value)],
            "b": lambda value: str(value in _TRUE),
            "d": lambda value: re.sub(r"T00:00:00(?:\.0+)?Z?$", "", cell_text(value)),
        }
        kind = found.get("t") or "n"
        return found.get("r", "").rstrip("0123456789"), kind, converters.get(kind, _string)

    def _text(self, content: str, kind: str, convert: Callable[[str], str]) -> str:
        """Return the text of a cell that holds more than a bare value: a formula, or an inline string."""
        if "<is" in content:
            return _rich_text(content)
        value = unescaped(found[1]) if (found := _VALUE.search(content)) else ""
        if "<f" in content:
            if not value:
                return "" if kind == "str" else UNSAVED
            if self._stale and (kind, value) == ("n", "0"):
                return _ZERO
            self._calculated = True
        return convert(value) if value else ""


def _about_row(attributes: str) -> tuple[str, bool]:
    """From a row's attributes, return its number (if given) and whether it is hidden."""
    found = attributes_of(attributes)
    return found.get("r", ""), found.get("hidden") in _TRUE


def _strings(xml: IO[bytes]) -> list[str]:
    found = (each for chunk in chunks(xml, "sst", "si", unprefixed=True) for each in _STRING.findall(chunk))
    return [_rich_text(content) if content else _string(bare) for bare, content in found]


def _rich_text(content: str) -> str:
    return _string(unescaped("".join(_RUN.findall(content))))


def _string(text: str) -> str:
    """Decode a string, in which Excel writes control characters like _x000D_."""
    if "_x00" in text:
        text = re.sub(r"_x(00[0-9A-Fa-f]{2})_", lambda found: chr(int(found[1], 16)), text)
    return cell_text(text)


def _formatters(styles: Element, *, from_1904: bool) -> dict[str, Formatter]:
    """Map each style's index, as the text in a cell's `s` attribute, to its formatter."""
    codes = {int(f.attrib["numFmtId"]): f.get("formatCode") for f in styles.iterfind("{*}numFmts/{*}numFmt")}
    used = [int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf")]
    formatters = {number: formatter_of(number, codes.get(number), from_1904=from_1904) for number in set(used)}
    return {str(at): formatters[number] for at, number in enumerate(used)}


def _column(letters: str) -> int:
    return reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters.upper(), 0) - 1
