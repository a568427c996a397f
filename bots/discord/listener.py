"""Passes the gateway's events to the core in order, and acknowledges interactions in time."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from agent_core.conversation import Event, Message, NotStored, PlatformBusy, PlatformError, Receiver, ThreadId
from agent_core.conversation.events import PlaceDeleted, in_new_thread
from agent_core.conversation.retry import with_retries
from agent_core.offload import in_background
from bots.discord import events, manifest
from bots.discord.application import Application
from bots.discord.events import EPHEMERAL, NAME, Location
from bots.discord.gateway import Gateway
from bots.discord.manifest import Payload
from bots.discord.render import UNNAMED_THREAD, Post, echo
from bots.discord.rest import Code, DiscordRefusal, Rest

log = logging.getLogger(__name__)

Previous = asyncio.Task[None] | None

_PAUSES = (0.2, 0.5, 1, 2, 4, *[5] * 60)  # about five minutes
_RESPOND, _DEFER_UPDATE = 4, 6
_NOT_STORED = "I could not save that just now. Please try again in a moment."
_SERVERS = "servers"  # the key that orders the events that say which servers Footnote is in
_MOST_REMEMBERED = 10_000
_DRAIN_SECONDS = 2


class Listener:
    def __init__(
        self,
        rest: Rest,
        gateway: Gateway,
        application: Application,
        receiver: Receiver,
        slashes: manifest.SlashCommands,
    ) -> None:
        self._rest = rest
        self._gateway = gateway
        self._application = application
        self._receiver = receiver
        self._slashes = slashes
        self._looked_up: dict[str, Location] = {}
        self._latest: dict[str, asyncio.Task[None]] = {}  # by the id of a channel or thread
        self._tasks: set[asyncio.Task[None]] = set()
        self._shards: dict[int, list[str]] = {}  # the ids of each shard's servers when it first connected
        self._all_ready = asyncio.Event()

    async def run(self) -> None:
        if self._application.has_endpoint:
            log.warning(self._application.with_endpoint)
        syncing = in_background(self._sync_commands())
        self._in_order(_SERVERS, self._start)
        try:
            await self._gateway.run(self._report, self._connected)
        finally:
            syncing.cancel()
            if not self._all_ready.is_set():
                for task in self._tasks:
                    task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=_DRAIN_SECONDS)
            for task in self._tasks:
                task.cancel()

    def _connected(self) -> None:
        log.info("Connected to Discord as %s", self._application.name)
        self._in_order(_SERVERS, self._catch_up)

    async def _start(self, _: Previous) -> None:
        """Tell the core which servers Footnote is in. Other events wait for this, since it decides the home servers."""
        await self._all_ready.wait()
        servers = [server for shard in self._shards.values() for server in shard]
        while True:
            with suppress(NotStored):
                return await with_retries(partial(self._receiver.started_in, servers), _PAUSES)

    async def _join(self, server: Payload, previous: Previous) -> None:
        await _after(previous)
        await with_retries(partial(self._receiver.joined, server["id"], server.get("name", "")), _PAUSES)

    async def _catch_up(self, previous: Previous) -> None:
        await _after(previous)
        self._receiver.connected(NAME)

    async def _receive(self, event: Event) -> bool:
        await _after(self._latest.get(_SERVERS))
        return await self._receiver.receive(event)

    async def _sync_commands(self) -> None:
        path = f"/applications/{self._application.id}/commands"
        try:
            if manifest.differs(await with_retries(partial(self._rest.call, "GET", path), _PAUSES), self._slashes):
                await with_retries(partial(self._rest.call, "PUT", path, manifest.commands(self._slashes)), _PAUSES)
        except PlatformError as error:
            log.warning("The slash commands were not updated; the next start tries again. %s", error)

    def _report(self, kind: str, payload: Payload) -> None:
        try:
            self._take(kind, payload)
        except Exception:  # it would otherwise end the connection
            log.exception("A %s event from Discord could not be read", kind)

    def _take(self, kind: str, payload: Payload) -> None:
        channel = payload.get("channel_id", "")
        if kind == "READY":
            self._ready(payload)
        elif kind == "GUILD_CREATE":
            self._in_order(_SERVERS, partial(self._join, payload))
        elif kind in ("THREAD_DELETE", "CHANNEL_DELETE"):
            gone = PlaceDeleted(Location.of(payload.get("guild_id", ""), payload).thread)
            self._in_order(payload["id"], partial(self._deliver, gone))
        elif kind == "INTERACTION_CREATE":
            self._in_order(channel, partial(self._interaction, payload))
        elif kind == "MESSAGE_DELETE_BULK":
            for id in payload["ids"]:
                self._take("MESSAGE_DELETE", payload | {"id": id})
        elif kind.startswith("MESSAGE_REACTION"):
            if reaction := events.reaction_from(kind, payload, self._application.bot):
                self._in_order(payload["message_id"], partial(self._deliver, reaction))
        elif payload.get("author", {}).get("id") != self._application.bot:
            self._take_message(kind, payload)

    def _take_message(self, kind: str, payload: Payload) -> None:
        if not (place := self._known_place(payload)):
            self._in_order(payload["channel_id"], partial(self._look_up_and_deliver, kind, payload))
        elif message := self._message(kind, payload, place):
            self._in_order(message.thread.thread or payload["channel_id"], partial(self._deliver, message))

    def _ready(self, payload: Payload) -> None:
        shard, count = payload.get("shard") or (0, 1)
        self._shards.setdefault(shard, [server["id"] for server in payload["guilds"]])
        if len(self._shards) >= count:
            self._all_ready.set()

    def _in_order(self, key: str, handle: Callable[[Previous], Coroutine[Any, Any, None]]) -> None:
        """Start handling an event at once.

        `handle` gets the previous task with the same key, to await before delivery.
        """

        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if self._latest.get(key) is task:
                del self._latest[key]
            if not task.cancelled() and (error := task.exception()):
                expected = isinstance(error, PlatformError | NotStored)
                log.error("An event from Discord was dropped: %r", error, exc_info=None if expected else error)

        task = self._latest[key] = asyncio.create_task(handle(self._latest.get(key)))
        self._tasks.add(task)
        task.add_done_callback(finished)

    def _known_place(self, payload: Payload) -> Location | None:
        server, channel = payload.get("guild_id"), payload["channel_id"]
        if not server:
            return Location(ThreadId(NAME, "", channel))
        return self._gateway.place(server, channel) or self._looked_up.get(channel)

    async def _place(self, payload: Payload) -> Location:
        if not (place := self._known_place(payload)):
            channel = await with_retries(partial(self._rest.call, "GET", f"/channels/{payload['channel_id']}"), _PAUSES)
            if len(self._looked_up) >= _MOST_REMEMBERED:
                self._looked_up.clear()
            place = self._looked_up[channel["id"]] = Location.of(payload["guild_id"], channel)
        return place

    def _message(self, kind: str, payload: Payload, place: Location) -> Message | None:
        if kind == "MESSAGE_DELETE":
            return events.deletion_from(payload, place, time.time())
        read = events.edit_from if kind == "MESSAGE_UPDATE" else events.message_from
        return read(payload, self._gateway.with_names(place), self._application.bot)

    async def _look_up_and_deliver(self, kind: str, payload: Payload, previous: Previous) -> None:
        await _after(previous)
        if message := self._message(kind, payload, await self._place(payload)):
            await self._deliver(message, None)

    async def _deliver(self, event: Event, previous: Previous) -> None:
        """Pass an event to the core, with retries, since Discord never sends an unacknowledged event again."""
        await _after(previous)
        await with_retries(partial(self._receive, event), _PAUSES)

    async def _interaction(self, payload: Payload, previous: Previous) -> None:
        try:
            permissions = int(payload["app_permissions"]) if "app_permissions" in payload else None
            place = self._gateway.with_names(Location.of(payload.get("guild_id", ""), payload["channel"], permissions))
            if payload["type"] == events.PRESS:
                await self._press(payload, place, previous)
            elif payload["type"] == events.COMMAND:
                await self._command(payload, place, previous)
        except DiscordRefusal as refusal:
            if refusal.code != Code.ACKNOWLEDGED:  # this code only means that the event was a repeat
                raise
        finally:
            await _after(previous)

    async def _press(self, payload: Payload, place: Location, previous: Previous) -> None:
        await self._acknowledge(payload, {"type": _DEFER_UPDATE})
        await _after(previous)
        try:
            if action := events.action_from(payload, place):
                await self._receive(action)
        except NotStored:
            await self._rest.call("POST", events.webhook_of(payload), Post(_NOT_STORED).body(EPHEMERAL))

    async def _command(self, payload: Payload, place: Location, previous: Previous) -> None:
        # Acknowledge by posting the question, not by deferring. After a deferral, a private follow-up could replace the
        # public placeholder, and it would take one more call to get a post to start the thread from.
        message = events.command_from(payload, place, self._slashes)
        original = f"{events.webhook_of(payload)}/messages/@original"
        question = echo(message, events.target_link(payload))
        flags = EPHEMERAL if message.private else 0
        try:
            anchor = await self._acknowledge(payload, {"type": _RESPOND, "data": question.body(flags)})
        except DiscordRefusal as refusal:
            if refusal.code != Code.BLOCKED_TEXT:
                raise
            anchor = await self._acknowledge(payload, {"type": _RESPOND, "data": Post(UNNAMED_THREAD).body(flags)})
        if place.takes_threads and events.is_question(payload, self._slashes) and not message.private:
            anchor = anchor or (await with_retries(partial(self._rest.call, "GET", original), _PAUSES))["id"]
            message = in_new_thread(message, anchor)
        else:
            await _after(previous)
        try:
            if not await self._receive(message):
                await self._rest.call("DELETE", original)
        except NotStored:
            await self._rest.call("PATCH", original, Post(f"{question.content}\n{_NOT_STORED}").body())

    async def _acknowledge(self, payload: Payload, response: Payload) -> str | None:
        """Give the first response, which is due in three seconds, and return its post's id if Discord tells it."""
        path = f"/interactions/{payload['id']}/{payload['token']}/callback?with_response=true"
        with suppress(PlatformBusy):
            answer = await self._rest.call("POST", path, response)
            return answer["interaction"].get("response_message_id") if answer else None
        try:
            await with_retries(partial(self._rest.call, "POST", path, response), _PAUSES[:3])
        except DiscordRefusal as refusal:
            if refusal.code != Code.ACKNOWLEDGED:  # this code only means that the first attempt did arrive
                raise
        return None


async def _after(previous: Previous) -> None:
    if previous and not previous.done():
        await asyncio.wait([previous])
