"""Finds the phrases of a request that say when, and works out the schedule that they mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from agent_core.features.schedules.parser.errors import ScheduleError, Unplaced
from agent_core.features.schedules.parser.repeats import check_it_repeats, find_repeats, repeating_schedule
from agent_core.features.schedules.parser.schedule import Said, Schedule, ScheduleRequest
from agent_core.features.schedules.parser.vocabulary import masked
from agent_core.text.markdown import literal
from agent_core.text.times.clocks import PART, find_clocks, parts_in, readings
from agent_core.text.times.dates import DATE, DELAY, day_after_delay, read_date, read_delay, which_date
from agent_core.text.times.masking import blank_out, normalize_spaces
from agent_core.text.times.weekdays import EVERY_DAY
from agent_core.text.times.zones import ZONE, find_timezone

FURTHEST = timedelta(days=365)

Phrase = dict[str, re.Match[str]]  # adjacent time words, keyed by the field of `When` that each gives

_PART = rf"\b(?:in the {PART}|at night)\b"
_ONCE = r"\b(?:(?:just|only) (?:this |the )?(?:once|one time)|(?:once|one time) only|as a one-off)\b"
_USUAL_HOURS = {"": 9, "morning": 9, "afternoon": 14, "evening": 18, "night": 20}  # used when no hour is named
_WAKING = r"\b(?:wake (?:me )?up|get up)\b"
_EARLY = r"\b(?:wake|get up|alarm|breakfast|morning|sunrise|flight|airport|taxi|train|shift)\b"
_LATE = r"\b(?:dinner|supper|bed|sleep|party|evening|night|bins|pub|drinks|film|movie|concert|match|game|lock up)\b"
_SOON = timedelta(hours=8)
_TWO_TIMES = "That names more than one time. Please ask for one at a time."


@dataclass(frozen=True, slots=True)
class When:
    """A request's time words, sorted by what they give. At most one of `date`, `delay` and `repeat` is set."""

    said_at: float  # what "tomorrow" and "in an hour" count from
    clock: re.Match[str] | None = None
    part: str = ""  # the part of the day, such as "morning"
    date: re.Match[str] | None = None
    delay: str = ""
    repeat: str = ""
    once: bool = False
    zone: str = ""

    @property
    def has_day(self) -> bool:
        return bool(self.date or self.delay or self.repeat)


def find_phrases(text: str) -> list[Phrase]:
    """Return the runs of words that give a time, in order. The text must already be `masked`."""
    kinds = {
        "delay": re.finditer(DELAY, text, re.I),
        "repeat": find_repeats(text),
        "date": re.finditer(DATE, text, re.I),
        "clock": find_clocks(text),
        "part": re.finditer(_PART, text, re.I),
        "once": re.finditer(_ONCE, text, re.I),
    }
    found = sorted(((each, kind) for kind in kinds for each in kinds[kind]), key=lambda p: (p[0].start(), -p[0].end()))
    phrases: list[Phrase] = []
    end = 0
    for each, kind in found:
        if each.start() < end:
            continue
        if not phrases or text[end : each.start()].strip(" ,") or kind in phrases[-1]:
            phrases.append({})
        phrases[-1][kind], end = each, each.end()
        if "clock" in phrases[-1] and (zone := re.compile(f",? {ZONE}", re.I).match(text, end)):
            phrases[-1]["zone"], end = zone, zone.end()
    return phrases


def without_phrases(text: str, phrases: Sequence[Phrase]) -> str:
    """Return the text with NULs in place of the phrases."""
    return blank_out(text, *(each for phrase in phrases for each in phrase.values()))


def combine_phrases(phrases: Sequence[Phrase], said_at: float) -> When:
    """Combine phrases into one `When`. Raises `Unplaced` if they name two times or two days."""
    found = {kind: each for phrase in phrases for kind, each in phrase.items()}
    words = {kind: each[0] for kind, each in found.items()}
    parts = parts_in(" ".join(words.values()))
    if len(found) < sum(map(len, phrases)) or len(parts) > 1:
        raise Unplaced(_TWO_TIMES)
    if len(found.keys() & {"delay", "repeat", "date"}) > 1 or found.keys() >= {"repeat", "once"}:
        raise Unplaced("That names more than one day. Please ask again with one date, or the days to repeat on.")
    return When(
        said_at, found.get("clock"), min(parts, default=""), found.get("date"), words.get("delay", ""),
        words.get("repeat", ""), "once" in found, found["zone"]["zone"] if "zone" in found else "",
    )  # fmt: skip


def read_only_time(text: str, said_at: float) -> When | None:
    """Parse a text that holds time words and nothing else. Return None for any other text."""
    phrases = find_phrases(text)
    return (
        None
        if not phrases or re.search(r"[^\0 ,]", without_phrases(text, phrases))
        else combine_phrases(phrases, said_at)
    )


def apply_answer(when: When, answer: Said) -> When:
    """Update `when` with the asker's answer to a question. Raises `Unplaced` if the answer is not simply a time."""
    text = normalize_spaces(answer.text).strip(".!?` ")
    text = re.sub(
        r"^(?:(?:oh|ok|okay|no|sorry|i mean[t]?|make it|say|let['’]?s say|how about)[,.]? )+", "", text, flags=re.I
    )
    text = re.sub(r"(?:,? (?:please|pls|thanks|thank you|then))+$", "", text, flags=re.I)
    if part := re.fullmatch(rf"(?:in )?(?:the )?({PART}|[ap]\.?m)s?", text, re.I):
        return replace(when, part=part[1].lower().replace(".", ""))
    day = re.sub(r"^on ", "", text, flags=re.I)
    wordings = [f"{when.repeat} on {day}", f"{when.repeat} on the {day}"] if _lacks_its_day(when.repeat) else []
    for wording in [*wordings, text, f"at {text}", f"on {text}", f"just {text}"]:
        if new := read_only_time(wording, answer.at):
            return _merged(when, new)
    if when.zone and (zone := re.fullmatch(ZONE, text, re.I)):
        return replace(when, zone=zone["zone"])
    raise Unplaced("I did not understand that as a time. Say `tomorrow at 9am` or `in 2 hours`, for example.")


def build_request(
    when: When, topic: str, channel: str, timezone: str, now: float, *, reminder: bool
) -> ScheduleRequest:
    """Build the request. Unless the words mean exactly one schedule, raise `ScheduleError` with a question to ask."""
    zone = timezone if when.zone.lower() in ("", "my time") else find_timezone(when.zone)
    said = datetime.fromtimestamp(when.said_at, ZoneInfo(zone))
    day = _day(when, said, datetime.fromtimestamp(when.said_at, ZoneInfo(timezone)).date())
    if when.delay and not day:
        if when.clock or when.part:
            raise Unplaced(_TWO_TIMES)
        due = when.said_at + min(read_delay(when.delay), 2 * FURTHEST).total_seconds()
        return ScheduleRequest(topic, one_off(due, zone, now), channel, reminder)
    if when.repeat:
        if reminder:
            check_it_repeats(when.repeat)
        repeating_schedule(when.repeat, 0, 0, zone, now)  # report a problem with the days before asking about the hour
    clock, assumed = _clock(when, topic, day, said, reminder=reminder)
    if not when.repeat:
        return ScheduleRequest(topic, one_off(_moment(when, day, clock, said), zone, now), channel, reminder, assumed)
    schedule = repeating_schedule(when.repeat, clock.hour, clock.minute, zone, now)
    if schedule.days != EVERY_DAY and _is_between_days(when, clock):
        raise ScheduleError(
            f"On which days would it be {clock:%H:%M}? Name them, as in `every Saturday at {clock:%H:%M}`."
        )
    return ScheduleRequest(topic, schedule, channel, reminder, assumed)


def one_off(moment: float, timezone: str, now: float) -> Schedule:
    """Build a one-off schedule. Raises `RequestRefused` if the moment is past or more than a year ahead."""
    if moment <= now:
        here = datetime.fromtimestamp(now, ZoneInfo(timezone))
        raise ScheduleError(f"That time has passed: it is now {here:%H:%M} on {here:%A} {here.day} {here:%B}.")
    if moment - now > FURTHEST.total_seconds():
        raise ScheduleError("I can set one up to a year ahead.")
    due = datetime.fromtimestamp(moment, ZoneInfo(timezone))
    return Schedule(due.hour, due.minute, (), timezone, once=moment)


def usual_reading(early: time, late: time, topic: str, *, reminder: bool) -> time | None:
    """Choose what people usually mean by an hour with no am or pm. Return None if there is no usual meaning.

    12 to 3 is after noon and 8 to 11 is before noon, unless words in the topic, such as "wake up", suggest otherwise.
    """
    topic = masked(topic, describing=False)
    if re.search(_WAKING, topic, re.I) and early.hour >= 4:
        return early
    if early.hour <= 3:
        return None if re.search(_EARLY if early.hour else "bed|sleep|night", topic, re.I) else late
    return early if early.hour >= (8 if reminder else 7) and not re.search(_LATE, topic, re.I) else None


def _lacks_its_day(repeat: str) -> bool:
    return bool(re.search(r"(?:week|month|fortnight)(?:s|ly)?$", repeat, re.I))


def _merged(old: When, new: When) -> When:
    if new.delay and not day_after_delay(new.delay, date.min):
        return new
    days = new if new.has_day or (new.once and old.repeat) else old
    is_settled = new.clock and len(readings(new.clock)) == 1
    return When(
        days.said_at if days.has_day else new.said_at,
        new.clock or old.clock,
        new.part or ("" if is_settled and not _is_night(days) else old.part),
        days.date,
        days.delay,
        days.repeat,
        (new.once or old.once) and not days.repeat,
        new.zone or old.zone,
    )


def _day(when: When, said: datetime, askers_today: date) -> date | None:
    """Return the day that was named, if any.

    `said` is in the time zone that the request named, where the date may differ from the asker's. If that changes the
    result, this raises a question about which date is meant.
    """
    days = [
        read_date(when.date, today) if when.date else day_after_delay(when.delay, today) if when.delay else None
        for today in sorted({said.date(), askers_today})
    ]
    if days[0] and days[-1] and days[0] != days[-1]:
        raise which_date(days[0], days[-1])
    return days[0]


def _clock(when: When, topic: str, day: date | None, said: datetime, *, reminder: bool) -> tuple[time, str]:
    """Return the time of day, and a sentence on any assumption that was made about it."""
    if not when.clock:
        if when.delay and not when.part:
            return said.time(), ""
        usual = time(_USUAL_HOURS.get(when.part, 9))
        is_gone = day and _moment(when, day, usual, said) <= said.timestamp() and day == said.date()
        if not reminder or is_gone or when.part not in _USUAL_HOURS:
            raise ScheduleError("At what time?")
        return usual, f"You named no hour, so I chose {usual:%H:%M}."
    words = literal(when.clock[0])
    if not (possible := readings(when.clock, when.part)):
        raise ScheduleError(f"“{words}” does not go with “{when.part}”. At what time?")
    if len(possible) == 1:
        return possible[0], ""
    if not (chosen := _likely(possible[0], possible[1], when, topic, day, said, reminder=reminder)):
        raise ScheduleError(f"Do you mean {possible[0]:%H:%M} or {possible[1]:%H:%M}?")
    if chosen == time(12):
        return chosen, ""
    return chosen, f"I took “{words}” to mean {'before' if chosen.hour < 12 else 'after'} noon."


def _likely(
    early: time, late: time, when: When, topic: str, day: date | None, said: datetime, *, reminder: bool
) -> time | None:
    """Choose between the am and pm readings of an hour. Return None if the asker must be asked."""
    if day == said.date() and early <= said.time():
        return late
    usual = usual_reading(early, late, topic, reminder=reminder)
    if when.has_day:
        return usual
    # If no day is named, the usual reading counts only if it is also the one that comes next.
    early_at, late_at = (_moment(when, None, each, said) for each in (early, late))
    is_soon = 4 <= early.hour <= 6 and late_at - said.timestamp() <= _SOON.total_seconds()
    if is_soon and not re.search(_EARLY, topic, re.I):
        return late
    if usual == late and said.hour >= 12:  # "at 3", said at 4 in the afternoon, does not mean 3am
        return late if said.hour < 20 else None
    return usual if usual == (early if early_at < late_at else late) else None


def _moment(when: When, day: date | None, clock: time, said: datetime) -> float:
    """Return the Unix time of `clock` on `day`, or of its next occurrence if there is no day."""
    if not day:
        today = datetime.combine(said.date(), clock, said.tzinfo)
        return (today if today.timestamp() > said.timestamp() else today + timedelta(1)).timestamp()
    due = datetime.combine(day, clock, said.tzinfo)
    if not _is_between_days(when, clock):
        return due.timestamp()
    if _is_night(when) or day == said.date():  # the small hours that follow that day
        return (due if day == said.date() and due > said else due + timedelta(1)).timestamp()
    after = day + timedelta(1)
    raise ScheduleError(
        f"That could be two nights. Say `{day.day} {day:%B} at {clock:%H:%M}` for the start of {day:%A}, or "
        f"`{after.day} {after:%B} at {clock:%H:%M}` for its end."
    )


def _is_night(when: When) -> bool:
    return bool(when.date and "night" in when.date[0].lower())


def _is_between_days(when: When, clock: time) -> bool:
    """Whether the time is in the small hours, so that "Friday" could mean the night before Friday or after it."""
    return clock.hour < 6 and (when.part == "night" or bool(when.clock and when.clock["word"]))
