"""Searches and reads a workspace's other channels. Searching uses Slack's Real-time Search API."""

import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from agent_core.conversation import Author, Message, PlatformBusy, Unreachable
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
from bots.slack import history
from bots.slack.access import SlackAccess
from bots.slack.api import Api, Identity, Payload, RateLimited, SlackRefusal, next_cursor
from bots.slack.events import action_token, is_spoken, to_message

MOST_THREADS = 40  # Slack allows 50 of them to be read in a minute
_LINK = re.compile(r"https?://(?:[\w-]+\.)*slack(?:-gov)?\.com/archives/([CDG]\w+)/p(\d{1,12})(\d{6})\b(\S*)", re.I)
_PARENT = re.compile(r"thread_ts=(\d{1,12}\.\d{6})")
_MENTION = re.compile(r"<@(\w+)")
_BUSY = "Slack is limiting how fast I may read, so {} are missing."

_SEARCH_METHOD, _SEARCH_SCOPE = "assistant.search.context", "search:read.public"
_NO_TOKEN = "Slack lets me search only just after a message that mentions me, or a direct message."
_NO_SCOPE = (
    "This Slack app has not been given leave to search.",
    f"Add the {_SEARCH_SCOPE} scope, and reinstall the app.",
)
_SEARCH_REFUSALS = {
    "invalid_action_token": (_NO_TOKEN, ""),
    "missing_scope": _NO_SCOPE,
    "query_too_long": ("Those are more words than Slack will search for.", ""),
    "assistant_search_context_disabled": ("Slack's search is down just now.", ""),
}
_NOT_OFFERED = "Slack does not offer search to this app or workspace.", "Slack offers it to internal apps alone."


class SlackTeam(SlackAccess):
    def __init__(
        self, api: Api, message: Message, describe: Callable[[list[Message]], Awaitable[list[Message]]]
    ) -> None:
        super().__init__(api)
        self._token = action_token(message)
        self._describe = describe

    def locate(self, link: str) -> Permalink | None:
        if not (found := _LINK.search(link)):
            return None
        parent = _PARENT.search(found[4])
        return Permalink(found[1].upper(), f"{found[2]}.{found[3]}", parent[1] if parent else "")

    async def link(self, message: Message) -> str:
        return _permalink(await self._api.identity(), message.thread.channel, message.id, message.thread.thread)

    async def people_named(self, name: str) -> list[Author]:
        if re.fullmatch(r"[UW][A-Z0-9]{2,}", name) and await self.member(name):
            return [Author(name)]
        whole, partly, wanted = [], [], normalise_name(name)
        async with aclosing(self._pages("users.list", "members")) as pages:
            async for page in pages:
                for user in page:
                    names = [user.get("real_name"), user.get("profile", {}).get("display_name"), user.get("name")]
                    if not (names := list(filter(None, names))):
                        continue
                    if wanted in map(normalise_name, names):
                        whole.append(Author(user["id"], names[0]))
                    elif wanted in (normalise_name(word) for each in names for word in each.split()):
                        partly.append(Author(user["id"], names[0]))
                if whole:
                    break
        return whole or partly

    async def search(self, query: TeamQuery) -> MessageBatch:
        hits = await _search(self._api, query, self._token)
        return MessageBatch(await self._converted([(hit["channel"], hit) for hit in hits]))

    async def since(self, channel: TeamChannel, time: float, most: int) -> MessageBatch:
        said, gaps = await self._top_level(channel, time, most)
        parents = list(said)
        if not gaps:  # an old message may have new replies
            with suppress(PlatformBusy):
                gaps = [_BUSY.format("replies to older messages")]
                older = await self._read("conversations.history", channel, latest=f"{time:.6f}", inclusive="true")
                parents += older["messages"]
                far = f"Replies to anything before the {len(parents):,} latest messages were not looked for."
                gaps = [far] if older.get("has_more") else []
        active = {each["ts"]: float(each.get("latest_reply") or 0) for each in parents}
        threads = sorted((ts for ts in active if active[ts] > time), key=lambda ts: -active[ts])
        read = 0
        with suppress(PlatformBusy):
            for ts in threads[:MOST_THREADS]:
                with suppress(Unreachable):  # it was deleted just now
                    said += await history.read(self._api, channel.id, ts, time)
                read += 1
        if read < len(threads):
            gaps.append(f"The replies in {len(threads) - read} of {len(threads)} threads were not read.")
        me = await self._api.identity()
        spoken = sorted({each["ts"]: each for each in said if is_spoken(each, me)}.values(), key=_time)
        if len(spoken) > most:
            gaps.append(f"Only the latest {most:,} messages were read.")
        return MessageBatch(await self._converted([(channel.id, each) for each in spoken[-most:]]), tuple(gaps))

    async def message(self, channel: TeamChannel, link: Permalink) -> TeamMessage | None:
        try:
            page = await self._read("conversations.replies", channel, ts=link.message, limit=1)
        except Unreachable:
            return None
        found = [(channel.id, each) for each in page["messages"] if each["ts"] == link.message]
        return next(iter(await self._converted(found)), None)

    async def thread(self, channel: TeamChannel, message: TeamMessage) -> MessageBatch:
        said = await history.read(self._api, channel.id, message.thread or message.id, 0)
        cut = bool(said) and said[0].get("reply_count", 0) >= len(said)
        gaps = ("The middle of a very long thread was not read.",) if cut else ()
        return MessageBatch(await self._converted([(channel.id, each) for each in said]), gaps)

    async def _top_level(self, channel: TeamChannel, time: float, most: int) -> tuple[list[Payload], list[str]]:
        said: list[Payload] = []
        span, cursor = {"oldest": f"{time:.6f}", "latest": history.past_the_newest()}, ""
        while len(said) < most:
            try:
                page = await self._read("conversations.history", channel, cursor=cursor, **span)
            except PlatformBusy:
                if not said:
                    raise
                return said, [_BUSY.format("the earlier messages")]
            said += page["messages"]
            if not (cursor := next_cursor(page)) or not page["messages"]:
                return said, []
        return said, [f"Only the latest {most:,} messages were read."]

    async def _read(self, method: str, channel: TeamChannel, **arguments: str | int) -> Payload:
        outside = Unavailable("I can read only the channels that I am in. Type `/invite @Footnote` there.")
        if not channel.joined:
            raise outside
        try:
            return await self._api.call(method, {"channel": channel.id, "limit": 999} | arguments)
        except Unreachable as error:
            raise (error if "thread_not_found" in str(error) else outside) from None

    async def _converted(self, found: list[tuple[str, Payload]]) -> tuple[TeamMessage, ...]:
        me = await self._api.identity()
        anyone = replace(me, user="-", bot="-")  # a link may lead to Footnote's own message
        pairs = [(said, message) for channel, said in found if (message := to_message(said, channel, anyone))]
        named = await self._describe([replace(message, attachments=()) for _, message in pairs])
        converted = []
        for (said, bare), message in zip(pairs, named, strict=True):
            channel, parent = message.thread.channel, said.get("thread_ts", message.id)
            converted.append(
                TeamMessage(
                    message.id,
                    channel,
                    replace(message.author, name=message.author.name or said.get("author_name", "")),
                    full_text(replace(message, attachments=bare.attachments)),
                    message.sent_at,
                    _permalink(me, channel, message.id, parent),
                    "" if parent == message.id else parent,
                    frozenset(_MENTION.findall(said.get("text", ""))),
                )
            )
        return tuple(converted)


def _permalink(me: Identity, channel: str, ts: str, parent: str) -> str:
    url = f"{me.url}archives/{channel}/p{ts.replace('.', '')}"
    return url if parent in ("", ts) else f"{url}?thread_ts={parent}&cid={channel}"


def _time(said: Payload) -> float:
    return float(said["ts"])


async def _search(api: Api, query: TeamQuery, token: str) -> list[Payload]:
    """One page of hits, shaped like messages from history, each with its `channel`. Raises `Unavailable`."""
    if (scopes := (await api.identity()).scopes) is not None and _SEARCH_SCOPE not in scopes:
        raise Unavailable(*_NO_SCOPE)
    if query.channel and query.channel.entry != "open":
        raise Unavailable("Slack lets me search public channels only.")
    if not token:
        raise Unavailable(_NO_TOKEN)
    terms = [re.sub(r"[<>*_`~]", " ", query.words).strip()]
    if query.channel:
        terms.append(f"in:<#{query.channel.id}>")
    if query.author:
        terms.append(f"from:<@{query.author}>")
    arguments = {
        "query": " ".join(terms).strip(),
        "action_token": token,
        "channel_types": "public_channel",
        "content_types": "messages",
        "limit": 20,
        "after": int(query.after) or None,
        "before": int(query.before) or None,
    }
    try:
        found = await api.call(_SEARCH_METHOD, arguments)
    except RateLimited:
        raise Unavailable("Slack allows about ten searches a minute, and they are used up.") from None
    except PlatformBusy:
        raise Unavailable("Slack's search is down just now.") from None
    except SlackRefusal as refusal:
        raise Unavailable(
            *_SEARCH_REFUSALS.get(refusal.code, (_NOT_OFFERED[0], f"{refusal} {_NOT_OFFERED[1]}"))
        ) from None
    me = await api.identity()
    hits = found.get("results", {}).get("messages", ())
    return [_hit_as_message(hit) for hit in hits if hit.get("author_user_id") != me.user]


def _hit_as_message(hit: Payload) -> Payload:
    linked = parse_qs(urlsplit(hit.get("permalink", "")).query).get("thread_ts", [hit["message_ts"]])
    return {
        "channel": hit["channel_id"],
        "ts": hit["message_ts"],
        "thread_ts": hit.get("thread_ts") or linked[0],
        "user": hit.get("author_user_id"),
        "author_name": hit.get("author_name", ""),
        "text": hit.get("content", ""),
    }
