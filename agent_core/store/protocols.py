"""The `Store` and `Inbox` interfaces, with their value types and errors."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from agent_core.conversation import Message, ThreadId
from agent_core.settings import SetupError

FORMAT = 1  # of all stored data and of backups; raise it when an older Footnote would misread them


class NewerFormat(SetupError):
    """The data was written by a later release, in a format that this one cannot read."""

    def __init__(self, place: object, found: object) -> None:
        super().__init__(
            f"{place} holds data of format {found}, and this Footnote reads format {FORMAT}. "
            "Upgrade Footnote. Nothing was changed."
        )


class StoreError(Exception):
    """The store is out of reach or full. The text gives the operator the cause and the fix."""


class Store(Protocol):
    """A key-value store whose records are maps of text fields. Each write resets the record's `lifetime` (seconds)."""

    async def get(self, key: str, field: str) -> str | None: ...

    async def read(self, key: str) -> dict[str, str]:
        """All of a record's fields, in no set order; none if it is missing or has expired."""

    async def put(self, key: str, fields: Mapping[str, str], lifetime: float) -> None:
        """Set some fields, and keep the others."""

    async def claim(self, key: str, field: str, value: str, lifetime: float) -> bool:
        """Set a field only if it is absent, and say whether it was. A failed claim changes nothing."""

    async def add(self, key: str, field: str, amount: int, lifetime: float) -> int:
        """Add to a counter, and return its new value."""

    async def add_all(self, key: str, amounts: Mapping[str, int], lifetime: float) -> dict[str, int]:
        """Add to several counters in one step, and return their new values. One that comes to 0 is removed."""

    async def contribute(self, key: str, ledger: str, name: str, amounts: Mapping[str, int], lifetime: float) -> None:
        """An idempotent `add_all`: the amounts replace whatever was contributed under `name` before.

        The record `ledger` remembers each name's amounts. Empty `amounts` withdraw the name's contribution.
        """

    async def page(self, key: str, cursor: str = "") -> tuple[dict[str, str], str]:
        """Some of a record's fields, and the cursor for more, which is empty at the end. A field may come twice."""

    async def remove(self, key: str, *fields: str) -> int:
        """Remove fields, and say how many of them were there."""

    async def delete(self, *keys: str) -> None: ...

    def keys(self, prefix: str) -> AsyncIterator[str]:
        """Each live key that starts with `prefix`, once. This may walk the whole store, so turns do not use it."""


class Admission(Enum):
    """The result of `Inbox.put`."""

    STORED = "stored"
    REPEATED = "repeated"
    FULL = "full"  # too many are waiting for its thread, from its author or in all; it may be put again


@dataclass(frozen=True, slots=True)
class Ticket:
    """A worker's lease on the first message of a thread."""

    id: str  # differs each time that a message is taken
    lane: str
    message: Message
    queue: str  # the key under which the message waits


class Inbox(Protocol):
    """A durable queue of messages to answer. One thread's are taken in order, and different threads concurrently.

    Messages are divided into lanes, such as one for each platform, and a worker takes only from the lanes that it can
    reply on. Each worker has its own `Inbox` object.
    """

    async def put(self, lane: str, message: Message) -> Admission:
        """Store a message, unless that version of it has been stored before. It is on disk when this returns."""

    async def has_seen(self, message: Message) -> bool:
        """Whether `put` would find it a repeat."""

    async def take(self, lanes: Sequence[str], limit: int) -> list[Ticket]:
        """Lease up to `limit` threads. If there is none, wait about half a second, or two once the lanes are idle.

        Lapsed leases come first, and the messages of a busy person or server come last.
        """

    async def renew(self, tickets: Sequence[Ticket]) -> list[bool]:
        """Extend leases, and say of each whether it is still this worker's."""

    async def finish(self, ticket: Ticket) -> None:
        """Drop the message and let the thread's next one be taken. It does nothing if the lease is lost."""

    async def release(self, ticket: Ticket) -> None:
        """Hand the message back, to be taken again at once. It does nothing if the lease is lost."""

    async def withdraw(self, platform: str, author_id: str) -> int:
        """Drop a person's messages that are not being answered, and say how many there were."""

    async def first(self, lane: str, thread: ThreadId) -> Message | None:
        """The message that is being answered in a thread, or is next."""

    async def waiting(self) -> int:
        """How many messages are stored, taken or not."""


@dataclass(frozen=True, slots=True)
class WaitingMessage:
    """A message in the inbox, as a backup holds it."""

    lane: str
    message: Message
    expires: float


class PortableStore(Store, Protocol):
    """What a backup needs beyond `Store`."""

    async def expiry(self, key: str) -> float:
        """When a record expires, in Unix time; in the past if it is missing."""


class PortableInbox(Inbox, Protocol):
    """What a backup needs beyond `Inbox`."""

    async def put(self, lane: str, message: Message, lifetime: float = ...) -> Admission: ...

    async def messages(self) -> list[WaitingMessage]:
        """Every message, taken or not, with each thread's in order."""
