"""Finds tables whose cells have borders."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from agent_core.documents.readers.layout.spans import LIST_MARK, Box, Span, Table, in_lines, text_of

_SLACK = 3  # points, within which two rules count as one, or as touching
_MOST_RULES = 400  # in each direction. A page with more is a drawing.
_LONGEST_REPEATED = 200  # characters of a merged cell that is given in each of its rows and columns
_FIGURE = re.compile(r"\W*\d[\d\W]*")

_Cell = tuple[int, int]  # row and column


class Rule(NamedTuple):
    """A horizontal or vertical line."""

    at: float
    start: float
    end: float

    def reaches(self, point: float) -> bool:
        return self.start - _SLACK <= point <= self.end + _SLACK


def _joined(rules: Iterable[Rule]) -> list[Rule]:
    """Join the rules that continue each other, since many programs draw each cell's border by itself."""
    tracks: list[list[Rule]] = []
    for rule in sorted(rules):
        if tracks and rule.at - tracks[-1][0].at <= _SLACK:
            tracks[-1].append(rule)
        else:
            tracks.append([rule])
    found: list[Rule] = []
    for track in tracks:
        at = track[0].at
        for _, start, end in sorted(track, key=lambda rule: rule.start):
            if found and found[-1].at == at and start <= found[-1].end + _SLACK:
                found[-1] = Rule(at, found[-1].start, max(end, found[-1].end))
            else:
                found.append(Rule(at, start, end))
    return found


@dataclass(frozen=True, slots=True)
class Grid:
    """Rules that cross each other. `xs` and `ys` are the edges of its columns and rows, in ascending order."""

    horizontal: list[Rule]
    vertical: list[Rule]
    xs: list[float]
    ys: list[float]

    @property
    def box(self) -> Box:
        return Box(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    def table(self, spans: list[Span]) -> Table | None:
        """Put spans in their cells. Return None if the rules are not a table's, or do not divide all its columns."""
        cells = defaultdict[_Cell, list[Span]](list)
        for span in spans:
            row, column = bisect_left(self.ys, span.box.y, 1) - 1, bisect_left(self.xs, span.box.x, 1) - 1
            cells[row, column].append(span)
        rows = sorted({row for row, _ in cells}, reverse=True)
        columns = sorted({column for _, column in cells})
        divided = {cell: count for cell, held in cells.items() if (count := _divided_lines(held))}
        has_more_columns = max(divided.values(), default=0) > 2 or 2 * len({row for row, _ in divided}) > len(rows)
        if len(rows) < 2 or len(columns) < 2 or has_more_columns:
            return None
        self._fill_merged(cells, rows, columns)
        bands = [[cells[row, column] for column in columns] for row in rows]
        width = self.xs[columns[0] + 1] - self.xs[columns[0]]
        return [row for band in bands for row in _rows_in(band, width, has_row_rules=len(bands) > 3)]

    def _fill_merged(self, cells: dict[_Cell, list[Span]], rows: list[int], columns: list[int]) -> None:
        """Give the text of a merged cell to each cell that it covers. A title across the table is given once."""
        regions = {(row, column): [(row, column)] for row in rows for column in columns}
        for first, second in self._without_border(rows, columns):
            if regions[first] is not regions[second]:
                regions[first] += regions[second]
                regions.update(dict.fromkeys(regions[second], regions[first]))
        for region in {id(each): each for each in regions.values() if len(each) > 1}.values():
            held = [span for cell in region for span in cells[cell]]
            is_title = len({column for _, column in region}) == len(columns)
            if not is_title and _is_one_text(held) and len(text_of(held)) <= _LONGEST_REPEATED:
                cells.update((cell, [span for line in in_lines(held) for span in line]) for cell in region)

    def _without_border(self, rows: list[int], columns: list[int]) -> Iterator[tuple[_Cell, _Cell]]:
        """Neighbouring cells with no rule between them."""
        for left, right in pairwise(columns):
            rules = [rule for rule in self.vertical if self.xs[left] < rule.at < self.xs[right + 1]]
            for row in rows:
                if not _any_covers(rules, (self.ys[row] + self.ys[row + 1]) / 2):
                    yield (row, left), (row, right)
        for upper, lower in pairwise(rows):
            rules = [rule for rule in self.horizontal if self.ys[lower] < rule.at < self.ys[upper + 1]]
            for column in columns:
                if not _any_covers(rules, (self.xs[column] + self.xs[column + 1]) / 2):
                    yield (upper, column), (lower, column)


def grids_of(horizontal: list[Rule], vertical: list[Rule]) -> list[Grid]:
    """The grids that rules form, smallest first, so that a table is found before a frame round it."""
    horizontal, vertical = _joined(horizontal), _joined(vertical)
    if max(len(horizontal), len(vertical)) > _MOST_RULES:
        return []
    groups: list[tuple[set[Rule], set[Rule]]] = []
    for upright in vertical:
        across = {rule for rule in horizontal if rule.reaches(upright.at) and upright.reaches(rule.at)}
        met = [group for group in groups if group[0] & across]
        groups = [group for group in groups if group not in met]
        groups.append((across.union(*(each for each, _ in met)), {upright}.union(*(each for _, each in met))))
    grids = [Grid([*across], [*up], _edges(up, across), _edges(across, up)) for across, up in groups if across]
    return sorted((grid for grid in grids if len(grid.xs) > 2 < len(grid.ys)), key=lambda grid: grid.box.area)


def _edges(rules: set[Rule], crossing: set[Rule]) -> list[float]:
    """Where the rules are. A table that is open at a side ends where the crossing rules do."""
    edges = sorted({rule.at for rule in rules})
    start, end = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return [start] * (start < edges[0] - _SLACK) + edges + [end] * (end > edges[-1] + _SLACK)


def _any_covers(rules: list[Rule], point: float) -> bool:
    return any(rule.start <= point <= rule.end for rule in rules)


def _divided_lines(spans: list[Span]) -> int:
    """How many lines of a cell have a gap that neither a bullet nor justified text explains."""

    def is_gap(first: Span, second: Span) -> bool:
        return first.box.gap_across(second.box) > 2 * first.box.height and not LIST_MARK.fullmatch(first.text)

    return sum(any(is_gap(*pair) for pair in pairwise(line)) for line in in_lines(spans)) if len(spans) > 1 else 0


def _is_one_text(spans: list[Span]) -> bool:
    """Whether spans are the lines of one paragraph, and not the values of several cells."""
    if len(spans) > 1 and all(_FIGURE.fullmatch(span.text) for span in spans):
        return False
    boxes = sorted((span.box for span in spans), key=lambda box: -box.y)
    return all(upper.height / 2 < upper.y - lower.y < 1.3 * upper.height for upper, lower in pairwise(boxes))


def _rows_in(band: list[list[Span]], first_width: float, *, has_row_rules: bool) -> Table:
    """The cells between two rules. They are several rows if, as in a bank statement, no rules divide the rows."""
    first, *others = band
    if len(first) > 1:
        has_figures = any(len(cell) > 1 and all(_FIGURE.fullmatch(span.text) for span in cell) for cell in others)
        is_list = len(first) > 2 and not has_row_rules and not _wraps(first, first_width)
        if has_figures or is_list:
            tops = sorted(line[0].box.top for line in in_lines(first)[1:])
            rows = [[list[Span]() for _ in band] for _ in range(len(tops) + 1)]
            for column, cell in enumerate(band):
                for span in cell:
                    rows[bisect_left(tops, span.box.y)][column].append(span)
            return [[text_of(cell) for cell in row] for row in reversed(rows)]
    return [[text_of(cell) for cell in band]]


def _wraps(lines: list[Span], width: float) -> bool:
    """Whether most lines end because the next word would not have fitted. A column of single words is no prose."""
    if all(line.text.isascii() and " " not in line.text for line in lines):
        return False
    full = [
        line.box.width + after.box.width * (len(after.text.partition(" ")[0]) + 1) / len(after.text) > width * 0.9
        for line, after in pairwise(lines)
    ]
    return 2 * sum(full) > len(full)
