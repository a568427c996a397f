"""Parses how a schedule repeats: on days of the week, every few weeks, or monthly."""

import re
from dataclasses import replace

from agent_core.features.schedules.parser.errors import ScheduleError, Unsupported
from agent_core.features.schedules.parser.schedule import ORDINALS, Schedule
from agent_core.text.markdown import literal
from agent_core.text.times.clocks import PART
from agent_core.text.times.weekdays import DAY, DAY_GROUP, EVERY_DAY, days_in, week_of

NOT_IN_EVERY_MONTH = "Not every month has that day. Name another, or say `the last day of every month`."
_JOIN = r"(?: ?(?:, and|,|and|&|/|to|through|thru|-|–) ?| )"
_LIST = rf"(?:{DAY}|{DAY_GROUP}s?)(?:{_JOIN}(?:{DAY}|{DAY_GROUP}s?))*"
# Without "every", days must be plural or several: "Black Friday" is no schedule.
_SEVERAL = rf"(?={DAY_GROUP}(?:s| {PART}s)|{DAY}(?:(?<=days)| {PART}s|{_JOIN}{DAY}))"
_EVERY = "(?:every|each)"
_SOME = "two|three|four|five|six|ten|twelve|fifteen|twenty|thirty"
_NTH = rf"(?:first|second|third|fourth|last|\d\d?(?:st|nd|rd|th))(?: day| {DAY})?"
_MONTHLY = rf"(?:{_EVERY} month|monthly|once a month)"
_WEEKS = {"other": 2, "second": 2, "2nd": 2, "two": 2, "2": 2, "three": 3, "3": 3, "four": 4, "4": 4}
_WEEKLY = (
    rf"(?:{_EVERY} (?:(?:{'|'.join(_WEEKS)}) weeks?|week(?! day)|fortnight)|(?<!bi-)weekly|fortnightly|once a week)"
)
_REPEAT = (
    rf"\b(?:(?P<monthly>(?:(?:on )?(?:the|{_EVERY}) )?{_NTH},? (?:of (?:the|{_EVERY}) month|{_MONTHLY})"
    rf"|{_MONTHLY}(?:,? on the {_NTH})?)"
    rf"|(?P<weekly>(?:{_EVERY} other|(?:on )?alternat(?:e|ing)) {_LIST}"
    rf"|(?:(?:on |{_EVERY} )?{_LIST},? )?{_WEEKLY}(?:,? (?:on )?{_LIST})?)(?: {PART}s?)?"
    rf"|{_EVERY} ?(?:(?:{_LIST}|day)(?: {PART})?|{PART})|daily|nightly|once a day"
    rf"|(?:(?:on|at|from) )?{_SEVERAL}{_LIST}(?: {PART}s)?)\b"
)
_EXCEPT = rf",? (?:except|but not|but|apart from|other than) (?:on |for |at )?({_LIST})\b"
_UNITS = r"(?:sec(?:ond)?|min(?:ute)?|h(?:(?:ou)?r)?|day|month|quarter|year)s?"
# What a `Schedule` cannot hold, or what means two things, as "biweekly" does.
_UNSUPPORTED = (
    rf"\b(?:{_EVERY} (?:(?:other|second|third|few|couple of|half(?: an)?|\d+(?:nd|rd|th)?|{_SOME})"
    rf"(?: |(?<=\d)){_UNITS}(?! of\b)"
    rf"|(?:[5-9]|\d\d+|five|six|eight) weeks|minute|hour|quarter|year|(?:second|2nd) {DAY}(?!,? of\b)"
    r"|other (?:week|work(?:ing)?|business) ?day)"
    r"|(?:once|twice|\d+ times|three times) (?:a|an|per|every|each) (?:hour|quarter|year)"
    r"|(?:twice|\d+ times|three times) (?:(?:a|per|every|each) (?:week|month)|weekly|monthly)"
    r"|hourly|quarterly|(?:semi-?|bi-?)?annually|(?:half-)?yearly|(?:bi|semi)-?(?:week|month)ly)\b"
)
_LIMIT = (
    rf"\b(?:until|till?|starting|beginning|ending|as of|(?:this|next) (?:week|month)"
    rf"|for (?:the )?(?:next |rest of the )?(?:\w+ )?(?:day|week|month)s?|(?:\d+|{_SOME}) times(?! (?:a|per)\b)"
    r"|(?:except|but not|not) (?:on )?(?:\w+ )?holidays)\b"
)


def find_repeats(text: str) -> list[re.Match[str]]:
    """Find phrases about repetition. Unsupported ones are included, so that none is taken for part of the topic."""
    return list(re.finditer(f"{_UNSUPPORTED}|{_REPEAT}(?:{_EXCEPT})?", text, re.I))


def check_repetition(words: str) -> None:
    """Raise `ScheduleError` for a kind of repetition that `Schedule` cannot express, such as "hourly"."""
    if found := re.search(_UNSUPPORTED, words, re.I):
        raise ScheduleError(
            f"I cannot repeat “{literal(found[0])}”. Name one date or the days of the week that you want, or say "
            "`every other Tuesday`, `monthly on the 1st` or `the last Friday of every month`."
        )


def check_unlimited(words: str) -> None:
    """Raise `Unsupported` if the words limit a repeating schedule, as "until June" or "starting Monday" do."""
    if found := re.search(_LIMIT, words, re.I):
        limit = words[found.start() :].partition("\0")[0][:40]
        raise Unsupported(
            "What repeats starts now and runs until you cancel it, for up to a year, so I cannot do "
            f"“{literal(limit)}”. Please ask again without that."
        )


def check_it_repeats(words: str) -> None:
    """Ask whether repetition is meant, for words that may name single days, such as "on Monday and Friday"."""
    days = re.sub("(?i)^on ", "", words)
    if re.fullmatch(rf"{DAY}(?:(?:,? and |, ?| ?[&/] ?| ){DAY})+", days, re.I) and "days" not in days.lower():
        raise ScheduleError(f"Every week? Then say `every {days}`. Or name one date.")
    if re.fullmatch(r"the .* of the month", days, re.I):
        raise ScheduleError(f"Every month? Then say `{days[: -len('the month')]}every month`. Or name one date.")


def repeating_schedule(words: str, hour: int, minute: int, timezone: str, now: float) -> Schedule:
    """Build a repeating schedule from a phrase that `find_repeats` found. Raises `RequestRefused`."""
    check_repetition(words)
    words, *excepted = re.split(_EXCEPT, words.lower())
    days = days_in(words)
    is_weekly = re.search(r"week(?:s|ly)?\b(?! ?day)|fortnight|other|alternat", words)
    if "month" in words:
        if excepted:
            raise ScheduleError("I cannot skip days in what repeats monthly. On which day of the month?")
        return Schedule(hour, minute, days, timezone, monthly=_nth(words, most=4 if days else 28))
    days = tuple(day for day in days or (() if is_weekly else EVERY_DAY) if day not in days_in(" ".join(excepted)))
    if not days:
        raise ScheduleError("On which day of the week?")
    weeks = 2 if re.search("fortnight|alternat", words) else max(_WEEKS.get(word, 1) for word in words.split())
    return every_few_weeks(Schedule(hour, minute, days, timezone), weeks, now)


def every_few_weeks(weekly: Schedule, weeks: int, now: float) -> Schedule:
    """Make a weekly schedule run every `weeks` weeks, counted from the week in which it is next due."""
    return replace(weekly, weeks=weeks, first_week=week_of(weekly.next_after(now))) if weeks > 1 else weekly


def _nth(words: str, most: int) -> int:
    if not (figures := re.search(r"\d+", words)):
        if not (named := [number for number, name in ORDINALS.items() if name in words]):
            raise ScheduleError("On which day of the month? Say `the 1st` or `the last Friday`, for example.")
        return named[0]
    if not 1 <= int(figures[0]) <= most:
        raise ScheduleError(NOT_IN_EVERY_MONTH)
    return int(figures[0])
