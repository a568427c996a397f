"""Commands about the person who gives them: lessons, preferences and erasure."""

import re
from dataclasses import replace
from typing import Any, cast

from agent_core.conversation import Action, Audience, Button, Message, Reply
from agent_core.features.feedback.remarks import is_errand
from agent_core.features.files import FileCache
from agent_core.features.schedules.parser import REMINDER_EXAMPLE
from agent_core.features.schedules.records import BRIEFINGS, briefings_of, save_briefing
from agent_core.features.schedules.scheduler import list_briefings
from agent_core.features.weather import thresholds as comfort
from agent_core.runtime.command_parser import Invocation, say
from agent_core.runtime.lessons import Lesson, LessonRefused, units_in
from agent_core.runtime.records import Kind, Record
from agent_core.runtime.records.answers import ANSWERS
from agent_core.runtime.records.catalogue import erase
from agent_core.runtime.records.profiles import (
    ERASURE_ASKED,
    LESSONS,
    OFFERS,
    Profile,
    learn,
    lessons_of,
    profile_of,
    save_comfort,
    save_timezone,
)
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.totals import RATINGS
from agent_core.runtime.replies.delivery import remark
from agent_core.runtime.services import Services
from agent_core.text.markdown import literal, numbered
from agent_core.text.times.zones import find_timezone

_FOR_EVERYONE = re.compile(r"^for everyone\b[:,]? ?| for everyone$", re.I)


async def remember(invocation: Invocation, argument: str) -> Outcome:
    owner, text = _owner(invocation, argument)
    if is_errand(text):
        raise LessonRefused(
            f"I have kept nothing, as that sounds like a reminder. For one, say {REMINDER_EXAMPLE}. "
            "I remember lasting things, such as `remember I want short answers`."
        )
    if not (text := re.sub(r"^(?:that|to) ", "", text, flags=re.I)):
        return say("What should I remember? For example: `remember I want short answers`.")
    return say(literal(await learn(invocation.records, owner, text, invocation.message.version)))


async def keep(invocation: Invocation, argument: str) -> Outcome | None:
    """Keep the lesson that was offered. A button's argument names it, since a newer one may have been offered."""
    records, person = invocation.records, invocation.message.person
    offered = await invocation.progress.settle("offer", await records.of(OFFERS, person).get("text") or "")
    if not offered or argument not in ("", Lesson(offered, 0).id):
        return say("That offer has lapsed, or was for someone else.", Audience.ASIDE) if argument else None
    noted = await learn(records, person, offered)
    await records.of(OFFERS, person).delete()
    return say(literal(noted), Audience.ASIDE)


async def lessons(invocation: Invocation, argument: str) -> Outcome:
    return say(_list_lessons(await invocation.profile()), Audience.PRIVATE)


async def forget(invocation: Invocation, argument: str) -> Outcome:
    owner, text = _owner(invocation, argument)
    number = re.sub(r"\D", "", text)
    ids = {str(place): lesson.id for place, lesson in enumerate(await lessons_of(invocation.records, owner), 1)}
    if not (chosen := await invocation.progress.settle("lesson", ids.get(number, ""))):
        return say("Say `forget` with a number from `lessons`, or `forget me` to erase everything.")
    await invocation.records.of(LESSONS, owner).remove(chosen)
    return say(f"I have forgotten lesson {number}.")


async def preferences(invocation: Invocation, argument: str) -> Outcome:
    return say(_list_preferences(await invocation.profile()), Audience.PRIVATE)


async def set_preference(invocation: Invocation, argument: str) -> Outcome | None:
    pattern = r"^(time ?zone|[a-z]+)(?: threshold| place| town| city)?( to\b| as\b| ?[:=])? ?(.*)$"
    [(name, joiner, value)] = re.findall(pattern, argument, re.I)
    if len(value.split()) > 3 and not joiner:  # "set home assistant up on a Raspberry Pi"
        return None
    if (name := name.lower()) in comfort.SCALES:
        return await _set_threshold(invocation, cast(comfort.Threshold, name), value)
    if name == "home":
        return await remember(invocation, f"lives in {value}") if value else say("Where? For example: `set home Oslo`.")
    if name.startswith("unit"):
        units = units_in([Lesson("prefers " + {"c": "metric", "f": "imperial"}.get(value.lower(), value), 0)])
        return await remember(invocation, f"prefers {units} units") if units else say("Say `metric` or `imperial` too.")
    return await _set_timezone(invocation, find_timezone(value))


async def forget_me(invocation: Invocation, argument: str) -> Outcome:
    await _erasure_asked(invocation).put({"text": "asked"})
    text = (
        "This erases your lessons, preferences, ratings, briefings, questions and traces, and cannot be undone. "
        "Press the button or say `confirm` within ten minutes."
    )
    return Outcome(Reply(text, buttons=(Button("erase", "Erase it all", "erase"),)), Audience.ASIDE)


async def confirm_erasure(invocation: Invocation, argument: str) -> Outcome:
    message = invocation.message
    asked = await _erasure_asked(invocation).get("text")
    if not await invocation.progress.settle("erasure", asked or ""):
        return say("There is nothing to confirm.", Audience.ASIDE)
    await invocation.inbox.withdraw(message.thread.platform, message.author.id)
    counts = await erase(invocation.records, message)
    await FileCache(invocation.settings).sweep(invocation.records)
    named: dict[str, Kind[Any]] = {"lesson": LESSONS, "rating": RATINGS, "briefing": BRIEFINGS, "question": ANSWERS}
    things = [f"{counts[kind]} {noun}{'s' * (counts[kind] != 1)}" for noun, kind in named.items()]
    erased = f"I have erased {', '.join(things)} with answers and traces, and your preferences."
    return say(f"{erased} What was posted in the chat itself stays there.", Audience.ASIDE)


async def press(services: Services, action: Action) -> Message:
    """These buttons stand for words, and take their turn as the words would."""
    return replace(action.origin, text=f"keep {action.value}" if action.name == "keep" else "confirm")


async def open_home(services: Services, action: Action) -> None:
    async def show() -> None:
        await remark(services, action.origin, await home_page(services, action.origin), Audience.HOME)

    services.background.start(show())


async def home_page(services: Services, viewer: Message) -> Reply:
    profile = await profile_of(
        services.records, await services.platform_of(viewer.thread).describe(viewer), services.settings.timezone
    )
    briefings = list_briefings(await briefings_of(services.records, viewer.person))
    intro = "Ask me anything in a direct message, or mention me in a channel. Say `help` for my commands."
    return Reply("\n\n".join([intro, _list_lessons(profile), briefings, _list_preferences(profile)]))


async def _set_timezone(invocation: Invocation, timezone: str) -> Outcome:
    """What repeats moves too, unless it named a zone of its own."""
    records, message = invocation.records, invocation.message
    former = (await invocation.profile()).timezone
    for briefing in await briefings_of(records, message.person):
        if briefing.schedule.timezone == former and not briefing.schedule.once:
            await save_briefing(records, replace(briefing, schedule=replace(briefing.schedule, timezone=timezone)))
    await save_timezone(records, message.person, timezone)
    return say(f"Noted: your time zone is {literal(timezone)}, for briefings too.")


async def _set_threshold(invocation: Invocation, name: comfort.Threshold, text: str) -> Outcome | None:
    profile = await invocation.profile()
    units = profile.preferences.units
    value, (low, high) = comfort.read_amount(name, text, units), comfort.bounds(profile.comfort, name)
    if value is None and re.match(r"[a-z]+ [a-z]", text, re.I):  # "set hot water to 60" is not for us
        return None
    if value is None or not low <= value <= high:
        low_text, high_text = (comfort.amount(name, limit, units) for limit in (low, high))
        return say(f"Give `set {name}` an amount from {low_text} to {high_text}.")
    changed = replace(profile.comfort, **{name: value})
    await save_comfort(invocation.records, invocation.message.person, changed)
    return say(f"Noted: {comfort.describe_threshold(changed, name, units)}.")


def _owner(invocation: Invocation, argument: str) -> tuple[str, str]:
    """Whose lessons a command is about, and the rest of its argument."""
    message = invocation.message
    text, for_everyone = _FOR_EVERYONE.subn("", argument)
    if not for_everyone:
        return message.person, text
    if message.author.id not in invocation.settings.admins:
        raise LessonRefused("Only an admin can change the lessons for everyone.")
    if not message.thread.space:
        raise LessonRefused("Say that in the workspace or server that it is for.")
    return message.thread.scope, text


def _erasure_asked(invocation: Invocation) -> Record[str]:
    """It is the person's, apart from any one workspace or server."""
    message = invocation.message
    return invocation.records.of(ERASURE_ASKED, f"{message.thread.platform}::{message.author.id}")


def _list_lessons(profile: Profile) -> str:
    own = numbered(lesson.text for lesson in profile.lessons)
    own = f"{own}\n\n`forget 1` removes the first." if own else "None yet. Try `remember I want short answers`."
    shared = numbered(lesson.text for lesson in profile.shared_lessons)
    return f"**Your lessons**\n\n{own}" + (f"\n\n**For everyone here**\n\n{shared}" if shared else "")


def _list_preferences(profile: Profile) -> str:
    chosen = profile.preferences
    thresholds = ", ".join(comfort.describe_threshold(chosen.comfort, name, chosen.units) for name in comfort.SCALES)
    return (
        f"**Your preferences**\n\n- Home: {literal(chosen.home) or 'not set'}\n- Units: {chosen.units}\n"
        f"- Time zone: {literal(profile.timezone)}\n- Weather: {thresholds}"
    )
