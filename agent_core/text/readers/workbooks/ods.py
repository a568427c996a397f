"""OpenDocument spreadsheets, read as a stream. Each cell holds both its value and the text that it shows."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from zipfile import ZipFile

from agent_core.text.readers.document import Unreadable
from agent_core.text.readers.workbooks.formats import NumberStyle, duration_text, plain_number
from agent_core.text.readers.workbooks.sheet import UNSAVED, Sheet, cell_text

_MOST_REPEATED = 20_000_000  # cells, since a few bytes can repeat one without end
_SHOWN = re.compile(r"(\D*?)([.,]?\d(?:[\d.,'’\s]*\d)?)(\D*)")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")


def ods_sheets(package: ZipFile) -> Iterator[Sheet]:
    if b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise Unreadable("The file needs a password, so it cannot be read.")
    sheet, number, repeated, hidden_styles = Sheet(""), 1, 0, set()
    for element in _elements(package.open("content.xml")):
        if element.tag == "table:table-row":
            cells, times = _cells(element, number, sheet), int(element.get("table:number-rows-repeated", 1))
            if (repeated := repeated + len(cells) * (times - 1)) > _MOST_REPEATED:
                raise Unreadable(f"The file is over the limit of {_MOST_REPEATED:,} repeated cells.")
            for each in range(number, number + times) if cells else ():
                sheet.add(each, cells, hidden=element.get("table:visibility", "visible") != "visible")
            number += times
            element.clear()
        elif element.tag == "table:table":
            sheet.name = element.get("table:name", "")
            sheet.hidden = element.get("table:style-name") in hidden_styles
            element.clear()
            yield sheet
            sheet, number = Sheet(""), 1
        elif element.tag == "style:style" and any(each.get("table:display") == "false" for each in element):
            hidden_styles.add(element.get("style:name"))


def _elements(xml: IO[bytes]) -> Iterator[Element]:
    """Each as it ends, under its prefixed name: every writer uses the same prefixes, though not all declare them."""
    builder, parser, ended = TreeBuilder(), expat.ParserCreate(), list[Element]()
    parser.StartElementHandler, parser.CharacterDataHandler = builder.start, builder.data
    parser.EndElementHandler = lambda tag: ended.append(builder.end(tag))
    while True:
        chunk = xml.read(2**16)
        parser.Parse(chunk, not chunk)
        yield from ended
        ended.clear()
        if not chunk:
            return


def _cells(row: Element, number: int, sheet: Sheet) -> dict[int, str]:
    """The row's filled cells. Its merges are added to the sheet."""
    column, cells = 0, {}
    for cell in row:
        times = int(cell.get("table:number-columns-repeated", 1))
        if cell.tag == "table:table-cell" and (text := _text(cell)):  # the others are covered by a merged cell
            cells[column] = text
            if times > 1:
                cells |= dict.fromkeys(range(column, column + times), text)
            if rows := cell.get("table:number-rows-spanned"):
                sheet.merges.append((number, column, number + int(rows) - 1))
        column += times
    return cells


def _text(cell: Element) -> str:
    kind = cell.get("office:value-type")
    if kind == "date":
        return cell.attrib["office:date-value"].removesuffix("T00:00:00").replace("T", " ")
    if kind == "boolean":
        return str(cell.get("office:boolean-value") == "true")
    if kind == "time" and (found := _DURATION.fullmatch(cell.get("office:time-value", ""))):
        days, hours, minutes, seconds = (float(found[1] + (part or "0")) for part in found.groups()[1:])
        return duration_text(timedelta(days, seconds, hours=hours, minutes=minutes)).zfill(8)
    shown = cell_text("\n".join([_words(each) for each in cell if each.tag == "text:p"]))
    if kind in ("float", "percentage", "currency"):
        stored = cell.attrib["office:value"]
        return plain_number(stored) if kind == "float" and shown in (stored, "") else _number(cell, stored, shown)
    if kind is None and not shown and cell.get("table:formula") and not len(cell):
        return UNSAVED
    return cell_text(cell.get("office:string-value", "")) or shown


def _words(element: Element) -> str:
    if not len(element) and element.text:
        return element.text
    spacing = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n"}
    if element.tag in spacing:
        return spacing[element.tag] * min(int(element.get("text:c", 1)), 100)
    return (element.text or "") + "".join(_words(inner) + (inner.tail or "") for inner in element)


def _number(cell: Element, stored: str, shown: str) -> str:
    """The stored value, with the unit or the leading zeros that the cell shows."""
    kind = cell.get("office:value-type")
    if kind == "float" and shown.startswith("#") and not re.fullmatch(r"#+\d*", shown):  # an error, saved as 0
        return shown
    if kind == "float" and stored.isdigit() and re.search(r"^\D*0\d|\d[-)] ?\d|[^\W\d]-\d", shown):
        return shown if re.sub(r"\D", "", shown).lstrip("0") == stored.lstrip("0") else plain_number(stored)
    before, figure, after = found.groups() if (found := _SHOWN.fullmatch(shown)) else ("", "", "")
    decimals = _decimals(figure, abs(float(stored)) * (100 if kind == "percentage" else 1))
    if decimals is None:  # it is shown in thousands, or not at all
        before, after = "", cell.get("office:currency", "")
    return _style(before, after, decimals or 0, percent=kind == "percentage").write(stored)


def _decimals(figure: str, value: float) -> int | None:
    """How many of the figure's digits are decimals. None if the figure is not this value, rounded."""
    groups = re.findall(r"\d+", figure)
    for decimals in (0, len(groups[-1])) if groups else ():
        if abs(float("".join(groups)) - value * 10**decimals) <= 0.501:
            return decimals
    return None


@lru_cache(256)
def _style(before: str, after: str, decimals: int, *, percent: bool) -> NumberStyle:
    return NumberStyle.around(before, after, decimals, percent=percent)
