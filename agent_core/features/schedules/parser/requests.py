"""Telling from a whole message whether it asks for a reminder or a briefing, and reading it if so."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agent_core.features.schedules.parser.briefings import EXAMPLE, read_briefing
from agent_core.features.schedules.parser.errors import Unplaced, Unsupported
from agent_core.features.schedules.parser.reminders import REMINDER_EXAMPLE, read_reminder
from agent_core.features.schedules.parser.schedule import HERE, Said, ScheduleRequest
from agent_core.features.schedules.parser.topics import looks_back, separated, topic_in
from agent_core.features.schedules.parser.vocabulary import REPEAT_WORDS, has, masked, time_words
from agent_core.features.schedules.parser.when import read_only_time
from agent_core.text.times.clocks import HOUR_WORD, find_clocks
from agent_core.text.times.dates import DELAY
from agent_core.text.times.masking import tidied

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

# Wordings that the grammar does not read. The second and third need a time as well.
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


def read_request(text: str, timezone: str, now: float, answers: Sequence[Said] = ()) -> ScheduleRequest | None:
    """None for a message that is not about the asker's schedules.

    Raises `Unplaced` for one that a model should read, and `ScheduleError` with a question or a refusal.
    """
    if len(text) > LONGEST_REQUEST:
        return None
    text = _bare(text)
    if (found := re.fullmatch(_OPENING, text, re.I)) and (words := _words_of(found)) is not None:
        read = read_briefing if (found["verb"] or "").lower() in ("brief", "send") else read_reminder
        whom = found["whom"] or "me"
        channel = whom if whom.startswith("#") else "" if whom.lower() == "me" else HERE
        wish = read(words, timezone, now, answers)
        if not wish and re.match(_WITHOUT_A_TIME, text, re.I):
            raise Unplaced(f"Please say it like {REMINDER_EXAMPLE}.")
        return wish and replace(wish, channel=wish.channel or channel)
    if re.match(_ANOTHER_PERSON, text, re.I):
        raise Unsupported("I remind only whoever asks, or a channel. Say `remind me` or `remind us`.")
    if re.match(_CHANGE, text, re.I):
        raise Unsupported("I cannot change one. Cancel it and set another; `briefings` lists them.")
    if _may_be_a_request(text):
        raise Unplaced(f"Please say it like {REMINDER_EXAMPLE} or {EXAMPLE}.")
    return None


def opens_a_request(text: str) -> bool:
    """A quick look at whether `read_request` may do more than leave a message to a model."""
    if len(text) > LONGEST_REQUEST or not re.search(r"remind|brief|ping|nudge|send|forget", text, re.I):
        return False
    text = _bare(text)
    return bool(re.fullmatch(_OPENING, text, re.I) or re.match(f"{_ANOTHER_PERSON}|{_CHANGE}", text, re.I))


def names_a_time_for_me(text: str) -> bool:
    """The least that any request has, however it is worded: whom it is for, and a time or a word such as "forget"."""
    if len(text) > LONGEST_LOOSE_REQUEST or not re.search(r"\b(?:me|us|myself)\b", text, re.I):
        return False
    return bool(time_words(text) or re.search(rf"\d|\b(?:remind|brief|forget|{HOUR_WORD})\b", text, re.I))


def may_be_a_time(text: str) -> bool:
    """A quick look, for a message that may answer a question on when."""
    return may_be_an_answer(text) and bool(time_words(text) or re.search(rf"\d|\b(?:am|{HOUR_WORD})\b", text, re.I))


def may_be_an_answer(text: str) -> bool:
    """Whether a message may reply to a question about a request, instead of being a request or a question itself."""
    if len(text) > LONGEST_ANSWER or opens_a_request(text):
        return False
    return not (
        text.rstrip().endswith("?") and re.match(r"(?:who|what|when|where|which|why|how(?! about))\b", text, re.I)
    )


def _bare(text: str) -> str:
    return re.sub(r"^`(.*)`$", r"\1", tidied(text).strip("*_ ")).rstrip(".!? ")


def _words_of(found: re.Match[str]) -> str | None:
    """The time and the topic, if the opening is a sure sign of a request."""
    words = found["words"]
    if found["noun"]:  # "set a reminder for 4pm to…"
        words = re.sub(r"^for (?=\d\d?(?: to\b|$| ?[:.ap]))", "at ", words, flags=re.I)
        words = re.sub(r"^for (?:me )?", "", words, flags=re.I)
        words = words if found["lead"] else f": {words}"  # the colon tells it from a question
    if found["lead"]:
        with suppress(Unplaced):
            if read_only_time(found["lead"], 0):
                return _if_sure(found, f"{found['lead']} {words}")
        return None
    return _if_sure(found, words)


def _if_sure(found: re.Match[str], words: str) -> str | None:
    """The verb "send" asks for a briefing only with a plain thing to send, and days to send it on."""
    if (found["verb"] or "").lower() != "send":
        return words
    phrases, rest = separated(f"on {words}")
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
    if not re.search(_DELIVERS, own, re.I) or looks_back(own):
        return False
    repeats = has(REPEAT_WORDS, own) and len(time_words(own)) > 1
    return repeats or bool(re.search(DELAY, own, re.I)) or any(clock["at"] for clock in find_clocks(own))
