"""Parses moments in the past, such as "since Monday", "the last 3 hours" and "2 May"."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from agent_core.text.markdown import literal
from agent_core.text.times.clocks import find_clocks, read_clock
from agent_core.text.times.dates import DATE, SPANS, read_date, read_delay
from agent_core.text.times.errors import UnreadableTime
from agent_core.text.times.masking import blank_out, normalize_spaces
from agent_core.text.times.weekdays import DAY, days_in

_FILLERS = r"\b(?:since|from|after|before|until|in|for|over|during|on|the|about|around|ago|back|earlier)\b|,"
_PARTS = {"morning": 0, "lunch": 12, "afternoon": 12, "evening": 17, "night": 18}  # the hour at which each begins
_MONTH_DAYS = 31
_IN_UTC = re.compile(r"(.*\S) \(?(?:UTC|GMT)\)?", re.I)


def read_past(words: str, now: datetime) -> datetime:
    """Return the start of the most recent period that the words could mean. Raises `UnreadableTime`."""
    if universal := _IN_UTC.fullmatch(words[:200].strip()):
        return read_past(universal[1], now.astimezone(UTC))
    with suppress(ValueError):
        exact = datetime.fromisoformat(words.strip().upper())
        return exact if exact.tzinfo else exact.replace(tzinfo=now.tzinfo)
    text = normalize_spaces(re.sub(_FILLERS, " ", words[:200].lower())).strip(".?! ")
    if span := _span(text):
        return datetime.fromtimestamp(max(now.timestamp() - span.total_seconds(), 0), now.tzinfo)
    clock = next(iter(find_clocks(text)), None)
    hour, minute = read_clock(clock, text) if clock else (next((h for p, h in _PARTS.items() if p in text), 0), 0)
    rest = blank_out(text, clock).replace("last night", "yesterday")
    rest = normalize_spaces(re.sub(rf"\b(?:this )?(?:to)?(?:{'|'.join(_PARTS)})\b", " ", rest))
    if not (day := _day(rest, now.date())):
        raise UnreadableTime(
            f"I did not understand “{literal(words[:40])}”. Say Monday, 3 hours or 2 May, for example."
        )
    moment = datetime.combine(day, time(hour, minute), now.tzinfo)
    return moment - timedelta(1) if moment > now and not rest else moment


def _span(text: str) -> timedelta | None:
    text = re.sub(r"^(?:last|past) (?=hour|day|fortnight)|^past (?=week|month)", "1 ", text)
    text = re.sub(r"^(?:last|past) ", "", text)
    text = re.sub(r"^(?:a )?few ", "3 ", re.sub(r"^couple (?:of )?", "2 ", text))
    if long := re.fullmatch(r"(\d{1,2}|an?|one) ?(month|fortnight)s?", text):
        return timedelta((int(long[1]) if long[1].isdigit() else 1) * (_MONTH_DAYS if long[2] == "month" else 14))
    return read_delay(text) if re.fullmatch(SPANS, text) else None


def _day(words: str, today: date) -> date | None:
    monday, first = today - timedelta(today.weekday()), today.replace(day=1)
    named = {
        **dict.fromkeys(("", "today"), today),
        "yesterday": today - timedelta(1),
        **dict.fromkeys(("week", "this week"), monday),
        "last week": monday - timedelta(7),
        **dict.fromkeys(("weekend", "last weekend"), monday - timedelta(2)),
        **dict.fromkeys(("month", "this month"), first),
        "last month": (first - timedelta(1)).replace(day=1),
    }
    if words in named:
        return named[words]
    if re.fullmatch(rf"(?:last |this |past )?{DAY}", words):
        days_ago = (today.weekday() - days_in(words)[0]) % 7
        if not days_ago and words.startswith("last"):  # "last Monday", said on a Monday
            days_ago = 7
        return today - timedelta(days_ago)
    dated = re.sub(rf"^{DAY} ", "", words)
    if not (found := re.fullmatch(DATE, f"on {dated}") or re.fullmatch(DATE, f"on the {dated}")):
        return None
    day = read_date(found, today - timedelta(366))
    while day < (later := read_date(found, day + timedelta(1))) <= today:
        day = later
    return day
