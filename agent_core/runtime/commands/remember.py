"""`remember`, `lessons` and `forget N`: the lessons that shape a person's answers."""

import re

from agent_core.conversation import Audience
from agent_core.runtime.command_parser import say
from agent_core.runtime.lessons import LessonRefused, is_one_off
from agent_core.runtime.records.profiles import LESSONS, Profile, learn, lessons_of
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn
from agent_core.text.markdown import literal, numbered

# After "remember", these begin a question or name something else: "remember me checkbox", "Remember the Titans cast".
_NO_LESSON = (
    r"(?:when|how|what|who|where|why|if|whether|(?:the|that) time|me(?! as\b| to\b))\b"
    r"|(?-i:the [A-Z])(?!.* (?:is|are|has|have|means)\b)"
    r"|.*[.!;] (?:what|who|where|why|how|tell me|explain|find|write|summari[sz]e)\b"
)
REMEMBER_PATTERN = f"remember(?:(?:: ?|,? (?!{_NO_LESSON}))(.+))?"
FORGET_PATTERN = r"forget(?: (?:lesson )?((?:number |no\.? |#)?\d{1,3}(?: for everyone)?))?"
_FOR_EVERYONE = re.compile(r"^for everyone\b[:,]? ?| for everyone$", re.I)


async def remember(turn: Turn, argument: str) -> Outcome:
    owner, text = _owner(turn, argument)
    if is_one_off(text):
        raise LessonRefused(
            "I have kept nothing, as that sounds like a reminder. "
            "For one, say `remind me to call Sam tomorrow at 3`. "
            "I remember lasting things, such as `remember I want short answers`."
        )
    if not (text := re.sub(r"^(?:that|to) ", "", text, flags=re.I)):
        return say("What should I remember? For example: `remember I want short answers`.")
    return say(literal(await learn(turn.records, owner, text, turn.message.version)))


async def lessons(turn: Turn, argument: str) -> Outcome:
    return say(list_lessons(await turn.profile()), Audience.PRIVATE)


async def forget(turn: Turn, argument: str) -> Outcome:
    owner, text = _owner(turn, argument)
    number = re.sub(r"\D", "", text)
    ids = {str(place): lesson.id for place, lesson in enumerate(await lessons_of(turn.records, owner), 1)}
    if not (chosen := await turn.progress.choose_once("lesson", ids.get(number, ""))):
        return say("Say `forget` with a number from `lessons`, or `forget me` to erase everything.")
    await turn.records.of(LESSONS, owner).remove(chosen)
    return say(f"I have forgotten lesson {number}.")


def list_lessons(profile: Profile) -> str:
    own = numbered(lesson.text for lesson in profile.lessons)
    own = f"{own}\n\n`forget 1` removes the first." if own else "None yet. Try `remember I want short answers`."
    shared = numbered(lesson.text for lesson in profile.shared_lessons)
    return f"**Your lessons**\n\n{own}" + (f"\n\n**For everyone here**\n\n{shared}" if shared else "")


def _owner(turn: Turn, argument: str) -> tuple[str, str]:
    """Whose lessons a command is about, and the rest of its argument."""
    message = turn.message
    text, for_everyone = _FOR_EVERYONE.subn("", argument)
    if not for_everyone:
        return message.person, text
    if message.author.id not in turn.settings.admins:
        raise LessonRefused("Only an admin can change the lessons for everyone.")
    if not message.thread.space:
        raise LessonRefused("Say that in the workspace or server that it is for.")
    return message.thread.scope, text
