"""Checks a model's reading of a schedule request against the calendar and against the asker's own words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from agent_core.conversation.refusals import RequestRefused
from agent_core.features.schedules.parser.due_time import (
    FURTHEST,
    Phrase,
    build_request,
    combine_phrases,
    one_off,
    usual_reading,
)
from agent_core.features.schedules.parser.errors import ScheduleError
from agent_core.features.schedules.parser.repeats import (
    NOT_IN_EVERY_MONTH,
    check_repetition,
    check_unlimited,
    every_few_weeks,
)
from agent_core.features.schedules.parser.schedule import HERE, Said, Schedule, ScheduleRequest
from agent_core.features.schedules.parser.topics import split_time_phrases
from agent_core.features.schedules.parser.vocabulary import (
    DAY_WORDS,
    HOUR_WORDS,
    NUMBER_WORD,
    REPEAT_WORDS,
    SHIFT_WORDS,
    SPAN_WORDS,
    ZONE_WORDS,
    has,
    masked,
    time_words,
)
from agent_core.text.times.clocks import parts_in, readings
from agent_core.text.times.dates import read_date
from agent_core.text.times.masking import normalize_spaces
from agent_core.text.times.weekdays import days_in
from agent_core.text.times.zones import find_timezone

NOT_UNDERSTOOD = "I did not understand when. Say `tomorrow at 9am` or `every Monday at 14:00`, for example."
_FOR_ALL = r"\b(?:us|here|everyone|everybody|(?:this|the|our) (?:channel|thread|team))\b"
_VAGUE = r"\b(?:few|couple|several|some ?time|soon|or|by|between|yesterday|ish|(?<!a )half(?! past| an))\b"


@dataclass(frozen=True, slots=True)
class Proposal:
    """A model's reading of a request. It gives either `minutes`, or a `clock` with a `day` or days to repeat on."""

    reminder: bool
    topic: str
    minutes: float = 0  # from now
    clock: time | None = None
    day: date | None = None
    weekdays: tuple[int, ...] = ()
    weeks: int = 1
    monthly: int = 0  # as in `Schedule`
    timezone: str = ""
    channel: str = ""


def to_request(proposal: Proposal, said: Sequence[Said], timezone: str, context: Sequence[str] = ()) -> ScheduleRequest:
    """Turn a proposal into a request, or raise `ScheduleError` if it is not valid.

    The topic must come from the asker's words: those in `said`, or their other messages in `context`.
    """
    words, topic = " ".join(each.text for each in said), normalize_spaces(proposal.topic).strip(" ,.:;")
    known = " ".join([words, *context]).lower()
    is_own = all(word[:4] in known for word in re.findall(r"\w{4,}", topic.lower()))
    if not is_own or not (topic or proposal.reminder) or len(topic) > len(known):
        raise ScheduleError("What is it to be about? Please say it all in one.")
    zone = find_timezone(proposal.timezone) if proposal.timezone else timezone
    schedule = _schedule(proposal, zone, said[-1].at)
    latest = _latest(rf"{REPEAT_WORDS}|{DAY_WORDS}|once", said)
    check_repetition(masked(latest) if schedule.once else _without_topics(latest, [topic]))
    if not schedule.once:
        check_unlimited(_without_topics(latest, [topic]))
    return ScheduleRequest(topic, schedule, _channel(proposal.channel, words), proposal.reminder)


def matches_words(requests: Sequence[ScheduleRequest], said: Sequence[Said], timezone: str) -> bool:
    """Whether the asker's words clearly support the model's reading. If not, the asker must confirm it."""
    topics = [request.topic for request in requests]
    words = " \0 ".join(_without_topics(each.text, topics) for each in said)
    phrases, rest = split_time_phrases(words)
    last, _ = split_time_phrases(_without_topics(said[-1].text, topics))
    timed = last if any("clock" in phrase for phrase in last) else phrases  # an answer overrules the request
    if not _topics_are_apart(topics, words) or re.search(_VAGUE, rest, re.I):
        return False
    if len(requests) == len(said) == 1 and phrases and not (time_words(rest) or re.search(r"\d", rest)):
        return _grammar_agrees(requests[0], phrases, said[0].at, timezone)
    repeats = has(REPEAT_WORDS, words) or any("repeat" in phrase for phrase in phrases)
    return (
        repeats == any(not request.schedule.once for request in requests)
        and _zones_agree(requests, phrases, words, timezone)
        and _days_agree(requests, phrases, words, rest, said[0].at)
        and _hours_agree(requests, timed, words, rest)
    )


def _schedule(proposal: Proposal, zone: str, now: float) -> Schedule:
    clock, repeats = proposal.clock, bool(proposal.weekdays or proposal.monthly)
    if proposal.minutes > 0 and not (clock or proposal.day or repeats):
        return one_off(now + min(proposal.minutes * 60, 2 * FURTHEST.total_seconds()), zone, now)
    if not clock or proposal.minutes or bool(proposal.day) == repeats:
        raise ScheduleError(NOT_UNDERSTOOD)
    if proposal.day:
        return one_off(datetime.combine(proposal.day, clock, ZoneInfo(zone)).timestamp(), zone, now)
    if not -1 <= proposal.monthly <= (4 if proposal.weekdays else 28):
        raise ScheduleError(NOT_IN_EVERY_MONTH)
    if not 1 <= proposal.weeks <= (1 if proposal.monthly else 4):
        raise ScheduleError("I can repeat every one to four weeks, or monthly.")
    schedule = Schedule(clock.hour, clock.minute, proposal.weekdays, zone, monthly=proposal.monthly)
    return every_few_weeks(schedule, proposal.weeks, now)


def _channel(proposed: str, words: str) -> str:
    """Accept the proposed channel only if the asker named it. Otherwise return "", which means the asker alone."""
    name = proposed.strip().lstrip("#").lower()
    if name and re.search(rf"#{re.escape(name)}(?![\w-])|\bthe {re.escape(name)} channel", words, re.I):
        return f"#{name}"
    return HERE if name == HERE and re.search(_FOR_ALL, words, re.I) else ""


def _latest(kind: str, said: Sequence[Said]) -> str:
    """Return the last message with a word of this kind, since a later message overrules an earlier one."""
    return next((each.text for each in reversed(said) if has(kind, masked(each.text))), "")


def _without_topics(text: str, topics: Sequence[str]) -> str:
    """Return the text with the topics taken out, and masked."""
    text = normalize_spaces(text)
    for topic in filter(None, topics):
        text = re.sub(rf"(?<!\w){re.escape(topic)}(?!\w)", "…", text, count=1, flags=re.I)
    return masked(text)


def _topics_are_apart(topics: Sequence[str], words: str) -> bool:
    """Whether the topics can be told from the schedule.

    A topic may mention a time, as "book the room for Friday" does, provided that the other words give a complete time.
    """
    topic = masked(" ".join(f"on {each}" for each in topics))
    if not time_words(topic):
        return True
    is_whole = has(SPAN_WORDS, words) or (has(HOUR_WORDS, words) and has(f"{DAY_WORDS}|{REPEAT_WORDS}", words))
    return is_whole and not has(f"{REPEAT_WORDS}|{ZONE_WORDS}", topic)


def _grammar_agrees(request: ScheduleRequest, phrases: Sequence[Phrase], now: float, timezone: str) -> bool:
    """Whether the grammar gets the same schedule from the time phrases, once the model has split off the topic."""
    try:
        when = combine_phrases(phrases, now)
        read = build_request(when, request.topic, "", timezone, now, reminder=request.reminder).schedule
    except RequestRefused:
        return False
    if not (request.reminder or when.has_day or when.once):
        return False
    return abs(read.once - request.schedule.once) < 60 if read.once else read == request.schedule


def _zones_agree(requests: Sequence[ScheduleRequest], phrases: Sequence[Phrase], words: str, timezone: str) -> bool:
    used = {request.schedule.timezone for request in requests}
    if not (named := {phrase["zone"]["zone"] for phrase in phrases if "zone" in phrase}):
        return used == {timezone} and not has(ZONE_WORDS, words)
    try:
        return used == set(map(find_timezone, named))
    except RequestRefused:  # such as IST, which is three zones
        return False


def _days_agree(
    requests: Sequence[ScheduleRequest], phrases: Sequence[Phrase], words: str, rest: str, now: float
) -> bool:
    """Whether the proposed days are the ones that the asker named.

    If other words shift the days, as "the day before" does, this checks only that the model had some day to work from.
    """
    dues = [request.schedule.next_after(now) for request in requests]
    named = set(days_in(words))
    used = {
        day for request, due in zip(requests, dues, strict=True) for day in request.schedule.days or [due.weekday()]
    }
    if has(r"next (?:mon|tue|wed|thu|fri|sat|sun)\w*|after next|midnight", words):  # people disagree on what these mean
        return False
    is_moved = has(r"(?:days?|night|evening|morning) (?:before|after|early|prior)|except|but|not", rest)
    if named and used != named and not is_moved:
        return False
    dates = [phrase["date"] for phrase in phrases if "date" in phrase]
    if has(rf"{DAY_WORDS}|days?|weeks?|fortnight|months?|years?", rest):
        return bool(dates or named or has(rf"\d+\w*|{NUMBER_WORD}|first|last|\w+(?<!mon)th|third|second", rest))
    today = datetime.fromtimestamp(now, dues[0].tzinfo).date()
    try:
        return not dates or {read_date(each, today) for each in dates} == {due.date() for due in dues}
    except RequestRefused:
        return False


def _hours_agree(requests: Sequence[ScheduleRequest], phrases: Sequence[Phrase], words: str, rest: str) -> bool:
    """Whether the proposed hours are the ones that the asker named, with no guess at am or pm.

    An hour that the model chose itself does not agree.
    """
    used = {time(request.schedule.hour, request.schedule.minute) for request in requests}
    is_moved = has(SHIFT_WORDS, rest) and has(r"min\w*|h(?:ou)?rs?|\d+ ?(?:min\w*|h)", words)
    if not (clocks := [phrase["clock"] for phrase in phrases if "clock" in phrase]):
        numbers = set(map(int, re.findall(r"(?<!\d)\d\d?(?!\d|st|nd|rd|th)", rest)))
        is_delay = has(r"(?:in|timer|for)\b.* \d*(?:min\w*|h(?:ou)?rs?|sec\w*)", words) and not has(SHIFT_WORDS, rest)
        return is_delay or all(
            each.hour in numbers and each.hour >= 8 and each.minute in (0, *numbers) for each in used
        )
    meant = set()
    for clock in clocks:
        try:
            possible = readings(clock, min(parts_in(clock[0]) or parts_in(words), default="")) or readings(clock)
        except RequestRefused:
            return False
        topic, reminder = requests[0].topic, requests[0].reminder
        meant.add(
            possible[0] if len(possible) == 1 else usual_reading(possible[0], possible[1], topic, reminder=reminder)
        )
    return None not in meant and (used != meant if is_moved else used == meant)
