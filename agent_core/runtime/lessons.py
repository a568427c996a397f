"""Lessons: a few short sentences that shape one person's answers, or, from an admin, everyone's."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from agent_core.conversation.refusals import RequestRefused
from agent_core.text.clauses import normalised

MOST_LESSONS = 12
LONGEST_LESSON = 200

_SYSTEM = r"(?=$|[,.;]| (?:units?|system|measurements?|please|over|not|and|instead|from now))"  # not Imperial Oil
IMPERIAL = rf"fahrenheit|imperial{_SYSTEM}|°f|us units|mph"
METRIC = rf"celsius|centigrade|metric{_SYSTEM}|°c|km/h"
NEGATION = r"not|no|never|don't|doesn't|dislikes?|hates?|avoids?|stop|without"
_HOME = re.compile(
    r"\b(?:(?:lives?|living|based) in|moved to(?! (?:a |an ))"
    r"|home(?: ?town| city)? is(?: in)?) (.+?)(?= and | but |;|$)",
    re.I,
)
_REPLY = r"(?:answers?|repl(?:y|ies)|respon(?:ses?|d)|explanations?|keep it|keep them|^be|speak|talk)"
_LENGTH = r"(?:short(?:er)?|brief|concise|terse|long(?:er)?|detailed|thorough|verbose|in.depth|more detail)"
_LANGUAGE = (
    r"(?:english|french|german|spanish|italian|portuguese|dutch|polish|russian|ukrainian|turkish|arabic|hindi"
    r"|chinese|japanese|korean|swedish|danish|norwegian|finnish|czech|greek|hebrew|vietnamese|indonesian)"
)
# A person holds one view on each of these, so a second lesson on it replaces the first.
_TOPICS = {
    "home": _HOME.pattern,
    "units": rf"(?<!\w)(?:{IMPERIAL}|{METRIC})\b",
    "length": rf"\b{_LENGTH}\W+(?:\w+ ){{0,2}}{_REPLY}\b|\b{_REPLY} (?:\w+ ){{0,2}}{_LENGTH}\b",
    "language": rf"\b(?:{_REPLY}(?: \w+){{0,2}} in|prefers?|speak) {_LANGUAGE}(?:$|[,.]| only| please| from now)",
    "tone": r"\b(?:formal|informal|casual)\b",
    "name": r"\b(?:call(?:ed)? me|be called|my name is)\b",
}
_FILLER = re.compile(
    rf"\b(?:{NEGATION}|i|i'm|am|is|do|does|me|my|you|your|a|an|the|to|in|any|please|always|answers?"
    r"|likes?|loves?|prefers?|wants?|use|uses|using|include|add|give|show)\b"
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


class LessonRefused(RequestRefused):
    """A lesson cannot be kept or changed."""


@dataclass(frozen=True, slots=True)
class Lesson:
    text: str
    at: float
    origin: str = ""  # the version of the message that taught it, so that it is found after an edit or a deletion

    @property
    def id(self) -> str:
        return sha256(self.text.encode()).hexdigest()[:12]


def is_one_off(text: str) -> bool:
    """Whether the words after "remember" are a task or a passing fact, and so should not become a lesson."""
    text = normalised(text)
    if task := re.match(r"(?:me )?to (.+)", text):
        return not _MANNER.match(task[1]) or bool(_CLOCK.search(text) or _ONE_OCCASION.search(text))
    return bool(_ONE_OCCASION.search(text))


def new_lesson(text: str, lessons: Sequence[Lesson]) -> tuple[Lesson, list[Lesson]]:
    """Return a new lesson, and the existing ones that it contradicts and so replaces. Raises `LessonRefused`."""
    lesson = Lesson(" ".join(text.split()).rstrip(". "), time.time())
    if len(lesson.text) > LONGEST_LESSON:
        raise LessonRefused(f"A lesson holds {LONGEST_LESSON} characters at most, so please shorten that one.")
    others = [other for other in lessons if other.id != lesson.id]
    replaced = [other for other in others if replaces(lesson.text, other.text)]
    if len(others) - len(replaced) >= MOST_LESSONS:
        raise LessonRefused(f"I keep {MOST_LESSONS} lessons at most, so `forget` one first; `lessons` lists them.")
    return lesson, replaced


def replaces(newer: str, older: str) -> bool:
    """Whether the newer lesson covers all that the older one is about. Wording decides, not a model."""
    topics = _topics(older)
    return topics <= _topics(newer) if topics else _content_words(older) == _content_words(newer) != set()


def home_in(lessons: Sequence[Lesson]) -> str:
    """Return where the latest such lesson says that its writer lives, or "". `replaces` needs to know that too."""
    for lesson in reversed(lessons):
        if (found := _HOME.search(lesson.text)) and _is_about_oneself(lesson.text[: found.start()]):
            return re.sub(r" (?:now|these days)$", "", found[1])
    return ""


def _is_about_oneself(lead: str) -> bool:
    """Whether the words before "lives in" show that it is the writer's own, current home."""
    return bool(
        re.search(r"(?:^|\band |\b(?:i|i'm|i am|i've|i have|we|my) )(?:now )?$", lead.lower().replace("’", "'"))
    )


def _topics(text: str) -> set[str]:
    topics = {topic for topic, pattern in _TOPICS.items() if re.search(pattern, normalised(text))}
    return topics if home_in([Lesson(text, 0)]) else topics - {"home"}


def _content_words(text: str) -> set[str]:
    """Return a lesson's words without filler or negation, so that "never use emojis" matches "I like emoji"."""
    return {word.removesuffix("s") for word in re.findall(r"\w+", _FILLER.sub("", normalised(text)))}
