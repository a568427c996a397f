"""The audience rule within one workspace or server: may everyone who can read this answer read that?"""

import asyncio
import logging
import re

from agent_core.access import members, roles
from agent_core.access.acl import ACL, TEAM
from agent_core.conversation import Message, PlatformError, ThreadId
from agent_core.conversation.access import Access, Right, Roles, TeamChannel, TeamMember

log = logging.getLogger(__name__)

_MOST_NAMESAKES = 5
_ID = re.compile(r"[CDG][A-Z0-9]{2,}|\d{15,20}")
_MENTION = re.compile(r"<#(\w+)(?:\|[^>]*)?>")


class AudienceGate:
    """For one turn. The event gives it the asker and the place; `private` says that only the asker will read.

    What is hidden, what is missing and what could not be checked are all denied in the same way.
    """

    def __init__(self, access: Access, message: Message, *, private: bool) -> None:
        self.unsure = False  # whether a look-up failed, so that something may have been denied needlessly
        self._access = access
        self._message = message
        self._private = private
        self._verdicts: dict[ACL, bool] = {}
        self._channels: dict[str, TeamChannel | None] = {}
        self._one_at_a_time = asyncio.Lock()  # so that tools that run side by side share their look-ups

    async def allows(self, acl: ACL) -> bool:
        """Whether the asker, and everyone else who can read the answer, is on the list."""
        async with self._one_at_a_time:
            if acl not in self._verdicts:
                self._verdicts[acl] = acl.is_public or await self._judge(acl)
        return self._verdicts[acl]

    async def admit(self, id: str) -> TeamChannel | None:
        """The channel with this id, if its messages may be used."""
        if id not in self._channels:
            channel = await self._channel(id) if self._message.thread.space else None
            self._channels[id] = channel if channel and await self.allows(ACL.of(channel.id)) else None
        return self._channels[id]

    @property
    def denied_channels(self) -> list[str]:
        """The ids that `admit` has refused."""
        return [id for id, channel in self._channels.items() if not channel]

    async def admit_place(self, place: ThreadId) -> TeamChannel | None:
        """`admit`, for a place that may be a thread with fewer readers than its channel."""
        channel = await channel_at(self._access, place)
        return channel and await self.admit(channel.id)

    async def find(self, words: str) -> TeamChannel | None:
        """`admit`, for `#name`, a bare name, an id or a mention."""
        name = (found[1] if (found := _MENTION.search(words)) else words).strip().lstrip("#＃").strip()
        if not name or not self._message.thread.space:
            return None
        if _ID.fullmatch(name) and (channel := await self.admit(name)):
            return channel
        try:
            namesakes = await self._access.channels_named(name)
        except PlatformError as error:
            log.warning("The channels could not be listed. %s", error)
            return None
        for candidate in sorted(namesakes, key=lambda each: each.name != name)[:_MOST_NAMESAKES]:
            if channel := await self.admit(candidate.id):
                return channel
        return None

    async def _channel(self, id: str) -> TeamChannel | None:
        channel = None
        try:
            channel = await self._access.channel(id)
        except PlatformError as error:
            log.warning("A channel could not be looked up. %s", error)
        if not channel and not self._access.has_roles and self._is_asked_in(id):
            return TeamChannel(id)  # the look-up would only have added its name
        return channel

    async def _judge(self, acl: ACL) -> bool:
        try:
            if not self._message.thread.space:
                return False
            if self._access.has_roles:
                return await self._by_roles(acl)
            return await self._by_members(acl)
        except PlatformError as error:
            log.warning("Who may read a channel or a collection could not be checked, so it was not used. %s", error)
            self.unsure = True
            return False

    def _is_asked_in(self, channel: str) -> bool:
        """Whether the event itself shows that the asker is in this channel."""
        return channel == self._message.thread.channel and not self._message.kind.is_scheduled

    async def _by_members(self, acl: ACL) -> bool:
        """Where each channel has a list of members, as on Slack."""
        access, here = self._access, self._message.thread.channel
        if any(map(self._is_asked_in, acl.ids)):
            return True
        if not (asker := await access.member(self._message.author.id)):
            return False
        if not await members.is_listed(access, asker, acl, here if self._private else ""):
            return False
        return self._private or here in acl.ids or await members.all_are_listed(access, here, acl)

    async def _by_roles(self, acl: ACL) -> bool:
        """Where roles and overwrites decide who sees a channel, as on Discord."""
        access, message, thread = self._access, self._message, self._message.thread
        if not (self._private or thread.thread or thread.channel in acl.ids):
            here = await access.channel(thread.channel)
            if not here or here.voice:  # a guest invite lets in people who are no members, and whom nothing lists
                return False
        is_for_members = not acl.entries.isdisjoint({TEAM, thread.space})
        if is_for_members and not (self._private or message.kind.is_scheduled or message.author.guest):
            return True  # only members can see a server's channels, and the event shows that the asker is one
        if not (asker := await access.member(message.author.id)):
            return False
        if asker.guest:
            return asker.id in acl.ids and self._private
        return is_for_members or await self._by_ids(asker, acl.ids)

    async def _by_ids(self, asker: TeamMember, ids: frozenset[str]) -> bool:
        access, thread = self._access, self._message.thread
        if not (server := await access.roles()):
            return False
        channels = [await access.channel(id) for id in sorted(ids - server.rights.keys())]
        readable = [each for each in channels if each and await self._can_open(asker, server, each)]
        if not (readable or asker.roles & ids or asker.id in ids):
            return False
        if self._private:
            return True
        if not (destination := await access.channel(thread.channel)):
            return False
        if destination.voice and destination not in readable:
            return False
        # A private thread's members cannot be listed, so it vouches only for an answer that is posted in it.
        sources: list[TeamChannel | None] = [
            each.parent or each for each in readable if each.entry == "open" or each.id == thread.thread
        ]
        for source in sources or [None]:
            if await roles.all_may_read(access, server, roles.Grant(ids, source), destination):
                return True
        return False

    async def _can_open(self, asker: TeamMember, server: Roles, channel: TeamChannel) -> bool:
        home = channel.parent or channel
        if not roles.can_read(asker, server, home):
            return False
        if home.age_restricted and home.id != self._message.thread.channel:  # nobody's age is known
            return False
        if channel.entry == "open" or roles.rights_of(asker, server, home) & Right.MANAGE_THREADS:
            return True
        return await self._access.is_in(channel, asker.id)


async def channel_at(access: Access, place: ThreadId) -> TeamChannel | None:
    """What governs a place: only where there are roles has a thread rights of its own. None if that is unknown."""
    try:
        return await access.channel(place.thread if place.thread and access.has_roles else place.channel)
    except PlatformError as error:
        log.warning("A channel could not be looked up. %s", error)
        return None
