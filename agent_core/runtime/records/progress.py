"""The stored progress of a turn, so that after a crash the next attempt carries on instead of repeating work."""

import json
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from typing import Any

from agent_core.conversation import Audience, Author, Button, Message, Reply, TraceStep
from agent_core.conversation.codec import decode, encode
from agent_core.runtime.records.answers import POSTED_REPLIES, POSTS, PostedReply, find_posted_reply
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.kinds import DAY, Kind, Records
from agent_core.tools import ToolResult

PROGRESS = Kind("turn:{}", str, 2 * DAY, "An unfinished answer, its approvals and research; later only its id", None)
STOPS = Kind("stops", float, 600, "Ids of the turns that someone asked to stop", None)
_EDITED = "edited"  # the one field that a listener writes: when the question's latest version came
ANSWER = ""  # the name of a turn's main reply


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a turn has to show."""

    reply: Reply
    audience: Audience = Audience.THREAD
    private_trace: tuple[TraceStep, ...] = ()
    storable: bool = True  # False: it quotes team messages, so after a crash it is made again
    offer: Reply | None = None  # for the asker alone, after the reply
    awaits_check: bool = False  # the reply is an answer that is to be verified once it is shown

    def with_note(self, note: str) -> "Outcome":
        return replace(self, reply=replace(self.reply, notes=(*self.reply.notes, note)))

    def with_buttons(self, *buttons: Button) -> "Outcome":
        return replace(self, reply=replace(self.reply, buttons=(*self.reply.buttons, *buttons)))


SILENCE = Outcome(Reply())  # nothing at all is shown


class Progress:
    """The stored state of one turn: its attempts, its posts, its approved calls and its outcome."""

    def __init__(
        self,
        records: Records,
        message: Message,
        fields: dict[str, str],
        confirm: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        self.message = message
        self.confirm = confirm  # raises `TurnLost` unless the turn is still this worker's
        self.superseded = float(fields.pop(_EDITED, 0)) > message.edited_at
        self.resumed = bool(fields)
        self.attempts = int(fields.get("attempts") or 0)  # earlier ones that ended in a crash or a freeze
        self.done = bool(fields.get("done")) and float(fields.get("version") or 0) >= message.edited_at
        self._shown_at = 0.0
        self._records, self._record, self._fields = records, records.of(PROGRESS, message.turn), fields

    async def begin(self) -> None:
        """An edited question takes over the posts of its earlier answer, but none of its approvals."""
        if self.message.edited_at and not self.attempts:
            verdicts = [name for name in self._fields if name.startswith("verdict ")]
            await self._record.remove(*verdicts)
            self._fields = {name: value for name, value in self._fields.items() if name not in verdicts}
            if shown := await find_posted_reply(self._records, self.message.turn):
                await self._save({f"receipt {ANSWER}": json.dumps([shown.posts, shown.state])})
        await self._save({"attempts": str(self.attempts + 1)})

    async def has_newer_version(self) -> bool:
        """Whether the question has been edited or deleted since this turn began."""
        return float(await self._record.get(_EDITED) or 0) > self.message.edited_at

    async def hand_back(self) -> None:
        """Take this attempt off the count, since an orderly shutdown is not the question's fault."""
        await self._save({"attempts": str(self.attempts)})

    async def record_posts(self) -> None:
        """Store which posts hold the reply, so that it can be removed or edited from outside this turn."""
        self._shown_at = self._shown_at or time.time()
        message, (posts, state) = self.message, self.receipt(ANSWER)
        if posts and not await was_erased_since(self._records, message):
            asked = replace(message, author=Author(message.author.id), text="", quoted="", attachments=(), route="")
            shown = PostedReply(posts, state, self._shown_at, asked)
            await self._records.of(POSTED_REPLIES, message.turn).put({"reply": shown})

    async def finish(self) -> None:
        """Drop all that the turn held, and leave a mark in case the inbox hands the message out again."""
        await self.record_posts()
        version = str(self.message.edited_at or "")
        await self._save(dict.fromkeys(self._fields, "") | {"done": "yes", "version": version})

    async def choose_once(self, choice: str, value: str) -> str:
        """Store `value` under the name `choice` and return it, unless an earlier attempt at this turn stored one.

        Then that one is returned. This keeps a retried `forget 2` from removing a second lesson.
        """
        if not (self._fields.get(choice) or (choice in self._fields and self.attempts)):
            await self._save({choice: value})
        return self._fields[choice]

    def outcome(self) -> Outcome | None:
        return decode(Outcome, text) if (text := self._fields.get("outcome")) else None

    async def save_outcome(self, outcome: Outcome) -> None:
        if outcome.storable:
            await self._save({"outcome": encode(outcome)})

    def receipt(self, name: str) -> tuple[tuple[str, ...], str]:
        """The posts of a reply, and the adapter's note on them."""
        posts, state = json.loads(self._fields.get(f"receipt {name}") or '[[], ""]')
        return tuple(posts), state

    async def save_receipt(self, name: str, posts: tuple[str, ...], state: str) -> None:
        for post in {*posts} - {*self.receipt(name)[0]} if name == ANSWER else ():
            await self._records.of(POSTS, self.message.thread.platform, post).put({"turn": self.message.turn})
        await self._save({f"receipt {name}": json.dumps([posts, state])})

    def effect(self, call: str) -> ToolResult | None:
        """Return the stored result of an approved call, or None if it was never started."""
        return decode(ToolResult, stored) if (stored := self._fields.get(f"result {call}")) else None

    def has_run(self, tool: str) -> bool:
        return bool(self._fields.get(f"ran {tool}"))

    async def save_effect(self, call: str, tool: str, effect: ToolResult) -> None:
        await self._save({f"result {call}": encode(effect), f"ran {tool}": "yes"})

    def checkpoints(self, feature: str) -> dict[str, str]:
        """What a feature saved in earlier attempts at this turn, by name."""
        saved = {name: text for name, text in self._fields.items() if name.startswith(f"{feature} ") and text}
        return {name.removeprefix(f"{feature} "): text for name, text in saved.items()}

    async def save_checkpoint(self, feature: str, name: str, text: str) -> None:
        await self._save({f"{feature} {name}": text})

    async def set_awaiting(self, call: str) -> None:
        """Record which call is waiting for the asker's approval. An empty `call` means that none is."""
        await self._save({"asker": self.message.author.id, "awaiting": call, "awaiting_since": str(time.time())})

    def is_awaiting(self) -> bool:
        """Whether a call is waiting for the asker's approval."""
        return bool(self._fields.get("awaiting"))

    async def verdict(self, call: str, *, lapsed: bool) -> str | None:
        if lapsed:
            await self._record.claim(f"verdict {call}", "lapsed")
        return await self._record.get(f"verdict {call}")

    async def _save(self, fields: Mapping[str, str]) -> None:
        await self.confirm()
        await self._record.put(fields)
        self._fields |= fields


async def cancel_earlier_versions(records: Records, message: Message) -> None:
    """End the turn of any earlier version of a message, whether it is waiting or running."""
    await records.of(PROGRESS, message.turn).put({_EDITED: str(message.edited_at)})
    await records.of(STOPS).put({message.turn: message.edited_at - 0.001})


async def submit_verdict(records: Records, by: Message, verdict: str, turn: str, call: str = "") -> str | None:
    """Store someone's "approve" or "deny" for the call that a turn is waiting on.

    Returns "" if it was accepted, a sentence to show them if they may not decide, and None if no such call is waiting.
    """
    record = records.of(PROGRESS, turn)
    fields = await record.read()
    if not (awaiting := fields.get("awaiting")) or call not in ("", awaiting):
        return None
    if not call and by.sent_at < float(fields["awaiting_since"]) - 2:  # a typed word from before the request was shown
        return None
    if by.author.id != fields["asker"]:
        return "Only the person who asked can decide that."
    await record.claim(f"verdict {awaiting}", verdict)
    return ""
