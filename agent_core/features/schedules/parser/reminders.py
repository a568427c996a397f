"""Reading the words after "remind me"."""

import re
from collections.abc import Sequence
from functools import reduce

from agent_core.features.schedules.parser.channels import split_channel
from agent_core.features.schedules.parser.errors import Unplaced
from agent_core.features.schedules.parser.schedule import Said, ScheduleRequest
from agent_core.features.schedules.parser.topics import check_placed, check_self_contained, separated, topic_in
from agent_core.features.schedules.parser.when import amended, gather, wish_for
from agent_core.text.times.errors import ScheduleError
from agent_core.text.times.masking import tidied

REMINDER_EXAMPLE = "`remind me to call Sam tomorrow at 3`"

_ASKS = (
    r"(?:(?:of|about|again|in|on|at|to),? )?"
    r"(?:who|whom|whose|what|when(?! I (?:get|am|arrive|leave)\b)|where|which|why|how|if|whether)\b"
)
_ERRAND = r"(?:to|every|each|later|soon|tonight|tomorrow|next)\b|:|$"
_MAY_BE_AN_ERRAND = r"(?:at|in|on|that)\b"  # or a question: "remind me in Python how to sort"
_RECALLS = r"(?:the|my|our|your|his|her|their|again|is|was|did|do|does)\b"  # "remind me the name of…"


def read_reminder(text: str, timezone: str, now: float, answers: Sequence[Said] = ()) -> ScheduleRequest | None:
    """None for a question, such as "remind me who won on Friday" or "remind me about Ohm's law".

    `answers` are the asker's replies to the questions that this raised before.
    """
    text = tidied(text)
    if re.match(_ASKS, text, re.I):
        return None
    phrases, rest = separated(text)
    channel = ""
    if re.search(r"^[\0 ]*in (?:#|this |the )|\0[ ,]*in (?:#|this channel)", rest, re.I):
        rest, channel = split_channel(rest)  # in "to post it in #eng tomorrow", the channel is part of the errand
    is_errand = bool(re.match(_ERRAND, text, re.I) or rest.startswith("\0"))
    try:
        check_placed(phrases, rest)
        when = gather(phrases, now)
    except Unplaced as doubt:
        raise Unplaced(str(doubt), certain=is_errand) from None
    if not (phrases or is_errand or re.match(_MAY_BE_AN_ERRAND, text, re.I)):
        return None
    if re.match(_RECALLS, rest, re.I) or not (phrases or is_errand):
        raise Unplaced(f"What shall I remind you of, and when? Say {REMINDER_EXAMPLE}, for example.")
    when, topic = reduce(amended, answers, when), topic_in(rest)
    if not (when.has_day or when.clock or when.part):
        raise ScheduleError("When? Say `tomorrow at 9` or `in 2 hours`, for example.")
    check_self_contained(when, topic)
    return wish_for(when, topic, channel, timezone, answers[-1].at if answers else now, reminder=True)
