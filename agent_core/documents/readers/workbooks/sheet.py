"""`Sheet`: a worksheet's cells as text. Only filled cells take memory, however far apart they are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import repeat

# A cell that holds a number begins with this, unless it is a plain whole number. Its decimal mark is always a point,
# and it has no thousands separators, so nothing about it is guessed again: "\x1c$1.234".
NUMBER_MARK = "\x1c"
UNSAVED = "(formula with no saved value)"
RESERVED = "\0\x1c\x1d\x1e\x1f"  # no cell's text holds these, so they can mark and separate cells
_SEPARATOR = "\x1f"


@dataclass(slots=True)
class Sheet:
    """One worksheet. Rows count from 1, as people see them, and columns from 0."""

    name: str
    hidden: bool = False
    merges: list[tuple[int, int, int]] = field(default_factory=list)  # the top row, the left column, the bottom row
    hidden_rows: list[int] = field(default_factory=list)  # blank rows are not listed
    notes: list[str] = field(default_factory=list)
    _rows: list[tuple[int, tuple[int, ...], str]] = field(default_factory=list)  # its number, columns and cells
    _layouts: dict[tuple[int, ...], tuple[int, ...]] = field(default_factory=dict)  # rows share these, to save memory

    def add(self, number: int, cells: Mapping[int, str], *, hidden: bool = False) -> None:
        """Add the next row, given its filled cells by column."""
        if cells:
            columns = tuple(cells)
            self._rows.append((number, self._layouts.setdefault(columns, columns), _SEPARATOR.join(cells.values())))
            if hidden:
                self.hidden_rows.append(number)

    def replace(self, old: str, new: str) -> None:
        """Replace a piece of text in every cell."""
        for at, (number, columns, cells) in enumerate(self._rows):
            if old in cells:
                self._rows[at] = number, columns, cells.replace(old, new)

    def rows(self) -> Iterator[list[str]]:
        """Yield every row from row 1, without the columns that are wholly empty. A blank row has no cells.

        This can be called only once, because each row is freed as it is yielded.
        """
        used = tuple(sorted({column for columns in self._layouts for column in columns}))
        places = {column: at for at, column in enumerate(used)}
        merges = sorted(((top, places[left], end) for top, left, end in self.merges if left in places), reverse=True)
        carried: list[tuple[int, str, int]] = []  # a place, its text, and the last row that it reaches
        self._rows.sort(reverse=True)
        last = 0
        while self._rows:
            number, columns, joined = self._rows.pop()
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
            while merges and merges[-1][0] <= number:
                top, at, end = merges.pop()
                if top == number and _is_label(cells, at):
                    carried.append((at, cells[at], end))
            yield cells


def _is_label(cells: list[str], at: int) -> bool:
    """Whether a cell that is merged downwards should be copied to each of its rows.

    Labels are copied, but amounts are not, because they would be added twice. A whole number that begins its row counts
    as a label, such as a year or an order number.
    """
    text = cells[at]
    if text.lstrip("-").isdigit() and not text.startswith("0"):
        return not any(cells[:at])
    return bool(text) and not text.startswith(NUMBER_MARK)


def cell_text(text: str) -> str:
    """Normalise a cell's line breaks and remove reserved characters. A cell with only white space becomes empty."""
    if not text.isprintable():
        text = without_reserved(text.replace("\r\n", "\n").replace("\r", "\n"))
    return "" if text.isspace() else text


def without_reserved(text: str) -> str:
    for sign in RESERVED:
        text = text.replace(sign, "")
    return text
