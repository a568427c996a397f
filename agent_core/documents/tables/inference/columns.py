"""Gives each of a table's columns its name and type."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from agent_core.documents.readers.workbooks.sheet import UNSAVED
from agent_core.documents.tables.inference.column_labels import role_of
from agent_core.documents.tables.inference.conversion import Conversion, on_missing
from agent_core.documents.tables.inference.date_columns import as_dates, days_of, orders_shown
from agent_core.documents.tables.inference.identifier_columns import as_identifiers, doubts_on_numbers
from agent_core.documents.tables.inference.number_columns import as_numbers, marks_shown
from agent_core.documents.tables.inference.profile import Survey, survey
from agent_core.documents.tables.sql_names import sql_name, unused
from agent_core.documents.tables.staging import Body
from agent_core.documents.tables.table import Column


@dataclass(frozen=True, slots=True)
class Typed:
    """A column, and the SQL that computes its values from the staged text."""

    column: Column
    sql: str


def typed_columns(body: Body, labels: Mapping[int, str], usual_mark: str) -> Iterator[Typed]:
    """Yield each column, plus extra ones for the original text of a doubtful column and for mixed units.

    `labels` maps positions to header text. If a column's decimal mark or date order is ambiguous, the other columns
    decide, and failing that `usual_mark` does.
    """
    surveys = {at: found for at, label in labels.items() if not (found := survey(body, f"c{at}")).empty or label}
    names: dict[int, str] = {}
    for place, at in enumerate(surveys, 1):
        names[at] = unused(sql_name(labels[at]) or f"column_{place}", names.values())
    roles = {at: role_of(labels[at]) for at in surveys}
    identifiers = {at: how for at, found in surveys.items() if (how := as_identifiers(body, found, roles[at]))}
    others = {at: found for at, found in surveys.items() if at not in identifiers}
    dated = {at: days for at, found in others.items() if (days := days_of(body, found, labels[at]))}
    orders, marks = orders_shown(dated.values()), marks_shown(others.values())

    for at, found in surveys.items():
        how = identifiers.get(at) or (as_dates(body, dated[at], orders, usual_mark) if at in dated else None)
        if not how and (how := as_numbers(found, marks, usual_mark)):
            how = replace(how, doubts=how.doubts + doubts_on_numbers(body, found, roles[at]))
        how = how or _as_truths(found) or _as_text(body, found)
        name, label = names[at], labels[at] or names[at]
        doubt = f"In the column {label}, {'; '.join(how.doubts)}." if how.doubts else ""
        notes = tuple(f"In the column {label}, {note}." for note in how.notes)
        type, hint = how.type.partition("(")[0], how.hint.format(name=name)
        yield Typed(Column(name, label, type, how.unit, doubt, notes=notes, hint=hint), how.sql)
        if doubt:
            copy = Column(unused(f"{name}_as_written", names.values()), f"{label} (as written)", "TEXT")
            yield Typed(copy, body.text(found.cell))
        if how.unit_sql:
            yield Typed(Column(unused(f"{name}_unit", names.values()), f"{label} (unit)", "TEXT"), how.unit_sql)


def _as_truths(found: Survey) -> Conversion | None:
    if not found.shapes or any(shape.example.lower() not in ("true", "false") for shape in found.shapes):
        return None
    return Conversion(f"try_cast({found.cell} AS BOOLEAN)", "BOOLEAN", notes=on_missing(found))


def _as_text(body: Body, found: Survey) -> Conversion:
    if not found.shapes and [shape.example for shape in found.missing] == [UNSAVED]:
        note = "the formulas have no saved values. Open the file in a spreadsheet, save it, and send it again"
        return Conversion("NULL::DOUBLE", "DOUBLE", notes=(note,))
    return Conversion(body.text(found.cell), "TEXT", notes=("every cell is empty",) if found.empty else ())
