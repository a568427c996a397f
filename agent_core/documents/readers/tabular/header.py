"""Decides which of a table's first rows are its header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from agent_core.documents.readers.tabular.cell_kinds import cell_kind, is_missing
from agent_core.documents.readers.tabular.label_words import is_usual_label
from agent_core.documents.readers.tabular.number_parser import UNIT
from agent_core.documents.readers.tabular.row import Row
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK

TOP_ROWS = 60  # how many of a table's first rows are examined


@dataclass(frozen=True, slots=True)
class Header:
    rows: tuple[Row, ...]  # none, one or two
    labels: tuple[str, ...]
    guessed: bool = False  # only its position suggests a header, so it may be the first row of data


class TopRows:
    """A table's first rows, with what they show about its columns: which are in use, and which hold figures."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.usual = sorted(len(row.filled) for row in rows)[len(rows) * 3 // 4]  # cells in a row of data
        wide = [row for row in rows if self.is_wide(row)]
        later = wide[len(wide) // 2 :]
        self.used = sorted({at for row in later for at in row.filled})
        self.figures: dict[int, str] = {}  # the columns of numbers, years or dates
        for at in self.used:
            looks = Counter(look for row in later if (look := cell_kind(row.cells[at])) != "nothing")
            if looks.total() > 2 * looks["text"]:
                self.figures[at] = max(("number", "date", "year"), key=lambda look: looks[look])  # type: ignore[index]

    def is_wide(self, row: Row) -> bool:
        """Whether the row fills more than half as many cells as a usual row of data."""
        return len(row.filled) > self.usual / 2

    def is_data(self, row: Row) -> bool:
        """Whether the row has figures like the rows below. Years, or 1, 2, 3, above other numbers are headings."""
        values = [row.cells[at] for at in self.figures]
        if len(self.used) == 1 and values and cell_kind(values[0]) == "year":
            return True  # with no label beside it, it is as likely an amount
        if row is self.rows[0] and len(values) > 2 and values == [str(n + 1) for n in range(len(values))]:
            return False
        looks = ((cell_kind(row.cells[at]), usual) for at, usual in self.figures.items())
        return any(look == usual or (look, usual) == ("number", "year") for look, usual in looks)

    def named(self, row: Row) -> list[str]:
        """Return the row's cells that stand in the columns of figures."""
        return [row.cells[at] for at in self.figures if not is_missing(row.cells[at])]

    def is_complete(self, row: Row) -> bool:
        """Whether the row gives each column a distinct name. The first column may have none, as is common."""
        names = [row.cells[at] for at in row.filled]
        return all(row.cells[at] for at in self.used[1:]) and len(set(names)) == len(names)


def find_header(top: TopRows) -> Header:
    rows = _header_above_figures(top) if top.figures else _header_above_text(top)
    if len(rows) == 2:
        return Header(rows, _joined(*rows))
    if not rows or _is_like_the_rest(rows[0], top):
        return Header((), ("",) * len(top.rows[0].cells))
    return Header(rows, tuple(map(_label, rows[0].cells)), guessed=not _is_plainly_header(rows[0], top))


def _is_plainly_header(row: Row, top: TopRows) -> bool:
    """Whether the row is clearly a header: by its words, an empty first cell, or the unlike cells below it."""
    names, below = top.named(row), [other for other in top.rows if other.number > row.number]
    if len(names) > 2 or any(cell_kind(name) in ("text", "date") for name in names):
        return True
    if _usual_labels(row) >= min(2, len(row.filled) - len(names)) > 0 or (top.used and not row.cells[top.used[0]]):
        return True
    words = [at for at in row.filled if at not in top.figures and not _cell_format(row.cells[at])]
    return any(sum(bool(_cell_format(other.cells[at])) for other in below) > 0.8 * len(below) for at in words)


def _label(text: str) -> str:
    return " ".join(text.replace(NUMBER_MARK, "").split())


def _usual_labels(row: Row) -> int:
    return sum(map(is_usual_label, row.cells))


def _is_like_the_rest(row: Row, top: TopRows) -> bool:
    """Whether the row is data, because a cell has the same format as those below it, or recurs among them."""
    others = [other for other in top.rows if other.number > row.number and other.cells != row.cells]
    columns = {at: [other.cells[at] for other in others if other.cells[at]] for at in row.filled}
    recurring = [at for at, column in columns.items() if row.cells[at] in column]
    labelled = any(is_usual_label(row.cells[at]) for at in row.filled if at not in recurring)
    for at, column in columns.items():
        form = _cell_format(row.cells[at])
        alike = form and sum(_cell_format(cell) == form for cell in column) > len(column) / 2
        if alike and (form in ("email", "link") or not labelled):
            return True
    return bool(recurring) and not (labelled or top.figures)


def _cell_format(text: str) -> str:
    """Classify a cell's format, such as an e-mail address, a code or a time. Return "" for ordinary words."""
    if re.fullmatch(r"(?:[^<>@]*<)?[^\s@]+@[^\s@]+\.[^\s@]+", text):
        return "email"
    if re.fullmatch(r"(?:\w+://|www\.)\S+", text):
        return "link"
    if re.fullmatch(r"(?i)true|false", text):
        return "truth"
    if re.fullmatch(r"(?i)[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}", text):
        return "domain or file"
    if text[:1] in ("#", "@", "/") and len(text) > 1:
        return text[0]
    if not re.search(r"\d", text) or cell_kind(text) == "year" or re.fullmatch(r"\d{4}\W\d\d(?:\d\d)?", text):
        return ""
    if re.fullmatch(r"(?i)[\da-f:-]{12,}|(?-i:[A-Z\d]{4,})", text):
        return f"code of {len(text)}"
    return "figures" if re.fullmatch(r"[\d\W]+", text) else re.sub(r"\d+", "0", text)


def _header_above_figures(top: TopRows) -> tuple[Row, ...]:
    """Return the header rows of a table that has columns of numbers or dates."""
    above = list(takewhile(lambda row: not (top.is_wide(row) and top.is_data(row)), top.rows))
    naming = [row for row in above if top.named(row) and (top.is_wide(row) or row.filled != top.used[:1])]
    if not naming:
        return ()
    complete = [row for row in naming if top.is_complete(row)]
    main = max(complete, key=_usual_labels) if complete else max(reversed(naming), key=lambda row: len(row.filled))
    beside = {row.number - main.number: row for row in above}
    if (upper := beside.get(-1)) and _completes(upper, main, top):
        return upper, main
    if (lower := beside.get(1)) and not top.is_data(lower) and _continues(main, lower, top):
        return main, lower
    return (main,)


def _header_above_text(top: TopRows) -> tuple[Row, ...]:
    """Return the header rows of a table that is all text, where only position tells a header from data."""
    first, *rest = top.rows[next(at for at, row in enumerate(top.rows) if top.is_wide(row) or _spans(row, top)) :]
    if len(rest) > 1 and rest[0].number == first.number + 1 and _spans(first, top):
        return (first, rest[0]) if _completes(first, rest[0], top) else (rest[0],)
    return (first,)


def _spans(row: Row, top: TopRows) -> bool:
    """Whether the row has several labels that each stand over a group of columns."""
    gaps = [at for at in top.used[1:] if not row.cells[at]]
    return len(gaps) > 1 and len(row.filled) > 1 and row.filled[-1] > top.used[1]


def _completes(upper: Row, main: Row, top: TopRows) -> bool:
    """Whether the header needs the row above it. If not, that row is treated as a title."""
    if upper.filled == top.used[:1] or upper.filled[-1] < top.used[0]:
        return False
    merged = any(upper.cells[at] == main.cells[at] or not main.cells[at] for at in upper.filled if at in top.used)
    return merged or not top.is_complete(main)


def _continues(main: Row, lower: Row, top: TopRows) -> bool:
    """Whether the row below the header holds units, dashes or more names, and is not data with words for numbers."""
    names = top.named(lower)
    if not lower.text.strip("-–— ") or (names and all(UNIT.fullmatch(name.strip("()[]")) for name in names)):
        return True
    subjects = [lower.cells[at] for at in lower.filled if at not in top.figures and lower.cells[at] != main.cells[at]]
    if any(not is_missing(cell) and cell[0] not in "([" for cell in subjects) and not _usual_labels(lower):
        return bool(names) and not top.is_complete(main)  # or it is a row such as "Ann, absent, sick"
    units = all(UNIT.fullmatch(name) or re.fullmatch(r"[(\[].*[)\]]", name) for name in names)
    only_there = all(at in top.figures or is_missing(lower.cells[at]) for at in lower.filled)
    return bool(names) and (units or only_there or len(set(names)) > 1)


def _joined(upper: Row, lower: Row) -> tuple[str, ...]:
    """Combine a header of two rows into one label for each column."""
    labels, group = [], ""
    for above, below in zip(upper.cells, lower.cells, strict=True):
        below = "" if is_missing(below) else below
        # A label reaches to the right, over the columns that have only a lower name.
        parts = (above or (group if below else ""), below)
        if above:
            group = above if below and below != above else ""
        labels.append(_label(" ".join(dict.fromkeys(parts))))
    return tuple(labels)
