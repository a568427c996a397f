"""Brings a sheet's marks into SQL, as further columns and as notes: hidden and crossed-out rows, comments and links."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from agent_core.documents.readers.markers import things_not_read
from agent_core.documents.readers.workbooks.marks import Cell, Marks
from agent_core.documents.tables.detection.layout import Layout
from agent_core.documents.tables.formatting import listed
from agent_core.documents.tables.inference.columns import TypedColumn
from agent_core.documents.tables.sql_names import unique_name
from agent_core.documents.tables.staging import StagedRows
from agent_core.documents.tables.table import Column
from agent_core.text.passages import shorten

_MOST_QUOTED = 3  # comments or text boxes in one note
_LONGEST_QUOTE = 200
_TALLEST_MERGE = 10_000  # rows
_PICTURES = {"image", "chart", "drawing"}  # which do not bear on a query
_HIDDEN = Column("hidden_row", "Hidden row", "BOOLEAN", hint="filter on it for the rows that show")
_STRUCK = Column("crossed_out_row", "Crossed-out row", "BOOLEAN", hint="filter on it for the rows that stand")


@dataclass(frozen=True, slots=True)
class Annotated:
    columns: list[TypedColumn]
    warnings: list[str]  # that some rows count although the sheet hides them or crosses them out
    notes: list[str]  # on the table as a whole


def spread_merged_cells(layout: Layout, marks: Marks) -> None:
    """Copy each cell that is merged across columns of data into all of them. A heading or a "Total" stays put."""
    named = [at for at, label in enumerate(layout.labels) if label]
    rows: dict[tuple[int, int], list[int]] = defaultdict(list)
    for top, left, bottom, right in marks.merges:
        if right > left and left in named[1:]:
            rows[left, right] += range(top, min(bottom, top + _TALLEST_MERGE) + 1)
    for (left, right), numbers in rows.items():
        if copies := ", ".join(f"c{at} = coalesce(c{at}, c{left})" for at in named if left < at <= right):
            layout.body.fetch(
                f"UPDATE staged SET {copies} WHERE n IN (SELECT n FROM {layout.body.sql} WHERE {_among(numbers)})"
            )


def annotate(typed: Sequence[TypedColumn], layout: Layout, marks: Marks, count: int) -> Annotated:
    """Add to a table's columns, and to their notes, what the sheet's marks say. The table has `count` rows."""
    body, labels = layout.body, {each.place: each.column.label for each in typed if each.place is not None}
    filled = _filled_counts(body, {row for row, _ in (*marks.struck, *marks.comments, *marks.links)})

    def own(cells: Collection[Cell]) -> list[Cell]:
        return sorted((row, at) for row, at in cells if row in filled and at in labels)

    struck = _by_row(own(marks.struck))
    struck_rows = [row for row, places in struck.items() if len(places) > filled[row] / 2]
    remarks = {cell: marks.comments[cell] for cell in own(marks.comments)}
    for cell in ((row, at) for row, places in struck.items() if len(places) < filled[row] for at in places):
        remarks[cell] = f"crossed out {remarks.get(cell, '')}".strip()
    headings = {at: "crossed out" for row, at in marks.struck if row in layout.region.header}
    headings |= {at: text for (row, at), text in marks.comments.items() if row in layout.region.header}

    columns = [_with_notes(each, remarks, headings, marks) for each in typed]
    columns += _link_columns(body, typed, {cell: marks.links[cell] for cell in own(marks.links)})
    if remarks:
        texts = {
            row: "; ".join(f"{labels[at]}: {remarks[row, at]}" for at in places)
            for row, places in _by_row(remarks).items()
        }
        column = Column("cell_notes", "Cell notes", "TEXT", hint="comments and strikes on the row; select it too")
        columns.append(TypedColumn(column, _lookup(body, texts)))
    warnings = []
    for column, verb, rows in ((_HIDDEN, "hides", marks.hidden_rows), (_STRUCK, "crosses out", struck_rows)):
        if rows and (found := body.fetch(f"SELECT count(*) FROM {body.sql} WHERE {_among(rows)}")[0][0]):
            columns.append(TypedColumn(column, _among(rows)))
            warnings.append(
                f"The sheet {verb} {found:,} of these {count:,} rows. They count unless a query leaves them out."
            )
    return Annotated(_uniquely_named(columns), warnings, list(_notes_around(layout, marks, filled, labels)))


def _with_notes(
    typed: TypedColumn, remarks: Mapping[Cell, str], headings: Mapping[int, str], marks: Marks
) -> TypedColumn:
    column, notes = typed.column, []
    if typed.place in marks.hidden_columns:
        notes.append(f"The column {column.label} is hidden in the sheet.")
    if typed.place is not None and typed.place in headings:
        notes.append(f"The sheet marks the heading {column.label} ({shorten(headings[typed.place], _LONGEST_QUOTE)}).")
    if marked := sorted((row, text) for (row, at), text in remarks.items() if at == typed.place):
        rows = _quoted([f"row {row} ({text})" for row, text in marked])
        notes.append(f"In the column {column.label}, the sheet marks {rows}.")
    return replace(typed, column=replace(column, notes=(*notes, *column.notes)))


def _link_columns(body: StagedRows, typed: Sequence[TypedColumn], links: Mapping[Cell, str]) -> Iterator[TypedColumn]:
    for each in typed:
        if addresses := {row: address for (row, at), address in links.items() if at == each.place}:
            column = Column(f"{each.column.name.rstrip('_')}_link", f"{each.column.label} (link)", "TEXT")
            yield TypedColumn(column, _lookup(body, addresses))


def _notes_around(layout: Layout, marks: Marks, data_rows: Container[int], places: Container[int]) -> Iterator[str]:
    """Yield a note on the text boxes near a table, and on the comments outside its data and headings."""
    region = layout.region
    comments = (
        (row, text)
        for (row, at), text in marks.comments.items()
        if at in region.columns and (at not in places or (row not in data_rows and row not in region.header))
    )
    lines = sorted((row, text) for row, text in (*marks.objects, *comments) if row in region.rows)
    if texts := [f"row {row} has {text}" for row, text in lines if _PICTURES.isdisjoint(things_not_read(text))]:
        yield f"Beside the data, {_quoted(texts)}."


def _quoted(texts: Sequence[str]) -> str:
    shown = [shorten(" ".join(text.split()), _LONGEST_QUOTE) for text in texts[:_MOST_QUOTED]]
    return listed([*shown, *texts[_MOST_QUOTED:]], _MOST_QUOTED)


def _uniquely_named(columns: Sequence[TypedColumn]) -> list[TypedColumn]:
    named: dict[str, TypedColumn] = {}
    for each in columns:
        name = unique_name(each.column.name, named)
        named[name] = replace(each, column=replace(each.column, name=name))
    return list(named.values())


def _by_row(cells: Collection[Cell]) -> dict[int, list[int]]:
    rows: dict[int, list[int]] = defaultdict(list)
    for row, at in sorted(cells):
        rows[row].append(at)
    return rows


def _filled_counts(body: StagedRows, rows: Collection[int]) -> dict[int, int]:
    """For each of these rows that holds data, count its filled cells."""
    if not rows:
        return {}
    return dict(body.fetch(f"SELECT n, list_count([{', '.join(body.cells)}]) FROM {body.sql} WHERE {_among(rows)}"))


def _lookup(body: StagedRows, texts: Mapping[int, str]) -> str:
    """SQL for each row's text, if it has one."""
    return body.lookup("n::TEXT", {str(row): text for row, text in texts.items()}, "TEXT")


def _among(rows: Collection[int]) -> str:
    """SQL for whether a row is one of these. It uses a bit string, so a million rows cost no more than one."""
    bits = bytearray(b"0" * (max(rows) + 2))
    for number in rows:
        bits[number] = ord("1")
    return f"get_bit('{bits.decode()}'::BIT, least(n, {len(bits) - 1})) = 1"
