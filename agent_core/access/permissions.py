"""What a person may do on their platform, apart from reading. A check that fails says no."""

import logging

from agent_core.access import channel_at
from agent_core.access.roles import rights_of
from agent_core.conversation import Message, PlatformError, ThreadId
from agent_core.conversation.access import Access, Right, TeamChannel, TeamMember
from agent_core.settings import Settings

log = logging.getLogger(__name__)


async def may_post(access: Access, person: str, channel: TeamChannel) -> bool:
    try:
        if not (member := await access.member(person)) or member.muted or channel.entry == "direct":
            return False
        if not (roles := await access.roles()):
            return (member.moderator or not channel.read_only) and await access.is_in(channel, person)
        held = rights_of(member, roles, channel.parent or channel)
        needed = Right.VIEW | (Right.POST_IN_THREADS if channel.parent else Right.POST)
        if held & needed != needed or channel.read_only:
            return False
        return channel.entry == "open" or bool(held & Right.MANAGE_THREADS) or await access.is_in(channel, person)
    except PlatformError as error:
        log.warning("Whether someone may post could not be checked. %s", error)
        return False


async def is_moderator(access: Access, person: str, channel: str = "") -> bool:
    """An owner or admin of the workspace, or someone who may manage messages in the server or in a channel of it."""
    try:
        if not (member := await access.member(person)):
            return False
        if not (roles := await access.roles()):
            return member.moderator
        place = await access.channel(channel) if channel else None
        if channel and not place:
            return False
        return bool(rights_of(member, roles, place and (place.parent or place)) & Right.MODERATE)
    except PlatformError as error:
        log.warning("Whether someone is a moderator could not be checked. %s", error)
        return False


async def is_among(access: Access, person: str, id: str) -> bool:
    """Whether an id names this person, or a user group or role of theirs."""
    try:
        return person == id or await access.is_in_group(id, person)
    except PlatformError as error:
        log.warning("Whether someone is in a group could not be checked. %s", error)
        return False


async def may_moderate(settings: Settings, access: Access | None, message: Message) -> bool:
    """Whether its author is one of Footnote's admins, or one of the platform's moderators where it was said."""
    person = message.author.id
    return person in settings.admins or (
        access is not None and await is_moderator(access, person, message.thread.channel)
    )


async def may_post_in(access: Access, person: str, place: ThreadId) -> bool:
    channel = await channel_at(access, place)
    return channel is not None and await may_post(access, person, channel)


async def is_private_place(access: Access | None, message: Message) -> bool:
    """Whether some members cannot read where a message was said. True if that is unknown."""
    if message.is_private_reply or not access:
        return True
    channel = await channel_at(access, message.thread)
    if not channel or channel.entry != "open":
        return True
    try:
        roles = await access.roles()
    except PlatformError as error:
        log.warning("Whether a channel is private could not be checked. %s", error)
        return True
    return bool(roles and not rights_of(TeamMember(""), roles, channel.parent or channel) & Right.VIEW)


async def is_role(access: Access | None, id: str) -> bool:
    """Whether an id names a role, on a platform whose ids do not tell a role from a person."""
    try:
        roles = await access.roles() if access else None
    except PlatformError:
        return False
    return bool(roles and id in roles.rights)
