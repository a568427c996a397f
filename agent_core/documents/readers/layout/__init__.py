"""Turns lines of positioned text, from a PDF or from OCR, into passages of prose and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from agent_core.documents.readers.chunking import Outline, format_row, prose_passages, split_table
from agent_core.documents.readers.document import Passage
from agent_core.documents.readers.layout.columns import column_by_column
from agent_core.documents.readers.layout.ruled_tables import Grid
from agent_core.documents.readers.layout.spans import Line, Table, reads_right_to_left, text_of, with_whole_words
from agent_core.documents.readers.layout.unruled_tables import with_unruled_tables

_MOST_GRIDS = 50


def page_passages(lines: list[Line], grids: Sequence[Grid], place: str, anchor: str) -> list[Passage]:
    """Every span is given, in a table's cell or else in its line. A long table repeats its header in each passage."""
    blocks = [*_blocks(lines, grids)]
    if len(blocks) == 1 and isinstance(blocks[0], str):
        return prose_passages(blocks[0], place, anchor)
    outline = Outline(place)
    for block in blocks:
        outline.add(*([block] if isinstance(block, str) else split_table(_rows(block))))
    return [replace(passage, anchor=anchor) for passage in outline.passages()]


def _blocks(lines: list[Line], grids: Sequence[Grid]) -> Iterator[str | Table]:
    for stretch, ruled in _with_ruled_tables(lines, grids):
        parts = [(stretch, ruled)] if ruled else with_unruled_tables(column_by_column(stretch))
        for is_prose, group in groupby(parts, key=lambda part: not part[1]):
            if is_prose:
                yield with_whole_words("\n".join(text_of(line) for prose, _ in group for line in prose))
            else:
                yield from (table for _, table in group if table)


def _with_ruled_tables(lines: list[Line], grids: Sequence[Grid]) -> Iterator[tuple[list[Line], Table | None]]:
    """Take each table's spans out of their lines, and put the table where the first of them was."""
    tables: list[tuple[int, Table]] = []
    for grid in grids[-_MOST_GRIDS:]:
        box = grid.box
        inside = [[span for span in line if box.holds(span.box)] for line in lines]
        if table := grid.table([span for line in inside for span in line]):
            tables.append((next(at for at, line in enumerate(inside) if line), table))
            lines = [[span for span in line if span not in taken] for line, taken in zip(lines, inside, strict=True)]
    start = 0
    for at, table in sorted(tables):
        yield [*filter(None, lines[start:at])], None
        yield [], table
        start = at
    yield [*filter(None, lines[start:])], None


def _rows(table: Table) -> list[str]:
    step = -1 if reads_right_to_left(" ".join(table[0])) else 1
    return [format_row(map(with_whole_words, row[::step])) for row in table]
