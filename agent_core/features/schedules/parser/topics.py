"""Separates a request's topic from its time phrases, and checks that no time word is left in the topic."""

import re
from collections.abc import Sequence

from agent_core.features.schedules.parser.due_time import Phrase, When, find_phrases, without_phrases
from agent_core.features.schedules.parser.errors import ScheduleError, Unplaced
from agent_core.features.schedules.parser.repeats import check_unlimited
from agent_core.features.schedules.parser.vocabulary import (
    DAY_WORDS,
    HOLIDAYS,
    HOUR_WORDS,
    NUMBER_WORD,
    has,
    masked,
    time_words,
)
from agent_core.text.markdown import literal
from agent_core.text.times.masking import normalize_spaces
from agent_core.text.times.weekdays import DAY

_ADVICE = "Say when in plain words, and put the topic in quotation marks if it has words about time."
_THANKS = r"(?:[,.!]? ?\b(?:please|pls|thanks|thank you|thx|ty|cheers)\b)+[.! ]*$"
# A topic may go on after the time with one of these. Anything else there may qualify the time, as "sharpish" does.
_LINK = r"""(?:to|that|about|of|re|on|so|because|for|with|I|we)\b|[:;–—"“`-]"""
# Just before the time, these make it the time of something else: "book a table for 7pm", "the call is at 3".
_TIES = (
    r"\b(?:for|from|by|of|to|or|and|than|between|past|around|not|due|is|are|be|starts?|begins?|ends?|opens?|closes?"
    r"|leaves|expires|held|the|a|[ap]m|(?<!about )(?<!of )this)"
)
_LABEL = r"\b(?:pr|mr|issue|ticket|bug|room|no\.?|number|chapter|page|version|build|step|item|order|invoice|gate) "
_LOOSE_NUMBER = rf"(?<![\w#$€£.,-])(?:\d\d?(?:\.\d\d?\.?)?|[012]?\d[0-5][05]|{NUMBER_WORD})"
_BEFORE_A_DAY = rf"\b(?:all|any|some|most|that|other|(?:up)?coming|{HOLIDAYS})"  # "Easter Monday"
_PAST = (
    r"\b(?:was|were|did|happened|yesterday|ago|(?:I|we|you|he|she|they|who|what|that) "
    r"(?:\w+[^e\W]ed|agreed|said|had|made|met|sent|got|took|won|wrote|told|saw|spoke|went|gave|bought|found))\b"
)


def split_time_phrases(text: str) -> tuple[list[Phrase], str]:
    """Return the phrases that give a time, and the text with NULs in their place."""
    text = re.sub(_THANKS, "", text, flags=re.I)
    phrases = find_phrases(masked(text))
    return phrases, without_phrases(text, phrases)


def topic_in(rest: str) -> str:
    topic = normalize_spaces(rest).strip(" ,.:;-–—!")
    return quoted[1] if (quoted := re.fullmatch(r'["“]([^"“”]+)["”]', topic)) else topic


def is_about_the_past(text: str) -> bool:
    """Whether the text speaks of the past."""
    return bool(re.search(_PAST, text, re.I))


def check_placed(phrases: Sequence[Phrase], rest: str) -> None:
    """Raise `Unplaced` unless the phrases hold every time word, and say when the request itself is due."""
    plain = masked(rest)
    repeats = any("repeat" in phrase for phrase in phrases)
    if repeats:
        check_unlimited(re.sub(r"^[^\0]*?(?=(?:\S+ ){0,4}\0)", "", plain))
    if stray := time_words(plain) or _beside_the_time(phrases, rest):
        raise Unplaced(f"I could not place “{literal(stray[0][:40])}”. {_ADVICE}")
    if len(phrases) > 1 and not repeats and re.search(r"\0.*\w.*\0", rest):
        raise Unplaced(f"That may name more than one time. {_ADVICE}")  # "on Monday to book a table at 7pm"


def check_self_contained(when: When, topic: str) -> None:
    """Ask for the day or hour if only the topic mentions one, as in "tomorrow about my 8am call"."""
    described = masked(topic, describing=False)
    if not when.has_day and has(DAY_WORDS, described):
        raise ScheduleError("On which day?")
    if not (when.clock or when.delay) and has(HOUR_WORDS, described):
        raise ScheduleError("At what time?")


def _next_words(rest: str) -> str:
    return rest.lstrip("\0 ,").partition("\0")[0].strip(" ,.!?")


def _beside_the_time(phrases: Sequence[Phrase], rest: str) -> list[str]:
    """Return the words next to a time phrase that may change its meaning."""
    stray = []
    for phrase in phrases:
        start, end = min(each.start() for each in phrase.values()), max(each.end() for each in phrase.values())
        before, after = rest[:start].rpartition("\0")[2].strip(" ,"), _next_words(rest[end:])
        words = " ".join(each[0] for each in phrase.values())
        stray += re.findall(rf"{_TIES}$", before, re.I)
        if not re.search(rf"{_LABEL}\d+$", before, re.I):
            stray += re.findall(rf"{_LOOSE_NUMBER}$", before, re.I)
        if re.match(DAY, words, re.I):
            stray += re.findall(rf"{_BEFORE_A_DAY}$", before, re.I)
        if re.match(r"\d", words) and re.search(r"\bin$", before, re.I):  # "in 1:30"
            stray.append(f"in {words}")
        if before and re.match(r"\d\d?:\d[1-46-9]\b(?! ?[ap]m)", words, re.I):  # "John 3:16"
            stray.append(words)
        is_ahead = phrase.keys() & {"delay", "repeat"} or re.search("tomorrow|tmr|next|tonight", words, re.I)
        if is_about_the_past(before) and not is_ahead:  # "the file that I promised on Monday"
            stray.append(words)
        if after and not re.match(_LINK, after, re.I):
            stray.append(after)
        stray += re.findall(rf"^(?:to|for|of|on|[–—-]) ?{_LOOSE_NUMBER}\b", after, re.I)  # "at 3 to 4"
    return stray
