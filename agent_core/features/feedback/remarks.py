"""Telling remarks from questions by their wording, so that an ordinary question costs no extra model call."""

import re

from agent_core.features.feedback.emoji import emoji_is_good

LONGEST_REMARK = 600

_ASKS = re.compile(
    r"(?:(?:and|but|so|now|also|then|please|ok|okay) )*"
    r"(?:who|whom|whose|what|when|where|which|why|how|is|are|was|were|do|does|did|can|could|will|would|should"
    r"|tell|find|show|list|explain|compare|convert|calculate|summari[sz]e|translate|write|search|look up|define)\b"
    r"(?! (?:a|an) (?:great|good|bad|terrible))"
)
_VERDICT = re.compile(
    r"(?:(?:oh|ah|ok|okay|wow|hmm|very|really|so|many|much|a bit|way|far|just|still|totally|what an?) )*(?:"
    r"(?:thanks|thank you|thx|ty|cheers|merci|danke|gracias|grazie|obrigad[oa]|спасибо|spot on|well done|love it)\b"
    r"|(?:too (?:long|short|much|many|vague|wordy|verbose|brief|technical|formal|slow))\b"
    r"|(?:not (?:quite|really|helpful|useful|right|true|correct|good|what)|actually|i (?:asked|meant|said))\b"
    r"|(?:perfect|great|good|nice|excellent|awesome|brilliant|amazing|cool|super|helpful|correct|exactly|lovely"
    r"|no|nope|shorter|wrong|incorrect|bad|useless|terrible|rubbish|nonsense|ugh|meh|parfait|perfekt|perfecto|falsch|faux)"
    r"(?: (?:answer|job|work|one|stuff|again|please|thanks|thank you))?$"
    r"|(?:that|thats|this (?:is|was|isn't|helps|helped)|you|your|it's (?:wrong|not|too))\b"
    r"|ありがとう|谢谢)"
)
_STYLE = r"(?:answers|replies|units|celsius|fahrenheit|metric|imperial|emojis?|bullets?|tables|lists|jargon)"
_PREFERENCE = re.compile(
    r"(?:(?:and|but|also|so|btw|please|actually|can you|could you) )*(?:"
    r"i(?:'d| would| much| really| always)* (?:prefer|rather)|from now on|going forward$|in (?:the )?future$"
    r"|i (?:live|am based) in|i'm based in|i(?:'ve| have)? moved to|call me \w+$"
    rf"|(?:i (?:don't |do not )?(?:like|want|hate|use)|use|don't use|stop using|no more) (?:\w+ ){{0,2}}{_STYLE}\b"
    r"(?! (?:to|in|of|for) )|keep (?:it|(?:your |the )?(?:answers|replies)) \w+"
    r"|(?:always|never|don't ever) (?:use|answer|reply|respond|give|show|write|include|add)\b"
    r"|je préfère|ich bevorzuge|prefiero|(?!wh|how).{3,80} from now on$)"
)
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_ONE_OCCASION = re.compile(
    rf"\b(?:tomorrow|tmrw|tonight|(?:on|by|before) {_WEEKDAY}|in (?:\d+|an?|two|three) (?:min(?:ute)?|hour|day|week)s?"
    rf"|(?:this|next) (?:morning|afternoon|evening|week(?:end)?|month|{_WEEKDAY}))\b(?!')"
)
# After "remember to", these say how to answer. Any other verb is something to be done.
_MANNER = re.compile(
    r"(?:always|never|not|only|use|answer|reply|respond|keep|be|cite|include|avoid|show|give|explain|speak|talk|prefer"
    r"|format|spell|quote|link|mention|list|round|convert|skip|omit|leave out|add|put|start|end|say|assume|treat"
    r"|translate|summari[sz]e|provide|stick|(?:call|address|refer to|greet) me|write (?:in|short\w*|plain\w*))\b"
)
_CLOCK = re.compile(r"\b(?:at|by|before) (?:\d|noon)|\b(?:today|later)\b(?!')")


def normalised(text: str) -> str:
    return " ".join(text.replace("’", "'").lower().split())


def statements(text: str) -> list[str]:
    """The clauses that ask for nothing, in lower case."""
    clauses = re.findall(r"([^.!?,;:—–]+)([?]?)", normalised(text[:LONGEST_REMARK]).replace(" - ", ","))
    return [clause for raw, mark in clauses if (clause := raw.strip()) and not mark and not _ASKS.match(clause)]


def is_errand(text: str) -> bool:
    """Whether the words after "remember" are a thing to do or a passing fact, and so no lesson."""
    text = normalised(text)
    if task := re.match(r"(?:me )?to (.+)", text):
        return not _MANNER.match(task[1]) or bool(_CLOCK.search(text) or _ONE_OCCASION.search(text))
    return bool(_ONE_OCCASION.search(text))


def may_be_rating(text: str) -> bool:
    return any(_VERDICT.match(clause) or emoji_is_good(clause[0]) is not None for clause in statements(text))


def may_be_preference(text: str) -> bool:
    """A clause must open with one. What follows a request's colon is only material: "translate: I live in Paris"."""
    text = re.sub(
        r"^(?:translate|write|rewrite|fix|check|summari[sz]e|explain)\b.*", "", normalised(text[:LONGEST_REMARK])
    )
    return any(_PREFERENCE.match(clause.strip()) for clause in re.split(r"[.!?,;:—–]", text))
