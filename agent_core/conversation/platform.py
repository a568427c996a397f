"""The contract between the core and a platform's adapter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

from agent_core.conversation.events import Attachment, Event, Message, ThreadId
from agent_core.conversation.replies import Audience, Mark, Reply


class PlatformError(Exception):
    """The platform refused, and would refuse again. The text is for the operator, and holds no secret."""


class PlatformBusy(PlatformError):
    """A rate limit, a server error or a dropped connection: the same call may work later."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Unreachable(PlatformError):
    """There is nowhere to post: the thread is deleted or locked, or the person takes no direct messages."""


class NotStored(Exception):
    """The store did not take an event, so it must not be acknowledged."""


class TurnLost(Exception):
    """Another worker has taken over this turn, so nothing more may be posted for it."""


@dataclass(frozen=True, slots=True)
class Check:
    """One line of `footnote doctor`."""

    name: str
    ok: bool
    detail: str  # what was found; for a failure, the exact fix too


class Receiver(Protocol):
    """The core, as a listening adapter sees it."""

    async def receive(self, event: Event) -> bool:
        """Take an event, quickly; acknowledge it afterwards. False means that no reply will come.

        Call it in order of arrival. Repeats are harmless. Raises `NotStored`.
        """

    def connected(self, platform: str) -> None:
        """Report that events are arriving.

        Call it at the start, and after each gap in which some may have been lost.
        """

    async def started_in(self, servers: Sequence[str]) -> None:
        """Report the ids of all the servers that Footnote is in, before any of their events. Raises `NotStored`.

        Only a platform on which anyone can add Footnote to a server calls this and `joined`.
        """

    async def joined(self, server: str, name: str) -> None:
        """Report a server's name: for each server given to `started_in`, and each joined later. Raises `NotStored`."""


class Receipt(Protocol):
    """The record of one reply's posts. It is stored, so that a retry edits them instead of posting again."""

    @property
    def key(self) -> str:
        """A name for this reply that is the same in every attempt. Adapters derive nonces and markers from it."""

    @property
    def resumed(self) -> bool:
        """Whether an earlier process began this turn, and so may have posted more than it recorded."""

    @property
    def posts(self) -> tuple[str, ...]:
        """Every post of the reply, each by a name that is unique on its platform."""

    @property
    def state(self) -> str:
        """The adapter's own note, such as which post is an open stream."""

    async def confirm(self) -> None:
        """Await this right before each write to the platform. Raises `TurnLost`."""

    async def record(self, posts: tuple[str, ...], state: str = "") -> None:
        """Await this right after the posts or the state change. Raises `TurnLost`."""


class Display(Protocol):
    """One reply on screen. The core never makes two calls on it at once."""

    @property
    def can_amend(self) -> bool:
        """Whether a final reply can be changed once it is shown."""

    async def update(self, reply: Reply) -> None:
        """Make the screen show `reply`, posting or editing as needed.

        An empty draft asks for a typing indicator or the like. A draft never waits for a rate limit: it is dropped.
        A final reply is shown whole or raises a `PlatformError`; after `PlatformBusy` the core sends it again.
        """

    async def close(self) -> None:
        """End any typing indicator, whatever came before. It raises no `PlatformError`."""


class Platform(Protocol):
    """The interface of a platform's adapter.

    After `async with`, every method works without `listen`, which a worker never calls.
    """

    name: str  # as in `ThreadId.platform`
    lane: str  # its part of the inbox: the same as `name`, unless only this process can show its replies
    draft_seconds: float  # the pause before each draft
    longest_answer: int  # in characters. A longer answer comes as a file.
    open_to_strangers: bool  # anyone can add Footnote to a server there, or write to it
    person_ids: str  # a regular expression for people's ids, which tells the admins of this platform from the others

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *exception: object) -> None: ...

    async def listen(self, receiver: Receiver) -> None:
        """Report events until cancelled, reconnecting as needed. Raises `SetupError` if that cannot help."""

    async def describe(self, message: Message) -> Message:
        """Return the message with names and the author's time zone looked up. If that fails, return what is known."""

    async def history(self, thread: ThreadId, after: float = 0) -> list[Message]:
        """Return a thread's messages sent after a time, oldest first, with names, and without Footnote's own.

        For a long thread it returns the first message and the latest ones, and sets `follows_gap` after the omission.
        """

    async def fetch(self, attachment: Attachment, limit: int) -> bytes:
        """An attachment's content. Raises `PlatformError`, also when it is over `limit` bytes.

        Where attaching it again would not help, it raises the readers' `Unreadable`, which tells the asker why.
        """

    def show(self, message: Message, audience: Audience, receipt: Receipt) -> Display:
        """Return a `Display` for one reply to `message`. Nothing is sent until it is updated."""

    async def check(self) -> list[Check]:
        """Try the tokens, scopes and intents. It works without entering, and reports failures instead of raising."""


@runtime_checkable
class ReplyHistory(Protocol):
    """Optional methods for posts that were made earlier, named as in `Receipt.posts`. Both raise `PlatformError`."""

    async def remove(self, message: Message, posts: Sequence[str]) -> None:
        """Delete the reply to a message. A post that has gone already is no failure."""

    async def threads_under(self, message: Message, posts: Sequence[str]) -> list[ThreadId]:
        """Return the threads in which people's replies to those posts will arrive."""


@runtime_checkable
class Marking(Protocol):
    """An optional method for a platform on which a posted reply can be edited at any time."""

    async def mark(self, message: Message, posts: Sequence[str], mark: Mark) -> Sequence[str]:
        """Put a mark on the reply to a message, in place of one with the same label.

        The notes in `mark.removes` go from whichever post shows them, and nothing else in the reply changes.
        Only if no post has room does the mark become a post of its own, once. Returns the reply's posts, with that one.
        Raises `Unreachable` if the reply has gone, and otherwise `PlatformError`.
        """


@runtime_checkable
class Forums(Protocol):
    """An optional method for a platform whose threads can carry tags."""

    async def tag_solved(self, thread: ThreadId) -> None:
        """Give a thread its forum's tag for solved posts, if there is one. Raises `PlatformError`."""
