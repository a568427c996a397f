"""Reading the words after "brief me"."""

import re
from collections.abc import Sequence
from functools import reduce

from agent_core.features.schedules.parser.channels import split_channel
from agent_core.features.schedules.parser.errors import Unplaced, Unsupported
from agent_core.features.schedules.parser.schedule import Said, ScheduleRequest
from agent_core.features.schedules.parser.topics import (
    check_placed,
    check_self_contained,
    looks_back,
    separated,
    topic_in,
)
from agent_core.features.schedules.parser.vocabulary import HOUR_WORDS, REPEAT_WORDS, has, masked
from agent_core.features.schedules.parser.when import Phrase, amended, gather, wish_for
from agent_core.text.times.clocks import is_plainly_a_time
from agent_core.text.times.errors import ScheduleError
from agent_core.text.times.masking import tidied

EXAMPLE = "`brief me on the weather at 7:30 on weekdays`"


def read_briefing(text: str, timezone: str, now: float, answers: Sequence[Said] = ()) -> ScheduleRequest | None:
    """None for a question, such as "brief me on the French Revolution" or "brief me on the weather tomorrow".

    `answers` are the asker's replies to the questions that this raised before.
    """
    phrases, rest = separated(tidied(text))
    rest, channel = split_channel(rest)
    if _is_a_question(text, phrases, rest):
        return None
    check_placed(phrases, rest)
    when = gather(phrases, now)
    is_plain = bool(when.repeat or when.delay or rest.startswith("\0") or (when.date and when.clock))
    if not when.clock and re.search(r"\b(?:how|why)\b", rest, re.I):  # "how to run every day"
        is_plain = False
    if not (is_plain or (when.clock and is_plainly_a_time(when.clock))):  # "the meeting at 3" may be a topic
        raise Unplaced(f"When? Say it all in one, such as {EXAMPLE}.")
    topic = re.sub(r"^(?:on|about|with)\b:?", "", topic_in(rest), flags=re.I).strip(" ,:")
    if not topic:
        raise Unsupported(f"On what? Say it all in one, such as {EXAMPLE}.")
    when = reduce(amended, answers, when)
    if not (when.has_day or when.once):
        raise ScheduleError("On which days? Say `every day`, `on weekdays`, `tomorrow` or `just once`, for example.")
    check_self_contained(when, topic)
    return wish_for(when, topic, channel, timezone, answers[-1].at if answers else now, reminder=False)


def _is_a_question(text: str, phrases: Sequence[Phrase], rest: str) -> bool:
    """Its words on time, if it has any, say what it is about."""
    kinds = {kind for phrase in phrases for kind in phrase}
    if kinds & {"repeat", "delay", "once"} or rest.startswith("\0") or has(REPEAT_WORDS, masked(rest)):
        return False
    if looks_back(text):
        return True
    clocks = [phrase["clock"] for phrase in phrases if "clock" in phrase]
    if clocks and kinds == {"clock"}:
        return not any(clock["at"] or clock["half"] or clock["word"] for clock in clocks)  # "John 3:16"
    return not has(rf"{HOUR_WORDS}|later|(?:after|before) (?:lunch|dinner|work)", masked(text)) and not clocks
