"""Splits delimited text, such as CSV, into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from agent_core.documents.readers.tabular.number_parser import parse_numeral
from agent_core.documents.readers.workbooks.sheet import without_reserved

_NO_DELIMITER = "\x1f"  # which no text holds
_SAMPLE_SIZE, _SAMPLE_ROWS = 100_000, 200
_BLOCK_SIZE = 2**14


class DelimitedText:
    """A file of delimited text. Its rows can be read any number of times."""

    def __init__(self, text: str) -> None:
        text = without_reserved(text)
        csv.field_size_limit(len(text) + 2**17)
        if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
            text = text[declared.end() - 1 :]
        self.delimiter = declared[1] if declared else likeliest_delimiter(text)[0]
        self.notes: list[str] = []  # complete once the rows are read
        self._data = text.encode(errors="replace")

    def rows(self) -> Iterator[tuple[list[str], bytes]]:
        """Yield each row's cells, and the row as it is written.

        A line with an unclosed quotation mark is read alone, or it would swallow the later rows.
        """
        return self._parse(io.BytesIO(self._data))

    def joined_rows(self, separator: str) -> Iterator[str]:
        """Yield each row's cells, joined by `separator`.

        This is several times quicker than `rows`, because a block of lines with no quotation mark and no padding needs
        only its delimiters replaced.
        """
        lines, sign = io.BytesIO(self._data), self.delimiter
        while block := lines.read(_BLOCK_SIZE) + lines.readline():
            text, end = block.decode(), lines.tell()
            if not ('"' in text or f"{sign} " in text or "\n " in f"\n{text}"):
                yield from text.removesuffix("\n").replace(sign, separator).split("\n")
                continue
            lines.seek(end - len(block))
            for cells, _ in self._parse(lines):  # a quoted cell may run on past the block's end
                yield separator.join(cells)
                if lines.tell() >= end:
                    break

    def _parse(self, lines: io.BytesIO) -> Iterator[tuple[list[str], bytes]]:
        sign = self.delimiter
        while True:
            start = lines.tell()
            try:
                for cells in csv.reader(map(bytes.decode, lines), delimiter=sign, skipinitialspace=True, strict=True):
                    yield cells, self._data[start : (start := lines.tell())]
                return
            except csv.Error:
                lines.seek(start)
                line = (written := lines.readline()).decode().rstrip("\n")
                if line.count('"') % 2:
                    self.notes[:] = ["A quotation mark is not closed, so I read its line without quoting."]
                    yield line.split(sign), written
                else:
                    yield next(csv.reader([line], delimiter=sign, skipinitialspace=True)), written


def likeliest_delimiter(text: str) -> tuple[str, float]:
    """Return the delimiter that gives most of the first rows the same width, and the share of rows that have it.

    A comma loses a tie, as it may be a decimal mark.
    """
    start = text[:_SAMPLE_SIZE]
    first, *lines = start.split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    if "," not in first and all(parse_numeral(line) for line in lines if line):  # one column, of numbers
        return ";" if any(re.search(r",\d\d?\b", line) for line in lines) else "\t", 0
    fits = {sign: _fit(start, sign) for sign in "\t;|,"}
    best = max(fits, key=lambda sign: fits[sign][0])
    score, share = fits[best]
    return (best, share) if score > 0.5 else (_NO_DELIMITER, 0)


def _fit(text: str, sign: str) -> tuple[float, float]:
    """Return a score for a delimiter, and the share of rows that it gives the same width."""
    reader = csv.reader(io.StringIO(text), delimiter=sign, skipinitialspace=True)
    rows = list(islice(filter(None, reader), _SAMPLE_ROWS))
    if not (widths := Counter(len(row) for row in rows if len(row) > 1)):
        return 0, 0
    alike = max(widths.values())
    # Short rows score too, since some programs leave out the empty cells at a row's end.
    return (alike + widths.total()) / len(rows), alike / len(rows) if alike > 1 else 0
