"""Posts, edits and deletes the posts of one reply, so that each appears exactly once.

Slack has no idempotency key. So each post carries a marker in its metadata, and a worker that is not sure what was
posted looks for markers first. A dead worker's draft is deleted, not reused: that worker may only be frozen, and its
late edit must find nothing to overwrite.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from secrets import token_hex

from agent_core.conversation import Receipt, Unreachable
from bots.slack import history
from bots.slack.api import Api, Payload, RateLimited, SlackRefusal
from bots.slack.events import is_own
from bots.slack.render import Page
from bots.slack.reply_state import ReplyState

log = logging.getLogger(__name__)

_MARKER = "footnote_reply"
_CANNOT_EDIT = (
    "message_not_found",
    "cant_update_message",
    "edit_window_closed",
    "block_mismatch",
    "streaming_state_conflict",
)
_CLOCK_SKEW = 60


@dataclass(frozen=True, slots=True)
class Destination:
    channel: str  # or a user's id, for their direct messages
    thread_ts: str
    since: float  # no post of the reply is older


class Posts:
    def __init__(self, api: Api, place: Destination, receipt: Receipt) -> None:
        self.place = place
        self.state = ReplyState.of(receipt)
        self.may_stream = False  # whether an open stream in the thread can only be this reply's
        self.amending = False  # as in `Reply.amends`
        # Whether Slack may hold posts of this reply that are not recorded.
        self.unsure = receipt.resumed or (bool(self.state.pages) and not self.state.final)
        self._api = api
        self._receipt = receipt
        self._name = sha256(receipt.key.encode()).hexdigest()[:20]
        self._writer = token_hex(4)
        self._shown: dict[str, tuple[Page, bool]] = {}
        self._old_drafts: list[str] = []
        self._unrecorded = ""
        if not self.state.final:
            self._old_drafts, self.state.pages = self.state.pages, []

    @property
    def channel(self) -> str:
        return self.state.channel or self.place.channel

    def marker(self, part: int, final: bool) -> Payload:
        facts = {"reply": self._name, "part": part, "final": final, "writer": self._writer}
        return {"event_type": _MARKER, "event_payload": facts}

    async def write(self, method: str, arguments: Payload, wait: bool) -> Payload:
        arguments = {"channel": self.channel, **arguments}
        return await self._api.call(method, arguments, wait=wait, confirm=self._receipt.confirm)

    async def add(self, method: str, arguments: Payload, final: bool) -> str:
        """Make the next post, and record it."""
        self.unsure = True
        try:
            made = await self.write(method, {"thread_ts": self.place.thread_ts, **arguments}, wait=final)
        except (RateLimited, SlackRefusal, Unreachable):
            self.unsure = False
            raise
        ts = self._unrecorded = str(made["ts"])
        self.state.channel = made.get("channel", self.channel)
        self.state.pages.append(ts)
        self.state.final = final
        await self.state.save(self._receipt)
        self.unsure, self._unrecorded = False, ""
        return ts

    async def show(self, pages: Sequence[Page], final: bool) -> None:
        """Post, edit and delete until the reply is these pages."""
        for part, page in enumerate(pages):
            arguments = page.arguments | {"metadata": self.marker(part, final)}
            if part < len(self.state.pages) and self._shown.get(self.state.pages[part]) != (page, final):
                await self._edit(part, arguments, final)
            if part == len(self.state.pages):
                await self.add("chat.postMessage", arguments | {"unfurl_links": False, "unfurl_media": False}, final)
            self._shown[self.state.pages[part]] = (page, final)
        await self._keep_only(len(pages), wait=final)

    async def restyle(self, page: Page) -> None:
        """Edit a final reply that has one post. It does not wait for a rate limit."""
        arguments = {"ts": self.state.pages[0], "parse": "none", "metadata": self.marker(0, final=True)}
        await self.write("chat.update", arguments | page.arguments, wait=False)

    async def drop_uploads_before(self, version: float) -> None:
        """Delete the uploads that answer an earlier version of the question. Unlike text, files cannot be edited."""
        state = self.state
        if state.version < version:
            for ts in state.chart_posts:
                await self._delete(ts, wait=True)
            state.version, state.uploads, state.chart_posts = version, [], []
            state.shared = state.refused = False
            await state.save(self._receipt)

    async def finish(self) -> None:
        """Record that the posts are final, and clear away any that a former worker has added meanwhile."""
        if not self.state.final:
            self.state.final = True
            await self.state.save(self._receipt)
        if self._receipt.resumed:
            parts = len(self.state.pages)
            await self.reconcile(wait=True)
            await self._keep_only(parts, wait=True)

    async def reconcile(self, wait: bool) -> None:
        """Find what was posted but not recorded. Keep the parts of a final reply, and delete the rest."""
        found = await self._look_up(wait)
        for ts, marker in found.items():
            if ts in self.state.pages:
                continue
            if marker and marker["final"] and marker["part"] == len(self.state.pages):
                self.state.pages.append(ts)
                self.state.channel, self.state.final = self.channel, True
                await self.state.save(self._receipt)
            elif marker or (ts not in self._old_drafts and self.may_stream and await self.stop_stream(ts, wait)):
                await self._delete(ts, wait)
        for ts in self._old_drafts:
            if not found.get(ts) and ts not in self.state.pages:
                await self.stop_stream(ts, wait)
                await self._delete(ts, wait)
        self.unsure, self._old_drafts = False, []

    async def stop_stream(self, ts: str, wait: bool, status: str = "active") -> bool:
        """End a stream as it stands, and say whether it was open."""
        arguments = {"ts": ts, "metadata": self.marker(0, False), "session_status": status}
        try:
            await self.write("chat.stopStream", arguments, wait)
        except SlackRefusal:
            return False
        return True

    async def withdraw(self) -> None:
        """Delete a post made just as another worker took over the turn, unless that worker may be relying on it."""
        found = await self._look_up(wait=True)
        covered = {marker["part"] for marker in found.values() if marker and marker["writer"] != self._writer}
        for ts, marker in found.items():
            arguments = {"channel": self.channel, "ts": ts}
            if marker is None and ts == self._unrecorded:
                with suppress(SlackRefusal):
                    # The marker lets the new worker delete it, should this one fail to.
                    await self._api.call("chat.stopStream", arguments | {"metadata": self.marker(0, False)}, wait=True)
            elif not marker or marker["writer"] != self._writer or (marker["final"] and marker["part"] not in covered):
                continue
            with suppress(SlackRefusal):
                await self._api.call("chat.delete", arguments, wait=True)

    async def own_messages(self, wait: bool) -> list[Payload]:
        """Footnote's messages in this place, from about the time of the question."""
        try:
            if self.channel.startswith(("U", "W")):
                opened = await self._api.call("conversations.open", {"users": self.channel}, wait=wait)
                self.state.channel = opened["channel"]["id"]
            me, after = await self._api.identity(), self.place.since - _CLOCK_SKEW
            messages = await history.read(self._api, self.channel, self.place.thread_ts, after, wait)
        except (SlackRefusal, Unreachable) as error:
            log.warning("Cannot check for earlier posts of a reply. %s", error)
            return []
        return [message for message in messages if is_own(message, me)]

    async def _look_up(self, wait: bool) -> dict[str, Payload | None]:
        """This reply's posts with their markers, by ts. Posts with no marker are included: an open stream has none."""
        found: dict[str, Payload | None] = {}
        for message in await self.own_messages(wait):
            metadata = message.get("metadata") or {}
            if metadata.get("event_type") != _MARKER:
                if not message.get("files"):
                    found[message["ts"]] = None
            elif metadata["event_payload"]["reply"] == self._name:
                found[message["ts"]] = metadata["event_payload"]
        return found

    async def _edit(self, part: int, arguments: Payload, wait: bool) -> None:
        ts = self.state.pages[part]
        self._shown.pop(ts, None)
        try:
            await self.write("chat.update", {"ts": ts, "parse": "none", **arguments}, wait)
        except SlackRefusal as error:
            if self.amending and error.code == "message_not_found":
                raise Unreachable("the reply has been deleted") from None
            if error.code not in _CANNOT_EDIT:
                raise
            await self._keep_only(part, wait)

    async def _keep_only(self, parts: int, wait: bool) -> None:
        while len(self.state.pages) > parts:
            await self._delete(self.state.pages[-1], wait)
            self.state.pages.pop()
            await self.state.save(self._receipt)

    async def _delete(self, ts: str, wait: bool) -> None:
        with suppress(SlackRefusal):
            await self.write("chat.delete", {"ts": ts}, wait)
