"""Telling remarks from questions by their wording, so that an ordinary question costs no extra model call."""

import re

from agent_core.learning.ratings import emoji_is_good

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
    r"|no|nope|wrong|incorrect|bad|useless|terrible|rubbish|nonsense|ugh|meh|parfait|perfekt|perfecto|falsch|faux)"
    r"(?: (?:answer|job|work|one|stuff|again|thanks|thank you))?$"
    r"|(?:that|thats|this (?:is|was|isn't|helps|helped)|you|your|it's (?:wrong|not|too))\b"
    r"|ありがとう|谢谢)"
)
_PREFERENCE = re.compile(
    r"\b(?:(?<!would )(?<!should )(?<!do )i(?:'d| would| much| really| always)* (?:prefer|rather)"
    r"|from now on|going forward|in (?:the )?future,"
    r"|i (?:live|am based) in|i'm based in|i(?:'ve| have)? moved to|call me"
    r"|i (?:don't |do not )?(?:like|want|hate|use) (?:\w+ ){0,2}(?:answers|replies|units|celsius|fahrenheit|metric"
    r"|imperial|emojis?|bullet|tables|lists)"
    r"|keep (?:it|(?:your |the )?(?:answers|replies)) \w+|stop (?:using|adding|giving)|je préfère|ich bevorzuge"
    r"|prefiero)(?!\w)"
    r"|(?:^|[.!,;] |please |you )(?:always|never|don't ever) (?:use|answer|reply|respond|give|show|write|include|add)\b"
)


def normalised(text: str) -> str:
    return " ".join(text.replace("’", "'").lower().split())


def statements(text: str) -> list[str]:
    """The clauses that ask for nothing, in lower case."""
    clauses = re.findall(r"([^.!?,;:—–]+)([?]?)", normalised(text[:LONGEST_REMARK]).replace(" - ", ","))
    return [clause for raw, mark in clauses if (clause := raw.strip()) and not mark and not _ASKS.match(clause)]


def may_be_rating(text: str) -> bool:
    return any(_VERDICT.match(clause) or emoji_is_good(clause[0]) is not None for clause in statements(text))


def may_be_preference(text: str) -> bool:
    return bool(_PREFERENCE.search(normalised(text[:LONGEST_REMARK])))
