"""Lays a table's cells out in rows and columns. A cell that spans several is repeated in each."""

from collections.abc import Callable
from itertools import groupby, takewhile

from agent_core.documents.readers import markers
from agent_core.documents.readers.chunking import format_row
from agent_core.documents.readers.html.tree import Element, integer

MOST_REPEATS = 500_000  # places that spans may fill in one table
MOST_REPEATED_TEXT = 5_000_000  # characters
_WIDEST_SPAN = 1000  # as in browsers
_TAGS = {"table": "table", "grid": "table", "row": "tr", "columnheader": "th", "rowheader": "th"}
_TAGS |= {"cell": "td", "gridcell": "td"}


def retag_aria_tables(tree: Element) -> None:
    """Give a table that is built of `div`s with roles the usual tags."""
    for element in tree.xpath("//*[self::div or self::span][@role]"):
        element.tag = _TAGS.get(element.get("role"), element.tag)


def data_rows(table: Element) -> dict[Element, list[Element]]:
    """The cells of each row. A table that only lays out a page, or numbers lines of code, has none."""
    rows: dict[Element, list[Element]] = {}
    for cell in table.iter("td", "th"):
        if next(cell.iterancestors("table", "td", "th")) is table:
            rows.setdefault(next(cell.iterancestors("tr", "table")), []).append(cell)
    cells = [cell for own in rows.values() for cell in own]
    holds_sections = next(table.iterdescendants("table", "h1", "h2"), None) is not None
    is_code = len(rows) == 1 and table.find(".//pre") is not None
    if len(cells) < 2 or is_code or (holds_sections and not any(cell.tag == "th" for cell in cells)):
        return {}
    # A row that is wholly covered from above has no cells, but still counts.
    own_rows = (row for row in table.iter("table", "tr") if row in rows or next(row.iterancestors("table"), 0) is table)
    return {row: rows.get(row, []) for row in own_rows}


def table_lines(rows: dict[Element, list[Element]], text_of: Callable[[Element], str]) -> list[str]:
    """One line for each row. The first is the header, which joins several rows if it has them."""
    texts = {cell: text_of(cell) for cells in rows.values() for cell in cells}
    if not (laid_out := _grid(rows, texts)):
        return [markers.not_read("table")]
    grid, columns = laid_out
    depth = sum(1 for _ in takewhile(lambda row: _is_header(row, rows[row]), rows))
    lines = []
    while len(grid) > 1 and len(columns) > 1 and depth > 1 and _is_banner(grid[0], columns):
        lines.append(texts[grid.pop(0)[columns[0]]])
        depth -= 1
    if 1 < depth < len(grid):
        stacks = (dict.fromkeys(row[column] for row in grid[:depth] if column in row) for column in columns)
        lines.append(format_row(" ".join(texts[cell] for cell in stack) for stack in stacks))
        grid = grid[depth:]
    for row in grid:
        shown = columns[:1] if _is_banner(row, columns) else columns
        lines.append(format_row(texts.get(row.get(column)) for column in shown))
    return lines


def _grid(
    rows: dict[Element, list[Element]], texts: dict[Element, str]
) -> tuple[list[dict[int, Element]], list[int]] | None:
    """Each row's cells by column, and the columns in which a cell begins. None if the spans are too large."""
    grid: list[dict[int, Element]] = []
    starts, repeats, repeated_text = set(), 0, 0
    for _, group in groupby(rows, key=lambda row: row.getparent()):  # no cell reaches beyond its `tbody`
        section = [*group]
        lines: list[dict[int, Element]] = [{} for _ in section]
        for at, row in enumerate(section):
            column = 0
            for cell in rows[row]:
                while column in lines[at]:
                    column += 1
                width = min(max(integer(cell, "colspan", 1), 1), _WIDEST_SPAN)
                covered = lines[at : at + (max(integer(cell, "rowspan", 1), 0) or len(lines))]
                repeats += width * len(covered) - 1
                repeated_text += (width * len(covered) - 1) * len(texts[cell])
                if repeats > MOST_REPEATS or repeated_text > MOST_REPEATED_TEXT:
                    return None
                for line in covered:
                    line.update(dict.fromkeys(range(column, column + width), cell))
                starts.add(column)
        grid += lines
    return grid, sorted(starts)


def _is_header(row: Element, cells: list[Element]) -> bool:
    return row.getparent().tag == "thead" or all(cell.tag == "th" for cell in cells)


def _is_banner(row: dict[int, Element], columns: list[int]) -> bool:
    """Whether one cell fills the row, as a title does."""
    return columns[0] in row and row[columns[0]] is row.get(columns[-1])
