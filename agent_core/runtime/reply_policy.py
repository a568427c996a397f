"""Keeping track of who is in a thread, and whom Footnote hears there."""

import asyncio
import re
from contextlib import suppress

from agent_core.conversation import Message, PlatformError
from agent_core.conversation.team import Team, folded
from agent_core.features.support.reply_policy import is_announcement, is_from_team
from agent_core.runtime.commands.thread import may_steer
from agent_core.runtime.records.threads import EVERYONE, ThreadNotes, ThreadState, update_thread
from agent_core.runtime.services import Services
from agent_core.tools import tool


async def follow(services: Services, message: Message, state: ThreadState, command: str, *, wanted: bool) -> None:
    """`command` is the name of the one that the message gives, if it is `wanted`."""
    if command == "mute" and not await may_steer(services.settings, services.team_of(message), message, state):
        return
    follows = "" if await _steps_back(services, message, state) else follows_after(message, state, command)
    renewed = message.mentioned and follows == message.author.id and message.sent_at > state.since
    notes = ThreadNotes()
    if follows != state.follows or renewed or (command == "mute" and message.sent_at > state.since):
        notes |= ThreadNotes(follows=follows, since=message.sent_at)
    if (follows or command == "mute") and not state.since:
        notes |= ThreadNotes(starter=message.author.id, company=not message.opens_thread, support=message.support)
    elif follows and not state.company and (message.author.id != state.starter or not wanted):
        notes["company"] = True
    if follows and not wanted:
        notes["missed_at"] = message.sent_at
    if notes:
        await update_thread(services.records, message.thread, **notes)


async def _steps_back(services: Services, message: Message, state: ThreadState) -> bool:
    """When someone from the team replies to a support post. With no `handover` to say who that is, anyone may be."""
    if not (state.support and state.follows) or message.author.id == state.starter or message.private:
        return False
    return not services.channel_of(message.thread).handover or await is_from_team(services, message, unsure=True)


# A channel that cannot have threads is not Footnote's to stay in.
CHANNEL_FOLLOW_SECONDS = 600
# A colleague's name that was typed instead of picked, or mere laughter.
_NOT_FOR_US = re.compile(r"\s*(?:@(?!footnote)\w|(?:lol|lmao|(?:ha){2,}h?|😂)\W*$)", re.I)
_ONLY_EMOJI = re.compile(r"(?::[\w+'-]{1,60}:|[^\w?？])++\Z")


def is_for_footnote(message: Message, state: ThreadState) -> bool:
    if message.direct or message.mentioned:
        return True
    if message.addresses_other or _NOT_FOR_US.match(message.text) or message.sent_at < state.since:
        return False
    if not (message.text or message.attachments or message.quoted):
        return False
    if others_are_present(message, state) and _ONLY_EMOJI.match(message.text) and not message.attachments:
        return False
    if message.support and message.opens_thread:
        return not is_announcement(message)
    if not message.thread.thread and message.sent_at > state.since + CHANNEL_FOLLOW_SECONDS:
        return False
    invited = bool(state.complaint_of(message)) and state.complaints[message.author.id][1] > state.since
    return invited or state.follows in (EVERYONE, message.author.id)


def others_are_present(message: Message, state: ThreadState) -> bool:
    """Whether its author may be speaking to someone else."""
    return state.company or message.support or message.author.id != state.starter


def follows_after(message: Message, state: ThreadState, command: str) -> str:
    """Who is heard without a mention once this message, which may be a command, has been said."""
    if message.direct or message.sent_at < state.since:
        return state.follows
    if command == "mute":
        return ""
    if message.support and message.opens_thread:
        return message.author.id
    if state.support:
        return state.follows
    if message.mentioned and message.opens_thread and message.thread.thread and not message.private:
        return EVERYONE
    if state.follows == EVERYONE or message.private or command not in ("", "greet"):
        return state.follows
    if message.mentioned:
        return message.author.id
    return state.follows if state.follows == message.author.id else ""


LOOK_UP_SECONDS = 3
# "bob, can you check?" or "can you check, Bob?"
_CALLS = re.compile(
    r"^\W*(?:(?:hey|hi|thanks)\W+)?([^\W\d]{2,20}) ?[,:] .*\b(?:you|your|u)\b|\byou\b.*, ([^\W\d]{2,20})\W*$", re.I
)
_ITS_NAME = re.compile(r"^\W*(?:(?:hey|hi|ok)\W+)?footnote\b|, footnote\W*$", re.I)
_NO_NAMES = """ok okay so and but also thanks please hmm great cool nice well now no yes yeah wait sorry right good
perfect actually interesting then too though hi hey hello oh sure fine again btw first next may will mark"""


@tool(local=True)
def stay_silent() -> None:
    """Say nothing. Call it at once if the last message is people talking to each other: a remark, a plan, an announcement, or a question for a colleague. Never call it for a question or request that you could answer."""  # noqa: E501


def names_footnote(message: Message) -> bool:
    return message.mentioned or message.direct or message.scheduled or bool(_ITS_NAME.search(message.text))


async def calls_a_colleague(message: Message, team: Team | None) -> bool:
    """By a name that was typed and not picked. Only the platform can tell "Bob," from "Honestly,"."""
    found = _CALLS.search(message.text[:300])
    if not (team and found) or (name := folded(found[1] or found[2])) in _NO_NAMES.split():
        return False
    with suppress(PlatformError, TimeoutError):
        async with asyncio.timeout(LOOK_UP_SECONDS):
            people = await team.people_named(name)
        return any(name in map(folded, each.name.split()) for each in people if each.id != message.author.id)
    return False
