"""Guesses from its wording whether a message may be a rating or a preference. Only those cost a model call."""

import re

from agent_core.features.feedback.emoji import emoji_is_good
from agent_core.text.clauses import LONGEST_REMARK, normalised, statements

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


def may_be_rating(text: str) -> bool:
    return any(_VERDICT.match(clause) or emoji_is_good(clause[0]) is not None for clause in statements(text))


def may_be_preference(text: str) -> bool:
    """Whether a clause opens with a preference. The text of a request does not count: "translate: I live in Paris"."""
    text = re.sub(
        r"^(?:translate|write|rewrite|fix|check|summari[sz]e|explain)\b.*", "", normalised(text[:LONGEST_REMARK])
    )
    return any(_PREFERENCE.match(clause.strip()) for clause in re.split(r"[.!?,;:—–]", text))
