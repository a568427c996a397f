"""Reads OpenDocument spreadsheets as a stream. Each cell holds both its value and the text that it shows."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import lru_cache
from zipfile import ZipFile

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.workbooks.number_formats import NumberStyle, duration_text, plain_number
from agent_core.documents.readers.workbooks.sheet import UNSAVED, Sheet, cell_text
from agent_core.documents.readers.workbooks.xml_scanner import ATTRIBUTES, attributes_of, chunks, unescaped

_MOST_REPEATED = 20_000_000  # cells; a few bytes of XML can repeat a cell without limit
# Matches a cell (its tag, its attributes, and either one plain paragraph or all its content), or the opening tag of a
# row or a sheet.
_TOKEN = re.compile(
    rf"<table:(?:((?:covered-)?table-cell)({ATTRIBUTES})(?:/>|>(?:<text:p>([^<&]*)</text:p>|(.*?))</table:\1>)|"
    rf"(table-row|table)(?![\w-])({ATTRIBUTES}))",
    re.DOTALL,
)
_HIDING = re.compile(rf"<style:style\b({ATTRIBUTES})>\s*<style:table-properties[^>]*table:display=.false")
# Comments and drawings hold paragraphs too, which are not the cell's.
_PARAGRAPH = re.compile(
    rf"<(office:annotation|draw:[\w-]+){ATTRIBUTES}>.*?</\1>|<text:p\b{ATTRIBUTES}>(.*?)</text:p>", re.DOTALL
)
_INLINE = re.compile(r"</?text:([\w-]+)(?:[^>]*text:c=.(\d\d?))?[^>]*>")
_SHOWN = re.compile(r"(\D*?)([.,]?\d(?:[\d.,'’\s]*\d)?)(\D*)")
_DIGITS = re.compile(r"\d+")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")


def ods_sheets(package: ZipFile) -> Iterator[Sheet]:
    if b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise Unreadable("The file needs a password, so it cannot be read.")
    reader, hidden_styles, cell_of = _RowReader(Sheet("")), set[str](), lru_cache(2**13)(_cell)
    for chunk in chunks(package.open("content.xml"), "spreadsheet", "table:table-row"):
        hidden_styles.update(attributes_of(style).get("style:name", "") for style in _HIDING.findall(chunk))
        for cell, attributes, paragraph, content, start, starts_attributes in _TOKEN.findall(chunk):
            if cell:
                text, times, rows = cell_of(attributes, paragraph, content)
                if text and cell == "table-cell":  # a covered cell is hidden under a merged one
                    reader.put(text, times, rows)
                reader.column += times
                continue
            reader.end_row()
            found = _attributes(starts_attributes)
            if start == "table-row":
                reader.times = int(found.get("table:number-rows-repeated", 1))
                reader.hidden = found.get("table:visibility", "visible") != "visible"
                continue
            if reader.sheet.name:  # a table with no name is the saved copy of a link
                yield reader.sheet
            hidden = found.get("table:style-name") in hidden_styles
            reader = _RowReader(Sheet(unescaped(found.get("table:name", "")), hidden))
    reader.end_row()
    if reader.sheet.name:
        yield reader.sheet


class _RowReader:
    """Gathers a sheet's rows. One element may stand for many equal cells, or many equal rows."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.column, self.times, self.hidden = sheet, 0, 0, False
        self._number, self._repeated, self._cells = 1, 0, dict[int, str]()

    def put(self, text: str, times: int, rows_spanned: int) -> None:
        self._cells[self.column] = text
        if times > 1:
            self._repeat(times - 1)
            self._cells |= dict.fromkeys(range(self.column, self.column + times), text)
        if rows_spanned > 1:
            self.sheet.merges.append((self._number, self.column, self._number + rows_spanned - 1))

    def end_row(self) -> None:
        if self._cells:
            self._repeat(len(self._cells) * (self.times - 1))
            for number in range(self._number, self._number + self.times):
                self.sheet.add(number, self._cells, hidden=self.hidden)
        self._number, self.column, self._cells = self._number + self.times, 0, {}

    def _repeat(self, cells: int) -> None:
        self._repeated += cells
        if self._repeated > _MOST_REPEATED:
            raise Unreadable(f"A sheet is over the limit of {_MOST_REPEATED:,} repeated cells.")


def _cell(attributes: str, paragraph: str, content: str) -> tuple[str, int, int]:
    """Return a cell's text, how many times it is repeated, and how many rows it spans."""
    before, _, rest = attributes.partition(' office:value="')  # the other attributes repeat, so they are cached
    stored, _, after = rest.partition('"')
    cell = _attributes(before + after)
    if content:
        lines = [found[2] for found in _PARAGRAPH.finditer(content) if not found[1]]
        paragraph = unescaped(_INLINE.sub(_spacing, "\n".join(lines)))
    if "table:formula" in cell and "office:value-type" not in cell and not (paragraph or content):
        text = UNSAVED
    else:
        text = _text(cell, stored or cell.get("office:value", ""), cell_text(paragraph))
    return text, int(cell.get("table:number-columns-repeated", 1)), int(cell.get("table:number-rows-spanned", 1))


@lru_cache(256)
def _attributes(attributes: str) -> Mapping[str, str]:
    return attributes_of(attributes)


def _spacing(tag: re.Match[str]) -> str:
    spacing = "" if tag[0].startswith("</") else {"s": " ", "tab": "\t", "line-break": "\n"}.get(tag[1], "")
    return spacing * int(tag[2] or 1)


def _text(cell: Mapping[str, str], stored: str, shown: str) -> str:
    kind = cell.get("office:value-type")
    if kind in ("float", "percentage", "currency"):
        return plain_number(stored) if kind == "float" and shown in (stored, "") else _number(cell, stored, shown)
    if kind == "date":
        return cell_text(cell["office:date-value"]).removesuffix("T00:00:00").replace("T", " ")
    if kind == "boolean":
        return str(cell.get("office:boolean-value") == "true")
    if kind == "time" and (found := _DURATION.fullmatch(cell.get("office:time-value", ""))):
        days, hours, minutes, seconds = (float(found[1] + (part or "0")) for part in found.groups()[1:])
        return duration_text(timedelta(days, seconds, hours=hours, minutes=minutes)).zfill(8)
    return cell_text(unescaped(cell.get("office:string-value", ""))) or shown


def _number(cell: Mapping[str, str], stored: str, shown: str) -> str:
    """The stored value, with the unit or the leading zeros that the cell shows."""
    kind = cell["office:value-type"]
    if kind == "float" and re.fullmatch(r"#[A-Z][A-Z/0]+[!?]?|Err:\d+", shown):  # an error, saved as 0
        return shown
    if kind == "float" and stored.isdigit() and re.search(r"^\D*0\d|\d[-)] ?\d|[^\W\d]-\d", shown):
        return shown if re.sub(r"\D", "", shown).lstrip("0") == stored.lstrip("0") else plain_number(stored)
    before, figure, after = found.groups() if (found := _SHOWN.fullmatch(shown)) else ("", "", "")
    decimals = _decimals(figure, abs(float(stored)) * (100 if kind == "percentage" else 1))
    if decimals is None:  # it is shown in thousands, or as a dash
        symbol = re.sub(r"[^$€£¥₹]", "", shown)
        before, after = symbol, "" if symbol else cell.get("office:currency", "")
    return _style(before, after, decimals or 0, percent=kind == "percentage").write(stored)


def _decimals(figure: str, value: float) -> int | None:
    """How many of the figure's digits are decimals. None if the figure is not this value, rounded."""
    groups = _DIGITS.findall(figure)
    digits = float("".join(groups) or "nan")
    for decimals in (0, len(groups[-1])) if groups else ():
        if abs(digits - value * 10**decimals) <= 0.501:
            return decimals
    return None


@lru_cache(256)
def _style(before: str, after: str, decimals: int, *, percent: bool) -> NumberStyle:
    return NumberStyle.around(before, after, decimals, percent=percent)
