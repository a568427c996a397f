"""Parts each table's rows of data from its header, titles, totals and footnotes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from agent_core.documents.readers.tabular.cell_kinds import cell_kind
from agent_core.documents.readers.tabular.header import TOP_ROWS, Header, TopRows, find_header
from agent_core.documents.readers.tabular.regions import FIRST_ROWS, MOST_BLOCKS, WHOLE_SHEET, Region, find_regions
from agent_core.documents.readers.tabular.row import Row
from agent_core.documents.tables.detection.totals import find_totals
from agent_core.documents.tables.formatting import in_quotes, listed
from agent_core.documents.tables.staging import StagedRows

_EDGE = 60  # rows that are examined at each end
_MARKED = re.compile(r"[*†‡#`©(\[¹²³]|(?:sources?|notes?|quelle|generated|exported|printed)\b", re.IGNORECASE)
# A row that is as full as the others needs a clearer sign of being a remark, since "#general", "(vacant)" and "Source
# Ltd" are data.
_REMARK = re.compile(
    r"[*†‡¹²³©]|# |\(\d+ rows?\b|(?:sources?|notes?|quelle) ?:|(?:generated|exported|printed)(?: on| by| at|:| \d)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Layout:
    body: StagedRows  # the rows of data
    labels: tuple[str, ...]
    first: int  # the number of its first row, which is the header's if it has one
    region: Region
    notes: tuple[str, ...] = ()


def record_layouts(grid: StagedRows) -> list[Layout]:
    """Return the layout of a grid of JSON records, whose first row is always the header."""
    return [Layout(grid.where(f"n > {row.number}"), row.cells, 1, WHOLE_SHEET) for row in grid.rows(1)]


def find_layouts(grid: StagedRows, usual_mark: str, *, filtered: bool, side_by_side: bool = False) -> Iterator[Layout]:
    """Yield the layout of each table.

    `filtered` means that the sheet hides rows, which its totals may leave out. Unless `side_by_side` is set, each table
    takes whole rows.
    """
    for region in find_regions(_sample(grid), side_by_side=side_by_side):
        part = grid.only(region.columns) if region.has_neighbour else grid
        part = part.where(f"n >= {region.rows.start} AND n < {region.rows.stop}")
        yield _layout(part, region, usual_mark, filtered=filtered)


def _sample(grid: StagedRows) -> list[Row]:
    """Take the sample that `find_regions` needs, without reading every row into Python."""
    first = grid.rows(FIRST_ROWS)
    if len(first) < FIRST_ROWS:
        return first
    blocks = grid.fetch(f"SELECT min(n), max(n) FROM staged GROUP BY n - rowid ORDER BY 1 LIMIT {MOST_BLOCKS}")
    tops = (n for start, end in blocks for n in range(start, min(end + 1, start + TOP_ROWS)))
    later = [n for n in tops if n > first[-1].number]
    return first + (grid.where(f"n IN (SELECT unnest({later}))").rows(len(later)) if later else [])


def _layout(part: StagedRows, region: Region, usual_mark: str, *, filtered: bool) -> Layout:
    top = TopRows(part.rows(TOP_ROWS))
    header = find_header(top)
    first = (header.rows or [row for row in top.rows if top.is_wide(row)])[0].number
    body = part.where(f"n > {header.rows[-1].number}" if header.rows else f"n >= {first}")
    last = body.rows(_EDGE, last=True)
    below = _footnotes(last, top)
    body = body.where(f"n < {below[0].number}") if below else body
    body, repeats = _without_repeats(body, header)
    totals, possible_totals = find_totals(body, top, last[: len(last) - len(below)], usual_mark, filtered=filtered)
    body = body.without(totals)
    notes = (
        "Another table stands beside this one, so I read them apart." if region.has_neighbour else "",
        _note([row for row in top.rows if row.number < first], "I left out {} above the table: {}."),
        "" if header.rows else "I found no header, so the columns are numbered.",
        _note(header.rows, "I took {} for the header, so it is not counted: {}.") if header.guessed else "",
        f"I read rows {first} and {first + 1} as one header." if len(header.rows) == 2 else "",
        _note(repeats, "I left out {}, where the header is repeated."),
        _note(totals, "I left out {} as totals: {}."),
        _note(possible_totals, "I kept {} as data, since the figures do not show a total: {}."),
        _note(below, "I left out {} below the table: {}."),
        *_notes_on_odd_rows(body, top, header),
    )
    return Layout(body, header.labels, first, region, tuple(filter(None, notes)))


def _footnotes(last: Sequence[Row], top: TopRows) -> Sequence[Row]:
    """Return the footnotes: the last rows, from the first clear remark on, provided that none looks like data."""

    def is_usual(test: Callable[[Row], object]) -> bool:
        """Whether the first row and most others pass the test, which then does not indicate a remark."""
        return bool(test(last[0])) and sum(bool(test(row)) for row in last) > len(last) / 2

    def is_labelled(row: Row) -> bool:
        return row.cells[row.filled[0]].endswith(":")

    def is_marked(row: Row) -> bool:
        sign = (_REMARK if len(row.filled) >= top.usual else _MARKED).match(row.text)
        return sign is not None and not is_usual(lambda other: other.text.startswith(sign[0]))

    def is_prose(row: Row, at: int) -> bool:
        return _is_wordy(row.cells[at], 5) and not is_usual(lambda other: _is_wordy(other.cells[at], 3))

    def is_slight(row: Row) -> bool:
        alone = len(row.filled) == 1 and top.usual > 1
        labelled = is_labelled(row) and not is_usual(is_labelled)
        return labelled or ((alone or not top.is_wide(row) or is_marked(row)) and not top.is_data(row))

    start = len(last)
    while start > 1 and is_slight(last[start - 1]):
        start -= 1
    for at in range(start, len(last)):
        row = last[at]
        apart = row.number > last[at - 1].number + 1
        worded = is_marked(row) or any(is_prose(row, column) for column in row.filled)
        if apart or worded or any(cell_kind(row.cells[column]) == "text" for column in top.figures):
            scattered = not apart and row.filled[0] != top.used[0]  # such a remark may have begun further up
            return last[start if scattered else at :]
    return []


def _is_wordy(cell: str, words: int) -> bool:
    return len(cell.split()) >= words or ":" in cell


def _without_repeats(body: StagedRows, header: Header) -> tuple[StagedRows, list[Row]]:
    """Split off the rows that repeat the header, as printed reports and concatenated files do."""
    same = " OR ".join(
        " AND ".join(body.holds(at, row.cells[at]) for at in row.filled) for row in header.rows if row.filled[1:]
    )
    repeats = body.where(same).rows(10_000) if same else []
    return (body.where(f"({same}) IS NOT TRUE") if repeats else body), repeats


def _notes_on_odd_rows(body: StagedRows, top: TopRows, header: Header) -> Iterator[str]:
    """Yield notes on irregular rows: too many cells, a single cell, or gaps in the first column."""
    named = [at for at, label in enumerate(header.labels) if label]
    if named and (beyond := body.cells[max(named[-1], top.used[-1]) + 1 :]):
        longer = body.where(f"coalesce({', '.join(beyond)}) IS NOT NULL").rows(1_000)
        yield _note(longer, "There are more cells than the header has names in {}, so values may be shifted: {}.")
    if top.figures and top.usual > 2:
        others = ", ".join(cell for at, cell in enumerate(body.cells) if at != top.used[0])
        alone = body.where(f"coalesce({others}) IS NULL").rows(1_000)
        yield _note(alone, "I kept {} as data, though only the first cell is filled: {}.")
    rows, first = body.rows(_EDGE), top.used[0] if top.used else 0
    unlabelled = [row for row in rows if not row.cells[first]]
    if first not in top.figures and rows and rows[0].cells[first] and len(unlabelled) >= max(2, len(rows) / 3):
        yield _note(unlabelled[:1], "The first column has gaps, as in {}, which I did not fill from the label above.")


def _note(rows: Sequence[Row], sentence: str) -> str:
    """Fill in a note with the rows' numbers and their text. Return "" if there are no rows."""
    if not rows:
        return ""
    numbers = f"{'rows' if len(rows) > 1 else 'row'} {listed([str(row.number) for row in rows])}"
    return sentence.format(numbers, in_quotes(" / ".join(row.text for row in rows[:6]), 120))
