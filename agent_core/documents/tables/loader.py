"""Builds a database of clean, typed tables from a file. It blocks, so it runs in a process that can be killed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath

from agent_core.documents.readers import Unreadable, identify
from agent_core.documents.tables.annotations import annotate, spread_merged_cells
from agent_core.documents.tables.detection.layout import Layout, find_layouts, record_layouts
from agent_core.documents.tables.engine import connect
from agent_core.documents.tables.formatting import format_value
from agent_core.documents.tables.grids import Grid, delimited_grid, json_grids, workbook_grids
from agent_core.documents.tables.inference.columns import typed_columns
from agent_core.documents.tables.sql_names import sql_literal, sql_name, unique_name
from agent_core.documents.tables.staging import StagedRows, stage
from agent_core.documents.tables.table import MOST_ROWS, MOST_TABLES, Column, Table, TableError, too_many_rows

FIRST_ROWS = 3
FEW_VALUES = 6


def build(name: str, source: Path, target: Path) -> tuple[Table, ...]:
    """Write the file's tables to `target`, whose folder is scratch space. Raises `TableError`."""
    import duckdb

    try:
        return _build(PurePath(name).stem, _grids(name, source), target)
    except Unreadable as error:
        raise TableError(str(error)) from None
    except duckdb.OutOfMemoryException:
        raise TableError("The table needs more memory than I may use.") from None
    except RecursionError:
        raise TableError("The file is damaged, so it cannot be read.") from None


def _grids(name: str, source: Path) -> Iterable[Grid]:
    kind, text = identify(name, data := source.read_bytes())
    if kind == "delimited":
        return [delimited_grid(text)]
    return workbook_grids(data) if kind == "workbook" else json_grids(text) if kind == "json" else []


def _build(stem: str, grids: Iterable[Grid], target: Path) -> tuple[Table, ...]:
    found: list[tuple[str, Table]] = []
    with connect(spill=target.parent) as connection:
        connection.execute(f"ATTACH {sql_literal(str(target))} AS file (BLOCK_SIZE 16384)")  # a small table stays small
        for grid in grids:
            staged, tables = stage(connection, grid.rows, target.parent), list[Table]()
            layouts = find_layouts(staged, grid.usual_mark, filtered=bool(grid.hidden_rows), side_by_side=True)
            for layout in record_layouts(staged) if grid.records else layouts:
                if len(found) + len(tables) == MOST_TABLES:
                    raise TableError(f"The file is over the limit of {MOST_TABLES} tables.")
                tables += _create(f"#{len(found) + len(tables)}", grid, layout)
            found += [(grid.name, table) for table in sorted(tables, key=lambda table: -table.count)]

        several, named = len({sheet for sheet, _ in found}) > 1, dict[str, Table]()
        for sheet, table in found:
            name = unique_name(sql_name(f"{stem} {sheet}" if several else stem) or "data", named)
            connection.execute(f'ALTER TABLE file."{table.name}" RENAME TO "{name}"')
            named[name] = replace(table, name=name)
    return tuple(named.values())


def _create(name: str, grid: Grid, layout: Layout) -> Iterator[Table]:
    """Create a table and yield its description. Yield nothing if it has no rows of data."""
    body = layout.body
    count, last = body.fetch(f"SELECT count(*), max(n) FROM {body.sql}")[0]
    if count > MOST_ROWS:
        raise too_many_rows()
    if not count:
        return
    spread_merged_cells(layout, grid.marks)
    inferred = list(typed_columns(body, dict(enumerate(layout.labels)), grid.usual_mark))
    found = annotate(inferred, layout, grid.marks, count)
    typed = found.columns
    notes = [
        *found.warnings,
        *grid.notes,
        *found.notes,
        *layout.notes,
        *(n for each in typed for n in each.column.notes),
    ]
    values = ", ".join(f'{each.sql} AS "{each.column.name}"' for each in typed)
    body.fetch(f'CREATE TABLE file."{name}" AS SELECT {values} FROM {body.sql}')
    first_rows = body.fetch(f'FROM file."{name}" LIMIT {FIRST_ROWS}')
    rows = f"{count:,} records" if grid.records else f"rows {layout.first}-{last}"
    yield Table(
        name,
        f"{grid.place}, {rows}" if grid.place else rows,
        tuple(_with_values(body, name, each.column, count) for each in typed),
        count,
        tuple(tuple(format_value(value)[:200] for value in row) for row in first_rows),
        tuple(notes),
        tuple(found.warnings),
    )


def _with_values(body: StagedRows, table: str, column: Column, count: int) -> Column:
    """List a text column's values if it has few. A filter must spell them exactly, and the first rows may lack some."""
    if column.type != "TEXT":
        return column
    rows = f'SELECT "{column.name}" AS value FROM file."{table}" WHERE "{column.name}" IS NOT NULL'
    for part in (f"{rows} LIMIT 1000", rows):
        values = sorted(value for (value,) in body.fetch(f"SELECT DISTINCT value FROM ({part}) LIMIT {FEW_VALUES + 1}"))
        if len(values) > min(FEW_VALUES, count // 2) or not all(len(v) <= 25 and v.isprintable() for v in values):
            return column
    return replace(column, values=tuple(values))
