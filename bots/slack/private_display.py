"""Shows replies that only one person sees: ephemeral posts and the Home tab."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from agent_core.conversation import (
    Display,
    Message,
    PlatformError,
    Receipt,
    Reply,
    TurnLost,
    Unreachable,
)
from agent_core.conversation.retry import with_retries
from agent_core.offload import threaded
from agent_core.runtime.replies.long_answers import as_text, is_abridged, without_pointer
from bots.markdown.size_limits import run_layout, upload_noun, uploads_of
from bots.slack import history
from bots.slack.api import Api, Payload, SlackRefusal
from bots.slack.events import response_url, thread_ts
from bots.slack.render import BLOCKS_REFUSED, Page, draft_page, final_pages, fit, home_view, simplified
from bots.slack.reply_state import ReplyState
from bots.slack.uploads import REFUSED, Uploads

_PAUSES = (0.2, 0.5)
_basic = threaded(1)(simplified)


class EphemeralDisplay:
    """Slack can neither edit nor look up an ephemeral post, so each page is sent once and left as it is."""

    can_amend = False

    def __init__(self, api: Api, message: Message, receipt: Receipt) -> None:
        self._api = api
        self._message = message
        self._receipt = receipt
        self._state = ReplyState.of(receipt)
        self._uploads = Uploads(api, self._state, receipt)
        self._where = thread_ts(message.thread)
        # A `response_url` works even where Footnote is not a member, but only outside threads.
        self._responding = bool(response_url(message))
        self._may_hold_place = message.private and not self._where and not self._state.whispered
        self._placeholder = self._may_hold_place and receipt.resumed and receipt.key == message.key

    async def update(self, reply: Reply) -> None:
        if reply.draft:
            if self._may_hold_place and not self._placeholder:
                self._placeholder = True  # even a call that fails may have shown it
                await self._respond(draft_page(Reply()).arguments | {"replace_original": False})
            return
        self._may_hold_place = False
        if self._where and self._message.opens_thread and not await self._has_replies():
            self._where = ""  # Slack would not show it in an empty thread
        shown, _ = await run_layout(fit, without_pointer(reply))
        if made := uploads_of(shown):
            shown = replace(
                shown, notes=(*shown.notes, f"I am sending the {upload_noun(made)} to you by direct message.")
            )
        await self._send_remaining(pages := await run_layout(final_pages, shown))
        if made and not await self._uploads.share(made, {"channels": self._message.author.id}):
            is_whole = (shown.text, shown.sources, shown.trace) == (reply.text, reply.sources, reply.trace)
            is_cut = is_abridged(reply) or not is_whole
            rest = replace(reply, buttons=()) if is_cut else Reply(files=reply.files, pictures=reply.pictures)
            await self._send_remaining([*pages, *await run_layout(final_pages, as_text(rest, REFUSED))])

    async def close(self) -> None:
        if self._placeholder:
            with suppress(TurnLost):
                await self._respond({"delete_original": True}, _PAUSES)

    async def _has_replies(self) -> bool:
        try:
            return bool(await history.read(self._api, self._message.thread.channel, self._where, self._message.sent_at))
        except PlatformError:
            return False

    async def _send_remaining(self, pages: list[Page]) -> None:
        for page in pages[self._state.whispered :]:
            if self._where or not await self._respond_with(page):
                await self._post(page)
            self._state.whispered += 1
            await self._state.save(self._receipt)

    async def _respond_with(self, page: Page) -> bool:
        """Send a page through the `response_url`, and return whether that worked.

        Such an address lasts for five replies and half an hour, and does not say why it refuses one.
        """
        if not self._responding:
            return False
        # Only a replacement can be sent again without the risk of showing twice.
        how, pauses = {"replace_original": self._placeholder}, _PAUSES if self._placeholder else ()
        sent = await self._respond(page.arguments | how, pauses)
        self._responding = sent or await self._respond((await _basic(page)).arguments | how)
        if self._responding:
            self._placeholder = False
        return self._responding

    async def _respond(self, content: Payload, pauses: tuple[float, ...] = ()) -> bool:
        async def send() -> None:
            await self._receipt.confirm()
            async with self._api.request("POST", self._message.route, json={"response_type": "ephemeral", **content}):
                pass

        with suppress(PlatformError):
            await with_retries(send, pauses)
            return True
        return False

    async def _post(self, page: Page) -> None:
        where = {"channel": self._message.thread.channel, "user": self._message.author.id, "thread_ts": self._where}
        post = partial(self._api.call, "chat.postEphemeral", wait=True, confirm=self._receipt.confirm)
        try:
            await post(where | page.arguments)
        except SlackRefusal as error:
            if error.code not in BLOCKS_REFUSED:
                raise
            await post(where | (await _basic(page)).arguments)


class HomeDisplay:
    can_amend = True

    def __init__(self, api: Api, user: str) -> None:
        self._api = api
        self._user = user

    async def update(self, reply: Reply) -> None:
        if not reply.draft:
            await self._api.call("views.publish", {"user_id": self._user, "view": home_view(reply)}, wait=True)

    async def close(self) -> None:
        pass


class FallbackDisplay:
    """Shows a reply in a first place or, if Footnote cannot post there, in a second."""

    def __init__(self, first: Display, second: Display) -> None:
        self._displays = [first, second]
        self.can_amend = first.can_amend and second.can_amend

    async def update(self, reply: Reply) -> None:
        try:
            await self._displays[0].update(reply)
        except Unreachable:
            if len(self._displays) == 1:
                raise
            await self._displays.pop(0).close()
            await self.update(reply)

    async def close(self) -> None:
        await self._displays[0].close()
