"""`Conversion`: the SQL that turns a column of staged text into typed values, with notes on what was assumed."""

from collections.abc import Collection
from dataclasses import dataclass

from agent_core.documents.tables.formatting import in_quotes, listed
from agent_core.documents.tables.inference.profile import ColumnProfile, cell_count
from agent_core.text.plurals import counted


@dataclass(frozen=True, slots=True)
class Conversion:
    sql: str
    type: str
    unit: str = ""
    notes: tuple[str, ...] = ()  # each completes "In the column X, …"
    doubts: tuple[str, ...] = ()  # worded like `notes`; a column with doubts is also kept as it was written
    unit_sql: str = ""  # SQL for each cell's unit, if the units differ
    hint: str = ""  # for the model. It may hold {name}, for the column's name.


def missing_note(profile: ColumnProfile) -> tuple[str, ...]:
    if not profile.missing:
        return ()
    marks = listed([in_quotes(shape.example) for shape in profile.missing])
    return (f"{counted(cell_count(profile.missing), 'cell')} with {marks} counted as empty",)


def strays_note(examples: Collection[str], count: int, wanted: str) -> tuple[str, ...]:
    if not count:
        return ()
    return (f"{counted(count, 'cell')} with no {wanted}, such as {in_quotes(min(examples), 30)}, counted as empty",)
