"""Decides whether a message asks for a reminder or a briefing, and parses it if it does.

`read_request` recognises the opening words, such as "remind me" or "brief me". `read_reminder` and `read_briefing`
parse what follows.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from agent_core.features.schedules.parser.due_time import (
    Phrase,
    apply_answer,
    build_request,
    combine_phrases,
    read_only_time,
)
from agent_core.features.schedules.parser.errors import ScheduleError, Unplaced, Unsupported
from agent_core.features.schedules.parser.schedule import HERE, Said, ScheduleRequest
from agent_core.features.schedules.parser.topics import (
    check_placed,
    check_self_contained,
    is_about_the_past,
    split_time_phrases,
    topic_in,
)
from agent_core.features.schedules.parser.vocabulary import HOUR_WORDS, REPEAT_WORDS, has, masked, time_words
from agent_core.text.times.clocks import HOUR_WORD, find_clocks, is_plainly_a_time
from agent_core.text.times.dates import DELAY
from agent_core.text.times.masking import blank_out, normalize_spaces

LONGEST_REQUEST = 2_000
LONGEST_ANSWER = 120
LONGEST_LOOSE_REQUEST = 400  # a longer message is more likely to hold pasted text than to ask for a schedule
# Whom it is for: the asker, everyone here, or a channel.
FOR_WHOM = r"(?:me|us|everyone|(?:this|the) (?:channel|thread|team)|#[\w-]+)(?![\w'’-])"

_POLITE = (
    r"(?:[/!,:] ?)?(?:(?:hey|hi|hello|ok|okay|oh|and|also|thanks|footnote|please|pls|plz"
    r"|(?:can|could|would|will) (?:you|u)|I(?: need| want|['’]d like| would like) you to)[,:!]? ){0,5}"
)
_A_REMINDER = r"(?:(?:set(?: up)?|add|create|make|schedule|send|give)(?: me)?|I(?: need| want|['’]d like)) a reminder\b"
_OPENING = (
    rf"{_POLITE}(?:(?P<lead>[^.!?]{{3,60}}?),? {_POLITE})??"
    rf"(?:(?P<noun>{_A_REMINDER})|don['’]?t let me forget\b"
    rf"|(?P<verb>remind|ping|nudge|brief|send) (?P<whom>{FOR_WHOM}))[:,]? ?(?P<words>.*)"
)
_ANOTHER_PERSON = (
    rf"{_POLITE}remind (?!{FOR_WHOM}|myself\b)@?[\w.-]+(?: [\w.-]+)? (?:to|at|in|on|about|that|tomorrow)\b"
)
_THINGS = r"(?:reminders?|briefings?)\b"
_CHANGE = (
    rf"{_POLITE}(?:move|change|reschedule|postpone|snooze|edit|pause|shift|push) (?:my|the|that) [^.?]{{0,40}}{_THINGS}"
)
# In "send me the trains that leave every day at 8", the time belongs to the trains.
_CLAUSE = r"\b(?:that|which|who|what|when|where|why|how|if|cron\w*|list|for|to|\w+(?<!brief)ing|\w+ed|open|runs?)\b"

# Wordings that are left to a model. `_ALERTS` and `_DELIVERS` count only if the message also names a time.
_ABOUT_SCHEDULES = (
    rf"\b(?:my|our|any) (?:\S+ ){{0,3}}{_THINGS}|^{_POLITE}(?:cancel|stop|delete|remove|drop|scrap|clear|kill|turn off"
    rf"|get rid of|forget|never ?mind|no more|list|set|add|create|schedule)\b[^.?]{{0,60}}\b{_THINGS}"
    r"|\b(?:stop|quit|no need to|don['’]?t|do not) (?:remind|brief|ping|sending)\w* (?:me|us)\b"
    rf"|\b(?:I|we) (?:have|got|set)\b[^.?]{{0,20}}\b(?:scheduled|{_THINGS})|\b{_THINGS} (?:do|have|did) I\b"
    r"|\berinnere? (?:mich|uns)|rappelle[sz]?[- ](?:moi|nous)|recu[eé]rda(?:me|nos)|lembr[ae][- ]me|me lembr[ae]"
    r"|ricordami|herinner mij?e?|påminn m[ei]g|przypomnij mi|напомни|提醒我|リマインド"
)
_ALERTS = (
    r"\b(?:(?:remind|brief|ping|nudge|notify|alert|wake|buzz|poke|warn|message|dm|text|bug|shout at) (?:me|us|myself)"
    r"|(?:r[emin]{3,5}d|b[rie]{2,3}f|nag|prod|chase|pester) (?:me|us)|hit (?:me|us) up"
    r"|(?:shoot|drop|send) (?:me|us) an? (?:message|line|note|dm|text)"
    r"|(?:be|get) (?:reminded|briefed|pinged|notified)|(?:a|an) (?:\w+ )?(?:reminder|briefing|nudge|ping|timer|alarm)"
    rf"|make sure (?:I|we)|let me forget)\b|^{_POLITE}(?:schedule|reminder)\b"
)
_DELIVERS = (
    r"\b(?:(?:send|give|tell|show|update|get|keep) (?:me|us)|let (?:me|us) know|(?:post|send|share)\b.* (?:here|in #)"
    r"|I(?: want|['’]d like| would like)|can I (?:get|have))|^(?:every|each)\b"
)
_WITHOUT_A_TIME = rf"{_POLITE}(?:don['’]?t let me forget|remind (?:me|us) (?:when|once) \w+ (?:is|are|gets) .+ to \w)"
_ON_OTHER_WORK = rf"{_POLITE}(?:how|why|translate|write|draft|rewrite|summari[sz]e|proofread|explain|fix|define)\b"

REMINDER_EXAMPLE = "`remind me to call Sam tomorrow at 3`"

_ASKS = (
    r"(?:(?:of|about|again|in|on|at|to),? )?"
    r"(?:who|whom|whose|what|when(?! I (?:get|am|arrive|leave)\b)|where|which|why|how|if|whether)\b"
)
_TASK = r"(?:to|every|each|later|soon|tonight|tomorrow|next)\b|:|$"
_MAY_BE_A_TASK = r"(?:at|in|on|that)\b"  # or a question: "remind me in Python how to sort"
_RECALLS = r"(?:the|my|our|your|his|her|their|again|is|was|did|do|does)\b"  # "remind me the name of…"

EXAMPLE = "`brief me on the weather at 7:30 on weekdays`"

_CHANNEL = r",? ?\b(?:(?:in|into|to) (?:(?:the )?(#[\w-]+)(?: channel)?|(?:this|the(?: ([\w-]+))?) channel\b))"
# In "what was said in #eng", the channel is part of the topic.
_ABOUT_TALK = r"\b(?:what|messages|posts|discussions?|activity|threads)\b[^\0]*"


def read_request(text: str, timezone: str, now: float, answers: Sequence[Said] = ()) -> ScheduleRequest | None:
    """Parse a whole message. Return None if it is not about the asker's schedules.

    Raises `Unplaced` if a model should read it instead, and otherwise `RequestRefused` with a question or a refusal.
    """
    if len(text) > LONGEST_REQUEST:
        return None
    text = _unformatted(text)
    if (found := re.fullmatch(_OPENING, text, re.I)) and (words := _words_of(found)) is not None:
        read = read_briefing if (found["verb"] or "").lower() in ("brief", "send") else read_reminder
        whom = found["whom"] or "me"
        channel = whom if whom.startswith("#") else "" if whom.lower() == "me" else HERE
        request = read(words, timezone, now, answers)
        if not request and re.match(_WITHOUT_A_TIME, text, re.I):
            raise Unplaced(f"Please say it like {REMINDER_EXAMPLE}.")
        return request and replace(request, channel=request.channel or channel)
    if re.match(_ANOTHER_PERSON, text, re.I):
        raise Unsupported("I remind only whoever asks, or a channel. Say `remind me` or `remind us`.")
    if re.match(_CHANGE, text, re.I):
        raise Unsupported("I cannot change one. Cancel it and set another; `briefings` lists them.")
    if _may_be_a_request(text):
        raise Unplaced(f"Please say it like {REMINDER_EXAMPLE} or {EXAMPLE}.")
    return None


def opens_a_request(text: str) -> bool:
    """A cheap check for whether `read_request` might parse or refuse the message without a model's help."""
    if len(text) > LONGEST_REQUEST or not re.search(r"remind|brief|ping|nudge|send|forget", text, re.I):
        return False
    text = _unformatted(text)
    return bool(re.fullmatch(_OPENING, text, re.I) or re.match(f"{_ANOTHER_PERSON}|{_CHANGE}", text, re.I))


def names_a_time_for_me(text: str) -> bool:
    """Whether the message has what every request needs: whom it is for, and a time or a word such as "forget"."""
    if len(text) > LONGEST_LOOSE_REQUEST or not re.search(r"\b(?:me|us|myself)\b", text, re.I):
        return False
    return bool(time_words(text) or re.search(rf"\d|\b(?:remind|brief|forget|{HOUR_WORD})\b", text, re.I))


def may_be_a_time(text: str) -> bool:
    """A cheap check for whether a message may answer a question such as "At what time?"."""
    return may_be_an_answer(text) and bool(time_words(text) or re.search(rf"\d|\b(?:am|{HOUR_WORD})\b", text, re.I))


def may_be_an_answer(text: str) -> bool:
    """Whether a message may reply to a question about a request, instead of being a request or a question itself."""
    if len(text) > LONGEST_ANSWER or opens_a_request(text):
        return False
    return not (
        text.rstrip().endswith("?") and re.match(r"(?:who|what|when|where|which|why|how(?! about))\b", text, re.I)
    )


def _unformatted(text: str) -> str:
    """Strip the emphasis, code marks and closing punctuation around a message."""
    return re.sub(r"^`(.*)`$", r"\1", normalize_spaces(text).strip("*_ ")).rstrip(".!? ")


def _words_of(found: re.Match[str]) -> str | None:
    """Return the words that give the time and the topic, or None if the opening may not be a request."""
    words = found["words"]
    if found["noun"]:  # "set a reminder for 4pm to…"
        words = re.sub(r"^for (?=\d\d?(?: to\b|$| ?[:.ap]))", "at ", words, flags=re.I)
        words = re.sub(r"^for (?:me )?", "", words, flags=re.I)
        words = words if found["lead"] else f": {words}"  # the colon marks it as a task, not a question
    if found["lead"]:
        with suppress(Unplaced):
            if read_only_time(found["lead"], 0):
                return _if_sure(found, f"{found['lead']} {words}")
        return None
    return _if_sure(found, words)


def _if_sure(found: re.Match[str], words: str) -> str | None:
    """Return the words to parse, or None. "Send" counts as a request only with a simple topic and repeating days."""
    if (found["verb"] or "").lower() != "send":
        return words
    phrases, rest = split_time_phrases(f"on {words}")
    is_plain = len(topic_in(rest).split()) <= 8 and not re.search(_CLAUSE, rest, re.I)
    repeats = " ".join(phrase["repeat"][0] for phrase in phrases if "repeat" in phrase)
    if not (is_plain and re.search(r"every|each|ly\b", repeats, re.I)):  # "flights on Mondays" is a question
        return None
    return f"{found['lead']} on {found['words']}" if found["lead"] else f"on {words}"


def _may_be_a_request(text: str) -> bool:
    if len(text) > LONGEST_LOOSE_REQUEST or re.match(_ON_OTHER_WORK, text, re.I):
        return False
    own = re.sub(r'"[^"]*"|“[^”]*”|`[^`]*`', "…", text)
    if re.search(_ABOUT_SCHEDULES, own, re.I):
        return True
    if re.search(_ALERTS, own, re.I):
        return bool(time_words(masked(own, describing=False)) or re.search(r"\d", own))
    if not re.search(_DELIVERS, own, re.I) or is_about_the_past(own):
        return False
    repeats = has(REPEAT_WORDS, own) and len(time_words(own)) > 1
    return repeats or bool(re.search(DELAY, own, re.I)) or any(clock["at"] for clock in find_clocks(own))


def read_reminder(text: str, timezone: str, now: float, answers: Sequence[Said] = ()) -> ScheduleRequest | None:
    """Parse the words after "remind me".

    Returns None for an ordinary question, such as "remind me who won on Friday" or "remind me about Ohm's law".
    `answers` are the asker's replies to the questions that earlier calls raised.
    """
    text = normalize_spaces(text)
    if re.match(_ASKS, text, re.I):
        return None
    phrases, rest = split_time_phrases(text)
    channel = ""
    if re.search(r"^[\0 ]*in (?:#|this |the )|\0[ ,]*in (?:#|this channel)", rest, re.I):
        rest, channel = split_channel(rest)  # in "to post it in #eng tomorrow", the channel is part of the task
    is_task = bool(re.match(_TASK, text, re.I) or rest.startswith("\0"))
    try:
        check_placed(phrases, rest)
        when = combine_phrases(phrases, now)
    except Unplaced as doubt:
        raise Unplaced(str(doubt), certain=is_task) from None
    if not (phrases or is_task or re.match(_MAY_BE_A_TASK, text, re.I)):
        return None
    if re.match(_RECALLS, rest, re.I) or not (phrases or is_task):
        raise Unplaced(f"What shall I remind you of, and when? Say {REMINDER_EXAMPLE}, for example.")
    when, topic = reduce(apply_answer, answers, when), topic_in(rest)
    if not (when.has_day or when.clock or when.part):
        raise ScheduleError("When? Say `tomorrow at 9` or `in 2 hours`, for example.")
    check_self_contained(when, topic)
    return build_request(when, topic, channel, timezone, answers[-1].at if answers else now, reminder=True)


def read_briefing(text: str, timezone: str, now: float, answers: Sequence[Said] = ()) -> ScheduleRequest | None:
    """Parse the words after "brief me".

    Returns None for an ordinary question, such as "brief me on the French Revolution" or "brief me on the weather
    tomorrow". `answers` are the asker's replies to the questions that earlier calls raised.
    """
    phrases, rest = split_time_phrases(normalize_spaces(text))
    rest, channel = split_channel(rest)
    if _is_a_question(text, phrases, rest):
        return None
    check_placed(phrases, rest)
    when = combine_phrases(phrases, now)
    is_plain = bool(when.repeat or when.delay or rest.startswith("\0") or (when.date and when.clock))
    if not when.clock and re.search(r"\b(?:how|why)\b", rest, re.I):  # "how to run every day"
        is_plain = False
    if not (is_plain or (when.clock and is_plainly_a_time(when.clock))):  # "the meeting at 3" may be a topic
        raise Unplaced(f"When? Say it all in one, such as {EXAMPLE}.")
    topic = re.sub(r"^(?:on|about|with)\b:?", "", topic_in(rest), flags=re.I).strip(" ,:")
    if not topic:
        raise Unsupported(f"On what? Say it all in one, such as {EXAMPLE}.")
    when = reduce(apply_answer, answers, when)
    if not (when.has_day or when.once):
        raise ScheduleError("On which days? Say `every day`, `on weekdays`, `tomorrow` or `just once`, for example.")
    check_self_contained(when, topic)
    return build_request(when, topic, channel, timezone, answers[-1].at if answers else now, reminder=False)


def _is_a_question(text: str, phrases: Sequence[Phrase], rest: str) -> bool:
    """Whether the text is an ordinary question, in which any time words belong to the topic."""
    kinds = {kind for phrase in phrases for kind in phrase}
    if kinds & {"repeat", "delay", "once"} or rest.startswith("\0") or has(REPEAT_WORDS, masked(rest)):
        return False
    if is_about_the_past(text):
        return True
    clocks = [phrase["clock"] for phrase in phrases if "clock" in phrase]
    if clocks and kinds == {"clock"}:
        return not any(clock["at"] or clock["half"] or clock["word"] for clock in clocks)  # "John 3:16"
    return not has(rf"{HOUR_WORDS}|later|(?:after|before) (?:lunch|dinner|work)", masked(text)) and not clocks


def split_channel(text: str) -> tuple[str, str]:
    """Return the text without its destination, and the destination: `#name`, `HERE` or "".

    In `text`, NULs mark where the time phrases stood.
    """
    topics = [found.span() for found in re.finditer(_ABOUT_TALK, text, re.I)]
    for found in reversed(list(re.finditer(_CHANNEL, text, re.I))):
        beside = not text[found.end() :].strip(" ,.!")[:1].strip("\0") or not text[: found.start()].strip(" \0")
        if beside and not any(start <= found.start() < end for start, end in topics):
            channel = found[1] or (f"#{found[2]}" if found[2] else HERE)
            return blank_out(text, found), channel
    return text, ""
