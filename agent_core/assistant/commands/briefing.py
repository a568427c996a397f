"""Commands that set, list and cancel briefings and reminders."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent_core.assistant.commands.base import Invocation, say
from agent_core.assistant.services import TERMINAL, is_allowed
from agent_core.assistant.team.standing import may_post
from agent_core.conversation import Audience, ThreadId
from agent_core.records.briefings import BRIEFINGS, Briefing, briefings_of, keep_briefing
from agent_core.records.progress import Outcome
from agent_core.text.markdown import literal, numbered
from agent_core.text.schedules import EXAMPLE, HERE, Unschedulable, Wish, read_briefing, read_reminder

MOST_BRIEFINGS, MOST_REMINDERS = 10, 25
NO_SUCH_PLACE = "I cannot post there for you: either there is no such channel, or you may not post in it."
# Whom it is for: the asker, everyone here, or a channel.
FOR_WHOM = r"(?:me|us|everyone|(?:this|the) (?:channel|thread|team)|#[\w-]+)(?![\w'’-])"
_CAN_YOU = r"(?:(?:can|could|would|will) (?:you|u) (?:please )?)?"
_NUMBER = r"(?:number |no\.? |#)?\d{1,3}"
_NUMBERS = rf"{_NUMBER}(?:(?:,? and |, ?| & | ){_NUMBER}){{0,24}}"
BRIEF_WORDS = f"{_CAN_YOU}brief ({FOR_WHOM}.+)"
REMIND_WORDS = f"{_CAN_YOU}(?:remind ({FOR_WHOM}.*)|(?:set|add|create) (?:me )?a reminder:? (.+))"
LIST_WORDS = (
    r"(?:list |show (?:me )?|what (?:are (?=my)|(?=\w+ do)))?(?:my )?(?:briefings|reminders|schedules)(?: do I have)?"
)
CANCEL_WORDS = (
    f"{_CAN_YOU}(?:(?:cancel|stop|delete|end) (?:my |the )?(?:briefings?(?: ({_NUMBERS}))?|(all)(?: my)? briefings?"
    f"|((?:all (?:my )?)?reminders?(?: {_NUMBERS})?))|cancel ({_NUMBERS}))"
)


async def brief(invocation: Invocation, argument: str) -> Outcome | None:
    whom, words = _split(argument)
    if not (wish := read_briefing(words, (await invocation.profile()).timezone, invocation.message.sent_at)):
        return None
    return await _set(invocation, replace(wish, channel=wish.channel or whom), reminder=False)


async def remind(invocation: Invocation, argument: str) -> Outcome | None:
    if not re.match(FOR_WHOM, argument, re.I):  # "set a reminder for 4pm to…"
        argument = "me " + re.sub(r"^for ", "", re.sub(r"^for (?=\d|noon)", "at ", argument, flags=re.I), flags=re.I)
    whom, words = _split(argument)
    if not (wish := read_reminder(words, (await invocation.profile()).timezone, invocation.message.sent_at)):
        return None
    return await _set(invocation, replace(wish, channel=wish.channel or whom), reminder=True)


async def briefings(invocation: Invocation, argument: str) -> Outcome:
    return say(list_briefings(await _in_reach(invocation), invocation.message.author.id), Audience.PRIVATE)


async def cancel(invocation: Invocation, argument: str) -> Outcome:
    """With no number it is about the asker's own, of the kind that they name."""
    found, author = await _in_reach(invocation), invocation.message.author.id
    if numbers := {*map(int, re.findall(r"\d+", argument))}:
        meant = [each for number, each in enumerate(found, 1) if number in numbers]
        meant = meant if len(meant) == len(numbers) else []
    else:
        meant = [each for each in found if each.author.id == author and each.reminder == ("remind" in argument.lower())]
        meant = meant if len(meant) == 1 or argument.lower().startswith("all") else []
    chosen = (await invocation.progress.settle("briefings", "\n".join(each.field for each in meant))).splitlines()
    if chosen:
        await invocation.records.of(BRIEFINGS).remove(*chosen)
    named = "; ".join(literal(_line(each, author)) for each in found if each.field in chosen) or "it"
    done = f"I have cancelled {named}." if chosen else "I cancelled nothing. Say `cancel` with a number from this list."
    left = [each for each in found if each.field not in chosen]  # shown, since their numbers have changed
    return say(f"{done}\n\n{list_briefings(left, author)}" if left or not chosen else done, Audience.PRIVATE)


def list_briefings(found: Sequence[Briefing], viewer: str = "") -> str:
    lines = numbered(_line(each, viewer) for each in found)
    listed = f"{lines}\n\n`cancel 1` ends the first." if found else f"None yet. Try {EXAMPLE}."
    return f"**Your briefings and reminders**\n\n{listed}"


def _line(each: Briefing, viewer: str) -> str:
    owner = f", set by {each.author.name or each.author.id}" * (viewer not in ("", each.author.id))
    place = f", in {each.place_name}" * bool(each.place)
    return f"{'Reminder ' * each.reminder}{each.question}".strip() + f", {each.schedule}{place}{owner}"


def _split(argument: str) -> tuple[str, str]:
    """The channel that it is for, as in `Wish`, and the rest."""
    [(whom, words)] = re.findall(rf"^({FOR_WHOM})[:,]? ?(.*)", argument, re.I)
    return whom if whom.startswith("#") else "" if whom.lower() == "me" else HERE, words


async def _set(invocation: Invocation, wish: Wish, *, reminder: bool) -> Outcome:
    message = await invocation.platform.describe(invocation.message)
    thread, (place, name) = message.thread, await _place(invocation, wish.channel, in_thread=reminder)
    new = Briefing(
        message.turn, thread.platform, thread.space, message.author, wish.topic, wish.schedule, message.sent_at,
        place, name, reminder,
    )  # fmt: skip
    if not is_allowed(invocation.settings, new.message(message.sent_at)):
        raise Unschedulable("I am not set up to post there; whoever runs Footnote can change that.")
    alike = [each for each in await briefings_of(invocation.records, message.person) if each.reminder == reminder]
    if not any((e.question.lower(), e.schedule, e.place) == (wish.topic.lower(), wish.schedule, place) for e in alike):
        most, kind = (MOST_REMINDERS, "reminders") if reminder else (MOST_BRIEFINGS, "briefings")
        if len(alike) >= most:
            raise Unschedulable(f"You can have {most} {kind}, so cancel one first; `{kind}` lists them.")
        await keep_briefing(invocation.records, new)
    is_guessed = wish.schedule.timezone == invocation.settings.timezone
    advice = " If that is not your time zone, say so like this: `set timezone Europe/Oslo`." * is_guessed
    return say(literal(_understood(new, wish.channel)) + advice)


def _understood(new: Briefing, typed: str) -> str:
    first = new.schedule.next_after(new.created_at)
    when = f"{new.schedule}" if new.schedule.once else f"{new.schedule}, from {first:%A} {first.day} {first:%B}"
    whom = "you" if not new.place else typed if typed != HERE else "this thread" if new.place.thread else "this channel"
    way = "" if new.place else " in the chat, when it is open," if new.platform == TERMINAL else " by direct message"
    if new.reminder:
        return f"I will remind {whom}{way} {when}" + (f": “{new.question}”." if new.question else ".")
    return f"I will brief {whom} on “{new.question}”{way} {when}."


async def _place(invocation: Invocation, words: str, *, in_thread: bool) -> tuple[ThreadId | None, str]:
    """None for a direct message. A channel that is hidden from the asker gets the same refusal as a missing one."""
    message, team, gate = invocation.message, invocation.team, invocation.gate
    here = message.thread
    if not words or (words == HERE and (message.direct or not team)):
        return None, ""
    if not (team and gate):
        raise Unschedulable("Say that in the workspace or server that the channel is in.")
    channel = await (gate.admit(here.channel) if words == HERE else gate.find(words))
    if words == HERE and channel and channel.read_only and here.thread:  # a forum, which holds only threads
        channel = await gate.admit(here.thread)
    if not channel or not await may_post(team, message.author.id, channel):
        raise Unschedulable(NO_SUCH_PLACE)
    if not channel.joined:
        raise Unschedulable("I am not in that channel, so please invite me there first.")
    place = ThreadId(here.platform, here.space, *(each.id for each in (channel.parent, channel) if each))
    return here if words == HERE and in_thread and not message.private else place, f"#{channel.name or channel.id}"


async def _in_reach(invocation: Invocation) -> list[Briefing]:
    """The asker's own. For an admin, then those that others have set in channels which the admin may read."""
    message, gate = invocation.message, invocation.gate
    found = await briefings_of(invocation.records, message.person)
    if gate and message.author.id in invocation.settings.admins:
        everyones = (await invocation.records.of(BRIEFINGS).read(f"{message.thread.scope}:")).values()
        for each in sorted(everyones, key=lambda each: each.created_at):
            if each.place and each.place.scope == message.thread.scope and each not in found:
                found += [each] if await gate.admit_place(each.place) else []
    return found
