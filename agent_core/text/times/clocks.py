"""Finds and parses times of day, such as "7:30", "at 3pm" and "half past six"."""

import re
from datetime import time

from agent_core.text.markdown import literal
from agent_core.text.times.errors import UnreadableTime

PART = r"(?:morning|afternoon|evening|night)"
ONE_TO_TWELVE = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
HOUR_WORD = rf"(?:{'|'.join(ONE_TO_TWELVE)})\b"
_MINUTES = {
    "five": 5, "ten": 10, "quarter": 15, "fifteen": 15, "twenty": 20, "twenty five": 25, "half": 30, "thirty": 30,
    "forty": 40, "forty five": 45, "fifty": 50,
}  # fmt: skip
_OCLOCK = "o['’]? ?clock"
_OFFSET = r"(?:a )?(?P<offset>half|quarter|five|ten|twenty(?:[ -]five)?|(?:5|10|20|25)(?= past)) (?P<way>past|to) "
# Without "at", something else must show that a number is a time.
_EVIDENT = (
    rf"(?:\d\d?(?:\.\d\d)?|{HOUR_WORD}(?:[ -]\w+ty(?:[ -]five)?| fifteen)?) ?"
    rf"(?:[ap]\.?m\b|{_OCLOCK}|noon|midnight|in the {PART})"
    r"|\d\d?:\d\d|noon|midday|midnight|half past|(?:a )?quarter (?:past|to)"
)
_TIME = (
    rf"(?:(?:\b|(?=@))(?P<at>at(?: about| around)?|around|@) ?|(?<![\w.:$€£#])(?={_EVIDENT}))"
    rf"(?:(?:12(?::00)? ?|twelve )?(?P<word>noon|midday|midnight)|(?:{_OFFSET})?"
    rf"(?:(?P<hour>\d{{1,2}}?)(?:[:.h]?(?P<minute>\d\d)|h)?"
    rf"|(?P<named>{HOUR_WORD})(?:[ -](?P<spelt>fifteen|twenty(?:[ -]five)?|thirty|forty(?:[ -]five)?|fifty))?)"
    rf"(?: ?{_OCLOCK})?(?: ?(?P<half>[ap])(?:\.?m\b\.?|(?<=\d[ap])\b))?(?:-?ish| sharp)?(?: (?:in the|at) {PART})?)"
    r"(?![\w%]|[.,:]\d)"
)
_SIGN = r"(?:[+−]|(?:UTC|GMT) ?[–-]) ?$"  # a number after this is a UTC offset, not a time of day
_AMOUNT = r"(?:at|around|@) ?\d{3}"  # "sell at 150"
# The hours that each part of the day may hold.
_SPANS = {
    "am": range(12),
    "pm": range(12, 24),
    "morning": range(1, 12),
    "afternoon": range(12, 19),
    "evening": range(16, 24),
    "night": (*range(18, 24), *range(6)),
}


def find_clocks(text: str) -> list[re.Match[str]]:
    found = re.finditer(_TIME, text, re.I)
    clocks = [clock for clock in found if not re.fullmatch(_AMOUNT, clock[0], re.I)]
    return [clock for clock in clocks if not re.search(_SIGN, text[: clock.start()][-6:], re.I)]


def is_plainly_a_time(clock: re.Match[str]) -> bool:
    """Whether the match can only be a time. A bare "at 10" may not be, as in "at 10 Downing Street"."""
    return not re.fullmatch(rf"\D*\d\d?|(?:at|around) {HOUR_WORD}", clock[0], re.I)


def parts_in(words: str) -> set[str]:
    """Return the parts of the day, such as "morning", that the words name."""
    return set(re.findall(f"(?<!fort)(?<!mid){PART}", words.lower()))


def readings(clock: re.Match[str], part: str = "") -> list[time]:
    """Return the times that a match may mean, within `part` of the day if given. Without am or pm there may be two."""
    hours, minutes = _hours(clock), _minutes(clock)
    every = sorted(time(*divmod((hour * 60 + minutes) % 1440, 60)) for hour in hours)
    return [each for each in every if not part or clock["word"] or each.hour in _SPANS[part]]


def read_clock(clock: re.Match[str], phrase: str) -> tuple[int, int]:
    """Return the hour and minute of the earliest reading, which suits the start of a period."""
    first = (readings(clock, min(parts_in(phrase), default="")) or readings(clock))[0]
    return first.hour, first.minute


def _hours(clock: re.Match[str]) -> list[int]:
    if clock["word"]:
        return [0 if clock["word"].lower() == "midnight" else 12]
    hour = int(clock["hour"]) if clock["hour"] else ONE_TO_TWELVE.index(clock["named"].lower()) + 1
    half = (clock["half"] or "").lower()
    if hour > 23 or int(clock["minute"] or 0) > 59 or (half == "a" and hour > 12):
        raise UnreadableTime(f"“{literal(clock[0])}” is not a time of day. Write it like 07:30 or 6pm.")
    if half:
        return [hour % 12 + (12 if half == "p" else 0)]
    return [hour] if hour > 12 or (clock["hour"] or "").startswith("0") else [hour % 12, hour % 12 + 12]


def _minutes(clock: re.Match[str]) -> int:
    def count(words: str | None) -> int:
        return _MINUTES.get((words or "").lower().replace("-", " ")) or int(words or 0)

    offset = count(clock["offset"])
    return count(clock["minute"] or clock["spelt"]) + (-offset if (clock["way"] or "").lower() == "to" else offset)
