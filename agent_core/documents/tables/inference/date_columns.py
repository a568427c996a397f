"""Recognises and converts columns of dates, with or without a time of day."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from agent_core.documents.readers.tabular.cell_kinds import is_missing
from agent_core.documents.readers.tabular.date_parser import CLOCK, DAY_FIRST, ISO, MONTH_FIRST, is_date, parse_date
from agent_core.documents.tables.formatting import in_quotes
from agent_core.documents.tables.inference.column_labels import is_about_birth, role_of
from agent_core.documents.tables.inference.conversion import Conversion, missing_note, strays_note
from agent_core.documents.tables.inference.profile import ColumnProfile, cell_count
from agent_core.documents.tables.sql_names import sql_literal
from agent_core.documents.tables.staging import StagedRows

_VERSION_OR_SCORE = re.compile(r"\d\d?([-.])\d\1\d\d|\d([-.])\d\d?\2\d\d")
_EXCEL_EPOCH = date(1899, 12, 30)


@dataclass(frozen=True, slots=True)
class DateValues:
    """The distinct dates in a column, as written, with their possible readings. Even a long column has few."""

    profile: ColumnProfile
    sql: str  # SQL for a cell without its time of day
    counts: dict[str, int]
    readings: dict[str, dict[str, date]]
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


def date_values(body: StagedRows, profile: ColumnProfile, label: str) -> DateValues | None:
    role, sql = role_of(label), profile.cell
    named = role == "date" or bool(re.search(r"(?i)\bdue\b", label))
    if role == "date" and (days := _from_numbers(body, profile)):
        return days
    dated = [
        s
        for s in profile.shapes
        if is_date(s.example) or re.fullmatch(r"0+([-/.])0+\1\d+", s.example) or s.example.startswith("0000-")
    ]
    if not profile.mostly(dated) or (not named and any(_VERSION_OR_SCORE.fullmatch(s.example) for s in dated)):
        return None
    if any(":" in shape.example for shape in dated):
        sql = f"left({sql}, 10)" if _is_iso(profile) else f"regexp_replace({sql}, {sql_literal(CLOCK)}, '')"
    counts = _counts(body, sql)
    found = {text: parse_date(text) for text in counts}
    if is_about_birth(label):
        found = {text: {order: _birth_date(text, day) for order, day in ways.items()} for text, ways in found.items()}
    return DateValues(profile, sql, counts, found)


def _birth_date(text: str, day: date) -> date:
    """Move a future birth date with a two-digit year back a century: someone born on 13/05/45 was born in 1945."""
    future = day > datetime.now(UTC).date() and not re.search(r"\d{4}", text)
    return day.replace(day.year - 100) if future else day


def count_date_orders(columns: Iterable[DateValues]) -> Counter[str]:
    """Count the dates that are valid only with the day first, and those that are valid only with the month first."""
    return Counter(next(iter(ways)) for days in columns for ways in days.readings.values() if len(ways) == 1)


def as_dates(body: StagedRows, days: DateValues, in_table: Counter[str], usual_mark: str) -> Conversion | None:
    profile = days.profile
    strays = [text for text, ways in days.readings.items() if not ways]
    count = sum(days.counts[text] for text in strays)
    if count > cell_count(profile.shapes) / 2:
        return None
    unsure = [text for text, ways in days.readings.items() if len(set(ways.values())) > 1]
    shown = count_date_orders([days]) or in_table
    european = usual_mark == "," or not any("/" in text for text in unsure)
    order = shown.most_common(1)[0][0] if shown else DAY_FIRST if european else MONTH_FIRST
    chosen = {text: ways.get(order) or next(iter(ways.values())) for text, ways in days.readings.items() if ways}

    notes, doubts = missing_note(profile) + days.notes, days.doubts + strays_note(strays, count, "date")
    if unsure and len(shown) != 1:
        other = days.readings[unsure[0]][MONTH_FIRST if order == DAY_FIRST else DAY_FIRST]
        both = f"{_spelled(chosen[unsure[0]])} or {_spelled(other)}"
        doubts += (f"the dates are ambiguous: {in_quotes(unsure[0])} may be {both}, and I read them {order}",)
    elif short := next((text for text in chosen if not re.search(r"\d{4}", text)), None):
        notes += (f"the years have two digits, so I read {in_quotes(short)} as {_spelled(chosen[short])}",)
    clocks = [found for shape in profile.shapes if (found := re.search(CLOCK, shape.example))]
    if any((clock[3] or "").strip("+-:0ZUTCGM") for clock in clocks):
        doubts += ("the times are as written, without their time zones",)

    type = "TIMESTAMP" if clocks else "DATE"
    if _is_iso(profile):
        return Conversion(f"try_cast({profile.cell} AS {type})", type, "", notes, doubts)
    sql = body.lookup(days.sql, {text: day.isoformat() for text, day in chosen.items()}, "DATE")
    return Conversion(f"{sql} + {_time_sql(profile.cell)}" if clocks else sql, type, "", notes, doubts)


def _from_numbers(body: StagedRows, profile: ColumnProfile) -> DateValues | None:
    """Read numbers such as 20240131, or a spreadsheet's count of days, in a column whose name suggests dates."""
    if not profile.shapes or not all(re.fullmatch(r"[2-5]\d{4}|(?:19|20)\d{6}", s.example) for s in profile.shapes):
        return None
    counts = _counts(body, profile.cell)
    found = {
        text: parse_date(f"{text[:4]}-{text[4:6]}-{text[6:]}" if text[5:] else str(_EXCEL_EPOCH + timedelta(int(text))))
        for text in counts
    }
    if not all(found.values()):
        return None
    first = next(iter(found))
    guess = f"the numbers look like dates, so I read {first} as {_spelled(found[first][DAY_FIRST])}"
    if first[5:]:
        return DateValues(profile, profile.cell, counts, found, notes=(guess,))
    return DateValues(profile, profile.cell, counts, found, doubts=(guess,))  # any five digits make a count of days


def _counts(body: StagedRows, sql: str) -> dict[str, int]:
    found = body.fetch(
        f"SELECT {sql} AS day, count(*) FROM {body.sql} WHERE day IS NOT NULL GROUP BY 1 ORDER BY min(n)"
    )
    return {text: count for text, count in found if not is_missing(text)}


def _is_iso(profile: ColumnProfile) -> bool:
    return all(re.fullmatch(ISO, shape.example) for shape in profile.shapes)


def _time_sql(cell: str) -> str:
    clock, half = (f"regexp_extract({cell}, {sql_literal(CLOCK)}, {group})" for group in (1, 2))
    twelve = f"if({half} = '', {clock}, regexp_replace({clock}, '^12', '0'))"
    return f"coalesce(try_cast({twelve} AS INTERVAL), INTERVAL 0 HOUR) + to_hours(12 * (lower({half}) = 'p')::INT)"


def _spelled(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
