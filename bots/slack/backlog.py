"""Reading what was said on Slack while Footnote was not listening.

Slack has no list of threads, and does not say which conversations have new messages. So each one's history is read, and
the messages there show which of their threads have new replies.
"""

import logging
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from agent_core.conversation import Message, ThreadId, Unreachable
from agent_core.conversation.backlog import MissedMessages
from bots.slack import history
from bots.slack.api import Api, Identity, Payload, next_cursor
from bots.slack.events import PLATFORM, to_message
from bots.slack.manifest import LISTING_SCOPES

log = logging.getLogger(__name__)

_TS = re.compile(r"\d+\.\d{6}")
_PAGE = 999
FEWEST_OLDER, _MOST_OLDER = 500, 10_000  # how many messages from before the downtime are checked for new replies
_SETTLED_SECONDS = 5  # history may not show a message as soon as its event has come
_FREE_PLAN_SECONDS = 89 * 86_400  # the free plan hides older messages, so they may not have been deleted


class SlackBacklog:
    lists_direct_messages = True

    def __init__(self, api: Api) -> None:
        self._api = api

    def is_in_history(self, message: Message) -> bool:
        return bool(_TS.fullmatch(message.id))

    async def places(self, after: float, homes: Collection[str]) -> Mapping[ThreadId, float]:
        me = await self._api.identity()
        lacking = [scope for scope in LISTING_SCOPES.values() if me.scopes is not None and scope not in me.scopes]
        if lacking:
            fix = f"Add {', '.join(lacking)} to the app's scopes, reinstall it and restart."
            log.warning("After downtime, some conversations on Slack are read only if they are already known. %s", fix)
        kinds = ",".join(kind for kind, scope in LISTING_SCOPES.items() if scope not in lacking)
        places: dict[ThreadId, float] = {}
        cursor = ""
        while kinds:
            query = {"types": kinds, "exclude_archived": "true", "limit": _PAGE, "cursor": cursor}
            page = await self._api.call("users.conversations", query, wait=True)
            ids = (each["id"] for each in page["channels"] if not each.get("is_user_deleted"))
            places |= {ThreadId(PLATFORM, me.team, id): 0 for id in ids}
            if not (cursor := next_cursor(page)):
                break
        return places

    async def pace(self, place: ThreadId) -> None:
        await self._api.rate_limits.of(_method(place)).wait_until_half_free()

    async def read(
        self, place: ThreadId, after: float, ids: Collection[str], threads: Collection[ThreadId]
    ) -> MissedMessages:
        me, now = await self._api.identity(), time.time()
        said, complete_after = await (self._thread(place) if place.thread else self._top(place, after, threads))
        said.sort(key=lambda each: float(each["ts"]))
        present = {each["ts"] for each in said if each.get("subtype") != "tombstone"}
        oldest, newest = max(complete_after, now - _FREE_PLAN_SECONDS), now - _SETTLED_SECONDS
        deleted = [_deletion(place, id, me, now) for id in ids if id not in present and oldest < float(id) < newest]
        if place.thread:
            messages = [message for message in _new_messages(said, place, after, me) if message.thread == place]
            return MissedMessages(messages, deleted)
        parents = [each for each in said if each.get("thread_ts", each["ts"]) == each["ts"]]
        unread = {thread: 0.0 for thread in threads if float(thread.thread) <= complete_after}
        for each in said:
            is_broadcast = each.get("thread_ts", each["ts"]) != each["ts"]
            latest = float(each["ts"] if is_broadcast else each.get("latest_reply") or 0)
            if latest > after and each.get("reply_users") != [me.user]:
                thread = replace(place, thread=each.get("thread_ts") or each["ts"])
                unread[thread] = max(latest, unread.get(thread, 0))
        return MissedMessages(_new_messages(parents, place, after, me), deleted, unread)

    async def _thread(self, place: ThreadId) -> tuple[list[Payload], float]:
        """A thread's messages, and the time after which they are complete. Each page repeats the first message."""
        said: dict[str, Payload] = {}
        cursor = ""
        try:
            while True:
                page = await self._page(place, {"ts": place.thread, "cursor": cursor})
                said |= {each["ts"]: each for each in page["messages"]}
                if not (cursor := next_cursor(page)):
                    return list(said.values()), float(place.thread) - 0.001
        except Unreachable as error:
            if "thread_not_found" not in str(error):
                raise
            return [], float(place.thread) - 0.001

    async def _top(self, place: ThreadId, after: float, threads: Collection[ThreadId]) -> tuple[list[Payload], float]:
        """A channel's top-level messages, and the time after which they are complete.

        It goes on to older pages for as long as that saves reading several of `threads` one by one.
        """
        said: list[Payload] = []
        query = {"latest": history.past_the_newest(), "cursor": ""}
        while True:
            page = await self._page(place, query)
            said += page["messages"]
            query["cursor"] = next_cursor(page)
            if not query["cursor"]:
                return said, 0
            if len(older := [at for each in said if (at := float(each["ts"])) <= after]) >= FEWEST_OLDER:
                oldest = min(older)
                if len(older) >= _MOST_OLDER or sum(float(thread.thread) < oldest for thread in threads) < 2:
                    return said, oldest

    async def _page(self, place: ThreadId, query: Payload) -> Payload:
        if query["cursor"]:
            await self.pace(place)
        return await self._api.call(_method(place), {"channel": place.channel, "limit": _PAGE, **query})


def _method(place: ThreadId) -> str:
    return "conversations.replies" if place.thread else "conversations.history"


def _new_messages(said: list[Payload], place: ThreadId, after: float, me: Identity) -> list[Message]:
    """The messages that were sent or edited after a time. From before Footnote joined the channel, only mentions."""
    joins = (float(each["ts"]) for each in said if (each.get("subtype"), each.get("user")) == ("channel_join", me.user))
    joined, messages = max(joins, default=0), []
    for each in said:
        edited_at = float((each.get("edited") or {}).get("ts") or 0)
        message = to_message(each, place.channel, me) if max(float(each["ts"]), edited_at) > after else None
        if message and (message.mentioned or message.sent_at > joined):
            messages.append(replace(message, edited_at=edited_at))
    return messages


def _deletion(place: ThreadId, ts: str, me: Identity, now: float) -> Message:
    gone = to_message({"ts": ts, "thread_ts": place.thread, "user": ""}, place.channel, me)
    assert gone
    return replace(gone, edited_at=now, deleted=True)
