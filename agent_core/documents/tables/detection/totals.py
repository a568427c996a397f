"""Finds total and subtotal rows, which a query would otherwise count twice.

A label alone does not decide, because a person may be called Max and a firm Total. It is only a reason to check the
row's figures.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from agent_core.documents.readers.tabular.cell_kinds import cell_kind
from agent_core.documents.readers.tabular.header import TopRows
from agent_core.documents.readers.tabular.number_parser import parse_numeral
from agent_core.documents.readers.tabular.row import Row
from agent_core.documents.tables.inference.number_columns import as_numbers, count_decimal_marks
from agent_core.documents.tables.inference.profile import profile_column
from agent_core.documents.tables.sql_names import sql_literal
from agent_core.documents.tables.staging import StagedRows

_TOTAL = (
    "(?:grand |sub[- ]?|sous-)?tota(?:ls?|le|al|ux)(?: général| general)?|razem|итого|всего|"
    "(?:gesamt|zwischen)?summe|(?:ins)?gesamt(?:ergebnis)?|合計|合计|总计|總計|総計|小計|小计|합계"
)
_SUM = "sum|summa|soma|suma"  # which are also people's names
# The label of a summary row. Most groups are named after the SQL function that would give the row's figures.
_SUMMARY = re.compile(
    rf"(?:(?P<total>{_TOTAL})|(?P<sum>{_SUM})|(?P<whole>overall|all)|(?P<count>count)|(?P<median>median)|"
    r"(?P<avg>average|avg|mean|durchschnitt|mittelwert|moyenne|promedio)|(?P<min>min(?:imum)?)|(?P<max>max(?:imum)?))"
    r"\W*(?:\(.*\))?",
    re.IGNORECASE,
)
_LABEL = rf"(?i)^(?:{_TOTAL}|{_SUM})(?:$|[ :*(])| (?:{_TOTAL}|{_SUM}):?$"  # also "Total North" and "North total"
_WHOLE = re.compile(r"(?:all|overall|combined|whole|entire|full year|world|ytd)\b", re.IGNORECASE)  # "All regions"
_MOST = 2_000  # more rows than this with such a label are a category of the data
_MOST_COLUMNS = 4  # how many columns of figures are checked


def find_totals(
    body: StagedRows, top: TopRows, last: Sequence[Row], usual_mark: str, *, filtered: bool
) -> tuple[list[Row], list[Row]]:
    """Return the rows that are totals, and the rows that may be totals but are kept as data.

    `filtered` means that the sheet hides some rows.
    """
    if not (numeric := [at for at, look in top.figures.items() if look != "date"]):
        return [], []
    serial = [at for at in numeric if _is_serial(top, at)]
    figures = _NumericColumns(body, [at for at in numeric if at not in serial] or numeric, usual_mark)
    closing = list(_closing_rows(last))[::-1]
    rest = body.without(closing)
    places = [f"c{at}" for at in dict.fromkeys([*top.used[:1], *[at for at in top.used if at not in top.figures][:3]])]

    labelled = rest.where(" OR ".join(f"regexp_matches({cell}, {sql_literal(_LABEL)})" for cell in places)).rows(
        _MOST + 1
    )
    suspects = labelled if len(labelled) <= _MOST else []
    found: list[Row] = []
    # If each group ends with such a row, so does the last, and a large table need not be searched for one.
    if any("verage" in row.text for row in last):
        averages = " OR ".join(f"regexp_matches({cell}, '(?i)^average\\b|\\baverage$')" for cell in places)
        found += figures.regular(rest.without(suspects), averages, mean=True)
    if top.used[0] not in top.figures and not all(row.cells[top.used[0]] for row in last):
        found += figures.regular(rest.without([*suspects, *found]), f"coalesce({', '.join(places)}) IS NULL")
    ends = [
        row
        for row in _unlabelled_or_overall_rows(rest, top, last[: len(last) - len(closing)])
        if row not in suspects + found
    ]
    found += _subtotals(figures, rest.without(found), [*suspects, *ends], top)

    unproven = (row for row in labelled if row not in found and not _has_other_words(row, top))
    kept = [row for row in unproven if _kind(row) or not any(row.cells[at] for at in serial[:1] if numeric[1:])]
    data = body.without(found)
    for at, row in enumerate(closing):
        verdict = _opens_summary(figures, data, closing[at:], last, filtered=filtered)
        if verdict:
            return sorted([*found, *closing[at:]]), kept
        if verdict is None:
            kept.append(row)
    return sorted(found), kept


@dataclass(frozen=True, slots=True)
class _SumMatch:
    """How well a row's figures match the sums of other rows."""

    rows: int  # the most rows that one of its figures sums up
    everywhere: bool  # they match in every column that was checked


class _NumericColumns:
    """Checks rows against the table's numeric columns. A column is converted only when a check needs it."""

    def __init__(self, body: StagedRows, columns: Sequence[int], usual_mark: str) -> None:
        self.columns, self._body, self._usual_mark = columns, body, usual_mark
        self._sql: dict[int, str] = {}

    def filled_by(self, rows: Sequence[Row]) -> Iterator[tuple[int, str]]:
        """Yield the last few columns that these rows fill, each with SQL for its numeric value."""
        for at in [at for at in self.columns if any(row.cells[at] for row in rows)][-_MOST_COLUMNS:]:
            if at not in self._sql:
                found = profile_column(self._body, f"c{at}")
                how = as_numbers(found, count_decimal_marks([found]), self._usual_mark)
                self._sql[at] = f"({how.sql})::DOUBLE" if how else ""
            if self._sql[at]:
                yield at, self._sql[at]

    def sum_matches(self, body: StagedRows, suspects: Sequence[Row], *, mean: bool = False) -> dict[int, _SumMatch]:
        """Find the suspects with a figure that is the sum, or mean, of a run of adjacent rows. Keys are row numbers."""
        suspect = f"list_contains([{','.join(str(row.number) for row in suspects)}], n)"
        by_number, longest, missed = {row.number: row for row in suspects}, Counter[int](), set()
        for at, sql in self.filled_by(suspects):
            values = f"(SELECT n, {sql} AS value, if({suspect}, NULL, value) AS other FROM {body.sql})"
            running = "coalesce(sum(other) OVER above, 0), count(other) OVER above"
            window = f"WINDOW above AS (ROWS UNBOUNDED PRECEDING) QUALIFY {suspect} ORDER BY n"
            rows = body.fetch(f"SELECT n, value, {running} FROM {values} {window}")
            whole = body.fetch(f"SELECT coalesce(sum(other), 0), count(other) FROM {values}")[0]
            marks = [(0, 0), *((so_far, count) for _, _, so_far, count in rows), whole]
            for index, (number, value, so_far, count) in enumerate(rows, 1):
                if not value:
                    continue
                slack = _rounding(by_number[number].cells[at]) if mean else 0.011
                ends = (marks[0], whole, *marks[max(index - 50, 0) : index + 2])
                runs = [(abs(so_far - end), abs(count - upto)) for end, upto in ends if count != upto]
                sizes = [size for added, size in runs if _agree(abs(value), added / size if mean else added, slack)]
                longest[number] = max([longest[number], *sizes])
                if not sizes:
                    missed.add(number)
        return {number: _SumMatch(size, number not in missed) for number, size in longest.items() if size}

    def regular(self, body: StagedRows, condition: str, *, mean: bool = False) -> list[Row]:
        """Return the rows that meet the condition and sum up their group, provided that nearly all such rows do."""
        rows = body.where(condition).rows(_MOST + 1)
        if not 1 < len(rows) <= _MOST:
            return []
        sum_matches = self.sum_matches(body, rows, mean=mean)
        several = sum(match.rows > 1 for match in sum_matches.values())
        regular = several >= len(rows) / 2 and len(sum_matches) >= 0.8 * len(rows)
        return [row for row in rows if row.number in sum_matches] if regular else []

    def statistics(self, data: StagedRows, row: Row, before: int) -> Iterator[tuple[float, float, Mapping[str, float]]]:
        """For each of the row's figures, yield its value, its rounding error, and statistics of rows above `before`."""
        names = ("sum", "avg", "median", "min", "max", "count")
        for at, sql in self.filled_by([row]):
            above = ", ".join(f"{name}(value) FILTER (n < {before})" for name in names)
            own = f"max(value) FILTER (n = {row.number})"
            value, *found = data.fetch(f"SELECT {own}, {above} FROM (SELECT n, {sql} AS value FROM {data.sql})")[0]
            if value is not None and found[0] is not None:
                yield value, _rounding(row.cells[at]), dict(zip(names, found, strict=True))

    def agreeing(self, data: StagedRows, row: Row, before: int) -> int:
        """Count the figures of a summary row that are what its label says, such as the sum or the average."""
        names = {"total": ["sum"], "whole": ["sum", "avg"]}.get(kind := _kind(row), [kind])
        statistics = self.statistics(data, row, before)
        return sum(any(_agree(value, found[name], slack) for name in names) for value, slack, found in statistics)


def _subtotals(figures: _NumericColumns, body: StagedRows, suspects: Sequence[Row], top: TopRows) -> list[Row]:
    """Return the suspects that are subtotals.

    A match may be chance if the figure equals a single row, or if a row that reads like data matches in only some
    columns. Such a match is not enough by itself.
    """
    sum_matches = figures.sum_matches(body, suspects) if suspects else {}
    agreeing = [row for row in suspects if row.number in sum_matches]

    def is_firm(row: Row) -> bool:
        match, worded = sum_matches[row.number], _has_other_words(row, top)
        return (match.everywhere or not worded) if match.rows > 1 else _kind(row) == "total" and not worded

    if any(map(is_firm, agreeing)) or len(agreeing) == len(suspects) > 1:
        return [row for row in agreeing if is_firm(row) or any(re.search(_LABEL, cell) for cell in row.cells)]
    return []


def _opens_summary(
    figures: _NumericColumns, data: StagedRows, rows: Sequence[Row], last: Sequence[Row], *, filtered: bool
) -> bool | None:
    """Whether the first of these closing rows, and so each later one, summarises the table. None means unsure."""
    row, kind = rows[0], _kind(rows[0])
    above = [other for other in last if other.number < row.number]
    apart = row.number > above[-1].number + 1
    if kind == "total":
        may_be_a_name = "Total" in map(str.title, row.cells) and not (apart or filtered)
        return None if may_be_a_name and _is_too_small(figures, data, row, above) else True
    agreeing = figures.agreeing(data, row, row.number)
    later = {_kind(other) for other in rows[1:] if figures.agreeing(data, other, row.number)}
    if later & {"total", "sum", "count"}:  # which would not agree if this row were data
        return True
    if kind not in ("min", "max"):
        return True if agreeing or (apart and kind != "sum") else None
    bare = set(above[-1].filled) > set(row.filled)
    spelled_out = not any(cell.lower() in ("min", "max") for cell in row.cells)
    if agreeing and (agreeing > 1 or later or apart or bare or spelled_out):
        return True
    return None if agreeing else False


def _is_too_small(figures: _NumericColumns, data: StagedRows, row: Row, above: Sequence[Row]) -> bool:
    """Whether a closing "Total" is less than one of the amounts that it would add up, in every column."""
    for at in figures.columns:
        own = parse_numeral(row.cells[at])
        if own and (own.unit == "%" or not (own.is_money or own.digits.isdigit())):
            return False  # it may be a weighted mean
        if own and len(row.cells[at]) > max(len(other.cells[at]) for other in above):
            return False  # checking the length avoids converting a large table
    small = [
        0 < value < found["max"] and found["min"] >= 0 and not _agree(value, found["avg"], 0.011)
        for value, _, found in figures.statistics(data, row, row.number)
    ]
    return bool(small) and all(small)


def _closing_rows(last: Sequence[Row]) -> Iterator[Row]:
    """Yield, from the bottom up, the rows with a label such as "Total" or "Average" and no other word."""
    for previous, row in reversed(list(pairwise(last))):
        words = [cell for cell in row.cells if cell_kind(cell) in ("text", "date")]
        if not words or not all(_SUMMARY.fullmatch(word) for word in words) or words[0] in previous.cells:
            return
        yield row


def _unlabelled_or_overall_rows(body: StagedRows, top: TopRows, last: Sequence[Row]) -> Iterator[Row]:
    """Yield the first or last row if it has a label like "All regions", and the last if it alone has no label."""
    if len(last) > 3 and (rows := body.rows(1)) and _WHOLE.match(rows[0].text):
        yield rows[0]
    if len(last) > 2:
        bottom, first = last[-1], top.used[0]
        unlabelled = not bottom.cells[first] and all(row.cells[first] for row in last[-4:-1])
        if unlabelled or _WHOLE.match(bottom.text):
            yield bottom


def _kind(row: Row) -> str:
    return next((found.lastgroup or "" for cell in row.cells if (found := _SUMMARY.fullmatch(cell))), "")


def _has_other_words(row: Row, top: TopRows) -> bool:
    """Whether it has words beside its label, as "Total, France" does."""
    words = [row.cells[at] for at in row.filled if at not in top.figures and cell_kind(row.cells[at]) == "text"]
    return sum(not _SUMMARY.fullmatch(word) for word in words) > 0 and len(words) > 1


def _is_serial(top: TopRows, at: int) -> bool:
    """Whether the column numbers the rows. In such a column, 3 follows 1 and 2 without being their total."""
    numbers = [int(cell) for row in top.rows if re.fullmatch(r"[0-9]{1,18}", cell := row.cells[at])]
    return len(numbers) > 2 and all(later == earlier + 1 for earlier, later in pairwise(numbers))


def _rounding(cell: str) -> float:
    """Return how far the true value may be from this rounded figure."""
    found = parse_numeral(cell)
    decimals = found.size(found.marks[0])[1] if found else 0
    return 0.501 / float(10**decimals)


def _agree(value: float, expected: float, slack: float) -> bool:
    return math.isclose(value, expected, rel_tol=1e-4, abs_tol=slack)
