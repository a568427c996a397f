"""Gives each of a table's columns its name and type."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from agent_core.documents.readers.workbooks.sheet import UNSAVED
from agent_core.documents.tables.inference.column_labels import role_of
from agent_core.documents.tables.inference.conversion import Conversion, missing_note
from agent_core.documents.tables.inference.date_columns import as_dates, count_date_orders, date_values
from agent_core.documents.tables.inference.identifier_columns import as_identifiers, doubts_on_numbers
from agent_core.documents.tables.inference.number_columns import as_numbers, count_decimal_marks
from agent_core.documents.tables.inference.profile import ColumnProfile, profile_column
from agent_core.documents.tables.sql_names import sql_name, unique_name
from agent_core.documents.tables.staging import StagedRows
from agent_core.documents.tables.table import Column


@dataclass(frozen=True, slots=True)
class TypedColumn:
    """A column, and the SQL that computes its values from the staged text."""

    column: Column
    sql: str
    place: int | None = None  # of the staged column, unless this one is an extra


def typed_columns(body: StagedRows, labels: Mapping[int, str], usual_mark: str) -> Iterator[TypedColumn]:
    """Yield each column, plus extra ones for the original text of a doubtful column and for mixed units.

    `labels` maps positions to header text. If a column's decimal mark or date order is ambiguous, the other columns
    decide, and failing that `usual_mark` does.
    """
    profiles = {
        at: found for at, label in labels.items() if not (found := profile_column(body, f"c{at}")).empty or label
    }
    names: dict[int, str] = {}
    for place, at in enumerate(profiles, 1):
        names[at] = unique_name(sql_name(labels[at]) or f"column_{place}", names.values())
    roles = {at: role_of(labels[at]) for at in profiles}
    identifiers = {at: how for at, found in profiles.items() if (how := as_identifiers(body, found, roles[at]))}
    others = {at: found for at, found in profiles.items() if at not in identifiers}
    dated = {at: days for at, found in others.items() if (days := date_values(body, found, labels[at]))}
    orders, marks = count_date_orders(dated.values()), count_decimal_marks(others.values())

    for at, found in profiles.items():
        how = identifiers.get(at) or (as_dates(body, dated[at], orders, usual_mark) if at in dated else None)
        if not how and (how := as_numbers(found, marks, usual_mark)):
            how = replace(how, doubts=how.doubts + doubts_on_numbers(body, found, roles[at]))
        how = how or _as_booleans(found) or _as_text(body, found)
        name, label = names[at], labels[at] or names[at]
        doubt = f"In the column {label}, {'; '.join(how.doubts)}." if how.doubts else ""
        notes = tuple(f"In the column {label}, {note}." for note in how.notes)
        type, hint = how.type.partition("(")[0], how.hint.format(name=name)
        yield TypedColumn(Column(name, label, type, how.unit, doubt, notes=notes, hint=hint), how.sql, at)
        if doubt:
            copy = Column(unique_name(f"{name}_as_written", names.values()), f"{label} (as written)", "TEXT")
            yield TypedColumn(copy, body.text(found.cell))
        if how.unit_sql:
            yield TypedColumn(
                Column(unique_name(f"{name}_unit", names.values()), f"{label} (unit)", "TEXT"), how.unit_sql
            )


def _as_booleans(found: ColumnProfile) -> Conversion | None:
    if not found.shapes or any(shape.example.lower() not in ("true", "false") for shape in found.shapes):
        return None
    return Conversion(f"try_cast({found.cell} AS BOOLEAN)", "BOOLEAN", notes=missing_note(found))


def _as_text(body: StagedRows, found: ColumnProfile) -> Conversion:
    if not found.shapes and [shape.example for shape in found.missing] == [UNSAVED]:
        note = "the formulas have no saved values. Open the file in a spreadsheet, save it, and send it again"
        return Conversion("NULL::DOUBLE", "DOUBLE", notes=(note,))
    return Conversion(body.text(found.cell), "TEXT", notes=("every cell is empty",) if found.empty else ())
