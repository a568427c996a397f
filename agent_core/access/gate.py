"""`AudienceGate` enforces the audience rule in one workspace or server, for one turn."""

import asyncio
import logging
import re

from agent_core.access.acl import ACL, TEAM
from agent_core.conversation import Author, Message, PlatformError, ThreadId
from agent_core.conversation.access import STRANGER, Access, Grant, Reader, TeamChannel

log = logging.getLogger(__name__)

_MOST_NAME_MATCHES = 5
_ID = re.compile(r"[CDG][A-Z0-9]{2,}|\d{15,20}")
_MENTION = re.compile(r"<#(\w+)(?:\|[^>]*)?>")


class AudienceGate:
    """Decides whether everyone who can read the answer to `message` may also read a given channel or document.

    `private` means that only the asker will see the answer. The gate remembers its decisions. What is hidden, what does
    not exist and what could not be checked are all denied in the same way, so a denial reveals nothing.
    """

    def __init__(self, access: Access, message: Message, *, private: bool) -> None:
        self.unsure = False  # whether a look-up failed, so that something may have been denied needlessly
        self._access = access
        self._message = message
        self._private = private
        self._verdicts: dict[ACL, bool] = {}
        self._channels: dict[str, TeamChannel | None] = {}
        self._readers: frozenset[Reader] = frozenset()
        self._one_at_a_time = asyncio.Lock()  # so that tools that run side by side share their look-ups

    async def allows(self, acl: ACL) -> bool:
        """Whether the list covers the asker and everyone else who can read the answer."""
        async with self._one_at_a_time:
            if acl not in self._verdicts:
                self._verdicts[acl] = acl.is_public or await self._judge(acl)
        return self._verdicts[acl]

    async def readers(self) -> frozenset[Reader]:
        """The asker and everyone else who can read the answer, for documents that have permissions of their own."""
        async with self._one_at_a_time:
            self._readers = self._readers or frozenset(await self._listed_readers())
        return self._readers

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
        """Like `admit`, for a place that may be a thread with fewer readers than its channel."""
        channel = await channel_at(self._access, place)
        return channel and await self.admit(channel.id)

    async def find(self, words: str) -> TeamChannel | None:
        """Like `admit`, for a channel as someone typed it: `#name`, a bare name, an id or a mention."""
        name = (found[1] if (found := _MENTION.search(words)) else words).strip().lstrip("#＃").strip()
        if not name or not self._message.thread.space:
            return None
        if _ID.fullmatch(name) and (channel := await self.admit(name)):
            return channel
        try:
            matches = await self._access.channels_named(name)
        except PlatformError as error:
            log.warning("The channels could not be listed. %s", error)
            return None
        for candidate in sorted(matches, key=lambda each: each.name != name)[:_MOST_NAME_MATCHES]:
            if channel := await self.admit(candidate.id):
                return channel
        return None

    async def _channel(self, id: str) -> TeamChannel | None:
        channel = None
        try:
            channel = await self._access.channel(id)
        except PlatformError as error:
            log.warning("A channel could not be looked up. %s", error)
        if not channel and self._access.proves_access(self._message, id):
            return TeamChannel(id)  # the look-up would only have added its name
        return channel

    async def _listed_readers(self) -> list[Reader]:
        message = self._message
        try:
            asker = await self._access.reader(message.author.id) or STRANGER
            return [asker] if self._private else [asker, *await self._access.readers_of(message.thread.channel)]
        except PlatformError as error:
            log.warning("Who can read a channel could not be listed, so only public documents were used. %s", error)
            self.unsure = True
            return [STRANGER]

    async def _judge(self, acl: ACL) -> bool:
        if not self._message.thread.space:
            return False
        try:
            return await self._access.all_may_read(self._message, _grant_of(acl), private=self._private)
        except PlatformError as error:
            log.warning("Who may read a channel or a collection could not be checked, so it was not used. %s", error)
            self.unsure = True
            return False


class ChannelGate(AudienceGate):
    """The gate of a channel in which nobody is asking. It is for the operator, so a failed look-up is raised."""

    def __init__(self, access: Access, place: ThreadId) -> None:
        super().__init__(access, Message("", place, Author(""), "", 0), private=False)

    async def _judge(self, acl: ACL) -> bool:
        return await self._access.covers_channel(_grant_of(acl), self._message.thread.channel)

    async def _listed_readers(self) -> list[Reader]:
        return await self._access.readers_of(self._message.thread.channel)


def _grant_of(acl: ACL) -> Grant:
    return Grant(acl.ids, whole_team=TEAM in acl.entries)


async def channel_at(access: Access, place: ThreadId) -> TeamChannel | None:
    """The channel or thread whose permissions apply to a place. None if it is unknown or the look-up fails."""
    try:
        return await access.channel_at(place)
    except PlatformError as error:
        log.warning("A channel could not be looked up. %s", error)
        return None
