"""Reading what was said while Footnote was not listening: a protocol that a platform may have beside `Platform`.

A place is a thread, or the top level of a channel or direct conversation, whose `ThreadId.thread` is empty.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from agent_core.conversation.events import Message, ThreadId


@dataclass(frozen=True, slots=True)
class MissedMessages:
    """What has happened in one place after a time."""

    messages: Sequence[Message] = ()  # sent or edited after it, as they now read, oldest first
    deleted: Sequence[Message] = ()
    threads: Mapping[ThreadId, float] = field(default_factory=dict)  # to be read too, with the time of their last reply


class Backlog(Protocol):
    """Its calls raise `PlatformError`."""

    lists_direct_messages: bool  # False: a direct conversation is unknown until a message is heard in it

    def is_in_history(self, message: Message) -> bool:
        """False for what came through a command, a menu or a button."""

    async def places(self, after: float, homes: Collection[str]) -> Mapping[ThreadId, float]:
        """Where something may have been said after a time, with the time of the last message there, or else 0.

        A platform that is open to strangers looks only in the `homes`, so that no stranger's server can slow it.
        """

    async def pace(self, place: ThreadId) -> None:
        """Wait until a place can be read with calls to spare, so that catching up takes none from questions."""

    async def read(
        self, place: ThreadId, after: float, ids: Collection[str], threads: Collection[ThreadId]
    ) -> MissedMessages:
        """Every message after a time, however many there are. A thread includes the message that opens it.

        Those of `ids` that are certainly gone are reported as deleted. `threads` are those of this channel that
        Footnote takes part in, for a platform that has no list of threads.
        """


@runtime_checkable
class BacklogPlatform(Protocol):
    def backlog(self) -> Backlog: ...
