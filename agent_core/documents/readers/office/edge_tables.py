"""Lays out the tables of RTF and of Word's old format, which give each row only the right edges of its cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from agent_core.documents.readers.office.blocks import Merged

_TOLERANCE = 60  # twentieths of a point by which the edges of one column may differ from row to row
_DEEPEST = 20

Item = TypeVar("Item")  # a paragraph or a table, in whatever form the reader builds them
Grid = Iterator[Iterator[list[Item] | Merged]]


@dataclass(frozen=True, slots=True)
class RowLayout:
    left: int = 0
    cells: Sequence[tuple[int, Merged | None]] = ()  # each with its right edge


@dataclass(slots=True)
class _Depth(Generic[Item]):
    content: list[Item] = field(default_factory=list)  # of the open cell
    cells: list[list[Item]] = field(default_factory=list)  # of the open row
    rows: list[tuple[RowLayout, list[list[Item]]]] = field(default_factory=list)


class TableNest(Generic[Item]):
    """Gathers paragraphs into tables within tables. Each paragraph has a depth, which is 0 outside tables."""

    def __init__(self, as_table: Callable[[Grid[Item]], Item]) -> None:
        self._as_table, self._depths = as_table, [_Depth[Item]()]

    def add(self, depth: int, *items: Item) -> None:
        self._at(depth).content += items

    def end_cell(self, depth: int) -> None:
        current = self._at(max(depth, 1))
        current.cells.append(current.content)
        current.content = []

    def end_row(self, depth: int, layout: RowLayout) -> None:
        current = self._at(max(depth, 1))
        current.rows.append((layout, current.cells))
        current.cells = []

    def finish(self) -> list[Item]:
        return self._at(0).content

    def _at(self, depth: int) -> _Depth[Item]:
        """Go to a depth, ending any tables that lie deeper."""
        depth = min(max(depth, 0), _DEEPEST)
        while len(self._depths) > depth + 1:
            ended = self._depths.pop()
            rows = [*ended.rows, (RowLayout(), ended.cells)]
            self._depths[-1].content += [self._as_table(_grid(rows)), *ended.content]
        self._depths += [_Depth() for _ in range(depth + 1 - len(self._depths))]
        return self._depths[depth]


def _grid(rows: Sequence[tuple[RowLayout, list[list[Item]]]]) -> Grid[Item]:
    edges: list[int] = []
    for edge in sorted({edge for layout, _ in rows for edge, _ in layout.cells}):
        if not edges or edge - edges[-1] > _TOLERANCE:
            edges.append(edge)
    return (_cells(layout, contents, edges) for layout, contents in rows)


def _cells(layout: RowLayout, contents: list[list[Item]], edges: Sequence[int]) -> Iterator[list[Item] | Merged]:
    column = sum(edge <= layout.left for edge in edges)
    yield from ([] for _ in range(column))
    for (right, merged), content in zip(layout.cells, contents, strict=False):
        yield merged or content
        column += 1
        while column < len(edges) and edges[column] <= right:
            yield Merged.LEFT
            column += 1
    yield from contents[len(layout.cells) :]
