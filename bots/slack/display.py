"""Shows a reply in a thread or a direct message: streamed where Slack allows it, and otherwise posted and edited."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from agent_core.conversation import Message, PlatformBusy, PlatformError, Receipt, Reply, TurnLost
from agent_core.conversation.retry import with_retries
from agent_core.runtime.replies.long_answers import as_text
from bots.markdown.size_limits import run_layout, uploads_of
from bots.slack.api import Api, SlackRefusal
from bots.slack.posts import Destination, Posts
from bots.slack.rate_limit import Reservation
from bots.slack.render import BLOCKS_REFUSED, Page, draft_page, final_pages, fit
from bots.slack.status import SessionStatus
from bots.slack.stream import Stream
from bots.slack.uploads import REFUSED, Uploads

log = logging.getLogger(__name__)

_EDITS_FOR_OTHERS = 15  # one long draft must not use up the edits that the next replies need to begin
_SETTLE_SECONDS = 3
_WITHDRAW_PAUSES = (0.2, 0.5, 2)


class ThreadDisplay:
    can_amend = True

    def __init__(self, api: Api, message: Message, place: Destination, receipt: Receipt) -> None:
        self._api = api
        self._message = message
        self._receipt = receipt
        self._posts = Posts(api, place, receipt)
        self._stream = Stream(self._posts)
        self._uploads = Uploads(api, self._posts.state, receipt)
        self._status = SessionStatus(api, place, receipt)
        self._reservation = Reservation(api.rate_limits)
        self._writing: asyncio.Task[None] | None = None
        self._drafting = True
        self._basic = False  # Slack has refused the newer blocks, so only basic ones are used
        self._posts.may_stream = bool(place.thread_ts) and receipt.key == message.key
        self._status.needs_ending = self._posts.may_stream and receipt.resumed

    async def update(self, reply: Reply) -> None:
        await self._await_last_write()
        # A cancelled write could still reach Slack after the next one. So the write runs as a task that outlives a
        # cancellation, and `_await_last_write` waits for it before anything else is written.
        self._writing = writing = asyncio.create_task(self._show_draft(reply) if reply.draft else self._show(reply))
        await asyncio.wait([writing])
        self._writing = None
        writing.result()

    async def close(self) -> None:
        try:
            await self._await_last_write()
            await self._tidy()
        except TurnLost:
            if self._posts.unsure:
                with suppress(PlatformError):
                    await with_retries(self._posts.withdraw, _WITHDRAW_PAUSES)
        except PlatformError as error:
            log.warning("A sign of life may still be showing. %s", error)
        finally:
            self._reservation.release()

    async def _await_last_write(self) -> None:
        if writing := self._writing:
            self._writing = None
            with suppress(PlatformError, TurnLost, TimeoutError):
                async with asyncio.timeout(_SETTLE_SECONDS):
                    await writing

    async def _tidy(self) -> None:
        """Remove every sign that Footnote is still working: drafts, an open stream and the session's status."""
        with suppress(PlatformError):
            if self._posts.unsure:
                await self._receipt.confirm()
                await self._posts.reconcile(wait=True)
            if self._stream.ts:
                await self._abandon_stream(final=True)
            if not self._posts.state.final:
                await self._posts.show([], final=True)
        if self._status.needs_ending:
            await self._status.end()

    async def _show_draft(self, reply: Reply) -> None:
        if not self._drafting:
            return
        self._posts.may_stream = bool(self._posts.place.thread_ts)
        try:
            if self._posts.unsure:
                await self._posts.reconcile(wait=False)
            if self._posts.state.final:
                return  # a former worker's whole answer is better than this draft
            if not self._posts.state.pages:
                await self._begin(reply)
            else:
                await self._continue(reply)
        except PlatformBusy:
            pass
        except PlatformError as error:
            log.info("No more drafts of this reply. %s", error)
            self._drafting = False

    async def _begin(self, reply: Reply) -> None:
        await self._status.start(self._reservation)
        empty = not (reply.text.strip() or reply.status or reply.trace)
        if empty and self._status.showing:
            return
        posting = self._api.rate_limits.of("chat.postMessage", self._posts.channel)
        may_stream = self._posts.may_stream and not posting.congested and self._spare("chat.startStream") > 0
        if may_stream and not empty and self._reservation.hold("chat.stopStream", "chat.update"):
            await self._stream.start(reply, self._message)
        if not self._stream.ts and posting.spare > 0 and self._reservation.hold("chat.update"):
            await self._posts.show([await run_layout(draft_page, reply)], final=False)

    async def _continue(self, reply: Reply) -> None:
        if self._stream.ts and self._stream.can_show(reply):
            if self._spare("chat.appendStream") > 0:
                await self._stream.extend(reply)
        elif self._spare("chat.update") > _EDITS_FOR_OTHERS:
            if self._stream.ts:
                await self._abandon_stream(final=False)
            await self._posts.show([await run_layout(draft_page, reply)], final=False)

    async def _show(self, reply: Reply) -> None:
        self._drafting, self._posts.amending = False, reply.amends
        if self._posts.unsure:
            await self._posts.reconcile(wait=True)
        if self._posts.state.refused:  # the posts may be those of an earlier version, or of an earlier try
            await self._posts.drop_uploads_before(self._message.edited_at)
        shown, pages = await run_layout(partial(fit, basic=self._basic), reply)
        if self._posts.state.refused and uploads_of(shown):
            shown = await self._show_as_text(reply)
        elif self._stream.ts and await self._stream.finish(shown):
            self._status.needs_ending = False
            if self._stream.shows_status and not reply.trace:
                # The status card is edited away, which a stream cannot do. The answer is whole, so this never waits.
                with suppress(PlatformError):
                    await self._posts.restyle(pages[0])
        elif not await self._show_pages(pages):
            shown, pages = await run_layout(partial(fit, basic=True), reply)
            await self._show_pages(pages)
        await self._posts.finish()
        await self._posts.drop_uploads_before(self._message.edited_at)
        if uploads_of(shown):
            await self._show_uploads(reply, shown)

    async def _show_as_text(self, reply: Reply) -> Reply:
        """Post all of a reply whose uploads were refused, in as many posts as it needs."""
        whole = as_text(reply, REFUSED)
        while not await self._show_pages(await run_layout(partial(final_pages, basic=self._basic), whole)):
            pass
        return whole

    async def _show_pages(self, pages: list[Page]) -> bool:
        """Post a final reply. False if Slack has just refused the newer blocks, so that it needs laying out again."""
        if self._stream.ts:
            await self._abandon_stream(final=True)
        try:
            await self._posts.show(pages, final=True)
        except SlackRefusal as error:
            if self._basic or error.code not in BLOCKS_REFUSED:
                raise
            self._basic = True
            return False
        return True

    async def _show_uploads(self, reply: Reply, shown: Reply) -> None:
        state = self._posts.state
        where = {"channel_id": self._posts.channel, "thread_ts": self._posts.place.thread_ts}
        if not await self._uploads.share(uploads_of(shown), where):
            await self._show_as_text(reply)
            return
        # Reactions to an uploaded file count as ratings too, but Slack does not say which post the file became.
        with suppress(PlatformBusy):
            for post in await self._posts.own_messages(wait=False):
                if any(file.get("id") in state.uploads for file in post.get("files", ())):
                    state.chart_posts = sorted({*state.chart_posts, post["ts"]})
                    await state.save(self._receipt)

    async def _abandon_stream(self, final: bool) -> None:
        status = "processing" if self._status.showing and not final else "active"
        if await self._stream.abandon(final, status) and status == "active":
            self._status.needs_ending = False

    def _spare(self, method: str) -> int:
        return self._api.rate_limits.of(method).spare
