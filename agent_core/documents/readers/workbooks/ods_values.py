"""Writes the value of an OpenDocument cell. Its format is inferred from the text that the cell shows."""

import re
from collections.abc import Mapping
from datetime import timedelta
from functools import lru_cache

from agent_core.documents.readers.workbooks.number_formats import (
    NumberStyle,
    displayed_date,
    duration_text,
    plain_number,
)
from agent_core.documents.readers.workbooks.sheet import cell_text
from agent_core.documents.readers.workbooks.xml_scanner import unescaped

_SHOWN = re.compile(r"(\D*?)([.,]?\d(?:[\d.,'’\s]*\d)?)(\D*)")
_DIGITS = re.compile(r"\d+")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_WEEKDAY = re.compile(r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)")


def value_text(cell: Mapping[str, str], stored: str, shown: str, *, displayed: bool) -> str:
    """Return a cell's text, given its attributes, the number that it stores (if any) and the text that it shows."""
    kind = cell.get("office:value-type")
    if kind == "float" and shown in (stored, ""):
        return plain_number(stored)
    if kind in ("float", "percentage", "currency"):
        return _number(cell, stored, shown, displayed=displayed)
    if kind == "date":
        text = cell_text(cell["office:date-value"]).removesuffix("T00:00:00").replace("T", " ")
        return _as_displayed(text, shown) if displayed else text
    if kind == "boolean":
        return str(cell.get("office:boolean-value") == "true")
    if kind == "time" and (found := _DURATION.fullmatch(cell.get("office:time-value", ""))):
        days, hours, minutes, seconds = (float(found[1] + (part or "0")) for part in found.groups()[1:])
        return duration_text(timedelta(days, seconds, hours=hours, minutes=minutes)).zfill(8)
    return cell_text(unescaped(cell.get("office:string-value", ""))) or shown


def _as_displayed(date: str, shown: str) -> str:
    parts = re.findall(r"\d+|[^\W\d]+", shown)
    is_month = len(parts) == 2 and (date[:4] in parts or parts[1] == date[2:4])
    return displayed_date(date, month_only=is_month, weekday=bool(_WEEKDAY.search(shown)))


def _number(cell: Mapping[str, str], stored: str, shown: str, *, displayed: bool) -> str:
    """The stored value, with the unit or the leading zeros that the cell shows."""
    kind = cell["office:value-type"]
    if kind == "float" and re.fullmatch(r"#[A-Z][A-Z/0]+[!?]?|Err:\d+", shown):  # an error, saved as 0
        return shown
    if kind == "float" and stored.isdigit() and re.search(r"^\D*0\d|\d[-)] ?\d|[^\W\d]-\d", shown):
        return shown if re.sub(r"\D", "", shown).lstrip("0") == stored.lstrip("0") else plain_number(stored)
    if displayed and kind == "float" and re.fullmatch(r"[^\W\d]\D*", shown):  # a word in place of a number
        return shown
    before, figure, after = found.groups() if (found := _SHOWN.fullmatch(shown)) else ("", "", "")
    groups = _DIGITS.findall(figure)
    decimals = _decimals(groups, abs(float(stored)) * (100 if kind == "percentage" else 1))
    if decimals is None:  # it is shown in thousands, or as a dash
        symbol = re.sub(r"[^$€£¥₹]", "", shown)
        before, after = symbol, "" if symbol else cell.get("office:currency", "")
    grouped = len(groups) > (2 if decimals else 1)
    style = _style(before, after, decimals or 0, percent=kind == "percentage")
    return style.display(stored, decimals, grouped=grouped) if displayed else style.write(stored)


def _decimals(groups: list[str], value: float) -> int | None:
    """How many of a figure's digits are decimals. None if the figure is not this value, rounded."""
    digits = float("".join(groups) or "nan")
    for decimals in (0, len(groups[-1])) if groups else ():
        if abs(digits - value * 10**decimals) <= 0.501:
            return decimals
    return None


@lru_cache(256)
def _style(before: str, after: str, decimals: int, *, percent: bool) -> NumberStyle:
    return NumberStyle.around(before, after, decimals, percent=percent)
