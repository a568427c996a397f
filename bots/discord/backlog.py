"""Reading what was said on Discord while Footnote was not listening.

Each channel and thread names its last message, so only those with a new one are read.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from agent_core.conversation import Message, ThreadId
from agent_core.conversation.backlog import MissedMessages
from agent_core.conversation.retry import with_retries
from bots.discord.application import Application
from bots.discord.events import NAME, Location, deletion_from, message_from, time_of, time_of_edit
from bots.discord.manifest import Payload
from bots.discord.rest import DiscordRefusal, Rest

if TYPE_CHECKING:
    from bots.discord.gateway import Gateway

CALLS_A_SECOND = 10  # of Discord's 50
_TEXT, _ANNOUNCEMENTS, _VOICE, _STAGE, _FORUM, _MEDIA = 0, 5, 2, 13, 15, 16  # kinds of channel
_PAGE = 100
_MOST_OLDER_PAGES = 5
_PAUSES = (0.5, 2, 5)
_SOONEST_ARCHIVE = 3600  # a thread is archived after an hour without a message, at the soonest
_SETTLED_SECONDS = 5  # history may not show a message as soon as its event has come
_GATEWAY_SECONDS = 10  # how long to wait, after connecting, for the gateway to describe the servers


class DiscordBacklog:
    lists_direct_messages = False

    def __init__(self, rest: Rest, gateway: "Gateway", application: Callable[[], Awaitable[Application]]) -> None:
        self._rest = rest
        self._gateway = gateway
        self._application = application
        self._described_by = time.monotonic() + _GATEWAY_SECONDS
        self._calls: deque[float] = deque(maxlen=CALLS_A_SECOND)

    def is_in_history(self, message: Message) -> bool:
        """A message with a route came from an interaction, unless it is the first message of a forum post."""
        return message.id.isdigit() and (not message.route or message.id == message.thread.thread)

    async def places(self, after: float, homes: Collection[str]) -> Mapping[ThreadId, float]:
        places: dict[ThreadId, float] = {}
        for server in homes:
            channels = await self._list(f"/guilds/{server}/channels") or []
            threads = (await self._list(f"/guilds/{server}/threads/active") or {}).get("threads", [])
            if after < time.time() - _SOONEST_ARCHIVE:
                for channel in channels:
                    threads += await self._archived(channel, after)
            spoken_in = [each for each in channels if each["type"] in (_TEXT, _ANNOUNCEMENTS, _VOICE, _STAGE)]
            for each in (*spoken_in, *threads):
                if each.get("last_message_id") and (last := time_of(each["last_message_id"])) > after:
                    places[Location.of(server, each).thread] = last
        return places

    async def pace(self, place: ThreadId | None = None) -> None:
        while len(self._calls) == CALLS_A_SECOND and (wait := self._calls[0] + 1 - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(wait)

    async def read(
        self, place: ThreadId, after: float, ids: Collection[str], threads: Collection[ThreadId]
    ) -> MissedMessages:
        now = time.time()
        said, complete_after = await self._messages(place, after, ids)
        present, messages = {each["id"] for each in said}, await self._new_messages(place, said, after)
        if place.thread and place.thread not in present and (place.thread in ids or time_of(place.thread) > after):
            try:
                opener = await self._get(f"/channels/{place.channel}/messages/{place.thread}")
                messages[:0] = await self._new_messages(replace(place, thread=""), [opener], after)
                present.add(place.thread)
            except DiscordRefusal as refusal:
                if refusal.status in (401, 403):  # it may well be there
                    present.add(place.thread)
        if place.thread:  # nothing in it is older than the message that opens it
            complete_after = max(complete_after, time_of(place.thread) - 0.0005)
        gone = [id for id in ids if id not in present and complete_after < time_of(id) < now - _SETTLED_SECONDS]
        return MissedMessages(messages, [_deletion(place, id, now) for id in gone])

    async def _messages(self, place: ThreadId, after: float, ids: Collection[str]) -> tuple[list[Payload], float]:
        """A place's messages, oldest first, and the time after which they are complete.

        It reads back to `after`, and up to a few pages further to see whether the messages in `ids` still exist.
        """
        path, said, older_pages = f"/channels/{place.thread or place.channel}/messages?limit={_PAGE}", [], 0
        try:
            # Without the permission to read history, Discord answers as if there were none.
            if not (page := await self._get(path)):
                return [], math.inf
            while True:
                said += page
                if len(page) < _PAGE:
                    return said[::-1], 0
                oldest = time_of(page[-1]["id"])
                if oldest <= after:
                    older_pages += 1
                if older_pages > _MOST_OLDER_PAGES or oldest <= min([after, *map(time_of, ids)]):
                    return said[::-1], oldest
                await self.pace()
                page = await self._get(f"{path}&before={page[-1]['id']}")
        except DiscordRefusal as refusal:
            if refusal.status != 404:
                raise
            return [], 0  # it was deleted, or it is a thread that has not been started yet

    async def _new_messages(self, place: ThreadId, said: list[Payload], after: float) -> list[Message]:
        """The messages that were sent or edited after a time."""
        if not (said := [each for each in said if max(time_of(each["id"]), time_of_edit(each)) > after]):
            return []
        location, me = await self._location(place), (await self._application()).bot
        pairs = ((message_from(each, location, me), time_of_edit(each)) for each in said)
        return [replace(message, edited_at=edited_at) for message, edited_at in pairs if message]

    async def _location(self, place: ThreadId) -> Location:
        """The same `Location` as a live event gets. Only the gateway knows Footnote's role and thread permissions."""
        if not place.space:
            return Location(ThreadId(NAME, "", place.channel))
        while not self._gateway.place(place.space, place.channel) and time.monotonic() < self._described_by:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        id = place.thread or place.channel
        location = self._gateway.place(place.space, id) or Location.of(place.space, await self._get(f"/channels/{id}"))
        return self._gateway.with_names(location)

    async def _archived(self, channel: Payload, after: float) -> list[Payload]:
        """The public threads that were archived after a time, and the latest private ones that Footnote is in."""
        if channel["type"] not in (_TEXT, _ANNOUNCEMENTS, _FORUM, _MEDIA):
            return []
        path, before = f"/channels/{channel['id']}", ""
        threads: list[Payload] = []
        while True:
            if not (page := await self._list(f"{path}/threads/archived/public?limit={_PAGE}{before}")):
                return threads
            threads += page["threads"]
            last = page["threads"][-1]["thread_metadata"]["archive_timestamp"] if page["threads"] else ""
            if not (page["has_more"] and last and datetime.fromisoformat(last).timestamp() > after):
                break
            before = f"&before={quote(last)}"
        if channel["type"] == _TEXT:
            page = await self._list(f"{path}/users/@me/threads/archived/private?limit={_PAGE}")
            threads += page["threads"] if page else []
        return threads

    async def _list(self, path: str) -> Any:
        """Fetch a list. None if it is hidden from Footnote or gone, so that the other lists are still read."""
        await self.pace()
        try:
            # Without retries, one failure would start the whole listing again.
            return await with_retries(partial(self._get, path), _PAUSES)
        except DiscordRefusal:
            return None

    async def _get(self, path: str) -> Any:
        self._calls.append(time.monotonic())
        return await self._rest.call("GET", path)


def _deletion(place: ThreadId, id: str, now: float) -> Message:
    return replace(deletion_from({"id": id}, Location(place), now), opens_thread=id == place.thread)
