"""`Discord`, the adapter's entry point. It implements the core's `Platform` protocol."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from agent_core.conversation import (
    Attachment,
    Audience,
    Check,
    Display,
    Mark,
    Message,
    PlatformBusy,
    PlatformError,
    Receipt,
    Receiver,
    ThreadId,
)
from agent_core.conversation.backlog import Backlog
from agent_core.conversation.team import Team
from agent_core.settings import Settings
from bots.discord import checks, forums, marks
from bots.discord.application import Application, log_in
from bots.discord.backlog import DiscordBacklog
from bots.discord.display import DiscordDisplay
from bots.discord.events import NAME, Location, attachments_in, message_from, opens_post, time_of
from bots.discord.manifest import Payload, SlashCommands
from bots.discord.rest import DiscordRefusal, Rest
from bots.discord.team import DiscordTeam

if TYPE_CHECKING:
    from bots.discord.gateway import Gateway

log = logging.getLogger(__name__)

_THREAD_STARTER = 21  # the kind of message that shows, inside a thread, the message that opened it
_LOG_IN_PAUSE = 5
_PAGE = 100


class Discord:
    name = lane = NAME
    draft_seconds = 1.2  # under five edits in five seconds, with one left for the final answer
    person_ids = r"\d+"
    open_to_strangers = True
    longest_answer = 12_000  # six posts

    def __init__(self, settings: Settings, slashes: SlashCommands) -> None:
        self._settings = settings
        self._slashes = slashes
        self._rest = Rest(settings)
        self._application: Application | None = None
        self._gateway: Gateway | None = None

    async def __aenter__(self) -> Self:
        await self._rest.__aenter__()
        try:
            await self._log_in()
        except PlatformBusy as error:
            log.warning("%s. Footnote will keep trying.", error)
        except BaseException:
            await self._rest.__aexit__()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._rest.__aexit__()

    async def _log_in(self) -> Application:
        self._application = self._application or await log_in(self._rest)
        return self._application

    async def listen(self, receiver: Receiver) -> None:
        # These load discord.py, which a worker does not need.
        from bots.discord.gateway import Gateway
        from bots.discord.listener import Listener

        while not self._application:
            try:
                await self._log_in()
            except PlatformBusy:
                await asyncio.sleep(_LOG_IN_PAUSE)
        self._gateway = Gateway(self._settings, self._rest, self._application)
        await Listener(self._rest, self._gateway, self._application, receiver, self._slashes).run()

    async def describe(self, message: Message) -> Message:
        """Names come with each event, and Discord tells no time zones."""
        return message

    async def history(self, thread: ThreadId, after: float = 0) -> list[Message]:
        me = (await self._log_in()).bot
        path = f"/channels/{thread.thread or thread.channel}"
        try:
            latest = await self._rest.call("GET", f"{path}/messages?limit={_PAGE}")
            oldest = min((int(post["id"]) for post in latest), default=0)
            gap = len(latest) == _PAGE and time_of(str(oldest)) > after
            first = []
            if gap and thread.thread and time_of(thread.thread) > after:
                first = await self._rest.call("GET", f"{path}/messages?after={int(thread.thread) - 1}&limit=5")
                gap = all(int(post["id"]) < oldest for post in first)
            titled = any(opens_post(post) and time_of(post["id"]) > after for post in (*first, *latest))
            place = Location(thread, title=(await self._rest.call("GET", path))["name"] if titled else "")
        except DiscordRefusal as refusal:
            if refusal.status in (403, 404):
                return []
            raise
        place = self._gateway.with_names(place) if self._gateway else place

        def read(posts: list[Payload]) -> list[Message]:
            payloads = (p.get("referenced_message") if p.get("type") == _THREAD_STARTER else p for p in posts)
            messages = (message_from(payload, place, me) for payload in payloads if payload)
            return sorted((said for said in messages if said and said.sent_at > after), key=lambda said: int(said.id))

        recent = [replace(said, follows_gap=gap and not at) for at, said in enumerate(read(latest))]
        return read([post for post in first if int(post["id"]) < oldest]) + recent

    def backlog(self) -> Backlog:
        assert self._gateway, "only a listener catches up"
        return DiscordBacklog(self._rest, self._gateway, self._log_in)

    async def fetch(self, attachment: Attachment, limit: int) -> bytes:
        link, _, holder = attachment.locator.partition("#")
        try:
            return await self._rest.download(link, limit)
        except PlatformBusy:
            raise
        except PlatformError:
            again = attachments_in(await self._rest.call("GET", f"/channels/{holder}")) if holder else ()
            links = (file.locator.partition("#")[0] for file in again)
            fresh = next((each for each in links if each.partition("?")[0] == link.partition("?")[0]), link)
            if fresh == link:
                raise
            return await self._rest.download(fresh, limit)

    def show(self, message: Message, audience: Audience, receipt: Receipt) -> Display:
        return DiscordDisplay(self._rest, message, audience, receipt)

    async def remove(self, message: Message, posts: Sequence[str]) -> None:
        """A reply is in the question's thread, or in its channel if the thread could not be started."""
        thread = await self._direct(message) if message.kind.is_scheduled and message.direct else message.thread
        places = [thread.thread or thread.channel]
        if message.opens_thread and thread.thread:
            places.append(thread.channel)
        for post in posts:
            for place in places:
                try:
                    await self._rest.call("DELETE", f"/channels/{place}/messages/{post}")
                    break
                except DiscordRefusal as refusal:
                    if refusal.status != 404:
                        raise

    async def mark(self, message: Message, posts: Sequence[str], mark: Mark) -> Sequence[str]:
        """A private reply can be marked only if it came as a direct message. An ephemeral one is not found there."""
        is_direct = message.direct if message.kind.is_scheduled else message.private and not message.direct
        thread = await self._direct(message) if is_direct else message.thread
        places = [thread.thread, thread.channel] if message.opens_thread else [thread.thread or thread.channel]
        return await marks.put(self._rest, [*filter(None, places)], posts, mark)

    async def threads_under(self, message: Message, posts: Sequence[str]) -> list[ThreadId]:
        if message.direct:
            return [await self._direct(message)]
        return [] if message.thread.thread else [replace(message.thread, thread=post) for post in posts]

    async def tag_solved(self, thread: ThreadId) -> None:
        await forums.tag_solved(self._rest, thread)

    async def _direct(self, message: Message) -> ThreadId:
        channel = await self._rest.call("POST", "/users/@me/channels", {"recipient_id": message.author.id})
        return ThreadId(NAME, "", channel["id"])

    def team(self, message: Message) -> Team:
        return DiscordTeam(self._rest, message.thread.space, self._log_in)

    async def space_of(self, channel: str) -> str:
        try:
            return str((await self._rest.call("GET", f"/channels/{int(channel)}")).get("guild_id", ""))
        except (ValueError, DiscordRefusal):
            return ""

    async def servers(self) -> list[str]:
        """The ids of the servers that Footnote is in."""
        return [server["id"] for server in await self._rest.call("GET", "/users/@me/guilds")]

    async def check(self) -> list[Check]:
        return await checks.check(self._settings, self._slashes)
