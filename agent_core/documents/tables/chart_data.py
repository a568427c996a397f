"""Turns a query's result into the series and points of a chart."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any, Literal

from agent_core.documents.tables.formatting import format_value
from agent_core.documents.tables.sql import Catalogue, QueryResult, columns_of, result_of, rows_of
from agent_core.documents.tables.table import TableError
from agent_core.text.plurals import counted

ChartKind = Literal["bar", "stacked_bar", "line", "scatter"]
Points = list[tuple[Any, float]]  # (x, y), where x is a label, a number or a date

BAR_KINDS = ("bar", "stacked_bar")
MOST_BARS = 40
MOST_POINTS = 20_000
MOST_SERIES = 8
_SHAPE = "Select the labels first and then the numbers, such as SELECT region, sum(amount) FROM sales GROUP BY 1."


@dataclass(frozen=True, slots=True)
class Plot:
    kind: ChartKind
    across: str  # the label of the x axis
    measure: str  # the label of the y axis, if all its series share one
    series: dict[str, Points]
    places: list[Any]  # the x values of all series, in the order in which to show them
    files: str
    excerpt: QueryResult
    notes: tuple[str, ...]
    second: str = ""  # the series that has its own axis, on the right


def plot_of(catalogue: Catalogue, sql: str, kind: ChartKind, *, second_axis: bool = False) -> Plot:
    """Run a query and arrange its result for a chart.

    The first column is the x axis. Each other numeric column is a series, or a column of words splits one numeric
    column into several series. `second_axis` gives the last series an axis of its own.
    """
    with result_of(catalogue, sql) as result:
        columns, rows = columns_of(result), list(islice(rows_of(result), MOST_POINTS + 1))
    if not rows:
        raise TableError("The query gave no rows, so there is nothing to draw.")
    if len(rows) > MOST_POINTS:
        raise TableError(f"A chart takes {MOST_POINTS:,} rows at most. Group them, or add USING SAMPLE {MOST_POINTS}.")
    names = [_readable(name, catalogue, sql) for name in columns]
    across, group, values = _roles(rows, kind)
    series: dict[str, Points] = {names[at]: [] for at in values if group is None}
    places, skipped = [], 0
    for row in rows:
        place = _place(row[across], labelled=kind in BAR_KINDS)
        points = [(at, float(row[at])) for at in values if row[at] is not None and math.isfinite(row[at])]
        if place is None or not points:
            skipped += 1
            continue
        places.append(place)
        for at, value in points:
            series.setdefault(names[at] if group is None else _place(row[group]), []).append((place, value))
    places = list(dict.fromkeys(places))
    _check(kind, series, len(places))
    second = [*series][-1] if second_axis else ""
    notes = [f"The chart leaves out {counted(skipped, 'row')} with no value."] if skipped else []
    if kind in BAR_KINDS and len(places) > MOST_BARS:
        notes.append(f"The chart shows only the first {MOST_BARS} of {len(places):,} labels.")
        places = places[:MOST_BARS]
        series = {name: [point for point in points if point[0] in places] for name, points in series.items()}
    series = {name: points for name, points in series.items() if points}
    if second_axis and (second not in series or len(series) < 2):
        raise TableError("A second axis needs two series with values. Select the one for the right axis last.")
    files = ", ".join(dict.fromkeys(found.file for found, _ in catalogue.used_by(sql)))
    on_left = values[:-1] if second_axis and group is None else values
    measure = names[values[0]] if len(on_left) == 1 else ""
    shown = QueryResult.of(columns, rows[:200], len(rows))
    return Plot(kind, names[across], measure, series, places, files, shown, tuple(notes), second)


def _roles(rows: Sequence[tuple[Any, ...]], kind: ChartKind) -> tuple[int, int | None, list[int]]:
    """Return the positions of the x column, of the column that splits the series (if any), and of the y columns."""
    examples = [next((value for value in column if value is not None), None) for column in zip(*rows, strict=True)]
    numbers = [at for at, value in enumerate(examples) if _is_number(value)]
    others = [at for at in range(len(examples)) if at not in numbers]
    if kind == "scatter" and len(numbers) > 1 and not isinstance(examples[0], date):
        few = [at for at in others if len({format_value(row[at]) for row in rows}) <= min(MOST_SERIES, len(rows) // 2)]
        return numbers[0], few[0] if few and len(numbers) == 2 else None, numbers[1:]
    across = others[0] if others and numbers == [0] else 0
    values, words = ([at for at in part if at != across] for part in (numbers, others))
    if not values:
        raise TableError(f"A chart needs a column of labels and a column of numbers. {_SHAPE}")
    repeated = len({format_value(row[across]) for row in rows}) < len(rows)
    if repeated and not words and len(values) == 2 and len({row[values[0]] for row in rows}) <= MOST_SERIES:
        words, values = values[:1], values[1:]  # such as a year
    return across, words[0] if repeated and words and len(values) == 1 else None, values


def _check(kind: ChartKind, series: dict[str, Points], places: int) -> None:
    if not places:
        raise TableError("The query gave no numbers, so there is nothing to draw.")
    if (count := sum(map(bool, series.values()))) > MOST_SERIES:
        raise TableError(f"A chart takes {MOST_SERIES} series at most, and this has {count}. {_SHAPE}")
    if kind != "scatter" and any(len(dict(points)) < len(points) for points in series.values()):
        raise TableError(f"A label has several values, so group the rows. {_SHAPE}")


def _place(value: object, *, labelled: bool = True) -> Any:
    if not labelled and (value is None or isinstance(value, date)):
        return value
    if not labelled and _is_number(value):
        return float(format_value(value))
    return " ".join(format_value(value).removesuffix(" 00:00:00").split()) or "(empty)"


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _readable(name: str, catalogue: Catalogue, sql: str) -> str:
    """Turn a result column's name into a label: `sum(unit_price)` becomes "Total Unit price ($)"."""
    words = {"sum": "Total ", "avg": "Average ", "min": "Lowest ", "max": "Highest "}
    if name.startswith("count("):
        return "Count"
    found = re.fullmatch(r'(sum|avg|min|max)\((?:\w+\.)?"?(\w+)"?\)', name)
    lead, name = (words[found[1]], found[2]) if found else ("", name)
    column = next((c for _, table in catalogue.used_by(sql) for c in table.columns if c.name == name.lower()), None)
    label = column.label if column else name.replace("_", " ")
    return lead + label + (f" ({column.unit})" if column and column.unit not in label else "")
