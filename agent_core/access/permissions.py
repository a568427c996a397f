"""Permission checks other than reading, such as posting and moderating. A failed look-up gives the safe answer."""

import logging

from agent_core.access.gate import AudienceGate, channel_at
from agent_core.conversation import Message, PlatformError, ThreadId
from agent_core.conversation.access import Access, TeamChannel
from agent_core.settings import Settings

log = logging.getLogger(__name__)


async def may_post(access: Access, person: str, channel: TeamChannel) -> bool:
    try:
        return await access.may_post(person, channel)
    except PlatformError as error:
        log.warning("Whether someone may post could not be checked. %s", error)
        return False


async def is_moderator(access: Access, person: str, channel: str = "") -> bool:
    """Whether a person is an owner or admin on Slack, or may manage messages in the Discord server or channel."""
    try:
        return await access.is_moderator(person, channel)
    except PlatformError as error:
        log.warning("Whether someone is a moderator could not be checked. %s", error)
        return False


async def is_among(access: Access, person: str, id: str) -> bool:
    """Whether an id names this person, a user group that they are in, or a role that they hold."""
    try:
        return person == id or await access.is_in_group(id, person)
    except PlatformError as error:
        log.warning("Whether someone is in a group could not be checked. %s", error)
        return False


async def may_moderate(settings: Settings, access: Access | None, message: Message) -> bool:
    """Whether a message's author is one of Footnote's admins, or a moderator of the channel that it was sent in."""
    person = message.author.id
    return person in settings.admins or (
        access is not None and await is_moderator(access, person, message.thread.channel)
    )


async def may_post_in(access: Access, person: str, place: ThreadId) -> bool:
    channel = await channel_at(access, place)
    return channel is not None and await may_post(access, person, channel)


async def may_read_history(access: Access | None, message: Message) -> bool:
    """Whether a message's author may read what was said before it in its thread. On Discord, writing is no proof."""
    if message.direct or not access or access.proves_access(message, message.thread.channel):
        return True
    return await AudienceGate(access, message, private=True).admit_place(message.thread) is not None


async def is_private_place(access: Access | None, message: Message) -> bool:
    """Whether a message was sent in a place that some members cannot read. True if that is unknown."""
    if message.is_private_reply or not access:
        return True
    channel = await channel_at(access, message.thread)
    try:
        return not (channel and await access.is_visible_to_all(channel))
    except PlatformError as error:
        log.warning("Whether a channel is private could not be checked. %s", error)
        return True


async def is_role(access: Access | None, id: str) -> bool:
    """Whether an id names a role, which on Discord must be mentioned differently from a person."""
    try:
        return access is not None and await access.is_role(id)
    except PlatformError:
        return False
