"""The state of a thread: whom Footnote listens to there, and its switches. What was said is in `memory.py`."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypedDict, Unpack

from agent_core.conversation import Message, ThreadId
from agent_core.runtime.records.kinds import DAY, RETENTION, Kind, Records

THREADS = Kind("thread:{}", str, RETENTION, "Whom Footnote listens to in a thread, and the thread's settings", None)
EVERYONE = "*"
COMPLAINT_SECONDS = 1800
_STORED_AS = {"unprompted": "support"}


@dataclass(frozen=True, slots=True)
class ThreadState:
    follows: str = ""  # who gets replies without a mention: EVERYONE, one author's id, or "" for nobody
    since: float = 0  # when the message that set `follows` was sent
    trace: bool | None = None
    last_answer: str = ""  # the id of the turn that gave the last answer
    reset_at: float = 0
    # By author: the turn that they rated as bad, and when Footnote asked them what was wrong.
    complaints: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    starter: str = ""  # the id of whoever brought Footnote in
    company: bool = False  # someone besides the starter is in the thread
    missed_at: float = 0  # when the last message that Footnote stayed out of was sent
    unprompted: bool = False  # Footnote joined it without being addressed
    fields: Mapping[str, str] = field(default_factory=dict)  # all that is stored, including what features keep here

    def complaint_of(self, message: Message) -> str:
        """The turn that this message complains about, if one was expected. Clocks may differ by 1 s."""
        turn, asked_at = self.complaints.get(message.author.id, ("", 0))
        return turn if asked_at < message.sent_at + 1 < asked_at + COMPLAINT_SECONDS else ""


class ThreadUpdate(TypedDict, total=False):
    follows: str
    since: float
    trace: str  # "on" or "off"
    last_answer: str
    reset_at: float
    starter: str
    company: bool
    missed_at: float
    unprompted: bool


def memory_threads(message: Message) -> list[ThreadId]:
    """The threads whose memory holds the turn that answers a message."""
    return [message.own_thread, *([message.offshoot] if message.offshoot else [])]


async def thread_state(records: Records, thread: ThreadId) -> ThreadState:
    record = await records.of(THREADS, thread.key).read()
    asked = {name.split()[1]: text.split() for name, text in record.items() if name.startswith("complaint ") and text}
    return ThreadState(
        follows=record.get("follows", ""),
        since=float(record.get("since", 0)),
        trace=record["trace"] == "on" if "trace" in record else None,
        last_answer=record.get("last_answer", ""),
        reset_at=float(record.get("reset_at", 0)),
        complaints={author: (turn, float(at)) for author, (turn, at) in asked.items()},
        starter=record.get("starter", ""),
        company=record.get("company") == "True",
        missed_at=float(record.get("missed_at", 0)),
        unprompted=record.get(_STORED_AS["unprompted"]) == "True",
        fields=record,
    )


async def update_thread(
    records: Records, thread: ThreadId, extra: Mapping[str, str] | None = None, **fields: Unpack[ThreadUpdate]
) -> None:
    """Set only these fields, so that a listener and a worker do not undo each other. `extra` holds a feature's own."""
    stored = {_STORED_AS.get(name, name): str(value) for name, value in fields.items()}
    await records.of(THREADS, thread.key).put({**stored, **(extra or {})})


async def expect_complaint(records: Records, thread: ThreadId, author: str, turn: str | None) -> None:
    await records.of(THREADS, thread.key).put({f"complaint {author}": f"{turn} {time.time()}" if turn else ""})


def is_open_ended(message: Message) -> bool:
    """Whether the message's conversation is a whole channel or direct message, and so has no single topic or end."""
    return message.direct or not message.thread.thread or message.thread.thread.startswith("@")


async def allow_sending(records: Records, message: Message) -> None:
    """Record that the author has approved sending private words to outside services from this conversation."""
    for thread in memory_threads(message):
        await records.of(THREADS, thread.key).put({f"sending {message.author.id}": str(message.sent_at)})


async def may_send_in(records: Records, message: Message) -> bool:
    """Whether the approval from `allow_sending` still holds.

    `reset` ends it, and in an open-ended conversation it lasts a day.
    """
    record = await records.of(THREADS, message.own_thread.key).read()
    approved_at = float(record.get(f"sending {message.author.id}", 0))
    has_lapsed = is_open_ended(message) and time.time() > approved_at + DAY
    return approved_at > float(record.get("reset_at", 0)) and not has_lapsed
