"""`Sheet`: a worksheet's cells as text. Only filled cells take memory, however far apart they are."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import repeat

from agent_core.documents.readers.markers import not_read
from agent_core.documents.readers.workbooks.marks import Marks, Merge

# A cell that holds a number begins with this, unless it is a plain whole number. Its decimal mark is always a point,
# and unless it is written as displayed it has no thousands separators, so nothing is guessed again: "\x1c$1.234".
NUMBER_MARK = "\x1c"
STRUCK_MARK = "\x1d"  # begins a crossed-out cell on its way to `Sheet.add`
UNSAVED = not_read("formula with no saved value")
RESERVED = "\0\x1c\x1d\x1e\x1f"  # no cell's text holds these, so they can mark and separate cells
_SEPARATOR = "\x1f"


@dataclass(slots=True)
class Sheet:
    """One worksheet. Rows count from 1, as people see them, and columns from 0."""

    name: str
    hidden: bool = False
    marks: Marks = field(default_factory=Marks)
    notes: list[str] = field(default_factory=list)  # on what cannot be seen in such a file
    _rows: list[tuple[int, tuple[int, ...], str]] = field(default_factory=list)  # its number, columns and cells
    _layouts: dict[tuple[int, ...], tuple[int, ...]] = field(default_factory=dict)  # rows share these, to save memory

    @property
    def place(self) -> str:
        return f"hidden sheet {self.name}" if self.hidden else f"sheet {self.name}"

    def add(self, number: int, cells: Mapping[int, str], *, hidden: bool = False) -> None:
        """Add the next row, given its filled cells by column."""
        if not cells:
            return
        columns, joined = tuple(cells), _SEPARATOR.join(cells.values())
        if STRUCK_MARK in joined:
            self.marks.struck.update((number, column) for column, text in cells.items() if STRUCK_MARK in text)
            joined = joined.replace(STRUCK_MARK, "")
        self._rows.append((number, self._layouts.setdefault(columns, columns), joined))
        if hidden:
            self.marks.hidden_rows.append(number)

    def replace(self, old: str, new: str) -> None:
        """Replace a piece of text in every cell."""
        for at, (number, columns, cells) in enumerate(self._rows):
            if old in cells:
                self._rows[at] = number, columns, cells.replace(old, new)

    def clear(self) -> None:
        """Free the memory that the rows take."""
        self._rows.clear()

    def columns(self) -> tuple[int | None, ...]:
        """The column of each cell that `rows` gives. None stands for a run of empty columns, which may part tables."""
        columns: list[int | None] = []
        for column in sorted({column for layout in self._layouts for column in layout}):
            columns += [None, column] if columns and columns[-1] != column - 1 else [column]
        return tuple(columns)

    def rows(self) -> Iterator[list[str]]:
        """Yield every row from row 1. A blank row has no cells, and a label that is merged downwards is repeated."""
        used = self.columns()
        places = {column: at for at, column in enumerate(used)}
        merges = sorted((merge for merge in self.marks.merges if merge.left in places), reverse=True)
        carried: list[tuple[int, str, int]] = []  # a place, its text, and the last row that it reaches
        self._rows.sort()
        last = 0
        for number, columns, joined in self._rows:
            if number > last + 1:
                yield from repeat([], number - last - 1)
            last, cells = number, joined.split(_SEPARATOR)
            if columns != used:
                filled, cells = cells, [""] * len(used)
                for column, cell in zip(columns, filled, strict=True):
                    cells[places[column]] = cell
            if carried:
                carried = [(at, text, end) for at, text, end in carried if number <= end]
                for at, text, _ in carried:
                    cells[at] = text
            while merges and merges[-1].top <= number:
                merge = merges.pop()
                if merge.top == number and _is_label(cells, at := places[merge.left]):
                    carried.append((at, cells[at], merge.bottom))
            yield cells

    def placed_marks(self) -> Marks:
        """Return the marks with their columns counted as in `rows`. A comment outside those rows becomes an object."""
        places = {column: at for at, column in enumerate(self.columns()) if column is not None}
        columns, numbers, marks = list(places), sorted(number for number, _, _ in self._rows), self.marks
        placed = Marks(
            hidden_rows=marks.hidden_rows,
            hidden_columns={at for column, at in places.items() if column in marks.hidden_columns},
            struck={(row, places[column]) for row, column in marks.struck},
            links={(row, places[column]): link for (row, column), link in marks.links.items() if column in places},
            objects=list(marks.objects),
        )
        for top, left, bottom, right in sorted(merge for merge in marks.merges if merge.left in places):
            last = columns[bisect_right(columns, max(left, right)) - 1]
            placed.merges.append(Merge(top, places[left], bottom, places[last]))
            if (top, left) in marks.struck:
                covered = numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]
                placed.struck.update((row, places[left]) for row in covered)
        for (row, column), comment in marks.comments.items():
            if column in places and bisect_left(numbers, row) < bisect_right(numbers, row):
                placed.comments[row, places[column]] = comment
            else:
                placed.objects.append((row, comment))
        placed.objects.sort(key=lambda each: each[0])
        return placed


def is_number(text: str) -> bool:
    """Whether a cell holds a number, and not words or a code with leading zeros."""
    return text.startswith(NUMBER_MARK) or (text.lstrip("-").isdigit() and not text.startswith("0"))


def _is_label(cells: list[str], at: int) -> bool:
    """Whether a cell that is merged downwards should be copied to each of its rows.

    Labels are copied, but amounts are not, because they would be added twice. A whole number that begins its row counts
    as a label, such as a year or an order number.
    """
    text = cells[at]
    return text.isdigit() and not any(cells[:at]) if is_number(text) else bool(text)


def cell_text(text: str) -> str:
    """Normalise a cell's line breaks and remove reserved characters. A cell with only white space becomes empty."""
    if not text.isprintable():
        text = without_reserved(text.replace("\r\n", "\n").replace("\r", "\n"))
    return "" if text.isspace() else text


def without_reserved(text: str) -> str:
    for sign in RESERVED:
        text = text.replace(sign, "")
    return text
