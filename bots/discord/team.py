"""Searching and reading a server's other channels."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime
from urllib.parse import quote, urlencode

from agent_core.conversation import Author, Message, PlatformBusy, ThreadId
from agent_core.conversation.access import TeamChannel
from agent_core.conversation.team import (
    MessageBatch,
    Permalink,
    TeamMessage,
    TeamQuery,
    Unavailable,
    full_text,
    normalise_name,
)
from bots.discord.access import FORUMS, PUBLIC_THREADS, DiscordAccess
from bots.discord.events import NAME, Location, message_from, snowflake_at, time_of
from bots.discord.manifest import Payload
from bots.discord.permissions import as_discord
from bots.discord.rest import DiscordRefusal

MOST_THREADS = 40
INDEXING_SECONDS = 6  # how long a search waits for Discord to index the server
_LINK = re.compile(r"https?://(?:\w+\.)?discord(?:app)?\.com/channels/(?:\d+|@me)/(\d{1,20})(?:/(\d{1,20}))?\b", re.I)
_PAGE, _HITS, _MOST_HITS, _LONGEST_THREAD = 100, 25, 75, 1000
_NOT_INDEXED = 110000
_NO_HISTORY = "I lack the Read Message History permission there."


class DiscordTeam(DiscordAccess):
    def locate(self, link: str) -> Permalink | None:
        """A link to a thread or forum post names no message, but its first one has the same id."""
        return Permalink(found[1], found[2] or found[1]) if (found := _LINK.search(link)) else None

    async def link(self, message: Message) -> str:
        server, thread = f"https://discord.com/channels/{self._server}", message.thread
        if message.opens_thread and not message.is_forum_post:  # its thread may not have been started
            return f"{server}/{thread.channel}/{thread.thread or message.id}"
        return f"{server}/{thread.thread or thread.channel}/{message.id}"

    async def people_named(self, name: str) -> list[Author]:
        if re.fullmatch(r"[0-9]{15,20}", name):
            return [Author(name)]
        found = await self._get(f"/guilds/{self._server}/members/search?query={quote(name[:100], safe='')}&limit=25")
        names = {
            each["user"]["id"]: [*filter(None, (each.get("nick"), *map(each["user"].get, ("global_name", "username"))))]
            for each in found or ()
        }
        whole = [person for person in names if normalise_name(name) in map(normalise_name, names[person])]
        return [Author(person, names[person][0]) for person in whole or names]

    async def search(self, query: TeamQuery) -> MessageBatch:
        await self._check_intent()
        self._cache_channels(await self._get(f"/guilds/{self._server}/channels") or [])
        terms = {"content": query.words[:1024], "author_id": query.author, "sort_by": "relevance", "slop": 100}
        if query.after:
            terms["min_id"] = _id_at(query.after)
        if query.before:
            terms["max_id"] = _id_at(query.before)
        arguments = [(name, value) for name, value in terms.items() if value] + [("limit", _HITS)]
        if channel := query.channel:  # whether a channel's id covers its threads is not documented
            threads = [] if channel.parent else (await self._threads(channel, query.after))[0]
            arguments += [("channel_id", id) for id in (channel.id, *threads[:100])]
            if as_discord(channel.parent or channel).age_restricted:
                arguments.append(("include_nsfw", "true"))
        hits: list[Payload] = []
        for offset in range(0, _MOST_HITS, _HITS):
            page = await self._search_page(urlencode([*arguments, ("offset", offset)]))
            self._cache_channels(page.get("threads") or [])
            hits += [hit for group in page["messages"] for hit in group]
            if page["total_results"] <= offset + _HITS:
                break
        gap = "Discord is still indexing this server's older messages, so the search may have missed some."
        return MessageBatch(await self._converted(hits), (gap,) if page.get("doing_deep_historical_index") else ())

    async def since(self, channel: TeamChannel, time: float, most: int) -> MessageBatch:
        await self._check_intent()
        is_forum = (await self._payload(channel.id) or {}).get("type") in FORUMS
        said = [] if is_forum else await self._latest(channel.id, time, most)
        threads, gaps = ([], []) if channel.parent or as_discord(channel).voice else await self._threads(channel, time)
        read = 0
        with suppress(PlatformBusy):
            for thread in threads[:MOST_THREADS]:
                with suppress(Unavailable):  # it was deleted or emptied just now
                    said += await self._latest(thread, time, most)
                read += 1
                if len(said) > 3 * most:
                    break
        if read < len(threads):
            gaps.append(f"The replies in {len(threads) - read} of {len(threads)} threads were not read.")
        said.sort(key=lambda each: int(each["id"]))
        if len(said) > most:
            gaps.append(f"Only the latest {most:,} messages were read.")
        return MessageBatch(await self._converted(said[-most:]), tuple(gaps))

    async def message(self, channel: TeamChannel, link: Permalink) -> TeamMessage | None:
        await self._check_intent()
        found = await self._get(f"/channels/{channel.id}/messages/{link.message}")
        if not found and link.message == channel.id and channel.parent:  # a thread's first message is in its parent
            found = await self._get(f"/channels/{channel.parent.id}/messages/{link.message}")
        return next(iter(await self._converted([found], own=True)), None) if found else None

    async def thread(self, channel: TeamChannel, message: TeamMessage) -> MessageBatch:
        if not (thread := channel if channel.parent else await self.channel(message.id)) or not thread.parent:
            return MessageBatch(())
        said = (await self._latest(thread.id, 0, _LONGEST_THREAD))[::-1]
        gaps = ("The start of a very long thread was not read.",) if len(said) > _LONGEST_THREAD else ()
        if anchor := await self._get(f"/channels/{thread.parent.id}/messages/{thread.id}"):
            said.insert(0, anchor)
        return MessageBatch(await self._converted(said, own=True), gaps)

    async def _check_intent(self) -> None:
        if not (application := await self._application()).reads_messages:
            reason = "I cannot read other messages, because my Message Content intent is off."
            raise Unavailable(reason, application.without_content)

    async def _search_page(self, arguments: str) -> Payload:
        seconds_left: float = INDEXING_SECONDS
        while True:
            try:
                page: Payload = await self._rest.call("GET", f"/guilds/{self._server}/messages/search?{arguments}")
            except PlatformBusy:
                raise Unavailable("Discord's search is busy or down just now.") from None
            except DiscordRefusal as refusal:
                fix = f"{refusal}. Search needs the Read Message History permission."
                raise Unavailable("Discord refused to let me search this server.", fix) from None
            if page.get("code") != _NOT_INDEXED and "messages" in page:
                return page
            if (seconds_left := seconds_left - (pause := max(page.get("retry_after", 0), 0.5))) < 0:
                raise Unavailable("Discord is still indexing this server, so I cannot search it yet.")
            await asyncio.sleep(pause)

    async def _latest(self, channel: str, time: float, most: int) -> list[Payload]:
        """The messages after a time, newest first, until there are more than `most`."""
        said: list[Payload] = []
        while len(said) <= most:
            before = f"&before={said[-1]['id']}" if said else ""
            page = await self._get(f"/channels/{channel}/messages?limit={_PAGE}{before}")
            # Without the permission, Discord answers as if the channel were empty.
            if page is None or (not page and not said and (await self._payload(channel) or {}).get("last_message_id")):
                raise Unavailable(_NO_HISTORY)
            said += (recent := [each for each in page if time_of(each["id"]) > time])
            if len(recent) < _PAGE:
                break
        return said

    async def _threads(self, channel: TeamChannel, time: float) -> tuple[list[str], list[str]]:
        """A channel's public threads with messages after a time, latest first, and a note if any were skipped."""
        archive = await self._get(f"/channels/{channel.id}/threads/archived/public?limit={_PAGE}") or {}
        archived = archive.get("threads", [])
        listed = [each for each in (*await self._active_threads(), *archived) if each["parent_id"] == channel.id]
        self._cache_channels(public := [each for each in listed if each["type"] in PUBLIC_THREADS])
        last = {each["id"]: time_of(each.get("last_message_id") or each["id"]) for each in public}
        more = archive.get("has_more") and _archived_at(archived[-1]) > time
        gaps = [f"Only the {_PAGE} latest archived threads were looked at."] if more else []
        return sorted((id for id in last if last[id] > time), key=lambda id: -last[id]), gaps

    def _cache_channels(self, channels: list[Payload]) -> None:
        for channel in channels:
            self._replies.setdefault(f"/channels/{channel['id']}", {"guild_id": self._server} | channel)

    async def _converted(self, payloads: list[Payload], *, own: bool = False) -> tuple[TeamMessage, ...]:
        me, converted = (await self._application()).bot, []
        for payload in payloads:
            channel = payload["channel_id"]
            known = self._replies.get(f"/channels/{channel}") or {}
            place = Location(ThreadId(NAME, self._server, channel), title=known.get("name") or "")
            # The message replied to is left out: it is listed separately, and may be in a channel with other readers.
            message = message_from(payload | {"referenced_message": None}, place, "-" if own else me)
            if message:
                mentions = {person["id"] for person in payload.get("mentions", ())} | {
                    *payload.get("mention_roles", ())
                }
                url = f"https://discord.com/channels/{self._server}/{channel}/{message.id}"
                thread = channel if "thread_metadata" in known and channel != message.id else ""
                text, at = full_text(message), message.sent_at
                converted.append(
                    TeamMessage(message.id, channel, message.author, text, at, url, thread, frozenset(mentions))
                )
        return tuple(converted)


def _id_at(time: float) -> int:
    return max(snowflake_at(time), 1)


def _archived_at(thread: Payload) -> float:
    return datetime.fromisoformat(thread["thread_metadata"]["archive_timestamp"]).timestamp()
