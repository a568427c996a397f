"""Divides a sheet into regions that each hold one table, with the titles above it and the notes below it.

Tables may be stacked, with blank rows between them, or stand side by side, with a blank column between them. Only a
sample is examined: the sheet's first rows, and the first rows of each later block. A block is a run of filled rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from agent_core.documents.readers.tabular.header import TOP_ROWS, Header, TopRows, find_header
from agent_core.documents.readers.tabular.label_words import is_usual_label
from agent_core.documents.readers.tabular.row import Row

FIRST_ROWS = 500  # how many rows the sample takes before it skips any
MOST_BLOCKS = 200  # with this many gaps, blank rows are only spacing and do not separate tables
END = 2**31 - 1  # past any row or column
_WIDEST = 1_000  # columns that are examined


@dataclass(frozen=True, slots=True)
class Region:
    rows: range
    columns: range
    header: tuple[int, ...]  # the numbers of its header's rows

    @property
    def has_neighbour(self) -> bool:
        """Whether another table stands beside it."""
        return self.columns != WHOLE_SHEET.columns


WHOLE_SHEET = Region(range(1, END), range(END), ())


def sample_of(rows: Iterable[Sequence[str]]) -> list[Row]:
    """Take the sample that `find_regions` needs from all of a sheet's rows, including the blank ones."""
    sample: list[Row] = []
    blocks = depth = 0
    for number, cells in enumerate(rows, 1):
        depth = depth + 1 if any(map(str.strip, cells)) else 0
        if (blocks := blocks + (depth == 1)) > MOST_BLOCKS:
            break
        if depth and (depth <= TOP_ROWS or len(sample) < FIRST_ROWS):
            sample.append(Row(number, tuple(cell.strip() for cell in cells[:_WIDEST])))
    width = max((len(row.cells) for row in sample), default=0)
    return [Row(number, cells + ("",) * (width - len(cells))) for number, cells in sample]


def find_regions(sample: Sequence[Row], *, side_by_side: bool = True) -> Iterator[Region]:
    """Yield regions in reading order. Together they cover every cell once."""
    for rows, part in _stacked(sample, WHOLE_SHEET.rows):
        bands = _bands(part) if side_by_side else [WHOLE_SHEET.columns]
        for columns in bands:
            for within, table in _stacked(_only(part, columns), rows) if bands[1:] else [(rows, part)]:
                header = find_header(TopRows(table[:TOP_ROWS]))
                yield Region(within, columns, tuple(row.number for row in header.rows))


def _stacked(sample: Sequence[Row], rows: range) -> Iterator[tuple[range, Sequence[Row]]]:
    """Divide a range of rows among the tables that are stacked in it. Yield each range with its part of the sample."""
    blocks = _blocks(sample)
    starts = _table_starts(blocks if len(blocks) < MOST_BLOCKS else blocks[:5])
    for start, end in pairwise([rows.start, *starts[1:], rows.stop]) if sample else ():
        yield range(start, end), [row for row in sample if start <= row.number < end]


def _blocks(rows: Iterable[Row]) -> list[list[Row]]:
    blocks: list[list[Row]] = []
    for row in rows:
        if not blocks or row.number > blocks[-1][-1].number + 1:
            blocks.append([])
        blocks[-1].append(row)
    return blocks


def _table_starts(blocks: Sequence[Sequence[Row]]) -> list[int]:
    """Return the row at which each table starts.

    After a blank row, a new header starts a new table. A block too small to be a table is the next table's title.
    """
    starts: list[int] = []
    labels: tuple[str, ...] = ()
    earlier: list[Row] = []  # the rows of the latest table
    title, columns = None, None
    for block in blocks:
        top = TopRows(block[:TOP_ROWS])
        header = find_header(top)
        names = tuple(filter(None, header.labels))
        if not header.rows and (top.used, top.figures) == columns and title is None:
            pass  # more rows of the same table
        elif _is_slight(top, names, is_first=not starts):
            title = title or block[0].number
        else:
            is_set_apart = title is not None or header.rows[:1] != (block[0],) or (top.used, top.figures) != columns
            is_headed = _names_figures(header, top) or _names_words(header, top, earlier, is_set_apart=is_set_apart)
            if not starts or (is_headed and names != labels and sum(len(row.filled) > 1 for row in earlier) > 1):
                starts.append(title or block[0].number)
                labels, columns = names, (top.used, top.figures)
                earlier = []
            title = None
        earlier += top.rows
    return starts


def _is_slight(top: TopRows, names: Sequence[str], *, is_first: bool) -> bool:
    """Whether a block is a title, or a few details such as "Account, 12345", and not a table."""
    if top.usual != 2 or len(top.rows) >= 8:
        return top.usual == 1
    is_labelled = len(names) == 2 and all(map(is_usual_label, names))
    return len(top.rows) <= 2 or not (top.figures or is_labelled) or (is_first and not names)


def _names_figures(header: Header, top: TopRows) -> bool:
    return bool(top.figures and header.rows) and len(top.named(header.rows[-1])) > len(top.figures) / 2


def _names_words(header: Header, top: TopRows, earlier: Sequence[Row], *, is_set_apart: bool) -> bool:
    """Whether a block of words has a header of its own. "Ann, Sales, Manager" has usual labels too, but is data."""
    if top.figures or not header.rows or header.rows[-1] is top.rows[-1]:
        return False
    row = header.rows[-1]
    usual = [at for at in row.filled if is_usual_label(row.cells[at])]
    fresh = [at for at in usual if all(other.cells[at] != row.cells[at] for other in earlier[1:])]
    return len(fresh) >= max(2, len(row.filled) / 2 if is_set_apart else len(row.filled))


def _bands(rows: Sequence[Row]) -> list[range]:
    """Return the columns of each of the tables that stand side by side."""
    used = {at for row in rows if len(filled := row.filled) > 1 for at in filled}
    starts = [0]
    for start, end in pairwise([*sorted(at for at in used if at - 1 not in used)[1:], END]):
        if _are_two_tables(_only(rows, range(starts[-1], start)), _only(rows, range(start, end))):
            starts.append(start)
    return [range(start, end) for start, end in pairwise([*starts, END])]


def _only(rows: Iterable[Row], columns: range) -> list[Row]:
    """Blank every cell outside these columns, and drop the rows that are then blank."""
    return [
        Row(number, tuple(cell if at in columns else "" for at, cell in enumerate(cells)))
        for number, cells in rows
        if any(cells[columns.start : columns.stop])
    ]


def _are_two_tables(left: Sequence[Row], right: Sequence[Row]) -> bool:
    """Whether a blank column parts two tables. It may be only a spacer within one, whose rows then line up."""
    first, second = _Side.of(left), _Side.of(right)
    if not (first and second):
        return False
    return first.extent != second.extent or first.label == second.label or (first.is_titled and second.is_titled)


@dataclass(frozen=True, slots=True)
class _Side:
    """What stands on one side of a blank column."""

    extent: tuple[int, int]  # the rows of its header and of its last data
    label: str  # of its first column
    is_titled: bool

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "_Side | None":
        """Return None unless the rows could be a table by themselves. Bare amounts or scattered remarks could not."""
        if not (wide := [row for row in rows if len(row.filled) > 1]):
            return None
        parts = [part for _, part in _stacked(rows, WHOLE_SHEET.rows)]
        top = TopRows(parts[0][:TOP_ROWS])
        header = find_header(top)
        names = [label for label in header.labels if label]
        if len(names) < 2 or all(top.figures.get(at) == "number" for at in top.used):
            return None
        above, below = header.rows[0].number, header.rows[-1].number
        if all(row.number != below + 1 for row in wide) or len(_blocks(wide)) > 2 * len(parts):
            return None
        return cls((below, wide[-1].number), names[0], bool(top.figures) and rows[0].number < above)
