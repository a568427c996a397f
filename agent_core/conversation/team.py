"""Reading the team's other conversations: a second protocol, which a platform may have beside `Platform`."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from agent_core.conversation.access import Access, TeamChannel
from agent_core.conversation.events import Author, Message
from agent_core.conversation.platform import Platform, PlatformError


class Unavailable(PlatformError):
    """The platform will not search or read just now. The text says why, to the asker. `fix` is for the operator."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(reason)
        self.fix = fix


@dataclass(frozen=True, slots=True)
class Permalink:
    """Where a link points. Anyone can forge one, so it says nothing of who may read it."""

    channel: str  # as in `TeamChannel.id`
    message: str
    thread: str = ""  # the message that it is a reply to, if the link says so


@dataclass(frozen=True, slots=True)
class TeamMessage:
    id: str
    channel: str  # as in `TeamChannel.id`
    author: Author
    text: str
    sent_at: float
    url: str
    thread: str = ""  # for a reply, the id of the message that its thread hangs from
    mentions: frozenset[str] = frozenset()  # ids of people and roles


@dataclass(frozen=True, slots=True)
class TeamQuery:
    words: str
    author: str = ""  # an id
    channel: TeamChannel | None = None
    after: float = 0
    before: float = 0


@dataclass(frozen=True, slots=True)
class MessageBatch:
    """Messages that were read or found."""

    messages: tuple[TeamMessage, ...]
    gaps: tuple[str, ...] = ()  # each a sentence for the asker, on what is missing


class Team(Access, Protocol):
    """It reads as Footnote, which sees more than most people do: all that it gives must pass the gate.

    Its methods raise `Unavailable` or another `PlatformError`.
    """

    def locate(self, link: str) -> Permalink | None:
        """None unless it is a link to a message on this platform. It makes no call."""

    async def link(self, message: Message) -> str:
        """The permalink of the message that opens a thread, or of one in it."""

    async def people_named(self, name: str) -> list[Author]:
        """The people with this name or id. If nobody's whole name matches, those whose name partly does."""

    async def knows_id(self, id: str) -> bool:
        """Whether the id names a person, channel, user group or role here. `footnote doctor` asks this."""

    async def search(self, query: TeamQuery) -> MessageBatch:
        """The best matches first, without Footnote's own messages."""

    async def since(self, channel: TeamChannel, time: float, most: int) -> MessageBatch:
        """The latest `most` messages after a time, with the replies in public threads, without Footnote's own."""

    async def message(self, channel: TeamChannel, link: Permalink) -> TeamMessage | None: ...

    async def thread(self, channel: TeamChannel, message: TeamMessage) -> MessageBatch:
        """The thread that a message opens or is in. Without one, nothing."""


@runtime_checkable
class TeamPlatform(Protocol):
    def team(self, message: Message) -> Team:
        """The workspace or server of a message, for the turn that answers it. Nothing is looked up until it is used."""

    async def space_of(self, channel: str) -> str:
        """The workspace or server that a channel would be in. Empty if there is none. Raises `PlatformError`."""


def team_of(platform: Platform, message: Message) -> Team | None:
    """The workspace or server of a message, where there is one and its platform can tell of it."""
    return platform.team(message) if message.thread.space and isinstance(platform, TeamPlatform) else None


def folded(name: str) -> str:
    """A name without its case, spacing, punctuation and emoji, which people do not type alike."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def as_read(message: Message) -> str:
    """All that a message shows, as one text."""
    quoted = f"(Quoting: {message.quoted})" if message.quoted else ""
    files = (f"(File: {attachment.name})" for attachment in message.attachments)
    return "\n".join(filter(None, (message.text, quoted, *files)))
