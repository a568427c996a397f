"""Paragraphs and tables, and how they become passages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from agent_core.documents.readers.chunking import Outline, format_row, split_table
from agent_core.documents.readers.document import Passage, Unreadable
from agent_core.documents.readers.office.spans import PLAIN, Look, Span, marked

_LARGEST_TABLE = 10_000_000  # characters, with repeats written out
_CELL_SIZE = 10  # the characters that an empty cell counts for
_LONGEST_REPEATED = 200


class Merged(Enum):
    """A place in a table that a neighbouring cell covers. The value stands in for a text too long to repeat."""

    LEFT = "(as on the left)"
    ABOVE = "(as above)"


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str
    level: int = 0  # of a heading


@dataclass(frozen=True, slots=True)
class Table:
    rows: Sequence[Sequence[str]]


Block = Paragraph | Table
Cell = str | Merged


def table(rows: Iterable[Iterable[Cell]]) -> Table:
    """Build a table in which a merged cell's text stands in every row and column that it covers."""
    grid = _bounded(rows)
    starts = {at for row in grid for at, cell in enumerate(row) if cell is not Merged.LEFT}
    filled: list[list[str]] = []
    for row in grid:
        is_banner = all(cell is Merged.LEFT for cell in row[1:]) and len(row) > max(starts, default=0)
        cells = row[:1] if is_banner else [cell for at, cell in enumerate(row) if at in starts]
        filled.append(_filled(cells, filled[-1] if filled else []))
    return Table(filled)


def _bounded(rows: Iterable[Iterable[Cell]]) -> list[list[Cell]]:
    """A few bytes can declare a billion cells, so they are counted as they come."""
    grid, size = list[list[Cell]](), 0
    for row in rows:
        grid.append([])
        for cell in row:
            if (size := size + _CELL_SIZE + (len(cell) if isinstance(cell, str) else 0)) > _LARGEST_TABLE:
                raise Unreadable("A table in the file is too large to read.")
            grid[-1].append(cell)
    return grid


def _filled(row: Sequence[Cell], above: Sequence[str]) -> list[str]:
    texts: list[str] = []
    for at, cell in enumerate(row):
        if isinstance(cell, str):
            texts.append(cell)
        else:
            source = "".join(texts[-1:] if cell is Merged.LEFT else above[at : at + 1])
            texts.append(source if len(source) <= _LONGEST_REPEATED else cell.value)
    return texts


def flattened(blocks: Iterable[Block]) -> str:
    """Write blocks on one line, for a cell or a note. An inner table has no bars, which would shift the columns."""
    texts = (
        block.text if isinstance(block, Paragraph) else "; ".join(" / ".join(row) for row in block.rows if any(row))
        for block in blocks
    )
    return " ".join(" ".join(texts).split())


def with_look(blocks: Sequence[Block], look: Look) -> list[Block]:
    """Mark the content of a shape or a chart that is hidden or deleted as a whole."""
    whole = Look(look.change, look.is_hidden)
    return [*blocks] if whole == PLAIN else [Paragraph(marked([Span(flattened(blocks), whole)]))]


def to_passages(blocks: Iterable[Block], place: str = "") -> tuple[Passage, ...]:
    outline = Outline(place)
    for block in blocks:
        if isinstance(block, Table):
            outline.add(*split_table([*map(format_row, block.rows)]))
        elif block.level:
            outline.heading(block.level, block.text)
        else:
            outline.add(block.text)
    return outline.passages()
