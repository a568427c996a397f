"""Lists of every word that may be about time, including words that the grammar cannot parse.

The lists are deliberately long. An unnecessary word costs a model call or a question, but a missing word can set a
wrong time.
"""

import calendar
import re
from difflib import get_close_matches

from agent_core.text.times.clocks import HOUR_WORD, PART
from agent_core.text.times.dates import MONTH

_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_LEADS = "on|in|at|by|of|from|for|this|next|last|around|over|mid|come"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)"
_SPELT_ORDINAL = r"(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w+teen|twentie|thirtie)th)"
HOLIDAYS = (
    r"christmas|xmas|easter|new year|halloween|thanksgiving|valentine|eid|diwali|hanukkah"
    r"|(?:my|his|her|our|\w+['’]s) (?:birthday|anniversary)"
)
NUMBER_WORD = rf"(?:{HOUR_WORD}|(?:(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif)ty|hundred)\b)"
_ADVERBS = r"(?:bi-?|semi-?)?(?:daily|nightly|weekly|fortnightly|monthly|quarterly|yearly|hourly)"

DAY_WORDS = (
    rf"today|tonight|tonite|tomorrow|tomo|tomoz|tmrw?|tmw|tmoro|2mor\w*|2day|2nite|yesterday|overmorrow"
    r"|mañana|demain|morgen"
    rf"|{_WEEKDAY}s?|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun|(?:week|work|pay) ?days?|weekends?|midweek|eow|eom|eoy|eoq"
    rf"|(?!may\b){MONTH}|(?:{_LEADS})[ -]may|may (?:the )?\d+|\d+ may|{_ORDINAL}|(?:on|by) the {_SPELT_ORDINAL}"
    rf"|{_SPELT_ORDINAL} of|\d\d?[/-]\d\d?|\d\d?\.\d\d?\.\d+|20\d\d[-/.]\d+"
    rf"|(?:on|at|by|in|this|over|around) (?:the )?"
    rf"(?:{HOLIDAYS}|spring|summer|autumn|fall|winter|holidays|q[1-4]|20\d\d)"
)
HOUR_WORDS = (
    rf"noon|midday|midnight|{PART}s?|morn|arvo|eve|nite|overnight|dawn|dusk|sunrise|sunset|sunup|sundown|daybreak"
    r"|(?:lunch|dinner|tea|bed|night|day|home|closing|opening|noon) ?time|o['’]? ?clock|eod|cob|eob"
    r"|(?:first|last) thing"
    r"|(?:close|end|start) of (?:business|play|work)|(?:at|by|around|over) (?:lunch|dinner|breakfast|supper|tea)"
    rf"|(?:\d+ ?|the |{HOUR_WORD} )[ap]\.?m|(?-i:pm)|\d\d?:\d\d|\d\d?\.[0-5][05]|\d+-?ish|\d\d?h\d\d|half {HOUR_WORD}"
    rf"|(?:at|by|around|from|between) (?:\d{{1,4}}|{NUMBER_WORD}|half)"
)
REPEAT_WORDS = (
    rf"every|everyday|each|{_ADVERBS}|(?:semi-?|bi-?)?annually|twice|thrice|(?:\d+|{HOUR_WORD}|few|several) times"
    r"|repeat(?:s|ing|edly)?|recurring|regularly|periodically|routinely|constantly|often|alternat(?:e|ing)"
    rf"|{_WEEKDAY}s|(?:week|work) ?days|weekends|{PART}s|per (?:day|week|month)|evry|\d ?x|x ?\d"
)
SPAN_WORDS = (
    r"seconds|secs?|min(?:ute)?s?|hours?|hrs|(?-i:hr)|days?|weeks?|wks?|fortnights?|months?|quarters?|years?|yrs?"
    rf"|\d+ ?(?:h|hrs?|hours?|mins?|minutes?|secs?|days?|wks?|weeks?|mos?|months?)|"
    rf"in (?:\d+[a-z]?|{NUMBER_WORD}|a bit)"
)
# Words that shift a time, or tie it to an event.
SHIFT_WORDS = (
    r"before(?:hand)?|after(?:wards?)?|prior|ahead|in advance|earl(?:y|ier)|later?|ago|until|till?|during|since"
    r"|when(?:ever)?|while|once|soon|shortly|asap|sometime|someday|now|next|nxt|last|following|starting|beginning"
    r"|except"
)
ZONE_WORDS = (
    r"utc|gmt|[ecmp][sd]t|cest?|[bijk]st|aes?t|aedt|time ?zone|(?:america|europe|asia|africa|australia|pacific)/\w+"
    r"|(?!(?:the|some|on|in|of) )\w+ time(?=[,.)]| *\0|$| (?:to|about|on|that)\b)"
)
_ANY = "|".join((DAY_WORDS, HOUR_WORDS, REPEAT_WORDS, SPAN_WORDS, SHIFT_WORDS, ZONE_WORDS))

_FUNCTION_WORDS = (
    "a|an|the|to|at|on|in|of|by|for|from|and|or|but|that|this|about|re|with|so|if|is|i|we|it|my|around|only|just|too"
    "|please|pls|thanks|thank|thx|ok|through|thru|via"
)
_NOUN = rf"(?= (?!(?:{_FUNCTION_WORDS}|{HOUR_WORD}|few|couple|{_ANY})\b)[^\W\d]{{2}})"
_MODIFIER = (
    rf"(?:{_WEEKDAY}|{MONTH}|{PART}|weekend|{_ORDINAL}|\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|\d+[ -](?:minute|hour))"
)
# Words about time that describe a thing, and so belong to the topic.
_DESCRIBING = (
    rf"(?:(?:this|next|last) )?(?:{_WEEKDAY}|today|tonight|tomorrow|yesterday|week|month|quarter|year|{PART})"
    r"['’]s(?= \w)",
    rf"(?<=\w )(?<!\bin )(?<!\bat )(?<!\bby )(?:the|a|an|my|our|your|his|her|their)"
    rf" (?:{_MODIFIER} )?{_MODIFIER}{_NOUN}",
    rf"(?<=\w )(?<!\b[io]n )(?<!\bat )(?<!\bby )(?:the|my|our) (?:next|last|late){_NOUN}",
    rf"(?<=\w ){_ADVERBS}{_NOUN}",
)
# These only look like words about time.
_UNRELATED = (
    r"(?:black|good) friday|cyber monday|look after|look at(?= \d+ )|each other",
    r"(?:the|meeting) minutes(?! (?:before|after))",
    r"(?:the|some) sun|1:1|1-1|1-on-1|(?-i:\d+ [A-Z][a-z]+ (?:Street|Road|Avenue|St|Rd|Ave))",
)
_QUOTED = r'"[^"]*"|“[^”]*”|`[^`]*`'
_ADDRESS = r"\bhttps?://[^\s\0]+|(?<!\S)#[\w-]+"
_OFTEN_MISSPELT = (
    "tomorrow",
    "tonight",
    "morning",
    "afternoon",
    "evening",
    "midnight",
    "daily",
    "weekly",
    "monthly",
    "quarterly",
    "annually",
    *(name.lower() for name in (*calendar.day_name, *calendar.month_name) if len(name) > 5),
)
_NEAR_MISSES = (
    "mourning",
    "moaning",
    "mooring",
    "moving",
    "mining",
    "sundry",
    "sundae",
    "tight",
    "actually",
    "annual",
    "dairy",
    "daisy",
    "weakly",
)
MASK = "\1"


def masked(text: str, *, describing: bool = True) -> str:
    """Replace with `MASK` each character that can only belong to a topic. The length stays the same.

    With `describing=False`, quotations and phrases such as "the weekly report" stay visible, since they do mention
    times.
    """
    text = re.sub(f"{_QUOTED}|{_ADDRESS}" if describing else _ADDRESS, _mask, text)
    patterns = (*_UNRELATED, *(_DESCRIBING if describing else ()))
    return re.sub(rf"\b(?:{'|'.join(patterns)})\b", _mask, text, flags=re.I)


def has(words: str, text: str) -> bool:
    """Whether the text holds one of `words`, a pattern of alternatives such as `DAY_WORDS`."""
    return bool(re.search(rf"\b(?:{words})\b", text, re.I))


def time_words(text: str) -> list[str]:
    """Return the time words in a text that has been `masked`, including misspelt ones."""
    text = text.replace("_", " ")  # underscores mark italics
    found = [each[0] for each in re.finditer(rf"\b(?:{_ANY})\b", text, re.I)]
    return found + [word for word in re.findall(r"[^\W\d]{5,12}", text) if _is_misspelt(word.lower())]


def _mask(found: re.Match[str]) -> str:
    return MASK * len(found[0])


def _is_misspelt(word: str) -> bool:
    alike = [name for name in _OFTEN_MISSPELT if name[0] == word[0] and abs(len(name) - len(word)) < 3]
    return word not in (*_OFTEN_MISSPELT, *_NEAR_MISSES) and bool(get_close_matches(word, alike, cutoff=0.8))
