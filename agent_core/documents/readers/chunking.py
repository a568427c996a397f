"""Splits prose, lines and tables into passages of about `SIZE` characters."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time

from agent_core.documents.readers.document import Passage
from agent_core.documents.readers.markers import BRACKET
from agent_core.text.passages import shorten

SIZE = 1000
_MARKERS_ROOM = 150  # characters kept free for the markers that are opened again after a cut
_DEEPEST = 6  # the most markers, one inside another, that are opened again
_BREAKS = ("\n", ". ", "。", "? ", "! ", "; ", ", ", " ", ",")  # the best place for a cut comes first
_RULE = re.compile(r"[\s|:-]*-[\s|:-]*")


def split_text(text: str, size: int = SIZE) -> Iterator[str]:
    """Split the text into parts of at most `size` characters, losing nothing."""
    start = 0
    while len(text) - start > size:
        cuts = (text.rfind(mark, start + size // 2, start + size) for mark in _BREAKS)
        end = next((cut + 1 for cut in cuts if cut >= 0), start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def split_marked(text: str, size: int = SIZE) -> Iterator[str]:
    """Like `split_text`, but markers are closed at each cut and opened again after it.

    Otherwise the second passage of a long deletion would read as if it stood.
    """
    if len(text) <= size or all(len(bracket) == 1 for bracket in BRACKET.findall(text)):
        yield from split_text(text, size)
        return
    opened: list[str] = []
    # The spaces in a marker's label are no places for a cut.
    for piece in split_text(BRACKET.sub(lambda bracket: bracket[0].replace(" ", "\0"), text), size - _MARKERS_ROOM):
        before, piece = "".join(opened[:_DEEPEST]), piece.replace("\0", " ")
        for bracket in BRACKET.findall(piece):
            if bracket == "]":
                del opened[-1:]
            elif opened or bracket != "[":
                opened.append(bracket)
        yield before + piece.strip() + "]" * len(opened[:_DEEPEST])


def prose_passages(text: str, place: str = "", anchor: str = "") -> list[Passage]:
    return [Passage(piece.strip(), place, anchor) for piece in split_marked(text) if piece.strip()]


def line_passages(text: str) -> Iterator[Passage]:
    """Split text into passages that are labelled with their line numbers."""
    number = 1
    for piece in split_text(text):
        if body := piece.strip("\n").rstrip():
            first = number + len(piece) - len(piece.lstrip("\n"))
            yield Passage(body, range_label("line", first, first + body.count("\n")))
        number += piece.count("\n")


def range_label(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


def format_row(cells: Iterable[object]) -> str:
    """Join cells with " | ". Return "" if every cell is empty."""
    texts = [" ".join(_format_cell(cell).split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # the digits that a spreadsheet shows
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return "" if cell is None else str(cell)


def chunk_rows(header: str, rows: Iterable[tuple[int, str]]) -> Iterator[tuple[str, int, int]]:
    """Group numbered rows into chunks that each begin with the header. Yield the text, first row and last row."""
    lead = [shorten(header, SIZE // 2)] if header else []
    room = SIZE - sum(len(line) + 1 for line in lead)
    run: list[str] = []
    size = first = last = 0
    for number, text in rows:
        for piece in split_marked(text, room):
            if run and size + len(piece) > room:
                yield "\n".join(lead + run), first, last
                run, size = [], 0
            first, last = first if run else number, number
            run.append(piece)
            size += len(piece) + 1
    if run:
        yield "\n".join(lead + run), first, last


def split_table(rows: Sequence[str]) -> list[str]:
    """Split a table into parts that each fit in a passage and begin with its header."""
    rows = [text for text in rows if text and not _RULE.fullmatch(text)]
    rows = [_padded(text, rows[0]) for text in rows]
    if len(whole := "\n".join(rows)) <= SIZE or len(rows) == 1:
        return [whole]
    start = 0 if len(rows[0]) > SIZE // 2 else 1  # a header that will be shortened is also given whole
    return [text for text, _, _ in chunk_rows(rows[0], enumerate(rows[start:]))]


def _padded(row: str, header: str) -> str:
    """End a short row with a border, so that a model sees that the next cell is empty, and not merged or cut off."""
    return f"{row} |" if 0 < row.count(" | ") < header.count(" | ") and not row.endswith("|") else row


class Outline:
    """Builds passages from a stream of headings and blocks.

    No passage crosses a heading, and a block that fits in one passage is never split.
    """

    def __init__(self, place: str = "") -> None:
        self.title = ""  # the first heading
        self._passages: list[Passage] = []
        self._path: list[tuple[int, str]] = []
        self._place, self._anchor, self._text, self._bare = place, "", "", False

    def heading(self, level: int, text: str, anchor: str = "") -> None:
        if not (text := " ".join(text.split())):
            return
        if not (self._bare and level > self._path[-1][0]):  # an empty heading joins its first subheading
            self._close()
        self.add(text)
        self.title = self.title or shorten(text, 120)
        self._path = [*(above for above in self._path if above[0] < level), (level, shorten(text, 80))]
        self._place, self._anchor, self._bare = " > ".join(name for _, name in self._path), anchor, True

    def add(self, *blocks: str, lead: str = "") -> None:
        """Add blocks. `lead` is a line that every passage with one of them must have, such as a tab's label."""
        for block in filter(str.strip, blocks):
            if len(self._text) + len(block) >= SIZE and not self._bare:
                self._close()
            if lead not in f"{self._text}\n{block}":
                block = f"{lead}\n{block}"
            self._text, self._bare = f"{self._text}\n{block}" if self._text else block, False

    def passages(self) -> tuple[Passage, ...]:
        self._close()
        return tuple(self._passages)

    def _close(self) -> None:
        if len(self._text) > SIZE * 1.2:
            self._passages += prose_passages(self._text, self._place, self._anchor)
        elif self._text:  # a heading plus a full block may run a little over `SIZE`
            self._passages.append(Passage(self._text.strip(), self._place, self._anchor))
        self._text, self._bare = "", False
