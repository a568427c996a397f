"""Reads workbooks and delimited text, such as CSV, into passages of rows that each repeat the header."""

import csv
import io
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice

from agent_core.documents.readers.chunking import SIZE, chunk_rows, format_row, range_label
from agent_core.documents.readers.document import Document, Passage
from agent_core.documents.readers.workbooks import sheets_of
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK

_SAMPLE_ROWS = 50


def read_workbook(data: bytes) -> Document:
    passages: list[Passage] = []
    for sheet in sheets_of(data):
        place = f"hidden sheet {sheet.name}, " if sheet.hidden else f"sheet {sheet.name}, "
        passages += _passages(_as_shown(sheet.rows(), set(sheet.hidden_rows)), place, 1)
    return Document("", tuple(passages))


def _as_shown(rows: Iterable[list[str]], hidden: Container[int]) -> Iterator[tuple[int, str]]:
    for number, cells in enumerate(rows, 1):
        text = format_row(cell.removeprefix(NUMBER_MARK) for cell in cells) if cells else ""
        yield _filled(cells), f"{text} (hidden row)" if number in hidden else text


def read_delimited(text: str) -> Document:
    csv.field_size_limit(len(text) + 2**17)
    return Document("", tuple(_passages(_as_written(text), "", 1)))


def _as_written(text: str) -> Iterator[tuple[int, str]]:
    lines, taken = text.split("\n"), 0
    reader = csv.reader(lines, delimiter=delimiter_of(text) or ",")
    for cells in reader:
        yield _filled(cells), "\n".join(lines[taken : reader.line_num])
        taken = reader.line_num


def _filled(cells: Sequence[object]) -> int:
    return len(cells) - cells.count("")


def delimiter_of(text: str) -> str:
    """Return the delimiter that gives most of the first rows the same width, or "" if none does."""

    def fit(sign: str) -> tuple[float, int]:
        rows = list(islice(filter(None, csv.reader(io.StringIO(text[:100_000]), delimiter=sign)), _SAMPLE_ROWS))
        width, count = max(Counter(map(len, rows)).items(), key=lambda each: each[::-1], default=(0, 0))
        return (count / len(rows), width) if width > 1 and count > 1 else (0, 0)

    best = max("\t;,|", key=fit)
    return best if fit(best)[0] >= 0.6 else ""


def _passages(rows: Iterable[tuple[int, str]], sheet: str, start: int) -> Iterator[Passage]:
    """Split rows into passages. Each row is given as its number of filled cells and its text."""
    numbered = ((filled, (number, text)) for number, (filled, text) in enumerate(rows, start) if filled)
    if not (sample := list(islice(numbered, _SAMPLE_ROWS))):
        return
    widths, top = zip(*sample, strict=True)
    # Titles and notes fill few cells, so the header is the first row that is nearly as full as any.
    at = next(index for index, width in enumerate(widths) if width >= 0.7 * max(widths))
    header = top[at][1]
    # A header that will be shortened, or that has nothing under it, is also given whole.
    above = top[: at + 1] if len(header) > SIZE // 2 or len(top) == at + 1 else top[:at]
    below = chain(top[at + 1 :], (each for _, each in numbered))
    for text, first, last in chain(chunk_rows("", above), chunk_rows(header, below)):
        yield Passage(text, sheet + range_label("row", first, last))
