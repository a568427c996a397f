"""`Conversion`: the SQL that turns a column of staged text into typed values, with notes on what was assumed."""

from collections.abc import Collection
from dataclasses import dataclass

from agent_core.documents.tables.formatting import cited, counted, listed
from agent_core.documents.tables.inference.profile import Survey, total


@dataclass(frozen=True, slots=True)
class Conversion:
    sql: str
    type: str
    unit: str = ""
    notes: tuple[str, ...] = ()  # each completes "In the column X, …"
    doubts: tuple[str, ...] = ()  # worded like `notes`; a column with doubts is also kept as it was written
    unit_sql: str = ""  # SQL for each cell's unit, if the units differ
    hint: str = ""  # for the model. It may hold {name}, for the column's name.


def on_missing(survey: Survey) -> tuple[str, ...]:
    if not survey.missing:
        return ()
    marks = listed([cited(shape.example) for shape in survey.missing])
    return (f"{counted(total(survey.missing), 'cell')} with {marks} counted as empty",)


def on_strays(examples: Collection[str], count: int, wanted: str) -> tuple[str, ...]:
    if not count:
        return ()
    return (f"{counted(count, 'cell')} with no {wanted}, such as {cited(min(examples), 30)}, counted as empty",)
