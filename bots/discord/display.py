"""Shows one reply on Discord, once however often it is retried: typing, drafts and the final posts."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from hashlib import blake2s

from agent_core.conversation import (
    Audience,
    Message,
    PlatformBusy,
    PlatformError,
    Receipt,
    Reply,
    TurnLost,
    Unreachable,
)
from agent_core.offload import in_background
from bots.discord.destinations import Channel, Destination, NewThread, UploadFailed, Webhook, destinations_for
from bots.discord.events import snowflake_at
from bots.discord.manifest import Payload
from bots.discord.rate_limit import Priority
from bots.discord.render import Post, draft_post, final_posts, text_posts
from bots.discord.rest import Code, DiscordRefusal, Rest
from bots.markdown.size_limits import run_layout

log = logging.getLogger(__name__)

_TYPING_DELAY = 0.3  # long enough to notice a burst of questions, whose answers need every call
_TYPING_SECONDS = 8  # Discord shows it for 10
_NONCE_SECONDS = 60  # Discord remembers a nonce for "a few minutes"
_CLOCK_DRIFT = 5
_TOKEN_SECONDS = 14 * 60  # an interaction's token lasts 15 minutes
_MOST_UPLOAD_FAILURES = 6  # a slow line or a proxy may never let a large post through
_CLOSED = (Code.UNKNOWN_CHANNEL, Code.ARCHIVED, Code.LOCKED)


@dataclass(frozen=True, slots=True)
class _ReplyState:
    """What a retry needs to know. It is stored in the receipt as JSON, so the field names must not change."""

    outlet: str = ""  # the name of the `Destination` that the posts are in
    round: int = 0  # part of each nonce; it rises when posts are given up, or their nonces would bring them back
    doubt: str = ""  # the fingerprints of the attempts at the next post, one of which may have arrived
    doubt_at: float = 0  # when the first of those attempts was made


class DiscordDisplay:
    can_amend = True

    def __init__(self, rest: Rest, message: Message, audience: Audience, receipt: Receipt) -> None:
        self._rate_limiter = rest.rate_limiter
        self._token_ends = message.sent_at + _TOKEN_SECONDS
        self._drafted = False  # whether the first post is a draft of this display's
        self._amending = False  # as in `Reply.amends`
        self._may_type = False
        self._upload_failures = 0
        self._without_uploads = False
        self._receipt = receipt
        self._posts = receipt.posts
        self._state = _ReplyState(**json.loads(receipt.state)) if receipt.state else _ReplyState()
        self._shown: dict[str, Post] = {}
        self._draft: Reply | None = None  # the latest, until a final reply comes
        self._draft_watcher: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()  # keeps the watcher's draft from overtaking the final reply

        call = partial(rest.call, confirm=receipt.confirm)
        self._destinations = destinations_for(message, audience, call, first=receipt.key == message.key)
        names = [destination.name for destination in self._destinations]
        if self._state.outlet in names:
            del self._destinations[: names.index(self._state.outlet)]
            if isinstance(self._destinations[0], NewThread):
                self._destinations[0].exists = True
        else:
            self._posts = ()

    async def update(self, reply: Reply) -> None:
        async with self._writing:
            if reply.draft:
                self._draft = reply
                self._draft_watcher = self._draft_watcher or in_background(self._watch_draft())
                await self._show_draft(reply, as_post=bool(reply.text or reply.status or reply.trace or self._posts))
            else:
                self._draft, self._amending = None, reply.amends
                await self._show(await run_layout(final_posts, reply), Priority.FINAL, reply)

    async def close(self) -> None:
        if self._draft_watcher:
            self._draft_watcher.cancel()
        if self._drafted and self._posts:
            with suppress(PlatformError, TurnLost):
                await self._keep_only(self._destinations[0], 0)

    async def _show_draft(self, draft: Reply, as_post: bool) -> None:
        # Asking for room first spares a busy worker the layout of drafts that would be dropped.
        posted = isinstance(self._destinations[0], Webhook) or (as_post and self._rate_limiter.has_room(Priority.DRAFT))
        with suppress(PlatformBusy):
            await self._show([await run_layout(draft_post, draft)] if posted else [], Priority.DRAFT)
        self._drafted = bool(self._shown)

    async def _watch_draft(self) -> None:
        """Runs in the background: shows typing, and moves a webhook's draft elsewhere before its token expires."""
        await self._type_until_posted()
        if isinstance(destination := self._destinations[0], Webhook) and len(self._destinations) > 1:
            # Once the token has expired, a private draft can no longer be deleted.
            await asyncio.sleep(self._token_ends - time.time())
            async with self._writing:
                if self._draft and self._destinations[0] is destination:
                    with suppress(PlatformError, TurnLost):
                        await self._keep_only(destination, 0)
                        del self._destinations[0]
                        await self._show_draft(self._draft, as_post=True)

    async def _type_until_posted(self) -> None:
        """Show the typing indicator. If nothing is posted by the time it ends, post the draft with its Stop button."""
        with suppress(PlatformError, TurnLost):
            await asyncio.sleep(_TYPING_DELAY)
            async with self._writing:
                self._may_type = True
                if self._draft and not self._posts:
                    await self._show_draft(self._draft, as_post=False)
            while self._draft and not self._shown:
                await asyncio.sleep(_TYPING_SECONDS)
                async with self._writing:
                    if self._draft:
                        await self._show_draft(self._draft, as_post=True)

    async def _show(self, posts: list[Post], priority: Priority, final: Reply | None = None) -> None:
        """Show the posts in the first destination that allows it. With no posts, show the typing indicator."""
        while True:
            destination = self._destinations[0]
            try:
                await destination.open(Priority.NO_WAIT if priority is Priority.DRAFT else priority)
                if final and any(post.uploads for post in posts):
                    return await self._write_with_uploads(destination, posts, final)
                return await (self._write(destination, posts, priority) if posts else self._show_typing())
            except DiscordRefusal as refusal:
                barred = refusal.status in (401, 403, 404) or (
                    isinstance(destination, NewThread) and not destination.exists
                )
                if refusal.code in _CLOSED or (barred and len(self._destinations) == 1 and refusal.status != 401):
                    raise Unreachable(str(refusal)) from None
                if not barred or len(self._destinations) == 1 or self._amending:
                    raise
                del self._destinations[0]
                self._without_uploads = False
                log.warning(
                    "%s. Replying through the %s, not the %s.", refusal, self._destinations[0].name, destination.name
                )
                if self._state.outlet:
                    await self._record((), _ReplyState(round=self._state.round + 1))

    async def _write_with_uploads(self, destination: Destination, posts: list[Post], reply: Reply) -> None:
        """If the uploads are refused, or keep failing, the reply is written as text instead."""
        may_be_an_outage = False
        if not self._without_uploads:
            try:
                await self._write(destination, posts, Priority.FINAL)
                return
            except UploadFailed as failure:
                self._upload_failures += 1
                may_be_an_outage = isinstance(failure.cause, PlatformBusy)
                if may_be_an_outage and self._upload_failures % _MOST_UPLOAD_FAILURES:
                    raise failure.cause from None
                log.warning("A chart or file was not uploaded, so the reply is posted as text. %s", failure)
                self._without_uploads = True
        try:
            await self._write(destination, await run_layout(text_posts, reply), Priority.FINAL)
        except PlatformBusy as busy:
            if may_be_an_outage and not busy.retry_after:  # text fails too, so the uploads were not to blame
                self._without_uploads = False
            raise

    async def _write(self, destination: Destination, posts: list[Post], priority: Priority) -> None:
        if priority is Priority.FINAL or not self._posts:
            await self._find_unrecorded_post(destination, len(posts))
        index = 0
        while index < len(posts):
            if index == len(self._posts):
                await self._send(destination, posts[index], priority)
            try:
                await self._edit(destination, self._posts[index], posts[index], priority)
                if priority is Priority.FINAL:
                    self._drafted = False
                index += 1
            except DiscordRefusal as refusal:
                if refusal.code != Code.UNKNOWN_MESSAGE:
                    raise
                if self._amending:
                    raise Unreachable("the reply has been deleted") from None
                await self._keep_only(destination, index)  # someone deleted it, so it and what follows are posted anew
        if priority is Priority.FINAL and len(self._posts) > len(posts):
            await self._keep_only(destination, len(posts))

    async def _send(self, destination: Destination, post: Post, priority: Priority) -> None:
        index, fingerprint = len(self._posts), _fingerprint(post.body())
        nonce = _digest(f"{self._receipt.key} {self._state.round} {index}")
        doubts = " ".join(dict.fromkeys([*self._state.doubt.split(), fingerprint]))
        since = self._state.doubt_at or time.time()
        await self._record(self._posts, replace(self._state, outlet=destination.name, doubt=doubts, doubt_at=since))
        sent = await destination.send(post, index, nonce, priority)
        await self._record((*self._posts, sent["id"]), _ReplyState(destination.name, self._state.round))
        # For a nonce that it has seen, Discord returns the earlier post, which may then need an edit.
        if _fingerprint(sent) == fingerprint:
            self._shown[sent["id"]] = post

    async def _edit(self, destination: Destination, name: str, post: Post, priority: Priority) -> None:
        if self._shown.get(name) != post:
            self._shown[name] = Post("")  # unknown, should the call fail
            await destination.edit(name, post, priority)
            self._shown[name] = post

    async def _find_unrecorded_post(self, destination: Destination, wanted: int) -> None:
        """Look for a post that may have arrived without being recorded.

        Sending its nonce again would find it, so this is needed only if the nonce is too old or will not be sent again.
        """
        state = self._state
        if not state.doubt or not isinstance(destination, Channel):
            return
        if time.time() - state.doubt_at > _NONCE_SECONDS or len(self._posts) >= wanted:
            after = max([snowflake_at(state.doubt_at - _CLOCK_DRIFT), *map(int, self._posts)])
            found = await destination.find(after, lambda post: _fingerprint(post) in state.doubt)
            await self._record(
                (*self._posts, found) if found else self._posts, _ReplyState(destination.name, state.round)
            )

    async def _keep_only(self, destination: Destination, count: int) -> None:
        """Delete all but the first `count` posts."""
        for name in self._posts[count:]:
            await destination.delete(name)
        await self._record(self._posts[:count], _ReplyState(destination.name, self._state.round + 1))

    async def _record(self, posts: tuple[str, ...], state: _ReplyState) -> None:
        self._posts, self._state = posts, state
        await self._receipt.record(posts, json.dumps(asdict(state)))

    async def _show_typing(self) -> None:
        if isinstance(destination := self._destinations[0], Channel) and self._may_type and not self._posts:
            await destination.show_typing()


def _digest(text: str) -> str:
    return blake2s(text.encode(errors="replace"), digest_size=12).hexdigest()


def _fingerprint(post: Payload) -> str:
    """A hash that is the same for a post as it is sent and as Discord returns it."""
    buttons = [button.get("custom_id") for row in post.get("components") or () for button in row.get("components", ())]
    return _digest(f"{post.get('content', '').split()} {buttons}")
