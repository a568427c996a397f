"""`Backlog`, the protocol for reading the messages that were sent while Footnote was not listening.

It is optional: an adapter offers it by implementing `BacklogPlatform` as well as `Platform`.

A "place" is a thread, or the top level of a channel or direct conversation, where `ThreadId.thread` is empty.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from agent_core.conversation.events import Message, ThreadId


@dataclass(frozen=True, slots=True)
class MissedMessages:
    """What has happened in one place since a given time."""

    messages: Sequence[Message] = ()  # sent or edited since then, in their current wording, oldest first
    deleted: Sequence[Message] = ()
    # Threads that must be read too, each with the time of its last reply.
    threads: Mapping[ThreadId, float] = field(default_factory=dict)


class Backlog(Protocol):
    """Reads missed messages from a platform's history. Its calls raise `PlatformError`."""

    lists_direct_messages: bool  # if not, a direct conversation is unknown until a message arrives in it

    def is_in_history(self, message: Message) -> bool:
        """Whether the message can be found in history. One from a command, a menu or a button cannot."""

    async def places(self, after: float, homes: Collection[str]) -> Mapping[ThreadId, float]:
        """The places that may have messages after a time, each with the time of its last message, or 0 if unknown.

        On a platform where anyone can add Footnote to a server, only `homes` are searched, so that a stranger's server
        cannot slow this down.
        """

    async def pace(self, place: ThreadId) -> None:
        """Wait until the rate limit has room to read a place, so that catching up does not delay new questions."""

    async def read(
        self, place: ThreadId, after: float, ids: Collection[str], threads: Collection[ThreadId]
    ) -> MissedMessages:
        """Every message after a time, however many there are. A thread includes the message that opens it.

        `ids` are messages that Footnote knows of: those that are certainly gone are reported as deleted. `threads` are
        the threads of this channel that Footnote takes part in, for a platform that cannot list threads.
        """


@runtime_checkable
class BacklogPlatform(Protocol):
    def backlog(self) -> Backlog: ...
