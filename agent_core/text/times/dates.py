"""Parses dates, such as "next Friday" and "2 May", and delays, such as "in 3 hours"."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta

from agent_core.text.markdown import literal
from agent_core.text.times.clocks import ONE_TO_TWELVE, PART
from agent_core.text.times.errors import UnreadableTime
from agent_core.text.times.weekdays import DAY, days_in, week_of

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?)\b"
)
_NUMBER = r"\d\d?(?:st|nd|rd|th)?\b(?! (?:min|hour|day|week|[ap]m\b|o['’]?clock))(?![:.]\d)"
_NTH = r"the \d\d?(?:st|nd|rd|th)"
_CALENDAR = (
    rf"(?:(?:the )?{_NUMBER} (?:of |in )?{MONTH}|(?:in {MONTH},? on|{MONTH}\.?) (?:the )?{_NUMBER})"
    r"(?:,? 20\d\d\b)?|20\d\d[-/.]\d\d?[-/.]\d\d?"
)
_WEEKS_ON = r"(?:in )?(?P<weeks>a|one|two|three|four|[1-9]) weeks?(?: on| from|(?= to))"
DATE = (
    rf"\b(?:(?:on )?(?:{DAY},? )?(?P<calendar>{_CALENDAR})|on (?P<figures>\d\d?[/.]\d\d?(?:[/.](?:20)?\d\d)?)"
    rf"|(?P<next_month>on {_NTH} (?:of )?next month|next month,? on {_NTH})"
    rf"|(?:on (?:{DAY} )?|{DAY} )the (?P<nth>\d\d?)(?:st|nd|rd|th)|{_WEEKS_ON} (?:{DAY}|today|tomorrow)"
    rf"|(?:the )?day after tomorrow|tomorrow|tmrw?|(?:later )?(?:today|tonight)|this {PART}"
    rf"|next week(?:,? (?:on )?{DAY})?|(?:(?:on )?(?:this coming|this|next)|on) {DAY}(?: (?:of )?next week)?"
    rf"|(?=\w+day\b|\w+ (?:at )?\d\d?(?::\d\d| ?[ap]m)){DAY}(?: (?:of )?next week)?)(?: {PART})?\b(?!['’]|[:/]\d)"
)
_COUNTS = {
    "a": 1, "an": 1, "a couple of": 2, "a couple": 2, "half an": 0.5, "half a": 0.5, "a quarter of an": 0.25,
    **{word: number for number, word in enumerate(ONE_TO_TWELVE, 1)},
    "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "forty-five": 45, "forty five": 45, "fifty": 50,
    "sixty": 60, "ninety": 90,
}  # fmt: skip
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_SPAN = (
    rf"(\d{{1,6}}(?:[.,]\d\d?)? ?|(?:{'|'.join(sorted(_COUNTS, key=len, reverse=True))}) )"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:(?:ee)?ks?)?)(?![a-z])"
    r"( and a half|(?<=\dh)\d\d\b)?"
)
SPANS = rf"{_SPAN}(?:,? ?(?:and )?{_SPAN}){{0,2}}"
_LONG_SPAN = rf"(\d\d?|a|{'|'.join(ONE_TO_TWELVE)}) (month|fortnight)s?\b"
DELAY = rf"\b(?:in (?:about )?(?:{SPANS}|{_LONG_SPAN})(?: from now|['’]?s? time)?|(?:{SPANS}|{_LONG_SPAN}) from now)"


def read_delay(words: str) -> timedelta:
    seconds = 0.0
    for count, unit, more in re.findall(rf"(?<![a-z]{{2}}){_SPAN}", words.lower()):
        amount = _count(count)
        if more.isdigit():  # the minutes in "1h30"
            amount += int(more) / 60
        elif more:  # "and a half"
            amount += 0.5
        seconds += amount * _SECONDS[unit[0]]
    return timedelta(seconds=seconds)


def day_after_delay(words: str, today: date) -> date | None:
    """Return the day on which a delay of whole days, weeks or months ends.

    Returns None for any other delay, which is counted as elapsed time and not by the calendar.
    """
    if long := re.search(rf"\b{_LONG_SPAN}", words.lower()):
        count = int(_count(long[1]))
        return today + timedelta(14 * count) if long[2] == "fortnight" else _months_on(today, count)
    delay = min(read_delay(words), timedelta(10_000))
    units = {unit[0] for _, unit, _ in re.findall(rf"(?<![a-z]{{2}}){_SPAN}", words.lower())}
    return today + delay if units <= {"d", "w"} and not delay % timedelta(1) else None


def read_date(found: re.Match[str], today: date) -> date:
    """Return the day that a match of `DATE` names. Raises `UnreadableTime` if it is ambiguous or does not exist.

    A bare weekday never means today, and a date without a year is never in the past.
    """
    words = found[0].lower()
    named = days_in(words)
    if found["next_month"]:
        first = _months_on(today.replace(day=1), 1)
        return _first_real(words, [first.year], [first.month], int(re.sub(r"\D", "", words)), today)
    if found["calendar"] or found["figures"] or found["nth"]:
        day = _from_calendar(found, today)
        if named and day.weekday() not in named:
            raise UnreadableTime(f"{day.day} {day:%B %Y} is a {day:%A}. Which date do you mean?")
        return day
    weeks = timedelta(7 * _count(found["weeks"].lower()) if found["weeks"] else 0)
    if named:
        return _weekday(words, named[0], today, weeks)
    if "next week" in words:
        raise UnreadableTime("On which date next week?")
    if "after tomorrow" in words:
        return today + weeks + timedelta(2)
    return today + weeks + timedelta(1 if re.search("tomorrow|tmr", words) else 0)


def which_date(first: date, second: date) -> UnreadableTime:
    return UnreadableTime(f"Do you mean {first:%A} {first.day} {first:%B} or {second:%A} {second.day} {second:%B}?")


def _weekday(words: str, weekday: int, today: date, weeks: timedelta) -> date:
    """Return the date of a named weekday. Where people disagree on which week is meant, raise a question."""
    ahead, week = (weekday - today.weekday()) % 7, timedelta(7)
    day = today + timedelta(ahead or (0 if re.search(r"\bthis (?!coming)", words) else 7))
    if "next week" in words:
        day = today + timedelta(7 - today.weekday() + weekday)
        is_unsure = today.weekday() == calendar.SUNDAY  # many people count Sunday as the start of a week
    elif "next" in words:
        is_unsure = week_of(day) == week_of(today) or ahead in (1, 2)
    elif weeks and not ahead:
        day, is_unsure = today, True
    else:
        is_unsure = False
    if is_unsure:
        raise which_date(day + weeks, day + weeks + week)
    return day + weeks


def _count(words: str) -> float:
    return _COUNTS.get(words.strip()) or float(words.replace(",", "."))


def _months_on(day: date, months: int) -> date:
    """Return the same day of a later month, or that month's last day if it is shorter."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _from_calendar(found: re.Match[str], today: date) -> date:
    words = (found["calendar"] or found["figures"] or found["nth"]).lower()
    numbers = [int(number) for number in re.findall(r"\d+", words)]
    years, months = [today.year, today.year + 1], list(range(1, 13))
    if found["nth"]:
        [day] = numbers
    elif found["figures"]:
        month, day = sorted(numbers[:2])
        if month != day <= 12:
            raise UnreadableTime(f"{literal(words)} could be day first or month first, so please name the month.")
        years, months = [2000 + year % 100 for year in numbers[2:]] or years, [month]
    elif name := re.search(MONTH, words):
        day, years, months = numbers[0], numbers[1:] or years, [_MONTHS.index(name[0][:3]) + 1]
    else:
        day, years, months = numbers[2], numbers[:1], numbers[1:2]
    return _first_real(words, years, months, day, today)


def _first_real(words: str, years: list[int], months: list[int], day: int, today: date) -> date:
    days = []
    for year, month in ((year, month) for year in years for month in months):
        with suppress(ValueError):
            days.append(date(year, month, day))
    if not days:
        raise UnreadableTime(f"There is no such day as “{literal(words)}” in the coming year.")
    return next((day for day in days if day >= today), days[0])
