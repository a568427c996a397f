"""`Marks`: what a sheet says besides its cells' values, such as strikes, comments and hidden columns."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

Cell = tuple[int, int]  # a row, counted from 1 as people see it, and a column, counted from 0

_MOST_LINKED_ROWS = 1_000  # for one link
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"(?!#)([^"\x00-\x1f]+)"\s*[,;)]')


class Merge(NamedTuple):
    top: int
    left: int
    bottom: int  # the last row, and the last column, that it covers
    right: int


@dataclass(frozen=True, slots=True)
class Marks:
    merges: list[Merge] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)  # blank rows are not listed
    hidden_columns: set[int] = field(default_factory=set)
    struck: set[Cell] = field(default_factory=set)  # crossed out whole; a crossed-out part is marked in the cell's text
    comments: dict[Cell, str] = field(default_factory=dict)  # each as a marker: "[note: …]"
    links: dict[Cell, str] = field(default_factory=dict)
    objects: list[tuple[int, str]] = field(default_factory=list)  # the row and marker of each text box, image or chart

    def add_link(self, first: Cell, last: Cell, address: str) -> None:
        """Link a range of cells. Only its first column is linked, since the others are mostly merged with it."""
        top, left = first
        self.links.update({(row, left): address for row in range(top, last[0] + 1)[:_MOST_LINKED_ROWS]})

    def add_link_formula(self, cell: Cell, formula: str) -> None:
        """Link a cell whose formula calls HYPERLINK, unless the address is computed or leads within the workbook."""
        if found := _LINK_FORMULA.search(formula):
            self.links[cell] = found[1]
