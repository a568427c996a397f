"""Recognises and converts columns of dates, with or without a time of day."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from agent_core.documents.tables.formatting import cited
from agent_core.documents.tables.inference.cell_kinds import is_missing
from agent_core.documents.tables.inference.column_labels import is_about_birth, role_of
from agent_core.documents.tables.inference.conversion import Conversion, on_missing, on_strays
from agent_core.documents.tables.inference.date_parser import CLOCK, DAY_FIRST, ISO, MONTH_FIRST, is_date, readings
from agent_core.documents.tables.inference.profile import Survey, total
from agent_core.documents.tables.sql_names import quoted
from agent_core.documents.tables.staging import Body

_VERSION_OR_SCORE = re.compile(r"\d\d?([-.])\d\1\d\d|\d([-.])\d\d?\2\d\d")
_EXCEL_EPOCH = date(1899, 12, 30)


@dataclass(frozen=True, slots=True)
class Days:
    """The distinct dates in a column, as written, with their possible readings. Even a long column has few."""

    survey: Survey
    sql: str  # SQL for a cell without its time of day
    counts: dict[str, int]
    readings: dict[str, dict[str, date]]
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


def days_of(body: Body, survey: Survey, label: str) -> Days | None:
    role, sql = role_of(label), survey.cell
    named = role == "date" or bool(re.search(r"(?i)\bdue\b", label))
    if role == "date" and (days := _from_numbers(body, survey)):
        return days
    dated = [
        s
        for s in survey.shapes
        if is_date(s.example) or re.fullmatch(r"0+([-/.])0+\1\d+", s.example) or s.example.startswith("0000-")
    ]
    if not survey.mostly(dated) or (not named and any(_VERSION_OR_SCORE.fullmatch(s.example) for s in dated)):
        return None
    if any(":" in shape.example for shape in dated):
        sql = f"left({sql}, 10)" if _is_iso(survey) else f"regexp_replace({sql}, {quoted(CLOCK)}, '')"
    counts = _counts(body, sql)
    found = {text: readings(text) for text in counts}
    if is_about_birth(label):
        found = {text: {order: _born(text, day) for order, day in ways.items()} for text, ways in found.items()}
    return Days(survey, sql, counts, found)


def _born(text: str, day: date) -> date:
    """Move a future birth date with a two-digit year back a century: someone born on 13/05/45 was born in 1945."""
    future = day > datetime.now(UTC).date() and not re.search(r"\d{4}", text)
    return day.replace(day.year - 100) if future else day


def orders_shown(columns: Iterable[Days]) -> Counter[str]:
    """Count the dates that are valid only with the day first, and those that are valid only with the month first."""
    return Counter(next(iter(ways)) for days in columns for ways in days.readings.values() if len(ways) == 1)


def as_dates(body: Body, days: Days, in_table: Counter[str], usual_mark: str) -> Conversion | None:
    survey = days.survey
    strays = [text for text, ways in days.readings.items() if not ways]
    count = sum(days.counts[text] for text in strays)
    if count > total(survey.shapes) / 2:
        return None
    unsure = [text for text, ways in days.readings.items() if len(set(ways.values())) > 1]
    shown = orders_shown([days]) or in_table
    european = usual_mark == "," or not any("/" in text for text in unsure)
    order = shown.most_common(1)[0][0] if shown else DAY_FIRST if european else MONTH_FIRST
    chosen = {text: ways.get(order) or next(iter(ways.values())) for text, ways in days.readings.items() if ways}

    notes, doubts = on_missing(survey) + days.notes, days.doubts + on_strays(strays, count, "date")
    if unsure and len(shown) != 1:
        other = days.readings[unsure[0]][MONTH_FIRST if order == DAY_FIRST else DAY_FIRST]
        both = f"{_spelled(chosen[unsure[0]])} or {_spelled(other)}"
        doubts += (f"the dates are ambiguous: {cited(unsure[0])} may be {both}, and I read them {order}",)
    elif short := next((text for text in chosen if not re.search(r"\d{4}", text)), None):
        notes += (f"the years have two digits, so I read {cited(short)} as {_spelled(chosen[short])}",)
    clocks = [found for shape in survey.shapes if (found := re.search(CLOCK, shape.example))]
    if any((clock[3] or "").strip("+-:0ZUTCGM") for clock in clocks):
        doubts += ("the times are as written, without their time zones",)

    type = "TIMESTAMP" if clocks else "DATE"
    if _is_iso(survey):
        return Conversion(f"try_cast({survey.cell} AS {type})", type, "", notes, doubts)
    sql = body.lookup(days.sql, {text: day.isoformat() for text, day in chosen.items()}, "DATE")
    return Conversion(f"{sql} + {_time_sql(survey.cell)}" if clocks else sql, type, "", notes, doubts)


def _from_numbers(body: Body, survey: Survey) -> Days | None:
    """Read numbers such as 20240131, or a spreadsheet's count of days, in a column whose name suggests dates."""
    if not survey.shapes or not all(re.fullmatch(r"[2-5]\d{4}|(?:19|20)\d{6}", s.example) for s in survey.shapes):
        return None
    counts = _counts(body, survey.cell)
    found = {
        text: readings(f"{text[:4]}-{text[4:6]}-{text[6:]}" if text[5:] else str(_EXCEL_EPOCH + timedelta(int(text))))
        for text in counts
    }
    if not all(found.values()):
        return None
    first = next(iter(found))
    guess = f"the numbers look like dates, so I read {first} as {_spelled(found[first][DAY_FIRST])}"
    if first[5:]:
        return Days(survey, survey.cell, counts, found, notes=(guess,))
    return Days(survey, survey.cell, counts, found, doubts=(guess,))  # any five digits make a count of days


def _counts(body: Body, sql: str) -> dict[str, int]:
    found = body.fetch(
        f"SELECT {sql} AS day, count(*) FROM {body.sql} WHERE day IS NOT NULL GROUP BY 1 ORDER BY min(n)"
    )
    return {text: count for text, count in found if not is_missing(text)}


def _is_iso(survey: Survey) -> bool:
    return all(re.fullmatch(ISO, shape.example) for shape in survey.shapes)


def _time_sql(cell: str) -> str:
    clock, half = (f"regexp_extract({cell}, {quoted(CLOCK)}, {group})" for group in (1, 2))
    twelve = f"if({half} = '', {clock}, regexp_replace({clock}, '^12', '0'))"
    return f"coalesce(try_cast({twelve} AS INTERVAL), INTERVAL 0 HOUR) + to_hours(12 * (lower({half}) = 'p')::INT)"


def _spelled(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
