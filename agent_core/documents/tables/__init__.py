"""Loads the tables in people's files into DuckDB, and queries, exports and charts them.

Each function here does its work in a separate process, which is killed if it takes too long.

Loading goes through these modules in order: `grids` reads rows of text, `staging` puts them in DuckDB, `detection`
finds the tables among them, `inference` gives each column a type, and `annotations` adds what a sheet hides, crosses
out or comments on. `loader` runs these steps.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ParamSpec, TypeVar

from agent_core.conversation import File, Picture
from agent_core.documents.readers import Unreadable
from agent_core.documents.tables.chart_data import ChartKind, Plot, plot_of
from agent_core.documents.tables.charts import draw
from agent_core.documents.tables.export import export
from agent_core.documents.tables.loader import build
from agent_core.documents.tables.sql import Catalogue, QueryResult, run_query
from agent_core.documents.tables.table import Column, Table, TableError, TableFile
from agent_core.offload import Overrun, StartFailure, parsers

__all__ = [
    "Catalogue",
    "ChartKind",
    "Column",
    "QueryResult",
    "Table",
    "TableError",
    "TableFile",
    "chart",
    "load",
    "query",
    "save",
    "series_chart",
]

P = ParamSpec("P")
R = TypeVar("R")

LOAD_SECONDS = 60
QUERY_SECONDS = 8
CHART_SECONDS = 20  # the first one also lists the machine's fonts


async def load(name: str, source: Path, target: Path) -> TableFile:
    """Find the tables in the file at `source`, and write them to `target`, which appears whole or not at all.

    Raises `TableError` if the file is at fault, and `Unreadable` if the host is and a later try may work.
    """
    with TemporaryDirectory(dir=target.parent, prefix="loading-") as scratch:
        made = Path(scratch, "tables.duckdb")
        try:
            tables = await parsers.run(LOAD_SECONDS, build, name, source, made)
        except StartFailure as failure:
            raise Unreadable(f"Loading its tables {failure}.") from None
        except Overrun as overrun:
            raise TableError(f"Loading its tables {overrun}.") from None
        made.replace(target)  # noqa: ASYNC240 (a rename is quick)
    return TableFile(name, str(target), tables)


async def query(catalogue: Catalogue, sql: str, most: int = 200) -> QueryResult:
    """Run a SELECT statement, and return its first `most` rows and its row count."""
    return await _limited(QUERY_SECONDS, run_query, catalogue, sql, most)


async def save(catalogue: Catalogue, sql: str, name: str) -> tuple[File, int]:
    """Run a SELECT statement, and return its result as a CSV file with the number of rows."""
    return await _limited(QUERY_SECONDS, export, catalogue, sql, name)


async def chart(
    catalogue: Catalogue, sql: str, kind: ChartKind, title: str, *, second_axis: bool = False
) -> tuple[Picture, QueryResult, list[str]]:
    """Chart a query's result. Return the picture, the first rows, and a sentence on each thing that was left out."""
    plot = await _limited(QUERY_SECONDS, plot_of, catalogue, sql, kind, second_axis=second_axis)
    picture, notes = await _limited(CHART_SECONDS, draw, plot, title)
    return picture, plot.excerpt, [*plot.notes, *notes]


async def series_chart(points: list[tuple[str, float]], across: str, measure: str, title: str, credit: str) -> Picture:
    """Chart one series of labelled values that does not come from a query."""
    places = [place for place, _ in points]
    rows = QueryResult.of([across, measure], points, len(points))
    plot = Plot("bar" if len(points) < 8 else "line", across, measure, {measure: points}, places, credit, rows, ())
    picture, _ = await _limited(CHART_SECONDS, draw, plot, title)
    return picture


async def _limited(seconds: float, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    try:
        return await parsers.run(seconds, function, *args, **kwargs)
    except StartFailure as failure:
        raise TableError(f"The query {failure}.") from None
    except Overrun as overrun:
        advice = "Filter or group the rows first, add a LIMIT, and give every join a condition."
        raise TableError(f"The query {overrun}, so it was stopped. {advice}") from None
