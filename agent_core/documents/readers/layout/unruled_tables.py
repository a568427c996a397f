"""Finds tables with no borders, by gaps that line up from row to row.

Only lines that follow each other in the file are compared, so the columns of a newspaper are not taken for a table.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_core.documents.readers.layout.spans import LIST_MARK, Box, Line, Span, Table, around, box_of, text_of

_MOST_WRAPPED = 8  # lines in a cell
_WIDEST_GAP = 2.5  # between rows, in lines
_MOST_COLUMNS = 60


@dataclass(frozen=True, slots=True)
class _Row:
    lines: list[Line]
    cells: list[Span]  # from left to right. A cell may have several lines.
    box: Box


def with_unruled_tables(lines: list[Line]) -> Iterator[tuple[list[Line], Table | None]]:
    """Divide lines into stretches, each with its table if it is one."""
    if all(len(line) == 1 for line in lines):
        yield lines, None
        return
    rows, start = _rows(lines), 0
    while start < len(rows):
        run, columns = _aligned(rows, start)
        table = _table(run, columns) if _is_table(run) else None
        yield [line for row in run for line in row.lines], table
        start += len(run)


def _rows(lines: list[Line]) -> list[_Row]:
    """A row is one line, unless a cell has several. The next cell then begins further up again."""
    rows: list[_Row] = []
    for line in lines:
        box, count = box_of(line), 0
        while count < min(len(rows), _MOST_WRAPPED + 1) and rows[-count - 1].box.bottom < box.y:
            count += 1
        beside = rows[len(rows) - count :]
        if 0 < count <= _MOST_WRAPPED and _continues(beside, box):
            together = [each for row in beside for each in row.lines] + [line]
            rows[-count:] = [_Row(together, _cells(together), around([box, *(row.box for row in beside)]))]
        else:
            rows.append(_Row([line], sorted(line, key=lambda span: span.box.left), box))
    return rows


def _continues(rows: list[_Row], box: Box) -> bool:
    is_to_the_right = box.left > min(row.box.left for row in rows) + box.height
    is_short = sum(len(row.lines) for row in rows) < 4 * _MOST_WRAPPED
    return is_to_the_right and is_short and box.y < rows[0].box.top + box.height


def _cells(lines: list[Line]) -> list[Span]:
    spans = [span for line in lines for span in line]
    columns = _columns([span.box for span in spans])
    cells = ([span for span in spans if _column_of(span, columns) == at] for at in range(len(columns)))
    return [Span(text_of(cell), box_of(cell)) for cell in cells if cell]


def _columns(boxes: list[Box]) -> list[Box]:
    """Join the boxes that lie above one another."""
    columns: list[Box] = []
    for box in sorted(boxes):
        if columns and box.left < columns[-1].right:
            if box.right > columns[-1].right:
                columns[-1] = columns[-1]._replace(right=box.right)
        else:
            columns.append(box)
    return columns


def _column_of(span: Span, columns: list[Box]) -> int:
    return max(sum(column.left <= span.box.left for column in columns) - 1, 0)


def _aligned(rows: list[_Row], start: int) -> tuple[list[_Row], list[Box]]:
    """The rows from `start` on whose cells keep to the same columns, and those columns."""
    end, columns = start + 1, [cell.box for cell in rows[start].cells]
    if not 1 < len(columns) <= _MOST_COLUMNS:
        return rows[start:end], columns
    wider = columns
    for at in range(start + 1, min(len(rows), start + 1000)):
        row, above = rows[at], rows[at - 1]
        size = row.lines[0][0].box.height
        if at > end + _MOST_WRAPPED or not -size / 2 < above.box.bottom - row.box.top < _WIDEST_GAP * size:
            break
        before, wider = wider, _columns([*wider, *(cell.box for cell in row.cells)])
        if len(wider) > _MOST_COLUMNS or not _are_apart(before, wider) or not _are_apart(_boxes(row), wider):
            break
        if len(row.cells) > 1 or (at == end and row.box.left >= wider[0].right):
            end, columns = at + 1, wider
    return rows[start:end], columns


def _boxes(row: _Row) -> list[Box]:
    return [cell.box for cell in row.cells]


def _are_apart(boxes: list[Box], columns: list[Box]) -> bool:
    """Whether each box, from left to right, has a column to itself."""
    remaining = iter(columns)
    return all(any(column.left <= box.left and box.right <= column.right for column in remaining) for box in boxes)


def _is_table(rows: list[_Row]) -> bool:
    """A list, or numbered clauses, also have two columns."""
    full = [row.cells for row in rows if len(row.cells) > 1]
    items = sum(len(cells) == 2 and bool(LIST_MARK.fullmatch(cells[0].text)) for cells in full)
    is_list = items > 0 and bool(LIST_MARK.fullmatch(full[0][0].text)) and 2 * items > len(full)
    return len(full) > 1 and sum(map(len, full)) > 4 and not is_list


def _table(rows: list[_Row], columns: list[Box]) -> Table:
    table: Table = []
    for row in rows:
        cells = [""] * len(columns)
        for cell in row.cells:
            at = _column_of(cell, columns)
            cells[at] = f"{cells[at]} {cell.text}".lstrip()
        if len(row.cells) == 1 and cells[at][:1].islower() and table[-1][at]:  # the rest of the cell above
            table[-1][at] += f" {cells[at]}"
        else:
            table.append(cells)
    return _with_headers_over_values(table)


def _with_headers_over_values(table: Table) -> Table:
    """A header at the left of a wide column, and figures at its right, look like two columns."""
    header, *body = table
    for at in reversed(range(len(header) - 1)):
        if header[at] and not header[at + 1] and not any(row[at] for row in body):
            for row in table:
                row[at : at + 2] = [row[at] or row[at + 1]]
    return table
