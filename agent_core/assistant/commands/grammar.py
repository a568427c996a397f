"""Which messages are commands. A pattern must match the whole message, so that no real question is swallowed."""

import re
from dataclasses import dataclass

from agent_core.conversation import Message

LONGEST_COMMAND = 2_000

_NUMBER = r"(?:number |no\.? |#)?\d{1,3}"
_END = r"(?:cancel|stop|delete|end)"
_PATTERNS = {
    "help": r"help|commands",
    "reset": r"reset",
    "trace": r"traces?(?:[ :=-]+(on|off))?",
    "why": r"why",
    "stop": r"stop",
    "mute": r"mute",
    "stats": r"stats|statistics",
    "approve": r"approved?",
    "deny": r"deny|denied|decline",
    "keep": r"keep(?: it| that)?(?: ([0-9a-f]{12}))?",
    "lessons": r"(?:my |list )?lessons",
    "forget me": r"forget (?:me|(?:everything|all) about me)|(?:delete|erase) (?:all )?my data",
    "confirm": r"confirm|(?:confirm|yes),? forget me",
    "forget": rf"forget(?: (?:lesson )?({_NUMBER}(?: for everyone)?))?",
    "remember": r"remember(?:(?:: ?|,? (?!(?:when|how|what|who|where|why|if|whether|the time)\b))(.+))?",
    "preferences": r"(?:my )?(?:preferences|thresholds)",
    "set": r"set (?:my )?((?:home|units?|time ?zone|cold|hot|cloudy|windy)\b.{0,80})",
    "briefings": r"(?:my |list )?briefings",
    "cancel": rf"{_END} (?:my )?briefings?(?: ({_NUMBER}))?|{_END} (all)(?: my)? briefings|cancel ({_NUMBER})",
    "brief": r"brief me\b[:,]? ?(.+)",
}
# With a question mark, these are ordinary questions: "why?", "remember Pluto?"
_NEVER_ASKED = {"why", "remember", "set", "confirm", "keep", "approve", "deny", "forget"}


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    argument: str = ""


def parse_command(message: Message) -> Command | None:
    if message.scheduled or message.attachments or len(message.text) > LONGEST_COMMAND:
        return None
    text = " ".join(message.text.split()).strip("`*_ ")
    if text.strip("!?.,:").lower() in ("", "unmute"):
        return None if message.quoted else Command("greet")
    asked = bool(re.search(r"\?(?!\w)", text))
    text = re.sub(r"^(?:[/!,:] ?)?(?:pl(?:ease|s|z),? )?|,? pl(?:ease|s|z)$", "", text.rstrip(".!? "), flags=re.I)
    for name, pattern in _PATTERNS.items():
        if found := re.fullmatch(pattern, text, re.I):
            if (asked and name in _NEVER_ASKED) or (name == "help" and message.quoted):
                return None
            return Command(name, next(filter(None, found.groups()), ""))
    return None
