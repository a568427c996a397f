"""Shows a reply through Slack's streaming API, which can add to a post but never take anything back."""

import json
from dataclasses import replace
from time import monotonic

from agent_core.conversation import Message, Observation, Reply, Thought, ToolCall
from bots.markdown import clip, trace_lines, unlinked, utf16
from bots.markdown.size_limits import run_layout
from bots.slack.api import Payload, RateLimited, SlackRefusal
from bots.slack.markup import without_pings
from bots.slack.posts import Posts
from bots.slack.render import final_pages

# Slack documents neither limit. Streams are reported to close after five minutes, and to fail from about 10,600 bytes.
LIFETIME = 240
_MOST_BYTES = 9000
_STATUS = "status"


def task_cards(reply: Reply) -> dict[str, Payload]:
    """The trace as cards, by id. Without a trace, one card says what Footnote is doing."""
    cards = []
    results = {step.id: step for step in reply.trace if isinstance(step, Observation)}
    for at, step in enumerate(reply.trace):
        if isinstance(step, Thought) and step.text.strip():
            cards.append(_card(f"step-{at}", "complete", title="Thought", details=step.text))
        elif isinstance(step, ToolCall):
            result = results.get(step.id)
            call, *outcome = trace_lines([step, result] if result else [step])
            status = "in_progress" if reply.draft else "error"
            if result:
                status = "error" if result.failed else "complete"
            title = step.status or step.tool
            cards.append(_card(f"step-{at}", status, title=title, details=call, output="".join(outcome)))
    if reply.status and not cards:
        cards.append(_card(_STATUS, "in_progress", title=reply.status))
    return {card["id"]: card for card in cards}


def _card(name: str, status: str, **texts: str) -> Payload:
    # Steps hold unchecked text from the model and from web pages, and a stream cannot turn link previews off.
    fields = {field: clip(without_pings(unlinked(text)), 256, utf16) for field, text in texts.items() if text}
    return {"type": "task_update", "id": name, "status": status, **fields}


class Stream:
    def __init__(self, posts: Posts) -> None:
        self.ts = ""  # while it is open
        self._posts = posts
        self._text = ""
        self._cards: dict[str, Payload] = {}
        self._started = monotonic()
        self._in_sync = True  # False once it is not known what Slack shows

    @property
    def shows_status(self) -> bool:
        return _STATUS in self._cards

    async def start(self, reply: Reply, message: Message) -> None:
        self._started = monotonic()
        text, cards = self._content(reply)
        if not (chunks := self._chunks_to_reach(text, cards)):
            return
        team = message.author.space or message.thread.space
        recipient = {"recipient_user_id": message.author.id, "recipient_team_id": team}
        try:
            self.ts = await self._posts.add("chat.startStream", {"chunks": chunks, **recipient}, final=False)
        except SlackRefusal:
            self._in_sync = False
        else:
            self._text, self._cards = text, cards

    def can_show(self, reply: Reply) -> bool:
        return self._chunks_to_reach(*self._content(reply)) is not None

    async def extend(self, reply: Reply) -> None:
        text, cards = self._content(reply)
        if chunks := self._chunks_to_reach(text, cards):
            await self._send("chat.appendStream", {"chunks": chunks}, wait=False)
            self._text, self._cards = text, cards

    async def finish(self, reply: Reply) -> bool:
        """End the stream with the final reply, and return True. That works only if the reply adds to what is shown."""
        chunks = self._chunks_to_reach(*self._content(reply))
        if chunks is None or not self._cards.keys() <= {_STATUS, *task_cards(reply)}:
            return False
        if len(pages := await run_layout(final_pages, replace(reply, trace=()))) != 1:
            return False
        footer = [block for block in pages[0].blocks if block["type"] != "markdown"]
        arguments = {"chunks": chunks, "blocks": footer, "metadata": self._posts.marker(0, final=True)}
        if await self._send("chat.stopStream", arguments, wait=True):
            self.ts = ""
        return not self.ts

    async def abandon(self, wait: bool, status: str) -> bool:
        """Stop streaming, so that the post can be edited. Returns whether this also set the session's status."""
        self._in_sync = False
        stopped = await self._posts.stop_stream(self.ts, wait, status)
        self.ts = ""
        return stopped

    def _content(self, reply: Reply) -> tuple[str, dict[str, Payload]]:
        done = {name: card | {"status": "complete"} for name, card in self._cards.items()}
        return without_pings(reply.text.strip()[: _MOST_BYTES + 1]), done | task_cards(reply)

    def _chunks_to_reach(self, text: str, cards: dict[str, Payload]) -> list[Payload] | None:
        """The chunks that lead to this content, or None if the stream cannot get there."""
        size = len((text + json.dumps(cards, ensure_ascii=False)).encode(errors="replace"))
        expired = monotonic() - self._started > LIFETIME
        if expired or size > _MOST_BYTES or not self._in_sync or not text.startswith(self._text):
            return None
        chunks = []
        for name, card in cards.items():
            if card != (shown := self._cards.get(name, {})):
                # Sent again, `details` and `output` may be added to the card instead of replacing what it has.
                chunks.append({k: v for k, v in card.items() if k not in ("details", "output") or k not in shown})
        added = text.removeprefix(self._text)
        return [*chunks, {"type": "markdown_text", "text": added}] if added else chunks

    async def _send(self, method: str, arguments: Payload, wait: bool) -> bool:
        self._in_sync = False
        try:
            await self._posts.write(method, {"ts": self.ts, **arguments}, wait)
        except SlackRefusal:
            return False
        except RateLimited:
            self._in_sync = True
            raise
        self._in_sync = True
        return True
