"""Reads workbooks and delimited text, such as CSV, into passages of rows that each repeat their table's header."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby

from agent_core.documents.readers.chunking import SIZE, chunk_rows, format_row, range_label
from agent_core.documents.readers.document import Document, Passage
from agent_core.documents.readers.tabular.delimited import DelimitedText, likeliest_delimiter
from agent_core.documents.readers.tabular.regions import WHOLE_SHEET, Region, find_regions, sample_of
from agent_core.documents.readers.workbooks import sheets_of
from agent_core.documents.readers.workbooks.lines import Line, SheetLines
from agent_core.documents.readers.workbooks.sheet import UNSAVED

_UNSAVED_NOTE = "Some formulas have no saved values. To get them, open the file in a spreadsheet and save it."


def read_workbook(data: bytes) -> Document:
    passages: list[Passage] = []
    notes: list[str] = []
    for sheet in sheets_of(data, displayed=True):
        regions = list(find_regions(sample_of(sheet.rows()))) or [WHOLE_SHEET]
        lines = SheetLines(sheet, {number for region in regions for number in region.header})
        passages += _passages(regions, lines.within, f"{sheet.place}, ")
        notes += sheet.notes
    if any(UNSAVED in passage.text for passage in passages):
        notes.append(_UNSAVED_NOTE)
    return Document("", tuple(passages), tuple(dict.fromkeys(notes)))


def read_delimited(text: str) -> Document:
    file = DelimitedText(text)
    regions = list(find_regions(sample_of(cells for cells, _ in file.rows())))
    return Document("", tuple(_passages(regions, partial(_written_lines, file), "")))


def delimiter_of(text: str) -> str:
    """Return the delimiter if the text looks like a table, with most of its first rows equally wide. Otherwise ""."""
    delimiter, share = likeliest_delimiter(text)
    return delimiter if share >= 0.6 else ""


def _written_lines(file: DelimitedText, columns: range) -> Iterator[Line]:
    """Yield each row as it is written, or only the cells in these columns if another table stands beside them."""
    is_whole = columns == WHOLE_SHEET.columns
    for number, (cells, written) in enumerate(file.rows(), 1):
        if any(own := cells if is_whole else cells[columns.start : columns.stop]):
            yield number, written.decode().removesuffix("\n") if is_whole else format_row(own)


def _passages(regions: Sequence[Region], lines_in: Callable[[range], Iterable[Line]], sheet: str) -> list[Passage]:
    """Return the passages of each region in turn. The rows are read once for all regions that have the same columns."""
    found: dict[Region, list[Passage]] = {region: [] for region in regions}
    for columns in {region.columns for region in regions}:
        stacked = [region for region in regions if region.columns == columns]
        for region, lines in groupby(lines_in(columns), key=_region_finder(stacked)):
            if region:
                chunks = _chunks(region.header, lines)
                found[region] += (Passage(text, sheet + range_label("row", *rows)) for text, *rows in chunks)
    return [*chain.from_iterable(found.values())]


def _region_finder(stacked: Sequence[Region]) -> Callable[[Line], Region | None]:
    starts = [region.rows.start for region in stacked]
    return lambda line: region if line[0] in (region := stacked[bisect(starts, line[0]) - 1]).rows else None


def _chunks(header_rows: Sequence[int], lines: Iterator[Line]) -> Iterator[tuple[str, int, int]]:
    """Yield the lines above the header, and then those below it, each chunk of which begins with the header."""
    top: list[Line] = []
    first: list[Line] = []  # the first line below the header, if there is one
    for line in lines if header_rows else ():
        if line[0] > header_rows[-1]:
            first.append(line)
            break
        top.append(line)
    heading = [next(group) for number, group in groupby(top, key=lambda line: line[0]) if number in header_rows]
    header = "\n".join(text for _, text in heading)
    # A header that will be shortened, or that has nothing under it, is also given whole.
    is_repeated = first and len(header) <= SIZE // 2
    yield from chunk_rows("", (line for line in top if not (is_repeated and line in heading)))
    yield from chunk_rows(header, chain(first, lines))
