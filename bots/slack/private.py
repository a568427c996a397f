"""Replies that only one person sees."""

import logging
from dataclasses import replace

from agent_core.conversation import Display, Message, PlatformBusy, PlatformError, Receipt, Reply, Unreachable
from bots.slack import charts, history
from bots.slack.api import Api, Payload
from bots.slack.events import thread_ts
from bots.slack.ledger import Ledger
from bots.slack.pages import Page, draft_page, final_pages, home_view

log = logging.getLogger(__name__)


class EphemeralDisplay:
    """Slack can neither edit nor look up an ephemeral post, so each page is sent once and left as it is."""

    def __init__(self, api: Api, message: Message, receipt: Receipt) -> None:
        self._api = api
        self._message = message
        self._receipt = receipt
        self._ledger = Ledger.of(receipt)
        self._where = thread_ts(message.thread)
        # A `response_url` works even where Footnote is not a member, but only outside threads.
        self._responding = bool(message.route)
        self._placeholder = receipt.resumed and receipt.key == message.key and message.private

    async def update(self, reply: Reply) -> None:
        if reply.draft:
            if self._message.private and not self._where and not self._placeholder and not self._ledger.whispered:
                self._placeholder = await self._respond(draft_page(Reply()).arguments, replacing=False)
            return
        if self._where and self._message.opens_thread and not await self._has_replies():
            self._where = ""  # Slack would not show it in an empty thread
        if reply.pictures:
            reply = replace(reply, notes=(*reply.notes, "I am sending the chart to you by direct message."))
        for page in final_pages(reply)[self._ledger.whispered :]:
            await self._whisper(page)
            self._ledger.whispered += 1
            await self._ledger.save(self._receipt)
        if reply.pictures:
            try:
                where = {"channels": self._message.author.id}
                await charts.share(self._api, reply.pictures, where, self._ledger, self._receipt)
            except PlatformBusy:
                raise
            except PlatformError as error:
                log.warning("A chart was not uploaded. %s", error)

    async def close(self) -> None:
        pass

    async def _has_replies(self) -> bool:
        try:
            return bool(await history.read(self._api, self._message.thread.channel, self._where, self._message.sent_at))
        except PlatformError:
            return False

    async def _whisper(self, page: Page) -> None:
        replacing = self._placeholder and not self._ledger.whispered
        if not self._where and await self._respond(page.arguments, replacing):
            return
        arguments = {"channel": self._message.thread.channel, "user": self._message.author.id, "thread_ts": self._where}
        await self._api.call("chat.postEphemeral", arguments | page.arguments, wait=True, confirm=self._receipt.confirm)

    async def _respond(self, content: Payload, replacing: bool) -> bool:
        if self._responding:
            await self._receipt.confirm()
            body = {"response_type": "ephemeral", "replace_original": replacing, **content}
            try:
                async with self._api.request("POST", self._message.route, json=body):
                    pass
            except PlatformError:
                self._responding = False  # it lasts for five replies and half an hour
        return self._responding


class HomeDisplay:
    def __init__(self, api: Api, user: str) -> None:
        self._api = api
        self._user = user

    async def update(self, reply: Reply) -> None:
        if not reply.draft:
            await self._api.call("views.publish", {"user_id": self._user, "view": home_view(reply)}, wait=True)

    async def close(self) -> None:
        pass


class Fallback:
    """A reply that moves to a second place if the first is out of Footnote's reach."""

    def __init__(self, first: Display, second: Display) -> None:
        self._displays = [first, second]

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
