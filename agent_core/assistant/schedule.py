"""Reading "the weather at 7:30 on weekdays" as a question and a schedule."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EXAMPLE = "`brief me on the weather at 7:30 on weekdays`"

_DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b"
_DAY_LIST = rf"{_DAY}(?: ?(?:, and|,|and|&|/|to|through|-|–) ?{_DAY})*"
_GROUP = r"(?:week ?day|work(?:ing)? ?day|weekend)"
_PART = r"(?:morning|afternoon|evening|night)"
_REPEAT = (
    rf"\b(?:(?:every|each) ?(?:(?P<every>{_DAY_LIST}|{_GROUP}|day)(?: {_PART})?|{_PART})|daily"
    rf"|(?:(?:on|at|from) )?(?P<plural>{_GROUP}s|(?={_DAY}(?:(?<=days)| ?(?:,|and|&|/|to|through|-|–) ?{_DAY}))"
    rf"{_DAY_LIST}))\b"
)
_TIME = (
    r"(?:\b(?:at|@) ?|\b(?=\d{1,2}(?::\d\d|(?:\.\d\d)? ?[ap]\.?m\b)))"
    r"(?:(?P<word>noon|midday|midnight)|(?P<hour>\d{1,2})(?:[:.h](?P<minute>\d\d)?)?(?: ?o'?clock)?"
    rf"(?: ?(?P<half>[ap])\.?m\b\.?)?(?: (?:in the|at) {_PART})?)(?![\w%]|[.,]\d)"
    r"(?: \(?(?P<zone>UTC|GMT|[a-z]+/[a-z_/]+"
    r"|(?:(?:new|los|san|sao|hong|buenos|mexico) )?[a-z_]+ time|(?-i:[A-Z]{1,3}[SDE]?T))\b\)?)?"
)
_UNSUPPORTED = r"\b(?:(?:every|each) (?:other|\d+|hour|minute|month|year|fortnight)|hourly|monthly|yearly)\b"


class Unschedulable(Exception):
    """The text tells the person why."""


@dataclass(frozen=True, slots=True)
class Schedule:
    hour: int
    minute: int
    days: tuple[int, ...]  # Monday is 0
    timezone: str

    def next_after(self, moment: float) -> datetime:
        """A time that a clock change skips comes right after the change, and one that it repeats comes once."""
        days = ",".join(str(day + 1) for day in self.days)
        start = datetime.fromtimestamp(moment, ZoneInfo(self.timezone))
        return next(CronSim(f"{self.minute} {self.hour} * * {days}", start))

    def __str__(self) -> str:
        named = {(0, 1, 2, 3, 4, 5, 6): "every day", (0, 1, 2, 3, 4): "on weekdays", (5, 6): "at weekends"}
        days = named.get(self.days) or "on " + ", ".join(f"{DAYS[day]}s" for day in self.days)
        return f"at {self.hour:02}:{self.minute:02} {days} ({self.timezone})"


def read_briefing(text: str, timezone: str) -> tuple[str, Schedule] | None:
    """None when no time or repetition is named: "brief me on the French Revolution" is a question."""
    text = " ".join(text.split())
    # "at 10" may belong to the question ("the news at 10 Downing Street"), so a full time is preferred.
    times = list(re.finditer(_TIME, text, re.I))
    repeats = list(re.finditer(_REPEAT, text, re.I))
    clock = max(reversed(times), key=_is_plainly_a_time, default=None)
    repeat = max(reversed(repeats), key=lambda found: found[0].lower() != "daily", default=None)
    if not clock:
        if repeat and not repeat["plural"] and repeat[0].lower() != "daily":
            raise Unschedulable(f"At what time? Say it all in one, such as {EXAMPLE}.")
        return None
    rest = _without(text, clock, repeat)
    if re.search(_UNSUPPORTED, rest, re.I):
        raise Unschedulable(f"Briefings repeat on days of the week, such as {EXAMPLE}.")
    if not repeat:
        introduced = clock[0].lower().startswith(("at", "@"))
        if not (clock["half"] or (introduced and (_is_plainly_a_time(clock) or not text[clock.end() :].strip(" .!")))):
            return None
        if re.search(rf"\b(?:tomorrow|tonight|weekly|week|{_DAY})", rest, re.I):
            raise Unschedulable(f"Briefings repeat, so name the days: `every day`, `every Monday`, or {EXAMPLE}.")
    question = re.sub(r"^(?:on|about|with)\b:?", "", rest.strip(" ,.:;-–!"), flags=re.I).strip(" ,:")
    if not question:
        raise Unschedulable(f"On what? Say it all in one, such as {EXAMPLE}.")
    zone = find_timezone(clock["zone"]) if clock["zone"] else timezone
    phrase = f"{clock[0]} {repeat[0] if repeat else ''}".lower()
    days = _days((repeat["every"] or repeat["plural"] or "") if repeat else "")
    return question, Schedule(*_clock(clock, phrase), days, zone)


def find_timezone(name: str) -> str:
    """The IANA name for "europe/berlin", "New York" or "London time"."""
    wanted = name.strip().lower().removesuffix(" time").replace(" ", "_")
    if not (found := _timezones().get(wanted)):
        raise Unschedulable(f"I do not know the time zone {name[:40]}. Name a city's, such as `Europe/Berlin`.")
    return found


@cache
def _timezones() -> dict[str, str]:
    # Names such as EST and Etc/GMT+1 do not mean what people take them to: one ignores summer, the other is west.
    names = ["UTC", "GMT", *sorted(name for name in available_timezones() if "/" in name and "Etc/" not in name)]
    return {key.lower(): name for name in names for key in (name, name.rpartition("/")[2])}


def _is_plainly_a_time(clock: re.Match[str]) -> bool:
    return bool(clock["minute"] or clock["half"] or clock["word"])


def _without(text: str, *matches: re.Match[str] | None) -> str:
    for match in filter(None, matches):
        text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    return " ".join(text.split())


def _clock(clock: re.Match[str], phrase: str) -> tuple[int, int]:
    if clock["word"]:
        return 0 if clock["word"].lower() == "midnight" else 12, 0
    hour, minute, half = int(clock["hour"]), int(clock["minute"] or 0), (clock["half"] or "").lower()
    if hour > 23 or minute > 59 or (half == "a" and hour > 12):
        raise Unschedulable(f"“{clock[0]}” is not a time of day. Write it like 7:30 or 6pm.")
    if half == "a" or (hour == 12 and not half and "night" in phrase):
        return hour % 12, minute
    later = half == "p" or re.search("afternoon|evening", phrase) or ("night" in phrase and hour > 5)
    return hour % 12 + 12 if later else hour, minute


def _days(text: str) -> tuple[int, ...]:
    text = text.lower()
    if re.fullmatch(f"{_GROUP}s?", text):
        return (5, 6) if "weekend" in text else (0, 1, 2, 3, 4)
    days: list[int] = []
    for reaches, name in re.findall(rf"(to|through|-|–)? ?({_DAY})", text):
        day = [full[:3].lower() for full in DAYS].index(name[:3])
        while reaches and days[-1] != day:
            days.append((days[-1] + 1) % 7)
        days.append(day)
    return tuple(sorted(set(days or range(7))))
