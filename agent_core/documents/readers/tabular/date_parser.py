"""Parses one date as people write it: `2024-02-01`, `01/02/24`, `Thu 1st Feb. 2024`, `1. März 2024`, `2024年2月1日`."""

import re
from contextlib import suppress
from datetime import date

from agent_core.text.passages import fold

DAY_FIRST, MONTH_FIRST = "day first", "month first"

# These patterns must be valid in both Python and DuckDB.
CLOCK = r"(?i)(?:T|,? +(?:at )?)(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:([ap])\.?m\.?)? ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$"
ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?"

# English, German, French, Spanish, Italian, Portuguese and Dutch. Any start of three letters or more will do.
_MONTHS = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_FILLER = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b")
_IN_FIGURES = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?", re.ASCII)
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_LAST_SHORT_YEAR = 49  # as in Excel, 49 is 2049 and 50 is 1950


def parse_date(text: str) -> dict[str, date]:
    """Return the date under each order of day and month in which it is valid. The text must hold no time of day."""
    found = {}
    for order, (year, month, day) in _parts(text).items():
        if len(year) in (2, 4) and len(day) <= 2:
            century = 0 if len(year) == 4 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
            with suppress(ValueError):
                found[order] = date(century + int(year), int(month), int(day))
    return found


def is_date(text: str) -> bool:
    return len(text) < 60 and bool(parse_date(re.sub(CLOCK, "", text)))


def _parts(text: str) -> dict[str, tuple[str, str, str]]:
    def either_way(year: str, month: str, day: str) -> dict[str, tuple[str, str, str]]:
        return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (year, month, day))

    if found := _IN_FIGURES.fullmatch(text):
        first, _, second, third = found.groups()
        if len(first) == 4:
            return either_way(first, second, third)
        return {DAY_FIRST: (third, second, first), MONTH_FIRST: (third, first, second)}
    if found := _EAST_ASIAN.fullmatch(text):
        return either_way(*found.groups())
    pieces = re.findall(r"[0-9]+|[a-z]+|[^-/., ]", _FILLER.sub(" ", fold(text)))
    figures = [piece for piece in pieces if piece.isascii() and piece.isdigit()]
    if len(pieces) != 3 or len(figures) != 2 or not (month := _month(next(p for p in pieces if p not in figures))):
        return {}
    year, day = figures if len(figures[0]) == 4 else figures[::-1]
    return either_way(year, month, day)


def _month(word: str) -> str:
    months = [number for number, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]
    return str(months[0]) if len(word) >= 3 and len(months) == 1 else ""
